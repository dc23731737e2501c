package rollout

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Start is what the platform has to say about when a run starts.
type Start struct {
	// Windows is nil for a Canary that has none.
	Windows *window.Calendar
	// Limited is true when a run needs a slot, and Granted when this one has been given one.
	Limited, Granted bool
	// StableSleeps is true when the stable side's scaler may take it to zero pods.
	StableSleeps bool
}

// outsideWindows is asked in every pass before the start, so a run that has waited for
// something else meanwhile does not start late.
func (d *decision) outsideWindows() bool {
	if d.obs.Start.Windows == nil {
		return false
	}
	open, until := d.obs.Start.Windows.At(d.now)
	if open {
		d.reached(until)
	}
	return !open
}

// noteWindow says when a run that waits for a window will go on, and has it looked at then.
func (d *decision) noteWindow(hold v1beta1.Hold) {
	run := d.Status.Run
	if run.WindowOpensAt = nil; hold != v1beta1.HoldWindow {
		return
	}
	at, found := d.obs.Start.Windows.Opens(d.now)
	if d.reached(at); found {
		run.WindowOpensAt = new(metav1.NewTime(at).Rfc3339Copy())
	}
}

func (d *decision) awaitedWindow() string {
	if at := d.Status.Run.WindowOpensAt; at != nil {
		return "waiting for the release window that opens on " + d.obs.Start.Windows.Format(at.Time)
	}
	return "waiting for a release window, and none is in sight: check spec.releaseWindows"
}

// announceWindow gives no warning, since the wait is planned and needs nobody.
func (d *decision) announceWindow() {
	d.event("Halt %s advancement %s", d.canaryName(), d.holding())
	d.alert(v1beta1.SeverityInfo, "Canary is waiting for a release window.", fact("Reason", d.holding()))
}

// awaitedByCondition is the message of the Promoted condition while the Canary waits.
func (d *decision) awaitedByCondition() string {
	switch run := d.Status.Run; {
	case d.queued():
		return "Waiting for other releases to finish."
	case run != nil && run.Steering.Hold == v1beta1.HoldWindow:
		return "Waiting for a release window."
	default:
		return "Waiting for approval."
	}
}
