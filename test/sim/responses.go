package sim

import (
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// call is a task on its way to an app's hooks and metric provider.
type call struct {
	rollout.Task
	// version is the one that the task's revision holds.
	version model.Version
	// hooks and metrics name those that the Canary has for the task.
	hooks, metrics []string
	hung           bool
	round          round
	tests          []compare.Test
}

func (a *app) receive(c *v1beta1.Canary, task rollout.Task) call {
	if task.Look != nil {
		return call{Task: task, version: a.revisions[task.Revision], tests: compare.Tests(c)}
	}
	received := call{
		Task: task, version: a.revisions[task.Revision],
		round: round{began: a.Now(), weight: a.weight, weightSince: a.roseAt},
	}
	for _, hook := range c.Hooks(task.Hook) {
		received.hooks, received.hung = append(received.hooks, hook.Name), a.Now() < a.hooksHangUntil
	}
	for _, metric := range c.Spec.Analysis.Metrics {
		received.metrics = append(received.metrics, metric.Name)
	}
	return received
}

// answer finishes a call, and records the answer for the oracle.
func (a *app) answer(c call) (result rollout.Result) {
	if c.Look != nil {
		return rollout.Result{Look: a.answerComparison(c)}
	}
	t := a.recordOf(c.version)
	a.noteDelivery(c)
	a.group.noteAlerts(a, c)
	for _, name := range c.hooks {
		hook := rollout.HookResult{Name: name}
		if !a.hookAgrees(c, t, name) {
			hook.Failure = "refused"
		}
		a.Logf("hook", "%s for %s in %s: %t", name, c.version, a.name, hook.Failure == "")
		if result.Hooks = append(result.Hooks, hook); hook.Failure != "" && c.Hook != v1beta1.EventHook {
			return result
		}
	}
	for _, event := range c.Events {
		result.Delivered = append(result.Delivered, event.ID)
	}
	if c.Measure {
		if !c.Interim && !c.Watch { // that may come while the sizes change
			a.checkShares()
		}
		check := a.measure(c, t)
		a.Logf("metric", "for %s in %s: %s", c.version, a.name, check)
		for _, name := range c.metrics {
			result.Checks = append(result.Checks,
				v1beta1.CheckStatus{Name: name, Result: check, Message: "measured " + string(check)})
		}
	}
	return result
}

func (a *app) hookAgrees(c call, t *versionRecord, name string) bool {
	agrees := !c.hung
	switch c.Hook {
	case v1beta1.ConfirmRolloutHook, v1beta1.ConfirmTrafficIncreaseHook, v1beta1.ConfirmPromotionHook:
		t.asked[c.Hook]++
		if agrees = agrees && t.asked[c.Hook] > a.spec.refusals; !agrees {
			t.refusals = append(t.refusals, a.Now())
		}
	case v1beta1.PreRolloutHook, v1beta1.RolloutHook:
		if !agrees {
			t.failures++
		}
	case v1beta1.RollbackHook:
		agrees = agrees && t.aborted
	default:
	}
	index := int(c.Step.Index)
	if agrees && name == string(c.Hook) {
		t.approvals[c.Hook]++
	}
	if agrees && index > 0 {
		a.progress.agreed = append(a.progress.agreed, stepHook{index, c.Hook, name == ownName(index)})
	}
	return agrees
}

// measure judges the target's pods, whatever the call says that they run. Like a query over a
// window, it also sees pods of the call's version that have only just gone.
func (a *app) measure(c call, t *versionRecord) v1beta1.CheckResult {
	if c.Watch {
		return a.measurePrimary()
	}
	seen := a.recently(func(m appState) bool { return m.version == c.version })
	failing := seen && a.faulty(c.version)
	for _, p := range a.target.Pods {
		failing = failing || p.Ready && a.faulty(p.Version)
	}
	result := v1beta1.CheckPass
	switch {
	case a.Now() < a.providerDownUntil:
		t.errors = append(t.errors, a.Now())
		return v1beta1.CheckError
	case failing:
		result = v1beta1.CheckFail
	case !seen && a.target.Ready() == 0:
		result = v1beta1.CheckNoData
	}
	a.noteRound(c, result)
	return result
}
