package rollout

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// makeRoom gives up the candidate for a promotion that has no room for its new pods, under a quota or
// on full nodes. The stable side takes back the traffic, as it can whichever revision its pods run.
func (d *decision) makeRoom() {
	run, stable := d.Status.Run, d.obs.Stable
	blocked := stable.NoRoom && stable.Revision == run.Revision && !stable.Recreates
	if run.MakingRoom || !blocked || d.obs.Candidate.Podless || d.obs.Candidate.Pods == 0 || !d.stableCanTakeOver() {
		return
	}
	run.MakingRoom, run.Weight, run.WaitingSince = true, 0, nil
	d.event("Scaling down %s early, since %s has no room for its new pods", d.targetName(), stable.Name)
}

// madeRoom reports whether the candidate is to be parked for that, since its requests have drained.
func (d *decision) madeRoom() bool {
	s := &d.Status
	return s.Run != nil && s.Run.MakingRoom && s.RoutedWeight == 0 && s.Drain == nil && d.wantedWeight() == 0
}

// coversWithoutRoom is true when such a candidate is needed after all, with the pods that it has.
func (d *decision) coversWithoutRoom() bool {
	return d.Status.Run != nil && d.Status.Run.MakingRoom && d.unroutable() == ""
}

// withinRoom lowers a size that the candidate has no room for to the share that its run needs. It may
// have been grown beyond that, by its scaler or to cover for the stable side.
func (d *decision) withinRoom(size int32) int32 {
	run, capacity := d.Status.Run, d.Status.Capacity
	if !d.obs.Candidate.NoRoom || run == nil || capacity == nil || run.Weight == 0 || d.sticky() || d.pooled() ||
		!before(run.Step, v1beta1.StepCover) {
		return size
	}
	return min(size, divideUp(cmp.Or(capacity.Baseline, capacity.Primary), max(run.Weight, run.Step.Weight), 100))
}

// candidateHoldsRoom is true when the stable side cannot grow until a candidate that is no longer on trial is parked.
func (d *decision) candidateHoldsRoom() bool {
	run := d.Status.Run
	return d.obs.Stable.NoRoom && (!Started(run) || run.MakingRoom)
}
