package rollout

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Step is a step of a plan, as clients see it.
type Step struct {
	v1beta1.Step
	// Title is empty for a brief step, which counts as part of the next.
	Title string
	// Duration is how long it is planned to take, with any warm-up.
	Duration time.Duration
	// Analyses is true for a round of checks.
	Analyses bool
	// Gate is the type of webhook that can hold it, if any.
	Gate v1beta1.HookType
}

// Plan returns the steps of a run of c in order, and then its watch. c is to be [v1beta1.Canary.Planned].
func Plan(c *v1beta1.Canary, router Features) (steps []Step) {
	warmup := c.Spec.Analysis.Warmup.Or(0)
	for _, planned := range plan(c, router) {
		kind := kindOf(planned)
		step := Step{Step: planned, Duration: kind.durationOf(c, planned), Analyses: kind.analyses}
		if kind.analyses && (planned.Index == 0 || planned.Index == firstTrafficEntry(c)) {
			step.Duration, warmup = step.Duration+warmup, 0
		}
		if kind.title != nil {
			step.Title = kind.title(c, planned)
		}
		if kind.gate != nil {
			step.Gate = kind.gate.hook
		}
		steps = append(steps, step)
	}
	if c.Watch() > 0 && !c.Spec.SkipAnalysis {
		steps = append(steps,
			Step{Step: v1beta1.Step{Name: v1beta1.StepWatch}, Title: "Watch the primary", Duration: c.Watch()})
	}
	return steps
}

// PlanOf returns the steps of the run under way, or else those of the next.
func PlanOf(c *v1beta1.Canary, router Features) []Step {
	run := c.Status.Run
	return slices.DeleteFunc(Plan(overridden(c, run), router), func(s Step) bool {
		return direct(run) && before(s.Step, v1beta1.StepPromote)
	})
}

// Traffic is what the canary gets at an entry of analysis.steps, with what the entry leaves out filled in.
type Traffic struct {
	Weight int32
	Match  []v1beta1.AnalysisMatch
	Mirror bool
	// Words says it as the status does, such as "5% of traffic".
	Words string
}

// TrafficAt returns that of the entry at a place, from 1.
func TrafficAt(c *v1beta1.Canary, index int32) Traffic {
	e := entryAt(c, index)
	return Traffic{Weight: e.weight, Match: e.Match, Mirror: e.Mirror, Words: describeEntry(e)}
}

// Past reports whether a run is beyond a step.
func Past(run *v1beta1.Run, step v1beta1.Step) bool {
	return step.Name != v1beta1.StepWatch && compareSteps(run.Step, step) > 0
}

// KnownStep reports whether this version of Haldane has steps of that name.
func KnownStep(name v1beta1.StepName) bool { return stepOrder(name) >= 0 }

// CallsHook reports whether a run can call a type of webhook at a step. Rounds go on behind gates and holds, once
// the run has traffic.
func CallsHook(name v1beta1.StepName, hook v1beta1.HookType, hasTraffic bool) bool {
	switch step := (v1beta1.Step{Name: name}); hook {
	case v1beta1.RollbackHook:
		return between(step, v1beta1.StepClear, v1beta1.StepPromote)
	case v1beta1.RolloutHook:
		return between(step, v1beta1.StepConfirmIncrease, v1beta1.StepCover) &&
			(hasTraffic || !before(step, v1beta1.StepAnalyse))
	default:
		kind := kindOf(step)
		return hook != "" && (hook == kind.hook || kind.gate != nil && hook == kind.gate.hook)
	}
}
