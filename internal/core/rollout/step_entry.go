package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// preStepStep runs an entry's own pre-rollout hooks, once the candidate has that entry's pods.
var preStepStep = stepKind{
	name: v1beta1.StepPreStep, hook: v1beta1.PreRolloutHook, entryHook: v1beta1.PreRolloutHook,
	title: func(_ *v1beta1.Canary, step v1beta1.Step) string {
		return fmt.Sprintf("Run the hooks of step %d", step.Index)
	},
	run: func(r *runner) bool {
		r.reserveEntry(entryAt(r.canary, r.run.Step.Index))
		return r.runPreRolloutHooks()
	},
}

// confirmStepStep is only its hold, behind which the entry's rounds go on.
var confirmStepStep = stepKind{
	name: v1beta1.StepConfirmStep, entryHook: v1beta1.RolloutHook, manual: true,
	run: func(*runner) bool { return true },
	title: func(_ *v1beta1.Canary, step v1beta1.Step) string {
		return fmt.Sprintf("Wait for approval of step %d", step.Index)
	},
}

// trafficEntry is the entry whose traffic the run has earned, for as long as it has that traffic.
func (s state) trafficEntry() entry {
	run := s.status.Run
	if run == nil || run.Weight == 0 && !run.Mirror && !before(run.Step, v1beta1.StepCover) {
		return entry{}
	}
	return entryAt(s.canary, run.TrafficStep)
}

// shiftToEntry is shift, for the traffic of the step's entry. That may be less than the candidate has.
func (r *runner) shiftToEntry() bool {
	run, p, e := r.run, r.placement, entryAt(r.canary, r.run.Step.Index)
	if run.TrafficStep != run.Step.Index {
		last := r.trafficEntry()
		r.reserveEntry(e)
		if !r.awaitCandidate() || e.addsTo(last) && (!p.awaitPassingRound(r) || !p.awaitRoutable(r)) {
			return false
		}
		if !sameMatch(e.Match, last.Match) { // the two sides have had other kinds of request
			r.status.Comparisons = nil
		}
		r.out.event("Advance %s to step %d/%d, with %s", r.canaryName(), run.Step.Index,
			len(r.canary.Spec.Analysis.Steps), describeEntry(e))
		run.TrafficStep, run.Weight, run.Mirror, run.WaitingSince = run.Step.Index, e.weight, e.Mirror, nil
		r.canary = AtRun(r.base, run)
		run.Attempt++ // a round that is under way has the last entry's metrics
	}
	p.syncTraffic(r.draft)
	switch status := r.status; {
	case !r.standsIn() && (status.RoutedWeight > e.weight && !r.stableCanTakeTraffic() || status.Covering):
		return r.waitForPods(r.obs.Stable, r.stableFloor())
	case !r.receivesTraffic() && (!r.awaitCandidate() || e.hasTraffic() && !p.awaitRoutable(r)):
		return false
	default:
		return p.awaitRoute(r) && (r.receivesTraffic() || r.wait("waiting for proxies to learn of the match"))
	}
}

// standsIn is true while the candidate keeps traffic that its entry does not ask for, since the stable side can serve
// none. The entries go on with that traffic, or no run could repair the stable side.
func (s state) standsIn() bool {
	return s.status.Run.TrafficStep > 0 && s.status.RoutedWeight > 0 && !s.obs.Stable.serves()
}

// podsFor is the size that an entry asks of the candidate.
func (s state) podsFor(e entry) int32 {
	capacity, weight := s.status.Capacity, e.weight
	switch {
	case capacity == nil:
		return 0
	case e.selective() && e.Pods > 0:
		return e.Pods
	case e.Mirror:
		weight = s.mirrorWeight()
	}
	if e.hasTraffic() && s.sticky() {
		weight = 100
	}
	return max(e.Pods, divideUp(capacity.Primary, weight, 100))
}

func (d draft) reserveEntry(e entry) {
	if c := d.status.Capacity; c != nil {
		c.Canary = max(c.Canary, d.podsFor(e))
	}
}

// shrinkToEntry takes away the pods that the entry does not ask for, once the requests of the one before have drained.
// A scaler would undo that.
func (d *decision) shrinkToEntry() {
	status, run, e := d.status, d.status.Run, d.trafficEntry()
	if e.Pods == 0 || kindOf(run.Step).entryHook != v1beta1.RolloutHook || run.Step.Index != run.TrafficStep ||
		d.intent.Candidate != Active || d.obs.Candidate.Limits != nil || d.obs.Candidate.Desired <= d.podsFor(e) {
		return
	}
	inPlace := status.RoutedWeight == e.weight && !status.Covering && d.routeWritten() && d.obs.Route.Pending == ""
	if inPlace && run.StepSince != nil && d.out.waitUntil(run.StepSince.Add(d.canary.Drain())) {
		status.Capacity.Canary = d.podsFor(e)
		d.intent.CandidateFloor, d.intent.CandidateExact = d.candidateFloor(), true
	}
}

// entryDuration is how long the rounds of a step go on, with no warm-up.
func entryDuration(c *v1beta1.Canary, step v1beta1.Step) time.Duration {
	return cmp.Or(entryAt(c, step.Index).Duration.Or(0), c.Interval())
}

// awaitDuration is given whether a round has just passed, and reports whether that ends the step. It brings a round
// forward to when the time is up, but not after a failure, since the threshold counts intervals.
func (r *runner) awaitDuration(passed bool) bool {
	run := r.run
	switch {
	case run.Step.Index == 0:
		return passed
	case run.DueAt == nil:
		return false
	case run.StepEndsAt == nil: // its traffic has come back
		r.startDuration(r.canary.Spec.Analysis.Warmup.Or(0))
	case passed && r.passed(run.StepEndsAt.Time):
		return true
	case passed && run.StepEndsAt.Before(run.DueAt):
		run.DueAt = run.StepEndsAt
	}
	return false
}

func (r *runner) startDuration(warmup time.Duration) {
	run := r.run
	if run.StepEndsAt = r.after(warmup + entryDuration(r.canary, run.Step)); run.StepEndsAt.Before(run.DueAt) {
		run.DueAt = run.StepEndsAt
	}
}

// entryEvidence says what too few requests mean with the traffic that the run has. Only a plain weight or a mirror
// is sure to bring any.
func (s state) entryEvidence() (mayLackData, mayLackEvidence bool) {
	run, e := s.status.Run, s.trafficEntry()
	if run.TrafficStep == 0 || e.hasTraffic() && len(e.Match) == 0 {
		return false, false
	}
	idle := !e.hasTraffic() && len(e.Metrics) == 0 &&
		len(s.canary.Hooks(v1beta1.RolloutHook))+len(s.canary.JobHooks(v1beta1.RolloutHook)) == 0
	return true, e.Approve || idle && trafficEntryAfter(s.canary, run.TrafficStep) > 0
}
