package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// runner takes a run through its steps.
type runner struct {
	draft
	run *v1beta1.Run
	// base is the Canary as it applies to the run. The state's is as it applies at the step.
	base *v1beta1.Canary
	// ending, once set, stops all further work on the run.
	ending *ending
	// waiting is true if the current step waits for pods or a route, under the progress deadline.
	waiting bool
	// unstoredSince is Observation.UnstoredSince, until a wait has been given that time back.
	unstoredSince time.Time
}

// advance takes the run through as many steps as are done, and returns how it ends if it does.
func advance(d draft) *ending {
	r := &runner{draft: d, run: d.status.Run, unstoredSince: d.obs.UnstoredSince}
	r.base = overridden(r.canary, r.run)
	r.canary = AtRun(r.base, r.run)
	steps := plan(r.base, r.obs.Route.Features)
	r.followWeights(steps)
	r.run.Mirror = r.run.Mirror && (r.run.TrafficStep > 0 || mirrors(r.canary, r.obs.Route.Features))

	// What is asked beside the steps comes first, since a step must not go on past a failure.
	r.ending = r.unstoredRollback()
	for _, read := range []func(){r.readRollbackHooks, r.readLook, r.readInterimRound} {
		if r.ending == nil {
			read()
		}
	}
	for r.ending == nil && r.finishStep() {
		next, ok := following(steps, r.finishEarly(steps))
		if !ok {
			return &ending{outcome: v1beta1.OutcomePromoted}
		}
		r.enter(next)
	}
	if r.ending != nil {
		return r.ending
	}

	r.startJudging()
	r.reportUnmeasured()
	r.holdForEvidence()
	requestRollbackHooks(r.state, r.out)
	r.requestLook()
	r.requestInterimRound()
	r.reportReplies()
	r.warnOfLongHold()
	if r.run.DueAt != nil {
		r.out.requeueAt(r.run.DueAt.Time)
	}
	return nil
}

// followWeights applies an edit of the weights to a run under way. A weight that is not routed
// yet is replaced by the one that now comes next, and one above the maximum is lowered.
func (r *runner) followWeights(steps []v1beta1.Step) {
	run, top := r.run, r.canary.MaxWeight()
	if run.Strategy != v1beta1.StrategyWeighted || r.canary.Spec.SkipAnalysis || hasSteps(r.canary) ||
		!before(run.Step, v1beta1.StepCover) {
		return
	}
	if run.Step.Weight > run.Weight {
		next, _ := following(steps, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: run.Weight})
		if next.Weight != run.Step.Weight {
			r.enter(next)
		}
	}
	run.Weight, run.Step.Weight = min(run.Weight, top), min(run.Step.Weight, top)
}

// finishStep works on the current step, and reports whether the run can leave it.
func (r *runner) finishStep() (done bool) {
	run, kind := r.run, kindOf(r.run.Step)
	switch r.waiting = false; {
	case !r.awaitResume() || !r.awaitHolds():
	case run.Steering.Skip: // nobody can skip the pods
		done = run.Step.Name == v1beta1.StepConfirmRollout || r.awaitCandidate()
	case r.canary.Spec.SkipAnalysis && between(run.Step, v1beta1.StepPreRollout, v1beta1.StepCover):
		done = r.awaitCandidate() // the run keeps its place until then, in case skipAnalysis is taken back
	default:
		done = kind.run(r)
	}
	if done = done && (kind.leave == nil || kind.leave(r)); !r.waiting {
		run.WaitingSince = nil
	}
	return done
}

func (r *runner) enter(step v1beta1.Step) {
	run, previous := r.run, r.run.Step
	run.Step, run.StepSince, run.HoldAlerted, run.PendingSince = step, r.after(0), false, nil
	run.DueAt, run.StepEndsAt, run.Gate, run.GateHook, run.GateSince = nil, nil, "", 0, nil
	r.canary = AtRun(r.base, run)
	run.Steering.Skip, run.Steering.Recheck = false, false
	run.Replies = slices.DeleteFunc(run.Replies, endsWithStep)
	if run.Attempt++; run.Group != nil {
		run.Group.Warning = nil
	}
	if between(step, v1beta1.StepPreStart, v1beta1.StepPromote) {
		r.setPhase(v1beta1.PhaseProgressing)
	}
	if enter := kindOf(step).enter; enter != nil {
		enter(r, previous)
	}
}

// fail rolls the run back. It returns false, for a step that is not done.
func (r *runner) fail(cause, detail string) bool {
	r.ending = rolledBack(cause, detail)
	return false
}

// explain sets the message, unless a wait for pods or a route has.
func (r *runner) explain(message string) {
	if !r.waiting {
		r.status.Message = message
	}
}

// wait holds the step for a reason that must end within the progress deadline, and fails the run if it does not.
// It returns false, for a step that is not done.
func (r *runner) wait(reason string) bool { return r.waitUnlessStalled(reason, time.Time{}) }

// waitUnlessStalled is wait, given when the workload waited for gave up by its own deadline.
func (r *runner) waitUnlessStalled(reason string, stalledAt time.Time) bool {
	r.status.Message = reason
	switch {
	// A condition from before this wait is about an earlier template. It has a precision of seconds.
	case !r.waitForDeadline() && !stalledAt.After(r.run.WaitingSince.Time):
	case Promoting(r.run):
		r.ending = &ending{outcome: v1beta1.OutcomePromotionFailed, detail: reason}
	default:
		r.fail("progress deadline exceeded", reason)
	}
	return false
}

// waitForPods is wait, for the pods of a side. A person's pause says nothing of the revision, so it has no deadline.
func (r *runner) waitForPods(side Side, size int32) bool {
	if side.PausedByUser && !side.RolledOut {
		r.status.Message, r.run.WaitingSince, r.waiting = waitingForPods(side, size), nil, true
		return false
	}
	return r.waitUnlessStalled(waitingForPods(side, size), side.StalledAt)
}

func waitingForPods(side Side, n int32) string {
	pods := fmt.Sprintf("%d ready pods", n)
	if n == 1 {
		pods = "a ready pod"
	}
	return because("waiting for "+side.Name+" to have "+pods+" of its current template", side.Obstacle)
}

// waitForDeadline runs the progress deadline's clock, and reports whether it has run out.
func (r *runner) waitForDeadline() bool {
	run, limit := r.run, r.canary.ProgressDeadline()
	r.waiting, run.WaitingSince = true, cmp.Or(run.WaitingSince, r.after(0))
	since := latest(run.WaitingSince.Time, r.obs.WatchingSince)
	// No run goes on without a status, so the first one that is stored again gives that time back.
	if failed := r.unstoredSince; !failed.IsZero() && failed.Before(since.Add(limit)) {
		run.WaitingSince = r.after(-max(failed.Sub(since), 0).Truncate(time.Microsecond))
		since, r.unstoredSince = run.WaitingSince.Time, time.Time{}
	}
	return r.out.waitUntil(since.Add(limit))
}

// awaitCandidate waits for the candidate to be ready at its floor.
func (r *runner) awaitCandidate() bool { return r.placement.awaitCandidate(r, r.candidateFloor()) }

// awaitTimer waits for the step's timer, if it has one. An interval that was shortened applies to the wait under way.
func (r *runner) awaitTimer() bool {
	if r.run.DueAt == nil {
		return true
	}
	return r.awaitAtMost(r.canary.Interval() + r.canary.Spec.Analysis.Warmup.Or(0))
}

// awaitAtMost waits for the step's timer, which it starts or shortens to the limit.
func (r *runner) awaitAtMost(limit time.Duration) bool {
	if at := r.after(limit); r.run.DueAt == nil || r.run.DueAt.After(at.Time) {
		r.run.DueAt = at
	}
	return r.out.waitUntil(r.run.DueAt.Time)
}

// call returns the result of the step's task, and requests the task until there is one.
func (r *runner) call(task Task) (Result, bool) {
	result, ok := r.out.call(r.stepTask(task))
	if ok {
		r.run.Attempt++
	}
	return result, ok
}

// stepTask completes a task of the step. The id changes with the spec, so a result always answers the hooks
// and metrics now in force.
func (s state) stepTask(task Task) Task {
	run := s.status.Run
	task.ID = TaskID(fmt.Sprintf("run-%d/%d/%s/spec-%d", run.ID, run.Attempt, task.Hook, s.canary.Generation))
	task.Step = run.Step
	if task.Hook == Metrics || task.Hook == v1beta1.RolloutHook {
		task.Step = roundsStep(run)
	}
	task.Revision, task.Images, task.Phase = run.Revision, run.Images, cmp.Or(task.Phase, v1beta1.PhaseProgressing)
	return task
}
