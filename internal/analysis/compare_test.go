package analysis

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// compileCompared compiles metrics under Traefik, with a template "t" that has the given spec.compare.
func compileCompared(t *testing.T, compare string, metrics ...string) []Check {
	t.Helper()
	env := testEnv()
	env.Template = func(_, _ string) (*v1beta1.MetricTemplate, error) {
		var template v1beta1.MetricTemplate
		return &template,
			yaml.UnmarshalStrict(
				[]byte(`{provider: {type: prometheus, address: "http://prometheus.test"}, query: up, compare: `+compare+
					`}`), &template.Spec)
	}
	c := canaryWith(t, metrics...)
	c.Spec.TargetRef.Name = "web.v1"
	return Compile(c, env)
}

const templated = `{name: m, templateRef: {name: t}, compare: {}}`

func TestATemplateIsRenderedForEachSide(t *testing.T) {
	check := compileCompared(t, `{total: "jobs{app=\"{{ workload }}\"} # all", bad: 'fails{pod=~"{{ pods }}", `+
		`side="{{ side }}"}'}`, templated)[0]
	if check.Invalid != nil {
		t.Fatal(check.Invalid)
	}
	want := countSource{
		canary: selectors{
			total: []string{`{app="web.v1",__name__="jobs"}`},
			bad:   []string{`{pod=~"web[.]v1-[0-9a-zA-Z]+-[0-9a-zA-Z]+",side="canary",__name__="fails"}`},
		},
		primary: selectors{
			total: []string{`{app="web.v1-primary",__name__="jobs"}`},
			bad:   []string{`{pod=~"web[.]v1-primary-[0-9a-zA-Z]+-?[0-9a-zA-Z]{5}",side="primary",__name__="fails"}`},
		},
	}
	if got := check.comparison.sources; !reflect.DeepEqual(got, []countSource{want}) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestComparisonsThatCannotWorkSayWhy(t *testing.T) {
	for want, c := range map[string]struct{ compare, metric string }{
		"has no spec.compare":                   {`null`, templated},
		"spec.compare.histogram: it selects":    {`{histogram: 'waits{app="{{ target }}"}'}`, templated},
		"spec.compare.bad: it selects the same": {`{total: 'a{b="{{ side }}"}', bad: c}`, templated},
		"is not a plain series selector":        {`{histogram: 'rate(waits{b="{{ side }}"}[1m])'}`, templated},
		"cannot count requests by a query":      {`null`, `{name: m, query: up, compare: {}}`},
		"compare.above is for a histogram":      {`null`, `{name: request-success-rate, compare: {above: 5}}`},
		"at most 8 metrics can have compare": {
			`null`, strings.Join(slices.Repeat([]string{`{name: request-duration, compare: {}}`}, 9), ","),
		},
		"spec.compare.total: the query needs var": {`{total: '{{ variables.x }}', bad: c}`, templated},
	} {
		checks := compileCompared(t, c.compare, c.metric)
		if err := checks[len(checks)-1].Invalid; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	env, c := testEnv(), canaryWith(t, `{name: request-duration, compare: {}}`)
	env.Router, _ = registry.Lookup("apisix")
	c.Spec.RouteRef = &v1beta1.LocalObjectReference{Name: "web"}
	if err := Compile(c, env)[0].Invalid; err == nil ||
		!strings.Contains(err.Error(), "do not count canary and primary apart") {
		t.Errorf("with a router that has no counters, got %v", err)
	}
}

func TestCompareWithNoThresholdHasNoBound(t *testing.T) {
	checks := compileCompared(t, `null`, `{name: request-duration, compare: {above: 300}}`,
		`{name: request-duration, threshold: 500, compare: {}}`)
	if !math.IsInf(checks[0].bounds.max, 1) || checks[1].bounds.max != 500 || *checks[0].comparison.above != 300 {
		t.Errorf("the bounds are %v and %v, and the edge %v", checks[0].bounds, checks[1].bounds,
			*checks[0].comparison.above)
	}
}
