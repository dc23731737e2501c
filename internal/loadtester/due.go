package loadtester

import (
	"maps"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// postRolloutWindow is how long after a release Flagger may still be working through its post-rollout hooks.
	postRolloutWindow = time.Hour
	// lateWindow is how long a call may be on its way after the controller has moved on.
	lateWindow = 10 * time.Second
)

// blockingHolds keep a gate's hooks from being asked.
var blockingHolds = []v1beta1.Hold{
	v1beta1.HoldPaused, v1beta1.HoldFreeze, v1beta1.HoldUndone, v1beta1.HoldWindow, v1beta1.HoldQueue,
	v1beta1.HoldStart, v1beta1.HoldWeight, v1beta1.HoldStep, v1beta1.HoldPromotion, v1beta1.HoldGroup,
}

// stepHooksAt has where a step's own hooks are called, for the types that come before its traffic.
var stepHooksAt = map[v1beta1.HookType]v1beta1.StepName{
	v1beta1.ConfirmTrafficIncreaseHook: v1beta1.StepConfirmIncrease,
	v1beta1.PreRolloutHook:             v1beta1.StepPreStep,
}

// isDue reports whether the controller has a reason to call a group of hooks now. Haldane stores the reason before
// it calls.
func (s canaryState) isDue(group hookGroup, now time.Time) bool {
	switch hookType := group.hookType; {
	case s.status.byFlagger():
		return s.status.isDueByFlagger(hookType, now)
	case isAnnounced(hookType):
		return slices.Contains(s.status.Outbox, outboxEntry{hookType})
	default:
		return s.status.Run != nil && (!s.isExact() || s.status.Run.reaches(group) && s.isDueAtStep(hookType))
	}
}

// isAnnounced is true for the types that go through the outbox. All of their hooks are called, whichever fail.
func isAnnounced(hookType v1beta1.HookType) bool {
	return hookType == v1beta1.PostRolloutHook || hookType == v1beta1.EventHook
}

// isExact is false under Flagger, and at a step of a later Haldane. Hooks are then due in case they are called.
func (s canaryState) isExact() bool {
	if run := s.status.Run; run != nil {
		return rollout.KnownStep(run.Step.Name)
	}
	return !s.status.byFlagger()
}

// reaches reports whether the run's step takes its hooks of the group's type from where the group stands.
func (r *runStatus) reaches(group hookGroup) bool {
	name := r.Step.Name
	if group.step == 0 {
		return group.hookType != v1beta1.PreRolloutHook || name != v1beta1.StepPreStep
	}
	if group.hookType == v1beta1.RolloutHook {
		return group.step == r.TrafficStep
	}
	return group.step == r.Step.Index && stepHooksAt[group.hookType] == name
}

func (s canaryState) isDueAtStep(hookType v1beta1.HookType) bool {
	run := s.status.Run
	steering := run.Steering
	switch {
	case !rollout.CallsHook(run.Step.Name, hookType, run.Weight > 0 || run.Mirror), s.suspend, steering.Override != "":
		return false
	case s.skipAnalysis && hookType != v1beta1.ConfirmRolloutHook:
		return false
	case hookType == v1beta1.RollbackHook, hookType == v1beta1.RolloutHook:
		return true
	default:
		held := slices.Contains(blockingHolds, steering.Hold) || steering.Hold == "" && steering.Recheck
		return !held && !steering.Skip
	}
}

// isDueByFlagger rules out less, since Flagger stores nothing before it calls.
func (s canaryStatus) isDueByFlagger(hookType v1beta1.HookType, now time.Time) bool {
	switch hookType {
	case v1beta1.PostRolloutHook:
		ended := s.Phase == v1beta1.PhaseSucceeded || s.Phase == v1beta1.PhaseFailed
		return ended && now.Sub(s.LastTransitionTime.Time) < postRolloutWindow
	case v1beta1.EventHook, v1beta1.ConfirmRolloutHook:
		return true
	default:
		return s.runID() != ""
	}
}

// dueUntil returns lastDue for the version that replaces this one now.
func (s canaryState) dueUntil(now time.Time) map[hookGroup]time.Time {
	last := map[hookGroup]time.Time{}
	maps.Copy(last, s.lastDue)
	for _, hook := range s.hooks {
		if s.isDue(hook.group(), now) {
			last[hook.group()] = now
		}
	}
	return last
}

// isDueOrLate also admits a call that was made just before the controller moved on.
func (s canaryState) isDueOrLate(group hookGroup, now time.Time) bool {
	return s.isDue(group, now) || now.Sub(s.lastDue[group]) < lateWindow
}
