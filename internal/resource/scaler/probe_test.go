package scaler

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// withStatus returns an object as the cache has it, once its controller has written a status.
func withStatus(t *testing.T, kind Kind, u *unstructured.Unstructured, status string) *Scaler {
	t.Helper()
	var fields map[string]any
	assert.Must(t, yaml.Unmarshal([]byte("{"+status+"}"), &fields))
	u.Object["status"] = fields
	cached := kind.Type().Trim(u)
	assert.Must(t, cached.Err)
	return cached
}

func (p Pair) seenQueries(measured report) *rollout.Queries {
	wanted, _ := p.Copy(0)
	return p.Kind.queries(p, fields.Map(wanted.Object, "spec"), func(*Scaler) (*Scaler, bool) {
		return &Scaler{View: View{report: measured}}, true
	})
}

const twoQueries = `minReplicaCount: 1, triggers: [{type: cpu}, {type: rabbitmq, metadata: {queueName: web}},
	{type: prometheus, name: hits, metadata: {query: 'hits{app="web"}', threshold: "5"}},
	{type: loki, metadata: {query: errors}}]`

func TestWhatKEDAReportsOfTheProbes(t *testing.T) {
	const (
		taken = `externalMetricNames: [s1-a, s2-a, s3-a, s4-a, s5-a], `
		ready = `conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}]`
		fails = `conditions: [{type: Ready, status: Unknown, reason: PartialTriggerError},
			{type: Active, status: "True"}]`
	)
	for name, c := range map[string]struct {
		status, missing string
		measured        []metricReport
	}{
		"all give data": {status: taken + ready},
		"nothing":       {missing: "KEDA has not taken up its triggers"},
		"one fails":     {status: taken + fails, missing: "at least one of triggers hits, 3 (loki) gives no data"},
		"an earlier version": {
			status: `externalMetricNames: [s1-a, s2-a, s3-a], ` + ready, missing: "KEDA has not taken up its triggers",
		},
		"the other is active": {
			status:  taken + `triggersActivity: {s5-a: {isActive: true}}, ` + fails,
			missing: "there is no data from trigger hits",
		},
		"the HPA says which": {
			status: taken + fails, measured: []metricReport{{name: "s4-a", read: true}, {name: "s5-a"}},
			missing: "there is no data from trigger 3 (loki)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, keda{}, twoQueries, "")
			p.Live = withStatus(t, keda{}, p.ProbedCopy(2), c.status)
			q := p.seenQueries(report{metrics: c.measured})
			if q.Missing != c.missing || q.Changed || q.Ambiguous != "" {
				t.Errorf("it sees %+v, want only %q", q, c.missing)
			}
		})
	}
}

func TestOnlyANewQuestionIsAChange(t *testing.T) {
	before, _ := newPair(t, keda{}, twoQueries, "").Copy(0)
	live := withStatus(t, keda{}, before, "")
	for spec, changed := range map[string]bool{
		twoQueries: false,
		`triggers: [{type: prometheus, name: renamed, metadata: {query: 'hits{app="web"}', threshold: "9"}}]`: false,
		`triggers: [{type: prometheus, name: hits, metadata: {query: 'hits2{app="web"}', threshold: "5"}}]`:   true,
	} {
		p := newPair(t, keda{}, spec, "")
		if p.Live = live; p.seenQueries(report{}).Changed != changed {
			t.Errorf("%s: want changed to be %t", spec, changed)
		}
	}
}

func TestTriggersThatNeedNoCheck(t *testing.T) {
	for _, ref := range []string{`optionalTriggers: [hits, "3"]`, `optionalTriggers: ["*"]`} {
		if q := newPair(t, keda{}, twoQueries, ref).seenQueries(report{}); q != nil {
			t.Errorf("with %s it sees %+v", ref, q)
		}
	}
}

func TestAZeroThatMayBeNoDataIsDoubted(t *testing.T) {
	p := newPair(t, keda{}, `triggers: [{type: graphite, name: a, metadata: {query: old}}]`,
		`primaryScalerQueries: {a: new}`)
	for active, doubted := range map[string]bool{"True": false, "False": true} {
		p.Live = withStatus(t, keda{}, p.ProbedCopy(2),
			`externalMetricNames: [s0-a],
			conditions: [{type: Ready, status: "True"}, {type: Active, status: "`+active+`"}]`)
		if q := p.seenQueries(report{}); q.Missing != "" || (q.Ambiguous != "") != doubted {
			t.Errorf("when Active is %s, it sees %+v", active, q)
		}
	}
}

func TestEachMetricOfAnHPAMustBeRead(t *testing.T) {
	p := newPair(t, hpa{}, `maxReplicas: 9, metrics: [{resource: {name: cpu}},
		{pods: {metric: {name: hits}, target: {averageValue: "5"}}},
		{external: {metric: {name: lag, selector: {matchLabels: {app: web}}}, target: {value: "5"}}}]`, "")
	const hits = `{pods: {metric: {name: hits}, current: {averageValue: "0"}}}`
	const lag = `{external: {metric: {name: lag}, current: {value: "1"}}}`
	for metrics, missing := range map[string]string{
		"":                         "there is no data from metric hits, lag",
		"{}, " + hits + ", {}":     "there is no data from metric lag",
		"{}, " + hits + ", " + lag: "",
	} {
		p.Live = withStatus(t, hpa{}, p.ProbedCopy(2), "currentMetrics: ["+metrics+"]")
		if q := p.seenQueries(report{}); q.Missing != missing || q.Changed {
			t.Errorf("with %s it sees %+v, want %q", metrics, q, missing)
		}
	}
}
