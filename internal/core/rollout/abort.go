package rollout

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// abort fails the run at any step, and says what follows. Once the promotion has begun, the
// primary has to go back, and the candidate may have to cover for it: that is a failed promotion.
func (d *decision) abort(command v1beta1.Command) string {
	s, run := &d.Status, d.Status.Run
	outcome, follows := v1beta1.OutcomeRolledBack, d.ifInPlace("its pods go back to revision "+s.PromotedRevision, "its traffic returns to the primary")
	if !before(run.Step, v1beta1.StepPromote) {
		outcome, follows = v1beta1.OutcomePromotionFailed, "the primary goes back to revision "+s.PromotedRevision
		if d.problem(v1beta1.EffectHalt) != nil {
			follows += " once the problem that halts the Canary is mended"
		}
	}
	d.warn("Rolling back %s aborted by %s", d.canaryName(), command.By)
	s.FailedChecks, s.Aborting = 0, d.canary.Spec.Suspend
	d.conclude(outcome, "aborted by "+sender(command), "Aborted by "+command.By)
	d.credit(v1beta1.VerbAbort)
	return fmt.Sprintf("revision %s is aborted, and %s", run.Revision, follows)
}

// credit names the command that decided the run which has just ended.
func (d *decision) credit(verb v1beta1.CommandVerb) {
	d.Ended.Command, d.Status.History[len(d.Status.History)-1].Command = verb, verb
}

// backAtRest reports whether nothing is left of the last run, so that a suspension can hold again.
func (d *decision) backAtRest() bool {
	s, candidate := &d.Status, d.obs.Candidate
	if d.problem(v1beta1.EffectHalt) != nil {
		return false
	}
	return s.Drain == nil && s.Capacity == nil && (candidate.Podless || candidate.Desired == 0) && d.obs.Stable.Revision == s.PromotedRevision
}

// recreatingAfterAbort is true until a stable side that stops all of its pods at once has gone back
// from an aborted promotion. The pods that it has meanwhile are about to go, so the candidate covers.
// One that is paused still has that promotion's pods, whatever has been pushed since.
func (d *decision) recreatingAfterAbort() bool {
	s, last, stable, candidate := &d.Status, d.lastRun(), d.obs.Stable, d.obs.Candidate
	aborted := last.Command == v1beta1.VerbAbort && last.Outcome == v1beta1.OutcomePromotionFailed
	unchanged := s.Run == nil && last.Revision == d.obs.Source.Revision ||
		candidate.Paused && (s.Run == nil || s.Run.Step.Name == v1beta1.StepClear)
	recreates := stable.Recreates && !stable.RecreatesLater
	return aborted && unchanged && recreates && d.canCover() && candidate.Available > 0 && s.Capacity != nil &&
		d.problem(v1beta1.EffectHalt) == nil && (stable.Revision != s.PromotedRevision || !stable.RolledOut)
}

// coversAsPaused reports whether the candidate is to cover for such a side with the pods that it has. A pool's may
// have been given back already, and is grown first.
func (d *decision) coversAsPaused() bool {
	candidate := d.obs.Candidate
	return d.recreatingAfterAbort() && candidate.Paused && (!d.pooled() || candidate.Available >= d.candidateFloor())
}

// awaitsCover is true while such a side has yet to be sent back and still has requests, for the progress deadline at most.
func (d *decision) awaitsCover() bool {
	last := d.lastRun()
	return d.recreatingAfterAbort() && d.obs.Stable.Revision == last.Revision &&
		(d.Status.RoutedWeight < 100 || !d.routeWritten()) && !d.overdueSince(last.EndedAt.Time)
}

// drainBeforeRecreating leaves such a side as it is until its requests have drained.
func (d *decision) drainBeforeRecreating() {
	drain, last := d.Status.Drain, d.lastRun()
	switch {
	case drain == nil:
	case d.awaitsCover():
		drain.CoveredSince, d.Intent.Revision = nil, last.Revision
	case !d.recreatingAfterAbort() || d.obs.Stable.Revision != last.Revision || d.Status.RoutedWeight < 100:
		drain.CoveredSince = nil
	default:
		drain.CoveredSince = cmp.Or(drain.CoveredSince, d.after(0))
		if !d.reached(drain.CoveredSince.Add(d.canary.Drain())) {
			d.Intent.Revision = last.Revision
		}
	}
}
