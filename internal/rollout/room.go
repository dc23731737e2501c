package rollout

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
	return s.Run != nil && s.Run.MakingRoom && s.RoutedWeight == 0 && s.Drain == nil
}
