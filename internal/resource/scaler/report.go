package scaler

import (
	"slices"
	"time"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

// report is what a scaler's own controller says in its status.
type report struct {
	// metrics is an HPA's, in the order of its spec, or the external ones of a ScaledObject.
	metrics []metricReport

	// made is false until KEDA has said anything.
	made bool
	// paused is true once KEDA heeds a pause of any kind.
	paused bool
	// answering is true when KEDA has polled the triggers, and none failed.
	answering bool
	// activeAt is when a trigger last saw load. The Active condition would not do, since it outlasts a pause.
	activeAt time.Time
	// refusal is why KEDA cannot run the ScaledObject at all.
	refusal string

	// neverShrinks is true for an HPA whose scaling down is disabled.
	neverShrinks bool
}

type metricReport struct {
	name string
	// read is true when an HPA has a value for it.
	read bool
	// positive is true when its value is known to be above zero.
	positive bool
}

// checkFailed is the reason of KEDA's Ready condition when it could not set a ScaledObject up.
const checkFailed = "ScaledObjectCheckFailed"

func readKEDAReport(u *unstructured.Unstructured) report {
	var status kedav1.ScaledObjectStatus
	if kube.Decode(u, &status, "status") != nil || len(status.Conditions) == 0 {
		return report{}
	}
	ready, active := status.Conditions.GetReadyCondition(), status.Conditions.GetActiveCondition()
	paused := status.Conditions.GetPausedCondition()
	r := report{made: true, paused: paused.IsTrue()}
	r.answering = ready.IsTrue() && (active.IsTrue() || active.IsFalse())
	if status.LastActiveTime != nil {
		r.activeAt = status.LastActiveTime.Time
	}
	if ready.IsFalse() && ready.Reason == checkFailed {
		r.refusal = ready.Message
	}
	for _, name := range status.ExternalMetricNames {
		// Each trigger's activity is reported from KEDA 2.19 on.
		positive := status.TriggersActivity[name].IsActive || active.IsTrue() && len(status.ExternalMetricNames) == 1
		r.metrics = append(r.metrics, metricReport{name: name, positive: positive})
	}
	return r
}

func readHPAReport(u *unstructured.Unstructured, spec autoscalingv2.HorizontalPodAutoscalerSpec) report {
	var status autoscalingv2.HorizontalPodAutoscalerStatus
	_ = kube.Decode(u, &status, "status") // one that cannot be read says nothing
	var r report
	if b := spec.Behavior; b != nil && b.ScaleDown != nil && b.ScaleDown.SelectPolicy != nil {
		r.neverShrinks = *b.ScaleDown.SelectPolicy == autoscalingv2.DisabledPolicySelect
	}
	for i, metric := range spec.Metrics {
		m := metricReport{name: metricName(metric)}
		if i < len(status.CurrentMetrics) {
			value, ok := measure(metric, status.CurrentMetrics[i])
			m.read, m.positive = ok, ok && value.ratio > 0
		}
		r.metrics = append(r.metrics, m)
	}
	return r
}

// metricName is empty for cpu and memory.
func metricName(metric autoscalingv2.MetricSpec) string {
	switch {
	case metric.External != nil:
		return metric.External.Metric.Name
	case metric.Object != nil:
		return metric.Object.Metric.Name
	case metric.Pods != nil:
		return metric.Pods.Metric.Name
	default:
		return ""
	}
}

// ofTrigger returns the metric of the trigger at an index, which has no name if there is none.
func (r report) ofTrigger(index int) metricReport {
	if i := slices.IndexFunc(r.metrics, func(m metricReport) bool { return isOfTrigger(m.name, index) }); i >= 0 {
		return r.metrics[i]
	}
	return metricReport{}
}
