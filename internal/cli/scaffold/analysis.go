package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/manifest/crd"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Analysis is what the user has asked of it. Beside a Policy, the rest overrides that.
type Analysis struct {
	Policy         string
	Steps          []v1beta1.CanaryStep
	Watch          string
	RollbackWindow int32
}

// ParseSteps reads steps that are each written WEIGHT[:DURATION][:approve].
func ParseSteps(texts []string) (steps []v1beta1.CanaryStep, _ error) {
	for _, text := range texts {
		rest, approve := strings.CutSuffix(text, ":approve")
		percent, length, timed := strings.Cut(rest, ":")
		weight, err := strconv.ParseUint(strings.TrimSuffix(percent, "%"), 10, 8)
		if _, untimed := time.ParseDuration(length); err != nil || weight > 100 || timed && untimed != nil {
			return nil, fmt.Errorf("%q is no step: write a weight up to 100, as in 5, 5:2m or 5:2m:approve", text)
		}
		steps = append(steps,
			v1beta1.CanaryStep{Weight: new(int32(weight)), Duration: v1beta1.Duration(length), Approve: approve})
	}
	return steps, nil
}

func (d *drafter) chooseAnalysis(ctx context.Context) error {
	r, err := registry.Lookup(d.spec.Provider)
	if err != nil {
		return err
	}
	routes := func(s v1beta1.CanaryStep) bool { return *s.Weight > 0 }
	if !r.Features().Splits && slices.ContainsFunc(d.Steps, routes) {
		return fmt.Errorf("provider %s moves no traffic, so no step can have a weight above 0: "+
			"name a router with --provider, or leave out --steps", d.spec.Provider)
	}
	analysis := &d.spec.Analysis
	analysis.Steps, analysis.Watch = d.Steps, v1beta1.Duration(d.Watch)
	if d.RollbackWindow != 0 {
		analysis.RollbackWindow = &v1beta1.RollbackWindow{Revisions: d.RollbackWindow}
	}
	if d.Policy != "" {
		d.spec.PolicyRef = &v1beta1.PolicyReference{Name: d.Policy}
		d.Reasons["analysis"] = "This overrides the policy, where that is not locked."
	} else {
		d.chooseSteps(r)
		d.chooseMetrics(r)
	}
	return d.checkFlags(ctx)
}

func (d *drafter) chooseSteps(r router.Router) {
	analysis := &d.spec.Analysis
	analysis.Interval, analysis.Threshold = "1m", 3
	switch {
	case len(d.Steps) > 0:
		d.Reasons["analysis"] = "Each step is checked every minute, and at its end. "
	case r.Features().Splits:
		analysis.StepWeights = []int32{5, 10, 25, 50}
		d.Reasons["analysis"] = "Each share of traffic is checked for a minute. "
	default:
		analysis.Iterations = 5
		d.Reasons["analysis"] = "Five rounds of a minute must pass. "
	}
	d.Reasons["analysis"] += "Three failed rounds roll a release back."
	if !r.Features().Splits {
		d.todo("The new version gets no users before it is promoted: add a webhook that tests or loads Service "+
			"%s-canary.", d.Canary.ServiceName())
	}
}

func (d *drafter) chooseMetrics(r router.Router) {
	if _, ok := r.Series(d.Canary); !ok {
		d.todo("Provider %s has no built-in checks for this app: add a metric with a templateRef.", d.spec.Provider)
		return
	}
	d.spec.Analysis.Metrics = []v1beta1.CanaryMetric{
		{Name: v1beta1.RequestSuccessRateMetric, ThresholdRange: &v1beta1.ThresholdRange{Min: new(99.0)}},
		{Name: v1beta1.RequestDurationMetric, ThresholdRange: &v1beta1.ThresholdRange{Max: new(500.0)}},
	}
	d.todo("Set the bounds (percent, and milliseconds at the 99th percentile) to suit the app. " +
		"Once it is applied, `kubectl haldane doctor` shows its values.")
}

// flagOf names the flag that gives each field.
var flagOf = map[string]string{
	"spec.policyRef": "--policy", "spec.analysis.steps": "--steps", "spec.analysis.watch": "--watch",
	"spec.analysis.rollbackWindow": "--rollback-window",
}

// checkFlags leaves the rules for their values to the CRD.
func (d *drafter) checkFlags(ctx context.Context) error {
	draft := &unstructured.Unstructured{Object: fields.Encode(d.Canary)}
	for _, err := range crd.Of(d.Canary.Kind).Admit(ctx, draft).Errors {
		for path, flag := range flagOf {
			if strings.HasPrefix(err.Field, path) {
				return fmt.Errorf("the API server would refuse the value of %s: %w", flag, err)
			}
		}
	}
	return nil
}
