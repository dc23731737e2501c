package rollout

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Where no route can weigh requests, the weight is a share of one pool of pods. The steps are the
// same, and only sizes differ: each side is held at its part of the total, which is Capacity.Primary.

// Pool is observed when the weight is a share of the pods.
type Pool struct {
	// Pulls is true for pods that take work as soon as they start, since no Service stands before them.
	Pulls bool
	// Gauge is nil while the stable side's scaler, if it has one, reports nothing.
	Gauge *Gauge
}

// pooled is false in a hand-back, which sizes the target for all of the work.
func (d *decision) pooled() bool { return d.obs.Pool != nil && d.canary.DeletionTimestamp == nil }

func (d *decision) pulls() bool { return d.obs.Pool != nil && d.obs.Pool.Pulls }

// aim is the weight that the candidate is to have pods for. It leads the routed weight once a step's gates have opened.
func (d *decision) aim() int32 {
	aim, run := max(d.Status.RoutedWeight, d.wantedWeight()), d.Status.Run
	switch {
	case run == nil:
		return aim
	case run.StepBack != nil:
		return max(aim, allowedWeight(run))
	case run.Step.Name == v1beta1.StepShift && run.Steering.Hold == "" && !run.Steering.Recheck:
		return max(aim, run.Step.Weight)
	case run.Step.Name == v1beta1.StepCover && d.obs.Stable.Recreates:
		return 100
	default:
		return max(aim, run.Weight)
	}
}

// pooledFloor rounds down, so that only the one pod which a candidate must have can exceed the weight.
func (d *decision) pooledFloor() int32 {
	return max(int32(int64(d.total())*int64(d.aim())/100), 1) //nolint:gosec // it is at most the total
}

func (d *decision) total() int32 {
	if c := d.Status.Capacity; c != nil {
		return within(d.obs.Stable.Limits, c.Primary)
	}
	return 1
}

// podsWithheld is true while the candidate may have no pod, since one would take work that its revision has not earned.
func (d *decision) podsWithheld() bool {
	if !d.pooled() || !d.pulls() || d.aim() > 0 {
		return false
	}
	run := d.Status.Run
	if run == nil || run.MakingRoom || run.Revision != d.obs.Source.Revision ||
		before(run.Step, v1beta1.StepStart) || !before(run.Step, v1beta1.StepReturn) {
		return true
	}
	return !overridden(d.canary, run).Spec.SkipAnalysis // which waives all but the proof that a pod can start
}

// splitting is true while the stable side is held at its share, and so its scaler only measures.
func (d *decision) splitting() bool {
	s := &d.Status
	return s.Run != nil && before(s.Run.Step, v1beta1.StepPromote) && s.RoutedWeight > 0 && d.wantedWeight() >= s.RoutedWeight
}

// unsplit is true until a run first takes pods from the stable side, whose size is meanwhile its own.
func (d *decision) unsplit() bool {
	s := &d.Status
	return s.Run != nil && before(s.Run.Step, v1beta1.StepPromote) && s.Drain == nil && !s.Rebuilding
}

// apportion turns the floors of the intent into shares of the pool.
func (d *decision) apportion() {
	s, intent := &d.Status, &d.Intent
	if !d.pooled() || s.Capacity == nil {
		if s.Pool = nil; d.pooled() && s.Drain == nil {
			intent.Candidate = Parked // even pods that the user has just started
		}
		return
	}
	switch {
	case d.splitting():
		intent.StableFloor, intent.StableExact = d.stableShare(), true
	case d.unsplit():
		intent.StableFloor = max(within(d.obs.Stable.Limits, 1), d.settlingFloor())
	}
	if intent.Candidate == Active && !d.podsWithheld() {
		intent.CandidateFloor, intent.CandidateExact = d.candidateShare(), true
	} else {
		intent.Candidate, intent.CandidateFloor = Parked, 0
	}
	s.Capacity.Canary = intent.CandidateFloor
	d.countPool()
}

// stableShare gives up a pod only for one of the candidate's that takes work. It keeps the last, without
// which its scaler would measure nothing and a rollback would have nowhere to go.
func (d *decision) stableShare() int32 {
	candidate, working := d.obs.Candidate, int32(0)
	if d.routeWritten() {
		working = candidate.Available - candidate.Unlisted
	}
	return max(d.total()-d.pooledFloor(), min(d.obs.Stable.Desired, d.total()-working), 1)
}

// candidateShare keeps the pods that the stable side has yet to replace, and those that are draining.
func (d *decision) candidateShare() int32 {
	switch s, has := &d.Status, d.obs.Candidate.Desired; {
	case s.RoutedWeight > 0:
		return max(d.pooledFloor(), min(has, d.total()-d.obs.Stable.Available))
	case s.Drain != nil && !d.pulls():
		return max(d.pooledFloor(), has)
	default:
		return d.pooledFloor()
	}
}

func (d *decision) countPool() {
	s := &d.Status
	if s.Pool == nil {
		s.Pool = &v1beta1.Pool{}
	}
	pool := s.Pool
	pool.Total = d.total()
	pool.Primary, pool.Canary, pool.Share = d.working()
}

// working counts each side's pods that take work, and gives the candidate's percentage of them.
func (d *decision) working() (stable, candidate, share int32) {
	if stable = d.obs.Stable.Available; d.pulls() || d.Status.RoutedWeight > 0 {
		candidate = d.obs.Candidate.Available
	}
	both := max(stable+candidate, 1)
	return stable, candidate, (100*candidate + both/2) / both
}

// poolRestored reports whether the stable side has been given back the pods that it gave up, and
// a candidate that pulls has been told to stop. Only Capacity remembers the size that is owed.
func (d *decision) poolRestored() bool {
	s, stable := &d.Status, d.obs.Stable
	if s.Pool == nil || s.Capacity == nil || s.HandingBack {
		return true
	}
	stopped := !d.pulls() || d.obs.Candidate.Desired == 0
	return stopped && (stable.Missing || stable.Desired >= min(d.stableFloor(), s.Capacity.Primary))
}

// scaleInSuspension keeps a suspended split following its demand, which no scaler can do for it.
func (d *decision) scaleInSuspension() {
	s := &d.Status
	if !d.pooled() || s.Pool == nil || s.Capacity == nil || s.RoutedWeight == 0 || d.problem(v1beta1.EffectHalt) != nil {
		return
	}
	d.followDemand()
	d.Intent.Candidate, d.Intent.StableFloor = Active, d.stableFloor()
	d.apportion()
}

// exposure words a weight, with the share that it really comes to in a pool.
func (d *decision) exposure(weight int32) string {
	if !d.pooled() {
		return fmt.Sprintf("%d%% of traffic", weight)
	}
	stable, candidate, share := d.working()
	return fmt.Sprintf("%d%% of pods (the canary has %d of %d, which is %d%%)", weight, candidate, stable+candidate, share)
}
