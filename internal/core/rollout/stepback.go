package rollout

import (
	"fmt"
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

// steppedBack reports whether the run stays at its step with less traffic. It may end the run instead.
func (d *decision) steppedBack() bool {
	run := d.Status.Run
	if unmeasured(run) {
		if d.comparing() && len(d.canary.Spec.Analysis.Metrics) > 0 && d.awaitProviders() {
			return true
		}
		d.resume("its metrics no longer hold it")
		run.JudgedSince, run.ErrorSince, run.HoldAlerted, run.StepSince = nil, nil, false, d.after(0)
	}
	suspect := d.suspect()
	if suspect == nil {
		d.resume("the signs of harm did not last")
		return false
	}
	d.stepBackOnSuspicion(suspect)
	d.judge() // which can only fail the run now, and whose hooks may be what sends the requests
	if d.Status.Run != nil && !d.awaited {
		d.Status.Message = d.stepBackMessage(suspect)
	}
	return true
}

func suspected(c v1beta1.Comparison) bool { return c.Suspicion != nil && !c.DryRun }

// suspect returns the comparison whose suspicion allows the least traffic, or nil.
func (d *decision) suspect() (worst *v1beta1.Comparison) {
	for i, c := range d.Status.Comparisons {
		if suspected(c) && d.comparing() && (worst == nil || c.Suspicion.Weight < worst.Suspicion.Weight) {
			worst = &d.Status.Comparisons[i]
		}
	}
	return worst
}

func (d *decision) stepBackOnSuspicion(c *v1beta1.Comparison) {
	run, weight := d.Status.Run, c.Suspicion.Weight
	if run.Strategy != v1beta1.StrategyWeighted || d.obs.InPlace != nil { // these have no lower weight to go to
		weight = 100
	}
	if run.StepBack == nil || weight < allowedWeight(run) {
		run.StepBack = &v1beta1.StepBack{Reason: v1beta1.StepBackSuspicion, Weight: min(weight, run.Weight)}
		d.warn("Halt %s advancement %s", d.canaryName(), d.stepBackMessage(c))
	}
}

func (d *decision) stepBackUnmeasured(broken v1beta1.CheckStatus, lasted time.Duration) {
	run := d.Status.Run
	if unmeasured(run) {
		return
	}
	run.StepBack, run.HoldAlerted = &v1beta1.StepBack{Reason: v1beta1.StepBackUnmeasured}, true
	d.steer()
	d.warn("Halt %s advancement and take its traffic away, since metric %s could not be measured for %s",
		d.canaryName(), broken.Name, lasted)
	d.alert(v1beta1.SeverityWarn, "Canary cannot be measured, and has no traffic until it can.",
		fact("Reason", broken.Message))
}

// awaitProviders measures the metrics once in each interval, and reports whether a provider still fails.
func (d *decision) awaitProviders() bool {
	run := d.Status.Run
	if d.steer(); d.due() {
		task := d.measurement()
		task.MayLackData, task.Idle = true, !Exposed(d.Status)
		if result, ok := d.call(task); ok {
			run.DueAt = d.after(d.canary.Interval())
			d.weigh(task, result)
		}
	}
	return d.Status.Run == nil || run.ErrorSince != nil
}

// describeStepBack sets the message of a run that waits for its providers, wherever that was decided.
func (d *decision) describeStepBack() {
	if run := d.Status.Run; run != nil && unmeasured(run) {
		d.Status.Message, run.WaitingSince = "waiting with no traffic until the metrics can be measured", nil
		if d.Status.RoutedWeight > 0 {
			d.Status.Message = "waiting until the metrics can be measured" + d.heldTraffic()
		}
		for _, check := range d.Status.Checks {
			if check.Result == v1beta1.CheckError && !check.DryRun {
				d.Status.Message += ": " + check.Message
				break
			}
		}
	}
}

func (d *decision) stepBackMessage(c *v1beta1.Comparison) string {
	run := d.Status.Run
	where := "holding at " + d.exposure(run.Weight)
	if weight := allowedWeight(run); weight < run.Weight {
		where = fmt.Sprintf("stepped back from %d%% to %s", run.Weight, d.exposure(weight))
	}
	return fmt.Sprintf("%s on metric %s: %s", where, c.Name, c.Message)
}

// resume ends a step back, if there is one.
func (d *decision) resume(why string) {
	run := d.Status.Run
	if run.StepBack == nil {
		return
	}
	run.StepBack, run.DueAt, run.Interim, run.PendingSince, run.Unrouted = nil, nil, nil, nil, false
	run.Attempt++
	// A step that has no round of its own must not be left before there has been one at the full weight.
	run.Steering.Recheck = !hasOwnRound(run.Step) && run.Step.Name != v1beta1.StepProve && d.underAnalysis()
	d.event("Resuming %s at %d%%, since %s", d.canaryName(), run.Weight, why)
}
