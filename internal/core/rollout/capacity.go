package rollout

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// size completes the intent of an initialized Canary from its status.
func (d *decision) size() {
	s, run := &d.Status, d.Status.Run
	d.Intent.Revision = s.PromotedRevision
	d.route()
	promoting := run != nil && !before(run.Step, v1beta1.StepPromote)
	if promoting {
		d.Intent.Revision = run.Revision
	}
	d.keepPaused()
	switch {
	case d.madeRoom():
		d.Intent.Candidate, d.Intent.StableFloor, d.Intent.StableExact = Parked, d.stableFloor(), s.RequestedReplicas > 0
	case s.Drain != nil || run != nil && !before(run.Step, v1beta1.StepStart) || d.leaningOnCandidate():
		d.Intent.Candidate, d.Intent.CandidateFloor = Active, d.candidateFloor()
		d.Intent.StableFloor = d.stableFloor()
		d.Intent.StableExact = promoting && s.RequestedReplicas > 0
		if s.Capacity == nil { // the pods are only draining: keep them, and start none
			d.Intent.Candidate = Untouched
		}
	case d.Intent.Admit: // a run is a moment away, and can use any pods that the user has started
		s.Capacity, d.Intent.Candidate, d.Intent.StableFloor = nil, Untouched, 0
	default:
		s.Capacity, d.Intent.Candidate, d.Intent.StableFloor = nil, Parked, 0
	}
	d.Intent.StableFloor = max(d.Intent.StableFloor, d.settlingFloor(), d.requestedFloor())
	if s.Rebuilding {
		d.Intent.StableFloor = max(d.Intent.StableFloor, within(d.obs.Stable.Limits, s.PrimaryReplicas))
	}
}

// noteStableSize remembers the stable side's size, so that one that is deleted comes back as large as it was.
func (d *decision) noteStableSize() {
	s, stable, size := &d.Status, d.obs.Stable, d.obs.Stable.Desired
	if s.Pool != nil && s.Capacity != nil { // it has only its share
		size = max(size, s.Capacity.Primary)
	}
	switch {
	case stable.Missing:
		s.Rebuilding, s.PrimaryReplicas = true, cmp.Or(size, s.PrimaryReplicas)
	case s.Rebuilding && stable.Desired < within(stable.Limits, s.PrimaryReplicas):
	case stable.Limits == nil:
		s.Rebuilding, s.PrimaryReplicas = false, size
	default: // a status write for every move of a scaler would cost too much
		s.Rebuilding, s.PrimaryReplicas = false, 0
	}
}

// reserveCapacity fixes the stable side's floor at its size when the run starts.
func (d *decision) reserveCapacity() {
	s := &d.Status
	if s.Capacity == nil {
		s.Capacity = &v1beta1.Capacity{}
	}
	s.Capacity.Primary = max(s.Capacity.Primary, d.obs.Stable.Desired, 1)
	s.Capacity.Baseline = cmp.Or(s.Capacity.Baseline, s.Capacity.Primary)
	if s.RoutedWeight == 0 {
		s.Capacity.Canary = 1
	}
	if s.Run.Strategy == v1beta1.StrategyBlueGreen && d.obs.Candidate.Limits == nil && s.RequestedReplicas == 0 {
		d.reserveShare(100) // tests are aimed at it directly, and no scaler would grow it
	}
}

// reserveShare raises the candidate's floor to what a weight needs.
// Pinned clients add up, so under session affinity any weight may come to be all of the traffic.
func (d *decision) reserveShare(weight int32) {
	if d.sticky() {
		weight = 100
	}
	if c := d.Status.Capacity; c != nil {
		c.Canary = max(c.Canary, divideUp(c.Primary, weight, 100))
	}
}

func (d *decision) mirrorShare() int32 { return cmp.Or(d.canary.Spec.Analysis.MirrorWeight, 100) }

// reckonDemand raises the estimate of what all the traffic needs when a scaler has grown a side
// past its floor. Otherwise load that rose during a run would be handed back to too few pods.
func (d *decision) reckonDemand() {
	c, weight := d.Status.Capacity, d.Status.RoutedWeight
	if c == nil {
		return
	}
	if d.pooled() {
		d.followDemand()
		return
	}
	stable, candidate := d.obs.Stable, d.obs.Candidate
	stableGrew, candidateGrew := stable.Desired > d.stableFloor(), candidate.Desired > d.candidateFloor()
	both := stable.Desired + candidate.Desired
	if stableGrew && d.Status.RequestedReplicas == 0 {
		c.Primary = stable.Desired
		if stable.Limits != nil && !stable.Limits.Shared && weight > 0 && weight < 100 {
			c.Primary = min(both, divideUp(stable.Desired, 100, 100-weight))
		}
	}
	if candidateGrew && candidate.Limits != nil {
		c.Canary = candidate.Desired
		if weight > 0 && !candidate.Limits.Shared {
			c.Primary = max(c.Primary, min(both, divideUp(candidate.Desired, 100, weight)))
		}
	}
}

func (d *decision) stableFloor() int32 {
	s := &d.Status
	switch {
	case s.Run != nil && !before(s.Run.Step, v1beta1.StepPromote) && s.RequestedReplicas > 0:
		return s.RequestedReplicas
	case s.Capacity != nil:
		return within(d.obs.Stable.Limits, s.Capacity.Primary)
	default:
		return within(d.obs.Stable.Limits, 1)
	}
}

func (d *decision) candidateFloor() int32 {
	if d.pooled() {
		return d.pooledFloor()
	}
	if c := d.Status.Capacity; c != nil {
		return within(d.obs.Candidate.Limits, c.Canary)
	}
	return within(d.obs.Candidate.Limits, 1)
}

// within brings a floor inside a scaler's bounds. A floor is always at least one pod.
func within(l *Limits, floor int32) int32 {
	if l != nil {
		floor = min(max(floor, l.Min), l.Max)
	}
	return max(floor, 1)
}

func (d *decision) stableReady(revision string) bool {
	stable := d.obs.Stable
	return stable.Revision == revision && ready(stable, d.stableFloor(), d.canary.PrimaryReadyThreshold())
}

// ready reports whether a side has the given percentage of size pods serving its current template.
// No pods at all are never enough.
func ready(side Side, size, percent int32) bool {
	needed := max(int64(size)*int64(percent)/100, 1)
	return side.RolledOut && side.Desired >= size && int64(side.Available-side.Unlisted) >= needed
}

// divideUp returns n*by/over, rounded up.
func divideUp(n, by, over int32) int32 {
	const limit = 1 << 30
	return int32(min((int64(n)*int64(by)+int64(over)-1)/int64(over), limit))
}
