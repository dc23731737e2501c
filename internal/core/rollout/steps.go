package rollout

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Each entry of analysis.steps compiles to steps of the plan that have its Index. This file reads the entries, and
// step_entry.go runs them.

// entry is one of analysis.steps, with what it leaves out filled in. The zero value stands for none.
type entry struct {
	v1beta1.CanaryStep
	weight int32
}

// entryAt returns the entry at a place, from 1.
func entryAt(c *v1beta1.Canary, index int32) entry {
	steps := c.Spec.Analysis.Steps
	if index < 1 || int(index) > len(steps) {
		return entry{}
	}
	e := entry{CanaryStep: steps[index-1]}
	switch {
	case e.Weight != nil:
		e.weight = *e.Weight
	case e.Mirror:
	case len(e.Match) > 0:
		e.weight = 100
	default:
		last := entryAt(c, index-1)
		e.weight, e.Match, e.Mirror = last.weight, last.Match, last.Mirror
	}
	return e
}

// entries yields each entry with its place.
func entries(c *v1beta1.Canary) func(yield func(int32, entry) bool) {
	return func(yield func(int32, entry) bool) {
		for index := int32(1); int(index) <= len(c.Spec.Analysis.Steps); index++ {
			if !yield(index, entryAt(c, index)) {
				return
			}
		}
	}
}

// firstTrafficEntry returns the place of the entry at which the candidate is cold, or else 1.
func firstTrafficEntry(c *v1beta1.Canary) int32 { return max(trafficEntryAfter(c, 0), 1) }

// trafficEntryAfter returns the place of the next entry that has traffic, or 0.
func trafficEntryAfter(c *v1beta1.Canary, after int32) int32 {
	for index, e := range entries(c) {
		if index > after && e.hasTraffic() {
			return index
		}
	}
	return 0
}

func hasSteps(c *v1beta1.Canary) bool { return len(c.Spec.Analysis.Steps) > 0 }

func (e entry) hasTraffic() bool { return e.weight > 0 || e.Mirror }

// selective is true if the entry's share of all requests is not known.
func (e entry) selective() bool { return len(e.Match) > 0 || e.Mirror }

// addsTo reports whether the entry may send the candidate requests that the last one did not.
func (e entry) addsTo(last entry) bool {
	return e.weight > last.weight || e.Mirror && !last.Mirror || e.hasTraffic() && !sameMatch(e.Match, last.Match)
}

func sameMatch(a, b []v1beta1.AnalysisMatch) bool {
	return len(a) == len(b) && (len(a) == 0 || equality.Semantic.DeepEqual(a, b))
}

func (e entry) hooks(hookType v1beta1.HookType) []v1beta1.CanaryWebhook {
	return slices.DeleteFunc(slices.Clone(e.Webhooks), func(h v1beta1.CanaryWebhook) bool {
		return h.Type != hookType && (h.Type != "" || hookType != v1beta1.RolloutHook)
	})
}

// planEntries is planRounds for a Canary that has steps.
func planEntries(p *planner) {
	var last entry
	for index, e := range entries(p.canary) {
		add := func(needed bool, name v1beta1.StepName) {
			if needed {
				p.steps = append(p.steps, v1beta1.Step{Name: name, Weight: e.weight, Index: index})
			}
		}
		add(e.addsTo(last) || len(e.hooks(v1beta1.ConfirmTrafficIncreaseHook)) > 0, v1beta1.StepConfirmIncrease)
		add(len(e.hooks(v1beta1.PreRolloutHook)) > 0, v1beta1.StepPreStep)
		add(true, v1beta1.StepShift)
		add(true, v1beta1.StepAnalyse)
		add(e.Approve, v1beta1.StepConfirmStep)
		last = e
	}
}

// AtStep returns c as it applies at a step: with the hooks and the metrics that the step's entry has for it. Those
// come after the analysis's own. The result shares all else with c.
func AtStep(c *v1beta1.Canary, step v1beta1.Step) *v1beta1.Canary {
	e, hookType := entryAt(c, step.Index), kindOf(step).entryHook
	if hookType == "" || len(e.Webhooks)+len(e.Metrics) == 0 {
		return c
	}
	at := *c
	analysis := &at.Spec.Analysis
	hooks := slices.Clone(analysis.Webhooks)
	if hookType == v1beta1.PreRolloutHook { // the analysis's own have had their turn
		hooks = slices.DeleteFunc(hooks, func(h v1beta1.CanaryWebhook) bool { return h.Type == hookType })
	}
	analysis.Webhooks = slices.Concat(hooks, e.hooks(hookType))
	if hookType == v1beta1.RolloutHook {
		analysis.Metrics = slices.Concat(analysis.Metrics, e.Metrics)
	}
	return &at
}

// AtRun is AtStep for where a run stands. An entry's rounds go on for as long as the run has its traffic, as behind
// the gate of the next.
func AtRun(c *v1beta1.Canary, run *v1beta1.Run) *v1beta1.Canary {
	c = AtStep(c, roundsStep(run))
	if kindOf(run.Step).entryHook == v1beta1.RolloutHook {
		return c
	}
	return AtStep(c, run.Step)
}

// roundsStep is the step whose hooks and metrics a round of the run has.
func roundsStep(run *v1beta1.Run) v1beta1.Step {
	return v1beta1.Step{Name: v1beta1.StepAnalyse, Index: run.TrafficStep}
}

// UnsupportedSteps says, for each fault, why a Canary's steps cannot be carried out on what has been observed.
// What a router cannot express of a match or a mirror is for that router to say.
func UnsupportedSteps(c *v1beta1.Canary, obs *Observation) (faults []string) {
	if !hasSteps(c) {
		return nil
	}
	refuse := func(refused bool, field, why string) {
		if refused {
			faults = append(faults, "spec.analysis."+field+" "+why)
		}
	}
	analysis := c.Spec.Analysis
	_, traits := placementOf(c, obs)
	// The CRDs refuse these too, but a Canary and its policy can each have one half.
	refuse(analysis.Mirror, "mirror", "does not go with steps: set it to false, and set mirror on a step")
	refuse(analysis.FinishEarly, "finishEarly", "does not go with steps: set it to false")
	refuse(analysis.ManualGates != nil && len(analysis.ManualGates.AtWeights) > 0, "manualGates.atWeights",
		"does not go with steps: set manualGates without it, and set approve on a step")
	var last entry
	for index, e := range entries(c) {
		at := fmt.Sprintf("steps[%d]", index-1)
		refuse(e.hasTraffic() && !obs.Route.Splits, at, fmt.Sprintf("needs traffic, and provider %s moves none: "+
			"use only steps with weight 0, or another provider", obs.Provider))
		refuse(e.Pods > 0 && (!traits.podsApart || c.Spec.TargetRef.Kind != "Deployment"), at+".pods",
			"can size only a Deployment whose traffic is routed: remove it")
		refuse(!e.hasTraffic() && traits.podsAreTraffic, at, "has no weight, and these pods take work as soon as "+
			"they run: give it one, or use manualGates.beforeStart")
		refuse(0 < e.weight && e.weight < last.weight && !traits.stepsBack, at+".weight",
			"is below the one before it, and updated pods cannot be taken back in a run: raise it")
		last = e
	}
	return faults
}

// describeEntry words an entry's traffic.
func describeEntry(e entry) string {
	switch matching := len(e.Match) > 0; {
	case e.Mirror && matching:
		return "copies of matching requests"
	case e.Mirror:
		return "mirrored traffic"
	case matching && e.weight == 100:
		return "matching requests"
	case matching:
		return fmt.Sprintf("%d%% of matching requests", e.weight)
	case e.weight == 0:
		return "no traffic"
	default:
		return fmt.Sprintf("%d%% of traffic", e.weight)
	}
}
