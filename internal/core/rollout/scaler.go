package rollout

import (
	"cmp"
	"fmt"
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
	// ScalesToZero is true if it can take the side straight to zero, and ActiveAt is when it last saw load.
	ScalesToZero bool
	ActiveAt     time.Time
}

// maxSettling bounds how long a floor outlasts the traffic's return.
const maxSettling = 5 * time.Minute

// awaitCandidateScaler is awaitScaler, in the steps that rest on the candidate's floor.
func (r *runner) awaitCandidateScaler() bool {
	step := r.run.Step
	return step.Name != v1beta1.StepStart && !kindOf(step).routes || r.awaitScaler(r.obs.Candidate, r.candidateFloor())
}

// awaitScaler waits until a side's scaler is seen to keep a floor. Ready pods count for nothing while it is about
// to take them.
func (r *runner) awaitScaler(side Side, floor int32) bool {
	if side.Scaler == nil || side.Scaler.Floor >= floor {
		return true
	}
	reason := fmt.Sprintf("waiting for %s to keep %s at %d or more pods", side.Scaler.Name, side.Name, floor)
	return r.wait(because(reason, r.scalerFault(side.Scaler)))
}

func (s state) scalerFault(scaler *Scaler) string {
	return cmp.Or(s.writeFailure(scaler.Name), scaler.Fault)
}

// settlingAfterDrain keeps the floor of a scaled stable side after traffic has come to it. Its scaler's metrics
// still describe the time without that traffic, and would take it down, under KEDA even to zero.
func (s state) settlingAfterDrain() *v1beta1.Settling {
	limits := s.obs.Stable.Limits
	if s.status.Capacity != nil && limits != nil && (s.stableFloor() > limits.Min || s.obs.Start.StableScalesToZero) {
		return &v1beta1.Settling{Floor: s.stableFloor(), Until: *s.after(s.settlingTime())}
	}
	return s.status.Settling
}

// settlingTime goes by the interval, which is the user's own measure of how long metrics take.
func (s state) settlingTime() time.Duration { return min(2*s.canary.Interval(), maxSettling) }

// syncScaler keeps the floors that hold until the stable side's scaler can be trusted with its size.
func (d draft) syncScaler() {
	status, stable := d.status, d.obs.Stable
	if status.Capacity != nil && d.canary.Status.Capacity == nil && !stable.Missing && stable.Desired == 0 {
		status.Capacity.Idle = true
	}
	status.ScalerCheck = checkScaler(d.state, d.out)
	if status.Settling != nil && (stable.Limits == nil || d.out.waitUntil(status.Settling.Until.Time)) {
		status.Settling = nil
	}
}

// scalerFloor returns the greater of those floors, or 0.
func (s state) scalerFloor() (floor int32) {
	if check := s.status.ScalerCheck; check != nil && check.Floor > 0 && s.obs.Queries != nil {
		floor = within(s.obs.Stable.Limits, check.Floor)
	}
	if settling := s.status.Settling; settling != nil {
		floor = max(floor, within(s.obs.Stable.Limits, settling.Floor))
	}
	return floor
}
