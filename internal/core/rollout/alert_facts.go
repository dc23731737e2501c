package rollout

import (
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func fact(name, value string) v1beta1.Fact { return v1beta1.Fact{Name: name, Value: value} }

// specFacts returns the facts of the alerts that open a Canary's life or a run.
func (s state) specFacts() []v1beta1.Fact {
	analysis := s.canary.Spec.Analysis
	routing := "Blue/Green"
	switch strategy := s.strategy(); {
	case strategy == v1beta1.StrategyAB:
		routing = "A/B Testing"
	case strategy == v1beta1.StrategyBlueGreen:
	case hasSteps(s.canary):
		var steps []string
		for _, e := range entries(s.canary) {
			steps = append(steps, describeEntry(e))
		}
		routing = "Steps: " + strings.Join(steps, ", ")
	case len(analysis.StepWeights) > 0:
		list := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(analysis.StepWeights), "[]")), ",")
		routing = fmt.Sprintf("Weight steps: %s max: %d", list, analysis.MaxWeight)
	default:
		routing = fmt.Sprintf("Weight step: %d max: %d", analysis.StepWeight, analysis.MaxWeight)
	}
	return []v1beta1.Fact{
		fact("Target", s.canary.Spec.TargetRef.Kind+"/"+s.targetName()),
		fact("Failed checks threshold", fmt.Sprint(s.canary.Threshold())),
		fact("Progress deadline", fmt.Sprintf("%.0fs", s.canary.ProgressDeadline().Seconds())),
		fact("Traffic routing", routing),
	}
}

// checkFacts gives the last value of each check beside its bounds.
func checkFacts(checks []v1beta1.CheckStatus) (facts []v1beta1.Fact) {
	for _, check := range checks {
		parts := []string{string(check.Result)}
		for i, number := range []*float64{check.Value, check.Min, check.Max} {
			if number != nil {
				parts = append(parts, fmt.Sprintf("%s %g%s", []string{"value", "min", "max"}[i], *number, check.Unit))
			}
		}
		if check.DryRun {
			parts = append(parts, "dry run")
		}
		facts = append(facts, fact(check.Name, strings.Join(parts, ", ")))
	}
	return facts
}

// comparisonFacts gives the verdict of each comparison.
func comparisonFacts(comparisons []v1beta1.Comparison) (facts []v1beta1.Fact) {
	for _, c := range comparisons {
		name := c.Name + " against the primary"
		if c.DryRun {
			name += ", as a dry run"
		}
		facts = append(facts, fact(name, describeComparison(&c)))
	}
	return facts
}
