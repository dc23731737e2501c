package rollout

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// A run waits for its group before it starts, before each step, and before its promotion. At the
// last two it has passed its own gates first, so that a gate on one member holds them all.

// heldByGroup reports whether the group has yet to allow what the run would do next.
func (s state) heldByGroup() bool {
	run, allowed := s.status.Run, s.instruction()
	proceeds := allowed.Action == v1alpha1.ActionProceed
	switch {
	case !releasedWithOthers(run) || allowed.Action == v1alpha1.ActionPromote:
		return false
	case run.Step.Name == v1beta1.StepConfirmRollout:
		return !proceeds
	case run.Step.Name == v1beta1.StepConfirmPromotion:
		return run.Group.Promotable
	case s.startsWithWork():
		return s.obs.Candidate.Desired == 0 && (!proceeds || allowed.Step < 1)
	default:
		adds := kindOf(run.Step).addsTraffic
		begins := adds != nil && adds(run) || run.Step.Iteration > 0
		return begins && (!proceeds || allowed.Step < s.stepNumber())
	}
}

// startsWithWork is true as a worker that skips its analysis gets its one pod, which is then its first step.
func (s state) startsWithWork() bool {
	return s.traits.pullsWork && s.canary.Spec.SkipAnalysis && s.status.Run.Step.Name == v1beta1.StepStart
}

// waivedByGroup is true of a hold that the group has seen to, for the release as a whole.
func (s state) waivedByGroup(hold v1beta1.Hold) bool {
	group := s.obs.Group
	if hold == v1beta1.HoldUndone {
		return s.status.Run.Group != nil && group.Member.UndoneByGroup
	}
	return releasedWithOthers(s.status.Run) && (hold == v1beta1.HoldFreeze || hold == v1beta1.HoldQueue ||
		hold == v1beta1.HoldWindow && !group.release().OwnWindows)
}

// stepNumber counts the run's rounds from 1, up to the one that it is at or about to take.
func (s state) stepNumber() int32 {
	number := int32(1)
	for _, step := range plan(s.canary, s.obs.Route.Features) {
		if kindOf(step).analyses && compareSteps(step, s.status.Run.Step) < 0 {
			number++
		}
	}
	return number
}

// reportStep tells the group which step the run is ready for, once nothing of its own holds it.
func (r *runner) reportStep(hold v1beta1.Hold) {
	run, kind := r.run, kindOf(r.run.Step)
	isStep := kind.analyses || kind.addsTraffic != nil || r.startsWithWork()
	if run.Group != nil && isStep && (hold == "" || hold == v1beta1.HoldGroup) {
		run.Group.Step = r.stepNumber()
	}
}

// reviewPromotable takes back the word that a run could be promoted, if one of its pods has failed since.
func (r *runner) reviewPromotable() {
	if group := r.run.Group; group != nil && group.Promotable && r.run.Step.Name == v1beta1.StepConfirmPromotion {
		group.Promotable = r.unjudged() || waitForQuietPods(r.state, r.out) == ""
	}
}

// ReadyStep returns the step that a member's run is ready for, and whether it could be promoted now.
// A run that is in doubt is ready for no further step.
func ReadyStep(run *v1beta1.Run) (step int32, promotable bool) {
	steering := run.Steering
	step = run.Group.Step
	if steering.Override != "" || !before(run.Step, v1beta1.StepCover) {
		return step, true
	}
	if steering.Recheck || run.StepBack != nil || run.PodHealth != nil && run.PodHealth.ExceededAt != nil {
		return max(step-1, 0), false
	}
	return step, run.Group.Promotable && run.WaitingSince == nil &&
		(steering.Hold == "" || steering.Hold == v1beta1.HoldGroup)
}

// awaitStage waits until the rest of the run's stage can be promoted too.
func (r *runner) awaitStage() bool {
	if r.run.Group == nil {
		return true
	}
	r.run.Group.Promotable = true
	return !r.heldByGroup() || r.run.Steering.Override != "" || r.awaitHolds()
}

// describeGroupHold names no other member, or each one's progress would rewrite the status of all.
func (s state) describeGroupHold() string {
	run, group := s.status.Run, "CanaryGroup "+s.status.Group.Name
	switch run.Step.Name {
	case v1beta1.StepConfirmRollout:
		return "waiting for its turn in " + group
	case v1beta1.StepConfirmPromotion:
		return "waiting to be promoted with the rest of its stage in " + group
	default:
		return fmt.Sprintf("waiting for the rest of its stage in %s to be ready for step %d", group, run.Group.Step)
	}
}
