package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var analyseStep = analysisStep(v1beta1.StepAnalyse, planRounds)

// verifyStep is the round of a blue/green run that follows its switch.
var verifyStep = analysisStep(v1beta1.StepVerify, planAfterSwitch)

// analysisStep is a round of checks, beside the rollout Jobs. It ends on the first round to pass after they have.
func analysisStep(name v1beta1.StepName, plan func(*planner, v1beta1.StepName)) stepKind {
	return stepKind{
		name: name, plan: plan, analyses: true, enter: (*runner).scheduleRound,
		entryHook: v1beta1.RolloutHook, duration: entryDuration,
		title: func(c *v1beta1.Canary, step v1beta1.Step) string {
			switch {
			case step.Index > 0:
				return fmt.Sprintf("Step %d: %s", step.Index, describeEntry(entryAt(c, step.Index)))
			case step.Iteration > 0:
				return fmt.Sprintf("Analyse, round %d", step.Iteration)
			case step.Weight == 0:
				return "Analyse mirrored traffic"
			default:
				return fmt.Sprintf("Analyse at %d%%", step.Weight)
			}
		},
		run: func(r *runner) bool {
			passed := r.awaitDuration(r.analyse())
			jobs := r.runJobs(v1beta1.RolloutHook, r.receivesTraffic())
			if jobs.waitingFor != "" {
				r.explain(r.describeAnalysis() + "; " + jobs.waitingFor)
			}
			return passed && jobs.passed
		},
	}
}

func (r *runner) scheduleRound(previous v1beta1.Step) {
	warmup := r.warmupAfter(previous)
	r.run.DueAt = r.after(r.canary.Interval() + warmup)
	if r.run.Step.Index > 0 {
		r.startDuration(warmup)
	}
	coldEntry := previous.Index > 1 && previous.Index == firstTrafficEntry(r.canary)
	if (r.traits.reusesPodNames || coldEntry) && previous.Name == v1beta1.StepShift {
		r.run.JudgedSince = r.after(warmup)
	}
	if i := r.run.Step.Iteration; i > 0 {
		r.out.event("Advance %s canary iteration %d/%d", r.canaryName(), i, iterations(r.canary))
		r.status.Iterations = i
	}
}

// warmupAfter is the extra wait of the step that follows previous. Only a run's first round has one.
func (s state) warmupAfter(previous v1beta1.Step) time.Duration {
	first := previous.Name == v1beta1.StepPreRollout || previous.Name == v1beta1.StepMirror
	if previous.Index > 0 {
		first = previous.Name == v1beta1.StepShift && previous.Index == firstTrafficEntry(s.canary)
	} else if previous.Name == v1beta1.StepShift {
		first = s.status.Run.Strategy == v1beta1.StrategyAB ||
			previous.Weight <= weights(s.canary)[0] && !mirrors(s.canary, s.obs.Route.Features)
	}
	if first {
		return s.canary.Spec.Analysis.Warmup.Or(0)
	}
	return 0
}

// analyse runs a round of checks whenever one is due, and reports whether one has just passed.
// A candidate that has lost some pods is still analysed, while its progress deadline runs.
func (r *runner) analyse() bool {
	run := r.run
	r.status.Message = r.describeAnalysis()
	r.placement.syncTraffic(r.draft)
	r.awaitCandidate()
	if r.ending != nil {
		return false
	}
	if !r.receivesTraffic() {
		r.countOutage()
		return false
	}
	if !r.watchRoute() {
		return false
	}
	run.DueAt = cmp.Or(run.DueAt, r.after(r.canary.Interval()+r.canary.Spec.Analysis.Warmup.Or(0)))
	if !r.awaitTimer() || r.rollbackHooksPending() || r.comparisonsLag() {
		return false
	}
	attempt := run.Attempt
	if passed := r.runRound(); r.ending == nil && run.Attempt != attempt {
		routed := !run.Unrouted // throughout the round that has ended
		if run.Unrouted = false; r.watchRoute() && routed && passed {
			return true
		}
	}
	r.explain(r.describeAnalysis())
	return false
}

// watchRoute records that the traffic on which a round is judged is not routed, and reports whether the
// rounds go on. They do once they have begun, since requests may still be failing, but the next cannot pass.
func (r *runner) watchRoute() bool {
	run, routed := r.run, r.placement.keepRoute(r)
	run.Unrouted = run.DueAt != nil && (run.Unrouted || !routed)
	return r.ending == nil && (routed || run.DueAt != nil)
}

// runRound calls the rollout hooks and then measures the metrics, and reports whether all have just passed.
// They are two tasks, so that the metrics can be measured apart while a hook is slow.
func (r *runner) runRound() bool {
	run, hooks, interval := r.run, r.stepTask(Task{Hook: v1beta1.RolloutHook}), r.canary.Interval()
	var called Result
	if len(r.canary.Hooks(hooks.Hook)) > 0 {
		var ok bool
		if called, ok = r.out.call(hooks); !ok {
			return false
		}
	}
	run.Replies = withReplies(run.Replies, hooks.Hook, called)
	if hook, failed := called.firstFailure(); failed {
		run.Attempt++
		run.DueAt, run.Interim = r.after(interval), nil
		r.countFailure(r.haltMessage("external check " + hook.Name + " failed " + hook.Failure))
		return false
	}
	r.startJudging()
	metrics := r.metricsTask()
	result, ok := r.call(metrics)
	if !ok {
		if len(called.Hooks) > 0 { // a result lasts only while its task is requested
			r.out.request(hooks)
		}
		return false
	}
	last := run.Interim
	run.DueAt, run.Interim = r.after(interval), nil
	// The threshold is a number of intervals, so one interval's fault counts once.
	if last != nil && last.Failed && metrics.fails(r.canary, result) && !r.passed(last.Time.Add(interval)) {
		run.DueAt.Time = last.Time.Add(interval)
		return false
	}
	return r.recordChecks(metrics, result)
}

// maxOutages ends a run whose pods keep dying before they can be analysed. Each return would
// otherwise restart the step and the progress deadline, for ever.
const maxOutages = 3

// countOutage starts the step over, since pods that come back are new and have served nothing yet.
func (r *runner) countOutage() {
	run := r.run
	if run.DueAt == nil {
		return
	}
	run.DueAt, run.StepEndsAt, run.Outages = nil, nil, run.Outages+1
	if run.Outages >= maxOutages {
		r.fail(fmt.Sprintf("lost all of its pods %d times", run.Outages), r.obs.Candidate.Name+" does not stay ready")
	}
}

// countFailure counts one failed round, and rolls back the moment the threshold is reached.
func (r *runner) countFailure(messages ...string) {
	for _, message := range messages {
		r.out.warn("%s", message)
	}
	r.run.FailedAt = r.after(0)
	if r.status.FailedChecks++; r.status.FailedChecks >= r.canary.Threshold() {
		r.fail(fmt.Sprintf("failed checks threshold reached %d", r.status.FailedChecks), messages[0])
	}
}

// receivesTraffic reports whether the candidate is getting the traffic that it is to be analysed on.
func (s state) receivesTraffic() bool {
	status, run := s.status, s.status.Run
	ofItsKind := status.Mirroring == run.Mirror &&
		(status.Covering || s.matchInPlace())
	return s.obs.Candidate.Available > 0 && status.RoutedWeight >= allowedWeight(run) && (ofItsKind || s.standsIn())
}

// inRounds reports whether rounds of checks have begun in this run, and are not over.
func (s state) inRounds() bool {
	run := s.status.Run
	if run.Step.Name == v1beta1.StepConfirmIncrease {
		return run.Weight > 0 || run.Mirror
	}
	return between(run.Step, v1beta1.StepAnalyse, v1beta1.StepPromote)
}

func (s state) underAnalysis() bool {
	return !s.canary.Spec.SkipAnalysis && (s.inRounds() || s.status.Run.Weight > 0 || s.status.Run.Mirror)
}

// canStillFail reports whether metrics can still change the outcome of the run.
func (s state) canStillFail() bool {
	return before(s.status.Run.Step, v1beta1.StepCover) && !s.canary.Spec.SkipAnalysis
}

func (s state) describeAnalysis() string {
	text := s.placement.describeRound(s)
	if index := s.status.Run.TrafficStep; index > 0 {
		text += fmt.Sprintf(", step %d of %d", index, len(s.canary.Spec.Analysis.Steps))
	}
	text += s.describeFailedChecks()
	if message := s.firstUnpassedCheck(); message != "" {
		text += "; " + message
	}
	return text
}

func (s state) describeFailedChecks() string {
	if s.status.FailedChecks == 0 {
		return ""
	}
	return fmt.Sprintf("; %d of %d failed checks", s.status.FailedChecks, s.canary.Threshold())
}

// firstUnpassedCheck returns the message of the first check in the last round that did not pass, or nothing.
func (s state) firstUnpassedCheck() string { return firstUnpassed(s.status.Checks) }

func firstUnpassed(checks []v1beta1.CheckStatus) string {
	for _, check := range checks {
		if check.Result != v1beta1.CheckPass && !check.DryRun {
			return check.Message
		}
	}
	return ""
}
