package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Lowering a weight is cheap and can be undone, so it needs less reason than a rollback. A run that has stepped
// back keeps its step and the weight that it has earned. When it resumes, the step's round starts over.

// allowedWeight is the share of traffic that a run's revision is to have.
func allowedWeight(run *v1beta1.Run) int32 {
	if back := run.StepBack; back != nil {
		return min(back.Weight, run.Weight)
	}
	return run.Weight
}

// unmeasured reports whether a run has stepped back because its providers fail.
func unmeasured(run *v1beta1.Run) bool {
	return run.StepBack != nil && run.StepBack.Reason == v1beta1.StepBackUnmeasured
}

// awaitResume keeps the run at its step with less traffic, while there is reason to. It may end the run instead.
func (r *runner) awaitResume() bool {
	run := r.run
	if unmeasured(run) {
		if r.canStillFail() && len(r.canary.Spec.Analysis.Metrics) > 0 && !r.awaitProviders() {
			return false
		}
		r.resume("its metrics no longer hold it")
		run.JudgedSince, run.ErrorSince, run.HoldAlerted, run.StepSince = nil, nil, false, r.after(0)
	}
	suspect := r.worstSuspicion()
	if suspect == nil {
		r.resume("the signs of harm did not last")
		return true
	}
	weight := suspect.Suspicion.Weight
	if run.Strategy != v1beta1.StrategyWeighted || !r.traits.stepsBack { // there is no lower weight to go to
		weight = 100
	}
	if run.StepBack == nil || weight < allowedWeight(run) {
		run.StepBack = &v1beta1.StepBack{Reason: v1beta1.StepBackSuspicion, Weight: min(weight, run.Weight)}
		r.out.warnHalt(r.describeStepBack(suspect))
	}
	r.analyse() // which can only fail the run now, and whose hooks may be what sends the requests
	r.explain(r.describeStepBack(suspect))
	return false
}

func suspected(c v1beta1.Comparison) bool { return c.Suspicion != nil && !c.DryRun }

// worstSuspicion returns the comparison whose suspicion allows the least traffic, or nil.
func (s state) worstSuspicion() (worst *v1beta1.Comparison) {
	for i, c := range s.status.Comparisons {
		if suspected(c) && s.canStillFail() && (worst == nil || c.Suspicion.Weight < worst.Suspicion.Weight) {
			worst = &s.status.Comparisons[i]
		}
	}
	return worst
}

func (s state) describeStepBack(c *v1beta1.Comparison) string {
	run := s.status.Run
	where := "holding at " + s.placement.describeWeight(s, run.Weight)
	if weight := allowedWeight(run); weight < run.Weight {
		where = fmt.Sprintf("stepped back from %d%% to %s", run.Weight, s.placement.describeWeight(s, weight))
	}
	return fmt.Sprintf("%s on metric %s: %s", where, c.Name, c.Message)
}

func (r *runner) stepBackUnmeasured(broken v1beta1.CheckStatus, lasted time.Duration) {
	r.run.StepBack, r.run.HoldAlerted = &v1beta1.StepBack{Reason: v1beta1.StepBackUnmeasured}, true
	r.placement.syncTraffic(r.draft)
	r.out.warnHalt(fmt.Sprintf("and take its traffic away, since metric %s could not be measured for %s",
		broken.Name, lasted))
	r.out.alert(v1beta1.SeverityWarn, "Canary cannot be measured, and has no traffic until it can.",
		fact("Reason", broken.Message))
}

// awaitProviders measures the metrics once in each interval, until no provider fails.
func (r *runner) awaitProviders() bool {
	r.placement.syncTraffic(r.draft)
	if r.awaitTimer() {
		r.startJudging()
		task := r.metricsTask()
		task.MayLackData, task.Idle = true, !Exposed(*r.status)
		if result, ok := r.call(task); ok {
			r.run.DueAt = r.after(r.canary.Interval())
			r.recordChecks(task, result)
		}
	}
	return r.ending == nil && r.run.ErrorSince == nil
}

// reportUnmeasured sets the message of a run that waits for its providers, wherever that was decided.
func (r *runner) reportUnmeasured() {
	status := r.status
	if !unmeasured(r.run) {
		return
	}
	status.Message, r.run.WaitingSince = "waiting with no traffic until the metrics can be measured", nil
	if status.RoutedWeight > 0 {
		status.Message = "waiting until the metrics can be measured" + r.placement.describeHeldTraffic(r.state)
	}
	broken := func(c v1beta1.CheckStatus) bool { return c.Result == v1beta1.CheckError && !c.DryRun }
	if i := slices.IndexFunc(status.Checks, broken); i >= 0 {
		status.Message += ": " + status.Checks[i].Message
	}
}

// resume ends a step back, if there is one.
func (r *runner) resume(why string) {
	run := r.run
	if run.StepBack == nil {
		return
	}
	run.StepBack, run.DueAt, run.Interim, run.PendingSince, run.Unrouted = nil, nil, nil, nil, false
	run.StepEndsAt = nil
	run.Attempt++
	// A step that has no round of its own must not be left before there has been one at the full weight.
	run.Steering.Recheck = !kindOf(run.Step).analyses && run.Step.Name != v1beta1.StepProve && r.underAnalysis()
	r.out.event("Resuming %s at %d%%, since %s", r.canaryName(), run.Weight, why)
}
