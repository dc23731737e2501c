package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A step's round waits for its hooks and for evidence, and some steps make no round at all. Whenever a candidate
// that has traffic goes unmeasured for longer than an interval, interim rounds measure it. They call no hook, so
// hooks are called in the same order as without them. They can fail the run, and cannot pass a step.

// minInterimDelay is how late a step's round may be, at least, before an interim round is made.
const minInterimDelay = 500 * time.Millisecond

// interimDue returns when the next interim round is to be made, and false if there are to be none.
func (d *decision) interimDue() (time.Time, bool) {
	run, interval := d.Status.Run, d.canary.Interval()
	if run == nil || len(d.canary.Spec.Analysis.Metrics) == 0 || !before(run.Step, v1beta1.StepCover) ||
		!d.underAnalysis() || !d.exposed() || unmeasured(run) {
		return time.Time{}, false
	}
	var expected time.Time
	switch last := run.Interim; {
	case last != nil && (run.DueAt == nil || !run.DueAt.After(last.Time.Time)):
		return last.Time.Add(interval), true
	case run.DueAt != nil:
		expected = run.DueAt.Time
	default:
		if run.StepSince == nil {
			run.StepSince = d.after(0)
		}
		if expected = run.StepSince.Add(interval); run.WaitingSince != nil && run.WaitingSince.After(run.StepSince.Time) {
			expected = run.WaitingSince.Add(interval) // its traffic has come since, and waits for a gateway
		}
		if len(d.Status.Checks) == 0 {
			expected = expected.Add(d.canary.Spec.Analysis.Warmup.Or(0))
		}
	}
	if expected.Before(d.obs.WatchingSince) {
		expected = d.obs.WatchingSince
	}
	return expected.Add(max(interval/10, minInterimDelay)), true
}

func (d *decision) interimTask() Task {
	run := d.Status.Run
	task := d.stepTask(d.measurement())
	task.ID, task.Interim = task.ID+"/interim", true
	if run.Interim != nil {
		task.ID += TaskID(fmt.Sprint("/", run.Interim.Time.UnixMicro()))
	}
	// The requests may come from a rollout hook that has not had its turn, or be for pods that have just come.
	task.MayLackData = len(d.canary.Hooks(v1beta1.RolloutHook))+len(d.canary.JobHooks(v1beta1.RolloutHook)) > 0 ||
		run.WaitingSince != nil
	return task
}

// askInterimRound comes after the step has asked for its own tasks.
func (d *decision) askInterimRound() {
	measuring := slices.ContainsFunc(d.Tasks, func(t Task) bool { return t.Measure })
	if at, ok := d.interimDue(); ok && !measuring && d.reached(at) {
		d.Tasks = append(d.Tasks, d.interimTask())
	}
}

// hearInterimRound comes before the step, which must not go on past a round that has failed.
func (d *decision) hearInterimRound() {
	if _, ok := d.interimDue(); !ok {
		return
	}
	run, task := d.Status.Run, d.interimTask()
	if result, ok := d.obs.Results[task.ID]; ok {
		round := v1beta1.InterimRound{Time: *d.after(0), Failed: task.fails(d.canary, result)}
		round.Passed = d.weigh(task, result)
		run.Interim = &round
	}
}

// passIsStale reports whether the last round that passed no longer speaks for the candidate: a later one has not
// passed, or is due.
func (d *decision) passIsStale() bool {
	at, ok := d.interimDue()
	last := d.Status.Run.Interim
	return ok && (!d.now.Before(at) || last != nil && !last.Passed)
}

// awaitPassingRound holds back more traffic from a candidate that has failed a round while it waited for pods.
// The run goes on as after a pause: when a round has passed. In a pool the new pods are the traffic already.
func (d *decision) awaitPassingRound() bool {
	run := d.Status.Run
	if run.Interim == nil || run.Interim.Passed || !before(run.Step, v1beta1.StepCover) ||
		!d.underAnalysis() || d.pooled() {
		return false
	}
	run.Steering.Recheck, run.DueAt = true, d.after(0)
	d.recheck()
	return true
}
