package v1beta1

import (
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func canaryFrom(t *testing.T, spec string) *Canary {
	t.Helper()
	c := &Canary{Spec: CanarySpec{TargetRef: LocalObjectReference{Name: "web"}}}
	assert.Must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &c.Spec))
	return c
}

// check compares what a method returns for each spec, written in YAML flow style.
func check[T comparable](t *testing.T, method func(*Canary) T, cases map[string]T) {
	t.Helper()
	for spec, want := range cases {
		if got := method(canaryFrom(t, spec)); got != want {
			t.Errorf("{%s} gives %v, want %v", spec, got, want)
		}
	}
}

// checkMetric is check for a method that takes the spec's first metric.
func checkMetric[T comparable](t *testing.T, method func(*Canary, CanaryMetric) T, cases map[string]T) {
	t.Helper()
	check(t, func(c *Canary) T { return method(c, c.Spec.Analysis.Metrics[0]) }, cases)
}

func TestServiceName(t *testing.T) {
	check(t, (*Canary).ServiceName, map[string]string{
		"":                      "web",
		"service: {port: 80}":   "web",
		"service: {name: shop}": "shop",
	})
}

func TestProgressDeadline(t *testing.T) {
	check(t, (*Canary).ProgressDeadline, map[string]time.Duration{
		"":                            10 * time.Minute,
		"progressDeadlineSeconds: 0":  10 * time.Minute,
		"progressDeadlineSeconds: -1": 10 * time.Minute,
		"progressDeadlineSeconds: 60": time.Minute,
	})
}

func TestDrain(t *testing.T) {
	check(t, (*Canary).Drain, map[string]time.Duration{
		"":                 5 * time.Second,
		"drainSeconds: 0":  0,
		"drainSeconds: -1": 0,
		"drainSeconds: 30": 30 * time.Second,
	})
}

func TestInterval(t *testing.T) {
	check(t, (*Canary).Interval, map[string]time.Duration{
		"":                            time.Minute,
		"analysis: {interval: 1m30}":  time.Minute,
		"analysis: {interval: 0s}":    time.Second,
		"analysis: {interval: 500ms}": time.Second,
		"analysis: {interval: 2s}":    2 * time.Second,
		"analysis: {interval: 3h}":    3 * time.Hour,
	})
}

func TestThreshold(t *testing.T) {
	check(t, (*Canary).Threshold, map[string]int32{
		"analysis: {threshold: 0}":  1,
		"analysis: {threshold: -1}": 1,
		"analysis: {threshold: 5}":  5,
	})
}

func TestMaxWeight(t *testing.T) {
	check(t, (*Canary).MaxWeight, map[string]int32{
		"":                           100,
		"analysis: {maxWeight: 50}":  50,
		"analysis: {maxWeight: 150}": 100,
		"analysis: {maxWeight: -1}":  100,
		"analysis: {maxWeight: 50, stepWeights: [5, 80]}": 80,
	})
}

func TestReadyThresholds(t *testing.T) {
	both := func(c *Canary) [2]int32 { return [2]int32{c.PrimaryReadyThreshold(), c.CanaryReadyThreshold()} }
	check(t, both, map[string][2]int32{
		"": {100, 100},
		"analysis: {primaryReadyThreshold: 0, canaryReadyThreshold: 75}":   {0, 75},
		"analysis: {primaryReadyThreshold: 150, canaryReadyThreshold: -1}": {100, 0},
	})
}

func TestOnNoData(t *testing.T) {
	checkMetric(t, (*Canary).OnNoData, map[string]NoDataPolicy{
		"analysis: {metrics: [{}]}":                               NoDataFail,
		"analysis: {onNoData: hold, metrics: [{}]}":               NoDataHold,
		"analysis: {onNoData: hold, metrics: [{onNoData: pass}]}": NoDataPass,
	})
}

func TestOnError(t *testing.T) {
	checkMetric(t, (*Canary).OnError, map[string]ErrorPolicy{
		"analysis: {metrics: [{}]}":                             ErrorHold,
		"analysis: {onError: fail, metrics: [{}]}":              ErrorFail,
		"analysis: {onError: fail, metrics: [{onError: hold}]}": ErrorHold,
	})
}

func TestErrorTimeout(t *testing.T) {
	checkMetric(t, (*Canary).ErrorTimeout, map[string]time.Duration{
		"analysis: {metrics: [{}]}":                                   10 * time.Minute,
		"analysis: {errorTimeout: 1h, metrics: [{}]}":                 time.Hour,
		"analysis: {errorTimeout: 1h, metrics: [{errorTimeout: 0s}]}": 0,
	})
}

func TestHooks(t *testing.T) {
	c := canaryFrom(t, "analysis: {webhooks: [{name: a}, {name: b, type: event}, {name: c, type: rollout}]}")
	for hookType, want := range map[HookType][]string{
		RolloutHook:  {"a rollout", "c rollout"},
		"":           {"a rollout", "c rollout"},
		EventHook:    {"b event"},
		RollbackHook: nil,
	} {
		var got []string
		for _, hook := range c.Hooks(hookType) {
			got = append(got, hook.Name+" "+string(hook.Type))
		}
		if !slices.Equal(got, want) {
			t.Errorf("Hooks(%q) = %v, want %v", hookType, got, want)
		}
	}
	if stored := c.Spec.Analysis.Webhooks[0].Type; stored != "" {
		t.Errorf("Hooks wrote the type %q into the Canary, which may belong to a cache", stored)
	}
}

func TestWatch(t *testing.T) {
	check(t, (*Canary).Watch, map[string]time.Duration{
		"":                        0,
		"analysis: {watch: 0s}":   0,
		"analysis: {watch: soon}": 0,
		"analysis: {watch: 30m}":  30 * time.Minute,
	})
}

func TestAllWebhooks(t *testing.T) {
	c := canaryFrom(t, "analysis: {steps: [{webhooks: [{name: b}]}, {}, {webhooks: [{name: c}]}]}")
	// A decoder can leave room in a list, and a cache shares that list between goroutines.
	shared := []CanaryWebhook{{Name: "a"}, {}, {}}
	c.Spec.Analysis.Webhooks = shared[:1]
	assert.Equal(t, "the hooks", c.AllWebhooks(), []CanaryWebhook{{Name: "a"}, {Name: "b"}, {Name: "c"}})
	assert.Equal(t, "the spec's list", shared, []CanaryWebhook{{Name: "a"}, {}, {}})
}
