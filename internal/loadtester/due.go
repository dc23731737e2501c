package loadtester

import (
	"maps"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// postRolloutWindow is how long after a release Flagger may still be working through its post-rollout hooks.
	postRolloutWindow = time.Hour
	// lateWindow is how long a call may be on its way after the controller has moved on.
	lateWindow = 10 * time.Second
)

var (
	rampHooks  = []v1beta1.HookType{v1beta1.RollbackHook, v1beta1.RolloutHook, v1beta1.ConfirmTrafficIncreaseHook}
	roundHooks = []v1beta1.HookType{v1beta1.RollbackHook, v1beta1.RolloutHook}
	finalHooks = []v1beta1.HookType{v1beta1.RollbackHook, v1beta1.RolloutHook, v1beta1.ConfirmPromotionHook}
)

// stepHooks holds the types of hook that internal/core/rollout can call at each step. Rounds go on behind gates and holds.
var stepHooks = map[v1beta1.StepName][]v1beta1.HookType{
	v1beta1.StepClear:            {v1beta1.RollbackHook},
	v1beta1.StepConfirmRollout:   {v1beta1.RollbackHook, v1beta1.ConfirmRolloutHook},
	v1beta1.StepStart:            {v1beta1.RollbackHook},
	v1beta1.StepPreRollout:       {v1beta1.RollbackHook, v1beta1.PreRolloutHook},
	v1beta1.StepConfirmIncrease:  rampHooks,
	v1beta1.StepMirror:           roundHooks,
	v1beta1.StepShift:            roundHooks,
	v1beta1.StepAnalyse:          roundHooks,
	v1beta1.StepConfirmTopWeight: rampHooks,
	v1beta1.StepConfirmSwitch:    finalHooks,
	v1beta1.StepSwitch:           roundHooks,
	v1beta1.StepVerify:           roundHooks,
	v1beta1.StepProve:            roundHooks,
	v1beta1.StepConfirmPromotion: finalHooks,
	v1beta1.StepCover:            {v1beta1.RollbackHook},
	v1beta1.StepPromote:          nil,
	v1beta1.StepReturn:           nil,
	v1beta1.StepDrain:            nil,
}

// trafficSteps have rounds only once the run has traffic.
var trafficSteps = []v1beta1.StepName{v1beta1.StepConfirmIncrease, v1beta1.StepMirror, v1beta1.StepShift}

// blockingHolds keep a gate's hooks from being asked.
var blockingHolds = []v1beta1.Hold{
	v1beta1.HoldPaused, v1beta1.HoldFreeze, v1beta1.HoldUndone, v1beta1.HoldWindow, v1beta1.HoldQueue,
	v1beta1.HoldStart, v1beta1.HoldWeight, v1beta1.HoldPromotion,
}

// isDue reports whether the controller has a reason to call hooks of that type now. Haldane stores the reason before
// it calls.
func (s canaryState) isDue(hookType v1beta1.HookType, now time.Time) bool {
	switch {
	case s.status.byFlagger():
		return s.status.isDueByFlagger(hookType, now)
	case isAnnounced(hookType):
		return slices.Contains(s.status.Outbox, outboxEntry{hookType})
	default:
		return s.status.Run != nil && (!s.isExact() || s.isDueAtStep(hookType))
	}
}

// isAnnounced is true for the types that go through the outbox. All of their hooks are called, whichever fail.
func isAnnounced(hookType v1beta1.HookType) bool {
	return hookType == v1beta1.PostRolloutHook || hookType == v1beta1.EventHook
}

// isExact is false under Flagger, and at a step of a later Haldane. Hooks are then due in case they are called.
func (s canaryState) isExact() bool {
	if run := s.status.Run; run != nil {
		_, known := stepHooks[run.Step.Name]
		return known
	}
	return !s.status.byFlagger()
}

func (s canaryState) isDueAtStep(hookType v1beta1.HookType) bool {
	run := s.status.Run
	steering := run.Steering
	switch {
	case !slices.Contains(stepHooks[run.Step.Name], hookType), s.suspend, steering.Override != "":
		return false
	case s.skipAnalysis && hookType != v1beta1.ConfirmRolloutHook:
		return false
	case hookType == v1beta1.RollbackHook:
		return true
	case hookType == v1beta1.RolloutHook:
		return run.Weight > 0 || run.Mirror || !slices.Contains(trafficSteps, run.Step.Name)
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
func (s canaryState) dueUntil(now time.Time) map[v1beta1.HookType]time.Time {
	last := map[v1beta1.HookType]time.Time{}
	maps.Copy(last, s.lastDue)
	for _, hook := range s.hooks {
		if s.isDue(hook.Type, now) {
			last[hook.Type] = now
		}
	}
	return last
}

// isDueOrLate also admits a call that was made just before the controller moved on.
func (s canaryState) isDueOrLate(hookType v1beta1.HookType, now time.Time) bool {
	return s.isDue(hookType, now) || now.Sub(s.lastDue[hookType]) < lateWindow
}
