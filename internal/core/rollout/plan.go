package rollout

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// defaultIterations applies when a router that moves no traffic is given weights.
const defaultIterations = 10

// StrategyOf returns the strategy of c under a router with the given features.
func StrategyOf(c *v1beta1.Canary, router Features) v1beta1.Strategy {
	switch analysis := c.Spec.Analysis; {
	case router.Splits && analysis.Iterations == 0:
		return v1beta1.StrategyWeighted
	case router.Matches && len(analysis.Match) > 0:
		return v1beta1.StrategyAB
	default:
		return v1beta1.StrategyBlueGreen
	}
}

// Plan returns the steps of a run of c, in order.
func Plan(c *v1beta1.Canary, router Features) []v1beta1.Step {
	steps := []v1beta1.Step{{Name: v1beta1.StepClear}, {Name: v1beta1.StepConfirmRollout}, {Name: v1beta1.StepStart}}
	switch strategy := StrategyOf(c, router); {
	case c.Spec.SkipAnalysis:
	case strategy == v1beta1.StrategyWeighted:
		steps = append(steps, weighted(c, router)...)
	case strategy == v1beta1.StrategyAB:
		steps = append(steps, abTest(c)...)
	default:
		steps = append(steps, blueGreen(c, router)...)
	}
	steps = append(steps, proving(c)...)
	steps = append(steps, v1beta1.Step{Name: v1beta1.StepConfirmPromotion}, v1beta1.Step{Name: v1beta1.StepCover}, v1beta1.Step{Name: v1beta1.StepPromote})
	if by := c.Spec.Analysis.StepWeightPromotion; by > 0 && !c.Spec.SkipAnalysis {
		for w := topWeight(steps) - by; w > 0; w -= by {
			steps = append(steps, v1beta1.Step{Name: v1beta1.StepReturn, Weight: w})
		}
	}
	return append(steps, v1beta1.Step{Name: v1beta1.StepReturn}, v1beta1.Step{Name: v1beta1.StepDrain})
}

func weighted(c *v1beta1.Canary, router Features) []v1beta1.Step {
	steps := []v1beta1.Step{{Name: v1beta1.StepPreRollout}}
	for i, w := range weights(c) {
		if i == 0 && mirrors(c, router) { // the first gate lets in the copies, and their round lets in the first weight
			steps = append(steps, v1beta1.Step{Name: v1beta1.StepConfirmIncrease}, v1beta1.Step{Name: v1beta1.StepMirror}, v1beta1.Step{Name: v1beta1.StepAnalyse})
		} else {
			steps = append(steps, v1beta1.Step{Name: v1beta1.StepConfirmIncrease, Weight: w})
		}
		steps = append(steps, v1beta1.Step{Name: v1beta1.StepShift, Weight: w}, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: w})
	}
	return append(steps, v1beta1.Step{Name: v1beta1.StepConfirmTopWeight})
}

// weights returns the rising weights of a weighted run. There is always at least one.
func weights(c *v1beta1.Canary) []int32 {
	if list := c.Spec.Analysis.StepWeights; len(list) > 0 {
		return list
	}
	var list []int32
	by, top := max(c.Spec.Analysis.StepWeight, 1), c.MaxWeight()
	for w := by; w < top; w += by {
		list = append(list, w)
	}
	return append(list, top)
}

// abTest gives the candidate all of the requests that match.
func abTest(c *v1beta1.Canary) []v1beta1.Step {
	return append([]v1beta1.Step{{Name: v1beta1.StepPreRollout}, {Name: v1beta1.StepShift, Weight: 100}}, rounds(c, 100)...)
}

func blueGreen(c *v1beta1.Canary, router Features) []v1beta1.Step {
	steps := []v1beta1.Step{{Name: v1beta1.StepPreRollout}}
	if mirrors(c, router) {
		steps = append(steps, v1beta1.Step{Name: v1beta1.StepMirror})
	}
	if steps = append(steps, rounds(c, 0)...); !router.Splits {
		return steps
	}
	return append(steps,
		v1beta1.Step{Name: v1beta1.StepConfirmSwitch},
		v1beta1.Step{Name: v1beta1.StepSwitch, Weight: 100},
		v1beta1.Step{Name: v1beta1.StepVerify, Weight: 100})
}

func rounds(c *v1beta1.Canary, weight int32) (steps []v1beta1.Step) {
	for i := range iterations(c) {
		steps = append(steps, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: weight, Iteration: i + 1})
	}
	return steps
}

func mirrors(c *v1beta1.Canary, router Features) bool {
	return c.Spec.Analysis.Mirror && router.Mirrors
}

func iterations(c *v1beta1.Canary) int32 {
	return cmp.Or(c.Spec.Analysis.Iterations, defaultIterations)
}

func topWeight(steps []v1beta1.Step) (top int32) {
	for _, s := range steps {
		top = max(top, s.Weight)
	}
	return top
}

var stepOrder = []v1beta1.StepName{
	v1beta1.StepClear, v1beta1.StepConfirmRollout, v1beta1.StepStart, v1beta1.StepPreRollout,
	v1beta1.StepConfirmIncrease, v1beta1.StepMirror, v1beta1.StepShift, v1beta1.StepAnalyse,
	v1beta1.StepConfirmTopWeight, v1beta1.StepConfirmSwitch, v1beta1.StepSwitch, v1beta1.StepVerify, v1beta1.StepProve,
	v1beta1.StepConfirmPromotion, v1beta1.StepCover, v1beta1.StepPromote, v1beta1.StepReturn, v1beta1.StepDrain,
}

// before reports whether a run at step s has yet to reach any step of the given name.
func before(s v1beta1.Step, name v1beta1.StepName) bool {
	return slices.Index(stepOrder, s.Name) < slices.Index(stepOrder, name)
}

// compareSteps orders any two steps of one strategy, whether or not they are in the same plan.
func compareSteps(a, b v1beta1.Step) int {
	byName := cmp.Compare(slices.Index(stepOrder, a.Name), slices.Index(stepOrder, b.Name))
	repeats := func(s v1beta1.Step) bool {
		return !before(s, v1beta1.StepConfirmIncrease) && before(s, v1beta1.StepConfirmTopWeight)
	}
	if repeats(a) && repeats(b) {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Iteration, b.Iteration), byName)
	}
	return cmp.Or(byName, cmp.Compare(b.Weight, a.Weight)) // Return steps fall
}

// following returns the first step of plan that comes after s. Since s need not be in the
// plan, an edit to the spec takes effect at the next step, and never sends a run back.
func following(plan []v1beta1.Step, s v1beta1.Step) (v1beta1.Step, bool) {
	analysed := v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: s.Weight}
	if s.Name == v1beta1.StepShift && slices.Contains(plan, v1beta1.Step{Name: v1beta1.StepConfirmTopWeight}) {
		return analysed, true // a weight that was routed is judged, even if it has left the plan
	}
	for _, next := range plan {
		if compareSteps(next, s) > 0 {
			return next, true
		}
	}
	return v1beta1.Step{}, false
}
