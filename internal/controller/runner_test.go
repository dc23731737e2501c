package controller

import (
	"context"
	"testing"

	"github.com/haldane-cd/haldane/internal/controller/taskpool"
	"github.com/haldane-cd/haldane/internal/core/rollout"
)

func TestAnAlertsAnswerIsNotedOnceItsDecisionIsStored(t *testing.T) {
	a, jobs := &canaryRunner{stored: map[rollout.TaskID]bool{}}, taskpool.New(1)
	refuse := func(context.Context) rollout.Result { return rollout.Result{Hooks: []rollout.HookResult{{}}} }
	a.tasks.Sync(t.Context(), []taskJob{{ID: "alert", Pool: jobs, Run: refuse}}, func() {})
	jobs.Wait()
	for _, answered := range []bool{false, true} {
		a.Announce(nil, rollout.Decision{Tasks: []rollout.Task{{ID: "alert", Answered: answered}}})
		if result := a.Results()["alert"]; result.Recorded != answered {
			t.Errorf("after a decision with Answered: %t, the result is %+v", answered, result)
		}
	}
}
