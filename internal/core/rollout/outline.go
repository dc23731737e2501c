package rollout

import (
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// PlanOf returns the steps of the run under way, or else those of the next.
func PlanOf(c *v1beta1.Canary, router Features) []v1beta1.Step {
	plan := Plan(overridden(c, c.Status.Run), router)
	if direct(c.Status.Run) {
		return slices.DeleteFunc(plan, func(s v1beta1.Step) bool { return before(s, v1beta1.StepPromote) })
	}
	return plan
}

// Past reports whether a run is beyond a step.
func Past(run *v1beta1.Run, step v1beta1.Step) bool { return compareSteps(run.Step, step) > 0 }

// ManualGate returns the gate of the spec that stands in front of a step, for a run that has been
// approved up to a weight. A gate at the last weight is the same as one before the promotion.
func ManualGate(c *v1beta1.Canary, step v1beta1.Step, approved int32) v1beta1.Hold {
	gates := c.Spec.Analysis.ManualGates
	if gates == nil {
		return ""
	}
	below := func(limit int32) bool {
		return slices.ContainsFunc(gates.AtWeights, func(w int32) bool { return approved <= w && w < limit })
	}
	switch name := step.Name; {
	case name == v1beta1.StepConfirmRollout && gates.BeforeStart:
		return v1beta1.HoldStart
	case (name == v1beta1.StepConfirmIncrease || name == v1beta1.StepShift) && below(step.Weight):
		return v1beta1.HoldWeight
	case (name == v1beta1.StepConfirmSwitch || name == v1beta1.StepConfirmPromotion) && (gates.BeforePromotion || below(101)):
		return v1beta1.HoldPromotion
	default:
		return ""
	}
}
