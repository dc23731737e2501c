package rollout

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// StartConditions is what the platform has to say about when a run starts.
type StartConditions struct {
	// Windows is nil for a Canary that has none.
	Windows *window.Calendar
	// Limited is true when a run needs a slot, and Granted when this one has been given one.
	Limited, Granted bool
	// StableScalesToZero is true when the stable side's scaler may take it to zero pods.
	StableScalesToZero bool
}

// outsideWindows is asked in every pass before the start, so a run that has waited for
// something else meanwhile does not start late.
func (s state) outsideWindows() bool {
	if s.obs.Start.Windows == nil {
		return false
	}
	open, _ := s.obs.Start.Windows.At(s.now)
	return !open
}

// watchWindows asks for a decision when the window of a run that has yet to start closes, or the one that it
// waits for opens. It returns that opening.
func watchWindows(s state, out *effects, hold v1beta1.Hold) *metav1.Time {
	windows, run := s.obs.Start.Windows, s.status.Run
	if windows == nil || run.Step.Name != v1beta1.StepConfirmRollout || run.Steering.Override != "" ||
		hold == v1beta1.HoldPaused {
		return nil
	}
	if open, until := windows.At(s.now); open {
		out.requeueAt(until)
	}
	if hold != v1beta1.HoldWindow {
		return nil
	}
	at, found := windows.Opens(s.now)
	out.requeueAt(at)
	if !found {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}

func (s state) describeWindow() string {
	if at := s.status.Run.WindowOpensAt; at != nil {
		return "waiting for the release window that opens on " + s.obs.Start.Windows.Format(at.Time)
	}
	return "waiting for a release window, and none is in sight: check spec.releaseWindows"
}
