package rollout

import (
	"cmp"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The candidate covers for the stable side when it takes every request because that side has no pods, or is about to
// stop all of them at once.

// canCover reports whether the candidate can be given every request.
func (s state) canCover() bool { return s.obs.Route.Splits || s.obs.Route.Covers }

// covering returns the next status.covering. A weight moves only the requests that pass the router and
// match, and the rest would go to no pods.
func (s state) covering() bool {
	route, run := s.obs.Route, s.status.Run
	matching := route.Matches && len(s.canary.Spec.Analysis.Match)+len(s.status.RoutedMatch) > 0
	switch {
	case s.status.RoutedWeight < 100 || !route.Covers && !matching:
		return false
	case s.recreatingAfterAbort(), s.stableLostInSplit(), run == nil && s.onlyCandidateCanServe():
		return true
	case run != nil && s.obs.Stable.Recreates && between(run.Step, v1beta1.StepCover, v1beta1.StepReturn):
		// A step's match may have had that weight on few pods.
		return len(s.status.RoutedMatch) == 0 || s.status.Covering || s.candidateReady() || s.promotionEmptiedStable()
	default:
		return run != nil && s.promotionEmptiedStable() || s.status.Covering && !s.stableCanTakeTraffic()
	}
}

// stableLostInSplit is true when the stable side has no pod for its share, and the candidate has
// traffic. However few pods that has, they do better than none.
func (s state) stableLostInSplit() bool {
	return s.status.RoutedWeight > 0 && !s.traits.sharedService && !s.obs.Stable.serves() && s.obs.Candidate.serves()
}

// promotionEmptiedStable is true when a promotion, this run's or the one that it repairs, has left
// the stable side no pod, as the Recreate strategy does, and the candidate may take traffic.
// Any share left with the stable side would fail, and under Traefik the whole route would.
func (s state) promotionEmptiedStable() bool {
	run := s.status.Run
	promoting := Promoting(run) && run.Revision == s.obs.Source.Revision
	repairing := run.Weight > 0 && s.lastRun().Outcome == v1beta1.OutcomePromotionFailed
	return s.obs.Stable.Available == 0 && (promoting || repairing)
}

// onlyCandidateCanServe is true when the stable side has broken before the candidate was scaled down, and
// the candidate either passed its analysis or was cloned.
func (s state) onlyCandidateCanServe() bool {
	last := s.lastRun()
	trusted := cmp.Or(last.Revision, s.status.PromotedRevision)
	if last.Outcome == v1beta1.OutcomeRolledBack || last.Outcome == v1beta1.OutcomeWithdrawn || trusted == "" {
		return false
	}
	return trusted == s.obs.Source.Revision && s.status.Capacity != nil && !s.stableCanTakeTraffic()
}

// stableIsComingBack is true while a stable side that is covered for has more pods to stop all at once, or its
// Service leads to none of those that it has.
func (s state) stableIsComingBack() bool {
	status, stable := s.status, s.obs.Stable
	// One that has not gone back by the start of the next run cannot, and serves better than that run's pods.
	goingBack := !Promoting(status.Run) && !Started(status.Run) && stable.Revision != status.PromotedRevision
	return status.Covering && s.obs.Candidate.serves() &&
		(stable.Recreates && (goingBack || !stable.RolledOut) || stable.Unlisted >= stable.Available)
}

// stableRoutableAt returns when the proxies know of such a side once it is back. It is zero for any other.
func (s state) stableRoutableAt() time.Time {
	if !s.status.Covering || !s.obs.Candidate.serves() || s.stableIsComingBack() || s.recreatingAfterAbort() {
		return time.Time{}
	}
	return s.knownToProxiesAt(s.obs.Stable)
}

// recreatingAfterAbort is true until a stable side that stops all of its pods at once has gone back
// from an aborted promotion. The pods that it has meanwhile are about to go, so the candidate covers.
// One that is paused still has that promotion's pods, whatever has been pushed since.
func (s state) recreatingAfterAbort() bool {
	run, last, stable, candidate := s.status.Run, s.lastRun(), s.obs.Stable, s.obs.Candidate
	aborted := Aborted(last) && last.Outcome == v1beta1.OutcomePromotionFailed
	unchanged := run == nil && last.Revision == s.obs.Source.Revision ||
		candidate.Paused && (run == nil || run.Step.Name == v1beta1.StepClear)
	return aborted && unchanged && stable.Recreates && !stable.RecreatesLater && s.canCover() &&
		candidate.Available > 0 && s.status.Capacity != nil && !s.halted() &&
		(stable.Revision != s.status.PromotedRevision || !stable.RolledOut)
}

// waitForCover waits while such a side has yet to be sent back and still has requests, for the progress
// deadline at most. It reports whether the wait is over.
func waitForCover(s state, out *effects) bool {
	last := s.lastRun()
	return !s.recreatingAfterAbort() || s.obs.Stable.Revision != last.Revision ||
		s.status.RoutedWeight >= 100 && s.routeWritten() || out.waitUntil(s.progressDeadline(last.EndedAt.Time))
}

// drainBeforeRecreating leaves such a side as it is until its requests have drained.
func (d *decision) drainBeforeRecreating() {
	drain, last := d.status.Drain, d.lastRun()
	if drain == nil {
		return
	}
	waits := !waitForCover(d.state, d.out)
	covered := d.recreatingAfterAbort() && d.obs.Stable.Revision == last.Revision && d.status.RoutedWeight >= 100
	drain.CoveredSince = d.sinceIf(covered && !waits, drain.CoveredSince)
	if waits || covered && !d.out.waitUntil(drain.CoveredSince.Add(d.canary.Drain())) {
		d.intent.Revision = last.Revision
	}
}

// awaitUncover holds back a run that would replace the pods which cover for the stable side, with a revision
// that nothing has analysed. That side has the progress deadline in which to come back from the last run.
func (r *runner) awaitUncover() bool {
	covers := r.status.Covering || r.status.RoutedWeight > 0 && r.recreatingAfterAbort()
	if !waitForCover(r.state, r.out) || covers && !r.awaitStableTimeout() {
		r.status.Message = "waiting for " + r.obs.Stable.Name + " to take its traffic back"
		return false
	}
	if r.canary.Status.RoutedWeight > 0 { // the next wait has a deadline of its own
		r.run.WaitingSince = nil
	}
	return true
}

func (r *runner) awaitStableTimeout() bool {
	last := r.lastRun()
	switch failed := last.Outcome == v1beta1.OutcomePromotionFailed; {
	case failed && !r.obs.Stable.Recreates: // it is known to be broken, and this run may be the repair
		return true
	case failed && Aborted(last): // it cannot go back while suspended, or with no controller
		return r.waitForDeadline()
	default:
		return r.out.waitUntil(last.EndedAt.Add(r.canary.ProgressDeadline()))
	}
}

// No canary covers for the primary in an undo, a promote-config or a rotation, or once it has lost its pods. So
// while status.surging is set, a primary that would stop all of its pods at once starts the new ones first. That
// asks nothing new of the app, since in every run two of its revisions have pods side by side.

// mustSurge reports whether the primary may be about to stop all of its pods. The target is asked too,
// since the primary may still have the strategy of the last surge.
func (s state) mustSurge() bool {
	return !s.canary.Status.Surging && (s.obs.Stable.Recreates || s.obs.Candidate.Recreates)
}

// holdStableRevision keeps the primary's revision until it is covered for or surging is stored. It ends a surge once
// the primary has rolled out, but not in a run that has started, which may be past its Cover step.
func (d *decision) holdStableRevision() {
	d.drainBeforeRecreating()
	status, stable, run := d.status, d.obs.Stable, d.status.Run
	// The primary has to leave a failed promotion, and only it has pods that serve.
	uncovered := !Started(run) && d.lastRun().Outcome == v1beta1.OutcomePromotionFailed &&
		stable.Revision != status.PromotedRevision && stable.serves() && !d.obs.Candidate.serves()
	switch rotating := status.Rotation != nil && status.Rotation.Failure == ""; {
	case (direct(run) || uncovered) && d.mustSurge():
		status.Surging, d.intent.Revision = true, cmp.Or(stable.Revision, status.PromotedRevision)
	case !direct(run) && !rotating && !Started(run) && d.stableRunsPromoted():
		status.Surging = false
	}
}
