package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The rollback hooks are polled beside the steps, so that they count while a run waits for pods or a gate.
// A step's round does not begin until they have answered, and interim rounds go on meanwhile.

// byHook is the cause of a rollback that a hook asked for.
const byHook = "manual webhook invoked"

func (s state) pollsRollbackHooks() bool {
	return !Promoting(s.status.Run) && !s.canary.Spec.SkipAnalysis && len(s.canary.Hooks(v1beta1.RollbackHook)) > 0
}

func rollbackAskedAt(run *v1beta1.Run) time.Time {
	return cmp.Or(run.RollbackAskedAt, &run.StartedAt).Time
}

// rollbackHooksPending reports whether the rollback hooks are still to be asked for the round that is next due.
func (s state) rollbackHooksPending() bool {
	run := s.status.Run
	return s.pollsRollbackHooks() && run.DueAt != nil && rollbackAskedAt(run).Before(run.DueAt.Time)
}

func (s state) rollbackTask() Task {
	run := s.status.Run
	return Task{
		ID:   TaskID(fmt.Sprintf("run-%d/rollback/%d", run.ID, rollbackAskedAt(run).UnixMicro())),
		Hook: v1beta1.RollbackHook, Phase: s.status.Phase, Revision: run.Revision, Images: run.Images,
	}
}

func requestRollbackHooks(s state, out *effects) {
	if !s.pollsRollbackHooks() {
		return
	}
	run, interval := s.status.Run, s.canary.Interval()
	at := rollbackAskedAt(run).Add(interval)
	// One call serves both the poll and the next round, if they fall close together.
	if s.rollbackHooksPending() && run.DueAt.Time.Before(at.Add(interval/2)) {
		at = run.DueAt.Time
	}
	if out.waitUntil(at) {
		out.request(s.rollbackTask())
	}
}

func (r *runner) readRollbackHooks() {
	if !r.pollsRollbackHooks() {
		return
	}
	result, ok := r.obs.Results[r.rollbackTask().ID]
	if !ok {
		return
	}
	r.run.RollbackAskedAt = r.after(0)
	r.run.Replies = reportBrokenHooks(r.out, r.run.Replies, v1beta1.RollbackHook, result)
	for _, hook := range result.Hooks {
		if hook.Failure == "" {
			r.out.warn("Rollback check %s passed", hook.Name)
			r.fail(byHook, hook.Name)
			return
		}
		r.out.event("Rollback hook %s not signaling a rollback", hook.Name)
	}
}
