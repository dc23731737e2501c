package rollout

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ReplicaSplit is observed when the weight is a share of the replicas.
type ReplicaSplit struct {
	// Pulls is true for pods that take work as soon as they start, since no Service stands before them.
	Pulls bool
	// HPA is nil while the stable side's scaler, if it has one, reports nothing.
	HPA *HPAStatus
}

// byReplicas is for an app whose requests no route can split. Each side is held at its share of one total of
// replicas, which is Capacity.Primary.
type byReplicas struct{ byRoute }

// review keeps the total at what all of the work needs.
func (p byReplicas) review(d *decision) {
	status, stable := d.status, d.obs.Stable
	switch capacity := status.Capacity; {
	case capacity == nil:
		return
	case p.unsplit(d.state):
		capacity.Primary = max(stable.Desired, 1)
	case !p.splitting(d.state):
		if status.RequestedReplicas == 0 {
			capacity.Primary = max(capacity.Primary, stable.Desired)
		}
	case stable.Limits == nil:
		capacity.Primary = cmp.Or(stable.Requested, capacity.Primary) // someone may have scaled production by hand
	case status.Pool != nil:
		capacity.Primary, *status.Pool = p.followHPA(d.state, d.out)
		return
	}
	if status.Pool != nil {
		status.Pool.Wanted, status.Pool.WantedSince = 0, nil
	}
}

// scale turns the floors of the intent into shares of the total.
func (p byReplicas) scale(d *decision) {
	s, status, intent := d.state, d.status, &d.intent
	if status.Capacity == nil {
		if status.Pool = nil; status.Drain == nil {
			intent.Candidate = Parked // even pods that the user has just started
		}
		return
	}
	switch {
	case p.splitting(s):
		intent.StableFloor, intent.StableExact = p.stableShare(s), true
	case p.unsplit(s):
		intent.StableFloor = max(within(s.obs.Stable.Limits, 1), s.scalerFloor())
	}
	if intent.Candidate == Active && !p.withholdsPods(s) {
		intent.CandidateFloor, intent.CandidateExact = p.candidateShare(s), true
	} else {
		intent.Candidate, intent.CandidateFloor = Parked, 0
	}
	status.Capacity.Canary, status.Pool = intent.CandidateFloor, cmp.Or(status.Pool, &v1beta1.Pool{})
	status.Pool.Total = p.total(s)
	status.Pool.Primary, status.Pool.Canary, status.Pool.Share = p.working(s)
}

// scaleSuspended keeps a suspended split following its demand, which no scaler can do for it.
func (p byReplicas) scaleSuspended(d *decision) {
	if !d.stableGaveUpPods() || d.status.RoutedWeight == 0 || d.halted() {
		return
	}
	p.review(d)
	d.intent.Candidate, d.intent.StableFloor = Active, d.stableFloor()
	p.scale(d)
}

// awaitCandidate does not wait for the stable side's scaler, since that side is meant to give up pods.
func (p byReplicas) awaitCandidate(r *runner, size int32) bool {
	return p.withholdsPods(r.state) || r.awaitCandidateScaler() && r.awaitCandidatePods(size)
}

// awaitPassingRound has nothing to hold back: the new pods are the traffic already.
func (byReplicas) awaitPassingRound(*runner) bool { return true }

func (p byReplicas) awaitRoutable(r *runner) bool {
	return p.withholdsPods(r.state) || p.byRoute.awaitRoutable(r)
}

// candidateFloor rounds down, so that only the one pod which a candidate must have can exceed the weight.
func (p byReplicas) candidateFloor(s state) int32 {
	return max(int32(int64(p.total(s))*int64(p.weight(s))/100), 1) //nolint:gosec // it is at most the total
}

func (byReplicas) requiredPods(_ state, size int32) int32 { return size }

// podsToCover grows first a candidate whose pods may have been given back already.
func (p byReplicas) podsToCover(s state) int32 { return p.candidateFloor(s) }

func (byReplicas) mustRebuild(s state, record Record) bool {
	return s.obs.Stable.Missing || s.canary.Spec.AutoscalerRef == nil && s.obs.Stable.Desired < record.Replicas
}

func (p byReplicas) describeWeight(s state, weight int32) string {
	stable, candidate, share := p.working(s)
	return fmt.Sprintf("%d%% of pods (the canary has %d of %d, which is %d%%)", weight, candidate,
		stable+candidate, share)
}

// weight is the one that the candidate is to have pods for. It leads the routed weight once a step's gates have opened.
func (byReplicas) weight(s state) int32 {
	weight, run := max(s.status.RoutedWeight, s.wantedWeight()), s.status.Run
	switch {
	case run == nil:
		return weight
	case run.StepBack != nil:
		return max(weight, allowedWeight(run))
	case run.Step.Name == v1beta1.StepShift && run.Steering.Hold == "" && !run.Steering.Recheck:
		return max(weight, run.Step.Weight)
	case run.Step.Name == v1beta1.StepCover && s.obs.Stable.Recreates:
		return 100
	default:
		return max(weight, run.Weight)
	}
}

func (byReplicas) total(s state) int32 {
	if c := s.status.Capacity; c != nil {
		return within(s.obs.Stable.Limits, c.Primary)
	}
	return 1
}

// withholdsPods is true while the candidate may have no pod, since one would take work before its first weight.
func (p byReplicas) withholdsPods(s state) bool {
	if !s.traits.pullsWork || p.weight(s) > 0 {
		return false
	}
	run := s.status.Run
	return run == nil || run.MakingRoom || run.Revision != s.obs.Source.Revision ||
		!between(run.Step, v1beta1.StepStart, v1beta1.StepReturn) ||
		s.startsWithWork() && run.Steering.Hold == v1beta1.HoldGroup ||
		!s.skipsAnalysis() // which waives all but the proof that a pod can start
}

// splitting is true while the stable side is held at its share, and so its scaler only measures.
func (byReplicas) splitting(s state) bool {
	run, routed := s.status.Run, s.status.RoutedWeight
	return run != nil && !Promoting(run) && routed > 0 && s.wantedWeight() >= routed
}

// unsplit is true until a run first takes pods from the stable side, whose size is meanwhile its own.
func (byReplicas) unsplit(s state) bool {
	return s.status.Run != nil && !Promoting(s.status.Run) && s.status.Drain == nil && !s.status.Rebuilding
}

// stableShare gives up a pod only for one of the candidate's that takes work. It keeps the last, without
// which its scaler would measure nothing and a rollback would have nowhere to go.
func (p byReplicas) stableShare(s state) int32 {
	var working int32
	if s.routeWritten() {
		working = s.obs.Candidate.Available - s.obs.Candidate.Unlisted
	}
	return max(p.total(s)-p.candidateFloor(s), min(s.obs.Stable.Desired, p.total(s)-working), 1)
}

// candidateShare keeps the pods that the stable side has yet to replace, and those that are draining.
func (p byReplicas) candidateShare(s state) int32 {
	switch floor, has := p.candidateFloor(s), s.obs.Candidate.Desired; {
	case s.status.RoutedWeight > 0:
		return max(floor, min(has, p.total(s)-s.obs.Stable.Available))
	case s.status.Drain != nil && !s.traits.pullsWork:
		return max(floor, has)
	default:
		return floor
	}
}

// working counts each side's pods that take work, and gives the candidate's percentage of them.
func (byReplicas) working(s state) (stable, candidate, share int32) {
	if stable = s.obs.Stable.Available; s.traits.pullsWork || s.status.RoutedWeight > 0 {
		candidate = s.obs.Candidate.Available
	}
	both := max(stable+candidate, 1)
	return stable, candidate, (100*candidate + both/2) / both
}

// stableGaveUpPods is true while only Capacity has the stable side's full size. It goes by the status, since an
// edit may have changed the placement since.
func (s state) stableGaveUpPods() bool { return s.status.Pool != nil && s.status.Capacity != nil }

// stableHasItsPods reports whether the stable side has been given back any pods that it gave up, and
// a candidate that pulls its work has been told to stop.
func (s state) stableHasItsPods() bool {
	if !s.stableGaveUpPods() || s.status.HandingBack {
		return true
	}
	stable, stopped := s.obs.Stable, !s.traits.pullsWork || s.obs.Candidate.Desired == 0
	return stopped && (stable.Missing || stable.Desired >= min(s.stableFloor(), s.status.Capacity.Primary))
}
