package rollout

import (
	"cmp"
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

// scheduleInterimRound returns when the next interim round is to be made, and false if there are to be none.
func (r *runner) scheduleInterimRound() (time.Time, bool) {
	run, interval := r.run, r.canary.Interval()
	if len(r.canary.Spec.Analysis.Metrics) == 0 || !r.canStillFail() || !r.underAnalysis() || !r.receivesTraffic() ||
		unmeasured(run) {
		return time.Time{}, false
	}
	var expected time.Time
	switch last := run.Interim; {
	case last != nil && (run.DueAt == nil || !run.DueAt.After(last.Time.Time)):
		return last.Time.Add(interval), true
	case run.DueAt != nil:
		expected = run.DueAt.Time
	default: // With no timer, count from the step's start, or from a later wait for the gateway.
		run.StepSince = cmp.Or(run.StepSince, r.after(0))
		expected = latest(run.StepSince.Time, cmp.Or(run.WaitingSince, run.StepSince).Time).Add(interval)
		if len(r.status.Checks) == 0 {
			expected = expected.Add(r.canary.Spec.Analysis.Warmup.Or(0))
		}
	}
	return latest(expected, r.obs.WatchingSince).Add(max(interval/10, minInterimDelay)), true
}

func (s state) interimTask() Task {
	run, task := s.status.Run, s.stepTask(s.metricsTask())
	task.ID, task.Interim = task.ID+"/interim", true
	if run.Interim != nil {
		task.ID += TaskID(fmt.Sprint("/", run.Interim.Time.UnixMicro()))
	}
	// The requests may come from a rollout hook that has not had its turn, or be for pods that have just come.
	task.MayLackData = task.MayLackData || run.WaitingSince != nil ||
		len(s.canary.Hooks(v1beta1.RolloutHook))+len(s.canary.JobHooks(v1beta1.RolloutHook)) > 0
	return task
}

// requestInterimRound comes after the step has requested its own tasks.
func (r *runner) requestInterimRound() {
	measuring := slices.ContainsFunc(r.out.tasks, func(t Task) bool { return t.Measure && !t.Watch })
	if at, ok := r.scheduleInterimRound(); ok && !measuring && r.out.waitUntil(at) {
		r.out.request(r.interimTask())
	}
}

func (r *runner) readInterimRound() {
	if _, ok := r.scheduleInterimRound(); !ok {
		return
	}
	r.startJudging()
	task := r.interimTask()
	if result, ok := r.obs.Results[task.ID]; ok {
		round := v1beta1.InterimRound{Time: *r.after(0), Failed: task.fails(r.canary, result)}
		round.Passed = r.recordChecks(task, result)
		r.run.Interim = &round
	}
}

func lastInterimRoundFailed(run *v1beta1.Run) bool { return run.Interim != nil && !run.Interim.Passed }
