package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// defaultIterations applies when a router that moves no traffic is given weights.
const defaultIterations = 10

// stepKind says how the steps of one name are planned, run and shown.
type stepKind struct {
	name v1beta1.StepName
	// plan adds the steps that a run needs. It is nil for those that come with another kind's.
	plan func(p *planner, name v1beta1.StepName)
	// enter, if set, begins a step.
	enter func(r *runner, previous v1beta1.Step)
	// run works on a step, and reports whether it is done. It may end the run instead.
	run func(r *runner) bool
	// leave, if set, reports whether a step that is done may be left. No command skips it.
	leave func(r *runner) bool
	// duration, if set, is how long a step is planned to take.
	duration func(c *v1beta1.Canary, step v1beta1.Step) time.Duration
	// title words a step for people. A brief step has none, and counts as part of the next.
	title func(c *v1beta1.Canary, step v1beta1.Step) string
	// gate is set for a step that waits for approval, and hook for one that calls another type of webhook.
	gate *gate
	hook v1beta1.HookType
	// entryHook is the type of those of its entry's own hooks that apply at a step. Its metrics go with rollout.
	entryHook v1beta1.HookType
	// manual is true for a step that waits for nothing but a person.
	manual bool
	// addsTraffic, if set, reports whether a step has yet to give the candidate its traffic. A pause stops it there.
	addsTraffic func(run *v1beta1.Run) bool
	// routes is true if a step waits for pods in order to send them traffic, and analyses if it is a round of checks.
	routes, analyses bool
	// required is true if a step only waits for pods or a route, and so cannot be skipped.
	required bool
}

// stepKinds is in the order of a run. It is set in init, since the kinds' own functions read it.
var stepKinds []*stepKind

func init() {
	stepKinds = []*stepKind{
		&clearStep, &confirmRolloutStep, &preStartStep, &startStep, &preRolloutStep,
		&confirmIncreaseStep, &preStepStep, &mirrorStep, &shiftStep, &analyseStep, &confirmStepStep, // these repeat
		&confirmTopWeightStep, &confirmSwitchStep, &switchStep, &verifyStep, &proveStep,
		&confirmPromotionStep, &coverStep, &promoteStep, &returnStep, &drainStep,
	}
}

// unknownStep stands for one that a later version of Haldane has stored.
var unknownStep = stepKind{run: func(r *runner) bool {
	return r.fail(fmt.Sprintf("step %s is unknown to this version of Haldane", r.run.Step.Name), "")
}}

func stepOrder(name v1beta1.StepName) int {
	return slices.IndexFunc(stepKinds, func(kind *stepKind) bool { return kind.name == name })
}

func kindOf(step v1beta1.Step) *stepKind {
	if i := stepOrder(step.Name); i >= 0 {
		return stepKinds[i]
	}
	return &unknownStep
}

func (k *stepKind) durationOf(c *v1beta1.Canary, step v1beta1.Step) time.Duration {
	if k.duration == nil {
		return 0
	}
	return k.duration(c, step)
}

func titled(title string) func(*v1beta1.Canary, v1beta1.Step) string {
	return func(*v1beta1.Canary, v1beta1.Step) string { return title }
}

// StrategyOf returns the strategy of c under a router with the given features.
func StrategyOf(c *v1beta1.Canary, router Features) v1beta1.Strategy {
	switch analysis := c.Spec.Analysis; {
	case hasSteps(c), router.Splits && analysis.Iterations == 0:
		return v1beta1.StrategyWeighted
	case router.Matches && len(analysis.Match) > 0:
		return v1beta1.StrategyAB
	default:
		return v1beta1.StrategyBlueGreen
	}
}

// planner compiles a Canary's strategy to its steps.
type planner struct {
	canary *v1beta1.Canary
	router Features
	// strategy is empty if the analysis is skipped.
	strategy v1beta1.Strategy
	steps    []v1beta1.Step
}

func plan(c *v1beta1.Canary, router Features) []v1beta1.Step {
	p := &planner{canary: c, router: router, steps: make([]v1beta1.Step, 0, 2*len(stepKinds))}
	if !c.Spec.SkipAnalysis {
		p.strategy = StrategyOf(c, router)
	}
	for _, kind := range stepKinds {
		if kind.plan != nil {
			kind.plan(p, kind.name)
		}
	}
	return p.steps
}

func (p *planner) add(name v1beta1.StepName, weight int32) {
	p.steps = append(p.steps, v1beta1.Step{Name: name, Weight: weight})
}

func (p *planner) addIf(needed bool, name v1beta1.StepName, weight int32) {
	if needed {
		p.add(name, weight)
	}
}

// switches is true if the run ends with a switch of all the traffic.
func (p *planner) switches() bool { return p.strategy == v1beta1.StrategyBlueGreen && p.router.Splits }

func always(p *planner, name v1beta1.StepName) { p.add(name, 0) }

// planRounds adds the rounds of checks, with the steps that bring each its traffic.
func planRounds(p *planner, name v1beta1.StepName) {
	mirror := mirrors(p.canary, p.router)
	iterate := func(weight int32) {
		for i := range iterations(p.canary) {
			p.steps = append(p.steps, v1beta1.Step{Name: name, Weight: weight, Iteration: i + 1})
		}
	}
	switch {
	case p.strategy == "":
	case hasSteps(p.canary):
		planEntries(p)
	case p.strategy == v1beta1.StrategyWeighted:
		for i, weight := range weights(p.canary) {
			if i == 0 && mirror { // the first gate lets in the copies, and their round lets in the first weight
				p.add(v1beta1.StepConfirmIncrease, 0)
				p.add(v1beta1.StepMirror, 0)
				p.add(name, 0)
			} else {
				p.add(v1beta1.StepConfirmIncrease, weight)
			}
			p.add(v1beta1.StepShift, weight)
			p.add(name, weight)
		}
	case p.strategy == v1beta1.StrategyAB: // the candidate gets all of the requests that match
		p.add(v1beta1.StepShift, 100)
		iterate(100)
	default:
		p.addIf(mirror, v1beta1.StepMirror, 0)
		iterate(0)
	}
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

func mirrors(c *v1beta1.Canary, router Features) bool {
	return c.Spec.Analysis.Mirror && router.Mirrors
}

func iterations(c *v1beta1.Canary) int32 {
	return cmp.Or(c.Spec.Analysis.Iterations, defaultIterations)
}

// before reports whether a run at a step has yet to reach any step of the given name.
func before(step v1beta1.Step, name v1beta1.StepName) bool {
	return stepOrder(step.Name) < stepOrder(name)
}

// between reports whether a run at a step has reached the first name, and not the second.
func between(step v1beta1.Step, from, to v1beta1.StepName) bool {
	return !before(step, from) && before(step, to)
}

// Started reports whether a run has asked for pods of the canary.
func Started(run *v1beta1.Run) bool {
	return run != nil && !before(run.Step, v1beta1.StepStart) && !direct(run)
}

// Admitted reports whether a run has passed all that holds its start.
func Admitted(run *v1beta1.Run) bool {
	return run != nil && !before(run.Step, v1beta1.StepPreStart) && !direct(run)
}

// Starting reports whether a run has yet to get the first pods of the canary.
func Starting(run *v1beta1.Run) bool { return run != nil && before(run.Step, v1beta1.StepPreRollout) }

// Promoting reports whether a run has come to give its revision to the stable side.
func Promoting(run *v1beta1.Run) bool { return run != nil && !before(run.Step, v1beta1.StepPromote) }

// compareSteps orders any two steps of one strategy, whether or not they are in the same plan.
func compareSteps(a, b v1beta1.Step) int {
	byName := cmp.Compare(stepOrder(a.Name), stepOrder(b.Name))
	repeats := func(s v1beta1.Step) bool {
		return between(s, v1beta1.StepConfirmIncrease, v1beta1.StepConfirmTopWeight)
	}
	if repeats(a) && repeats(b) {
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Weight, b.Weight),
			cmp.Compare(a.Iteration, b.Iteration), byName)
	}
	return cmp.Or(byName, cmp.Compare(b.Weight, a.Weight)) // Return steps fall
}

// following returns the first step of plan that comes after s. Since s need not be in the
// plan, an edit to the spec takes effect at the next step, and never sends a run back.
func following(plan []v1beta1.Step, s v1beta1.Step) (v1beta1.Step, bool) {
	analysed := v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: s.Weight, Index: s.Index}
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
