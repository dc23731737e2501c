package rollout

import "time"

// nudgeInterval is how often a target that lacks room is made to try again.
const nudgeInterval = 4 * time.Second

// shareRoom is for a target that has no room for all of its pods beside the primary's. The two share
// what there is, so that about half of production's pods or more serve throughout, and the target gets the
// rest once the primary has gone. It returns how many pods the target needs for the traffic.
func (d *decision) shareRoom() int32 {
	s, stable, target, full := &d.Status, d.obs.Stable, d.obs.Candidate, d.candidateFloor()
	if target.OldPods > 0 { // a rolling update would need room too
		if s.RoutedWeight == 0 && stable.Available > 0 && d.drained() {
			d.Intent.Candidate = Parked
		}
		return full
	}
	if target.Available < target.Pods || target.Leaving > 0 {
		return full // how much room there is does not show yet
	}
	half := max((s.Capacity.Primary+target.Pods)/2, 1)
	needed := min(half, max(stable.Pods, 1), full)
	switch {
	case target.Pods >= needed:
	case half < stable.Desired:
		d.Intent.StableFloor, d.Intent.StableExact = half, true
	case stable.Desired < s.Capacity.Primary:
		d.nudge()
	}
	return needed
}

// awaitsRoom reports whether a target that has the traffic is yet to get the primary's room.
func (d *decision) awaitsRoom() bool {
	target := d.obs.Candidate
	if target.Podless || target.Pods >= d.candidateFloor() || !d.nudge() {
		return false
	}
	d.Intent.HandBack, d.Status.Message = RemovePrimary, "making room for the rest of the pods of "+target.Name
	return true
}

// nudge asks the target to try for its pods again, and reports whether there is still time to.
// Left alone, it would notice new room only after a back-off of up to a quarter of an hour.
func (d *decision) nudge() bool {
	if d.overdueSince(d.canary.DeletionTimestamp.Time) {
		return false
	}
	d.Intent.NudgeAt = d.now.Truncate(nudgeInterval)
	d.reached(d.Intent.NudgeAt.Add(nudgeInterval))
	return true
}
