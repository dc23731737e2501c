package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Scaler is what a side's scaler is seen to do.
type Scaler struct {
	// Name is for messages.
	Name string
	// Floor is the least size to which it can take the side.
	Floor int32
	// Fault is why it scales nothing, or empty.
	Fault string
	// Sleeps is true if it can take the side straight to zero, and ActiveAt is when it last saw load.
	Sleeps   bool
	ActiveAt time.Time
}

// trafficSteps are those that wait for the candidate in order to give it traffic.
var trafficSteps = []v1beta1.StepName{v1beta1.StepMirror, v1beta1.StepShift, v1beta1.StepSwitch, v1beta1.StepCover}

// awaitScalers reports whether the scalers are seen to keep the floors that the step rests on.
// Pods that are ready count for nothing while a scaler is about to take them.
func (d *decision) awaitScalers() bool {
	step := d.Status.Run.Step.Name
	routes := slices.Contains(trafficSteps, step)
	if step != v1beta1.StepStart && !routes {
		return true
	}
	if !d.awaitFloor(d.obs.Candidate, d.candidateFloor()) {
		return false
	}
	// In a pool, the stable side is meant to give up pods.
	return !routes || d.pooled() || d.awaitFloor(d.obs.Stable, d.stableFloor())
}

func (d *decision) awaitFloor(side Side, floor int32) bool {
	if side.Scaler == nil || side.Scaler.Floor >= floor {
		return true
	}
	reason := fmt.Sprintf("waiting for %s to keep %s at %d or more pods", side.Scaler.Name, side.Name, floor)
	if why := d.whyUnwritten(side.Scaler, side.Scaler.Fault); why != "" {
		reason += ": " + why
	}
	d.await(reason, time.Time{})
	return false
}

// whyUnwritten returns the error of a write to a scaler that keeps failing, or else otherwise.
func (d *decision) whyUnwritten(scaler *Scaler, otherwise string) string {
	return cmp.Or(d.writeFailure(scaler.Name), otherwise)
}

// targetScalerAwake reports whether a target that has been handed its traffic back can be left to its scaler.
// One that has yet to see that traffic would take it straight to zero, since it was not active while it was paused.
func (d *decision) targetScalerAwake() bool {
	scaler, settling := d.obs.Candidate.Scaler, d.Status.Settling
	if scaler == nil || !scaler.Sleeps || settling == nil {
		return true
	}
	returnedAt := settling.Until.Add(-d.settlingTime() - d.canary.Drain())
	return scaler.ActiveAt.After(returnedAt) || d.reached(settling.Until.Time)
}
