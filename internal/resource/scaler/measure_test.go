package scaler

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func fieldsOf(t *testing.T, text string) (fields map[string]any) {
	t.Helper()
	assert.Must(t, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

func meterOf(t *testing.T, text string) *hpaReading {
	t.Helper()
	live := hpas.Trim(&unstructured.Unstructured{Object: fieldsOf(t, text)})
	if live.Err != nil {
		t.Fatal(live.Err)
	}
	return live.View.reading
}

func TestAnHPAsStatusGivesEachMetricOverItsTarget(t *testing.T) {
	got := meterOf(t, `
spec:
  metrics:
  - external: {metric: {name: s0-queue}, target: {averageValue: "10"}}
  - external: {metric: {name: s1-lag}, target: {value: "30"}}
  - external: {metric: {name: s2-failing}, target: {value: "1"}}
  - resource: {name: cpu, target: {averageUtilization: 50}}
  - pods: {metric: {name: jobs}, target: {averageValue: "4"}}
  behavior:
    scaleUp: {selectPolicy: Min, tolerance: "0.05", policies: [{type: Pods, value: 2, periodSeconds: 60},
      {type: Percent, value: 10, periodSeconds: 30}]}
    scaleDown: {selectPolicy: Disabled}
status:
  currentReplicas: 9
  currentMetrics:
  - external: {metric: {name: s0-queue}, current: {averageValue: 11112m}}
  - external: {metric: {name: s1-lag}, current: {value: "60"}}
  - type: ""
  - resource: {name: cpu, current: {averageUtilization: 75, averageValue: 150m}}
  - pods: {metric: {name: jobs}, current: {averageValue: "1"}}
`)
	want := &hpaReading{
		pods: 9, partial: true,
		metrics: []metricReading{{0, "s0-queue", 1.1111, true, false}, {1, "s1-lag", 2, false, false}, {
			3, "cpu", 1.5, false, false,
		}, {4, "jobs", 0.25, false, false}},
		up: rollout.ScalingRules{Tolerance: 0.05, SelectMin: true, Policies: []rollout.ScalingPolicy{
			{Pods: 2, Period: time.Minute}, {Percent: 10, Period: 30 * time.Second},
		}},
		down: rollout.ScalingRules{Tolerance: 0.1, Window: 5 * time.Minute},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(hpaReading{}, metricReading{}),
		cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Fatal(diff)
	}
	if pods := math.Ceil(9 * got.metrics[0].ratio); pods != 10 {
		t.Errorf("100 messages at 10 each ask for %v pods", pods)
	}
}

func TestAnHPAThatFailsIsNotReadForItsOldValues(t *testing.T) {
	got := meterOf(t, `
spec: {metrics: [{external: {metric: {name: s0-queue}, target: {averageValue: "10"}}}]}
status:
  currentReplicas: 2
  conditions: [{type: ScalingActive, status: "False", reason: FailedGetExternalMetric}]
  currentMetrics: [{external: {metric: {name: s0-queue}, current: {averageValue: "0"}}}]
`)
	if got.fault != "FailedGetExternalMetric" || len(got.metrics) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestATriggerThatWasRewrittenMeasuresOnlyThePrimary(t *testing.T) {
	source := fieldsOf(t, `triggers: [{metadata: {queue: jobs}}, {metadata: {query: 'hits{app="web"}'}}]`)
	clone := fieldsOf(t, `triggers: [{metadata: {queue: jobs}}, {metadata: {query: 'hits{app="web-primary"}'}}]`)
	for metric, want := range map[string]bool{
		"s0-rabbitmq-jobs": false, "s1-prometheus": true, "s10-prometheus": false, "composite-metric": true,
	} {
		if got := (keda{}).isRewritten(source, clone, 0, metric); got != want {
			t.Errorf("%s: got %t", metric, got)
		}
	}
}

// queueAt is an HPA that finds so many messages for each pod, and wants 10.
func queueAt(t *testing.T, messages string) *hpaReading {
	t.Helper()
	return meterOf(t, `
spec: {metrics: [{external: {metric: {name: s0-rabbitmq}, target: {averageValue: "10"}}}]}
status: {currentReplicas: 2, currentMetrics: [{external: {metric: {name: s0-rabbitmq}, current: {averageValue: "`+
		messages+`"}}}]}`)
}

func TestAnEditThatTheCopyLacksYetIsNoRewrite(t *testing.T) {
	p := newPair(t, keda{}, `triggers: [{type: rabbitmq, metadata: {queueName: jobs, value: "12"}}]`, "")
	p.Live = newPair(t, keda{}, `triggers: [{type: rabbitmq, metadata: {queueName: jobs, value: "10"}}]`, "").Source
	if got := p.statusOf(queueAt(t, "20")).Metrics; !got[0].AppWide {
		t.Errorf("got %+v, which counts the queue once for each side", got)
	}
}

func TestAFallbackToTheCurrentSizeIsNoDemand(t *testing.T) {
	for _, c := range []struct {
		behavior, messages string
		partial            bool
	}{
		{"currentReplicas", "10", true}, {"currentReplicasIfHigher", "10", true}, {"currentReplicas", "9", false},
		{"static", "10", false},
	} {
		p := newPair(t, keda{},
			`fallback: {behavior: `+c.behavior+`}, triggers: [{type: rabbitmq, metadata: {queueName: jobs}}]`, "")
		if got := p.statusOf(queueAt(t, c.messages)); got.Partial != c.partial {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
