package scaler

import (
	"fmt"
	"strings"
	"time"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The defaults of the HPA controller.
const (
	defaultTolerance  = 0.1
	defaultDownWindow = 5 * time.Minute
	defaultPeriod     = 15 * time.Second
)

// hpaReading is what an HPA last measured.
type hpaReading struct {
	pods    int32
	metrics []metricReading
	// partial is true when the spec has a metric that the status lacks.
	partial bool
	// fault is why it can measure nothing.
	fault    string
	up, down rollout.ScalingRules
}

// metricReading is one metric, by its place in the spec and its name.
type metricReading struct {
	index int
	name  string
	ratio float64
	// divided is true for one value that the HPA divides by its target's number of pods.
	divided bool
	// onTarget is true when the value is exactly the target.
	onTarget bool
}

// Measurement returns what the HPA behind the primary's copy last measured, or nil.
func (p Pair) Measurement(r *kube.Reader) (*rollout.HPAStatus, []v1beta1.Problem) {
	if p.Live == nil {
		return nil, nil
	}
	live := p.hpaOf(r, p.Live)
	if live == nil || live.View.reading == nil {
		return nil, nil
	}
	m := live.View.reading
	if m.fault != "" {
		return nil, []v1beta1.Problem{problem.Notice("DemandUnknown",
			"%s measures nothing (%s), so the total number of pods stays as it is: mend the metrics of %s",
			hpas.Describe(live.Namespace, live.Name), m.fault, p.name())}
	}
	return p.statusOf(m), nil
}

func (p Pair) statusOf(m *hpaReading) *rollout.HPAStatus {
	g := &rollout.HPAStatus{Pods: m.pods, Partial: m.partial, Up: m.up, Down: m.down}
	wanted, _ := p.Copy(0) // the live copy also differs from a source that has just been edited
	source, clone := specOf(p.Source), fields.Map(wanted.Object, "spec")
	for _, metric := range m.metrics {
		whole := metric.divided && !p.Kind.isRewritten(source, clone, metric.index, metric.name)
		// It may be the fallback's value, which only reflects the primary's size.
		if whole && metric.onTarget && fallsBackOnItsSize(clone) {
			g.Partial = true
		}
		g.Metrics = append(g.Metrics, rollout.HPAMetric{Ratio: metric.ratio, AppWide: whole})
	}
	return g
}

// fallsBackOnItsSize reports whether KEDA may answer for a failing trigger with the value that keeps its target's size.
func fallsBackOnItsSize(spec map[string]any) bool {
	behavior, _ := fields.Map(spec, "fallback")["behavior"].(string)
	return strings.HasPrefix(behavior, kedav1.FallbackBehaviorCurrentReplicas)
}

// CheckHPAsServed returns why no HPA can be read, if none can.
func CheckHPAsServed(r *kube.Reader) error { return kube.Served(r, hpas) }

// readHPAMetrics returns nil for an HPA that has not measured.
func readHPAMetrics(
	spec autoscalingv2.HorizontalPodAutoscalerSpec, status autoscalingv2.HorizontalPodAutoscalerStatus,
) *hpaReading {
	if status.CurrentReplicas == 0 {
		return nil
	}
	m := &hpaReading{pods: status.CurrentReplicas}
	for _, c := range status.Conditions {
		if c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionFalse && c.Reason != "ScalingDisabled" {
			m.fault = c.Reason
			return m
		}
	}
	for i := range min(len(spec.Metrics), len(status.CurrentMetrics)) {
		if metric, ok := measure(spec.Metrics[i], status.CurrentMetrics[i]); ok {
			metric.index = i
			m.metrics = append(m.metrics, metric)
		}
	}
	if len(m.metrics) == 0 { // it was only bringing its target within bounds
		return nil
	}
	behavior := ptr.Deref(spec.Behavior, autoscalingv2.HorizontalPodAutoscalerBehavior{})
	m.partial = len(m.metrics) < len(spec.Metrics)
	byAll := rollout.ScalingPolicy{Percent: 100, Period: defaultPeriod}
	m.up = scalingRulesOf(behavior.ScaleUp, 0, rollout.ScalingPolicy{Pods: 4, Period: defaultPeriod}, byAll)
	m.down = scalingRulesOf(behavior.ScaleDown, defaultDownWindow, byAll)
	return m
}

// measure reports false for a metric that has been replaced, or that failed and so is empty in the status.
func measure(spec autoscalingv2.MetricSpec, status autoscalingv2.MetricStatus) (metricReading, bool) {
	switch {
	case spec.External != nil && status.External != nil && spec.External.Metric.Name == status.External.Metric.Name:
		return ratioToTarget(spec.External.Metric.Name, spec.External.Target, status.External.Current, true)
	case spec.Object != nil && status.Object != nil && spec.Object.Metric.Name == status.Object.Metric.Name:
		return ratioToTarget(spec.Object.Metric.Name, spec.Object.Target, status.Object.Current, true)
	case spec.Pods != nil && status.Pods != nil && spec.Pods.Metric.Name == status.Pods.Metric.Name:
		return ratioToTarget(spec.Pods.Metric.Name, spec.Pods.Target, status.Pods.Current, false)
	case spec.Resource != nil && status.Resource != nil && spec.Resource.Name == status.Resource.Name:
		return ratioToTarget(string(spec.Resource.Name), spec.Resource.Target, status.Resource.Current, false)
	case spec.ContainerResource != nil && status.ContainerResource != nil &&
		spec.ContainerResource.Name == status.ContainerResource.Name:
		return ratioToTarget(string(spec.ContainerResource.Name), spec.ContainerResource.Target,
			status.ContainerResource.Current, false)
	default:
		return metricReading{}, false
	}
}

// ratioToTarget divides a value by its target. single is true for a metric that is one value, and not one for each pod.
func ratioToTarget(
	name string, target autoscalingv2.MetricTarget, current autoscalingv2.MetricValueStatus, single bool,
) (metricReading, bool) {
	m := metricReading{name: name}
	var value, goal float64
	switch {
	case target.AverageUtilization != nil && current.AverageUtilization != nil:
		value, goal = float64(*current.AverageUtilization), float64(*target.AverageUtilization)
	case target.AverageValue != nil && current.AverageValue != nil:
		value, goal = current.AverageValue.AsApproximateFloat64(), target.AverageValue.AsApproximateFloat64()
		m.onTarget = current.AverageValue.Equal(*target.AverageValue)
		if m.divided = single; single {
			value -= 0.001 // the HPA rounds the quotient up to a thousandth, which would ask for one pod too many
		}
	case target.Value != nil && current.Value != nil:
		value, goal = current.Value.AsApproximateFloat64(), target.Value.AsApproximateFloat64()
	}
	if goal <= 0 {
		return m, false
	}
	m.ratio = max(value/goal, 0)
	return m, true
}

func scalingRulesOf(
	given *autoscalingv2.HPAScalingRules, window time.Duration, rates ...rollout.ScalingPolicy,
) rollout.ScalingRules {
	rules := ptr.Deref(given, autoscalingv2.HPAScalingRules{})
	result := rollout.ScalingRules{Tolerance: defaultTolerance, Window: window}
	if rules.Tolerance != nil {
		result.Tolerance = rules.Tolerance.AsApproximateFloat64()
	}
	if seconds := rules.StabilizationWindowSeconds; seconds != nil {
		result.Window = time.Duration(*seconds) * time.Second
	}
	selected := ptr.Deref(rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if selected == autoscalingv2.DisabledPolicySelect {
		return result
	}
	for _, policy := range rules.Policies {
		rate := rollout.ScalingPolicy{Pods: policy.Value, Period: time.Duration(policy.PeriodSeconds) * time.Second}
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			rate.Pods, rate.Percent = 0, policy.Value
		}
		result.Policies = append(result.Policies, rate)
	}
	if result.SelectMin = selected == autoscalingv2.MinChangePolicySelect; len(result.Policies) == 0 {
		result.Policies = rates
	}
	return result
}

// isOfTrigger goes by the prefix that KEDA gives each trigger's metric.
func isOfTrigger(metric string, index int) bool {
	return strings.HasPrefix(metric, fmt.Sprintf("s%d-", index))
}
