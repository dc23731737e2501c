package analysis

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// templates holds the specs of MetricTemplates. No test sends a query to their addresses.
var templates = map[string]string{
	"shop/errors": `{provider: {type: prometheus, address: "http://prometheus.test"}, query: ` +
		`"errors[{{ interval }}]"}`,
	"ops/errors": `{provider: {type: prometheus, address: "http://prometheus.test", secretRef: {name: key}}, query: ` +
		`"{{ namespace }}"}`,
	"shop/broken":  `{provider: {type: prometheus, address: "http://prometheus.test"}, query: "{{ target"}`,
	"shop/nowhere": `{provider: {type: prometheus}, query: up}`,
	"shop/datadog": `{provider: {type: datadog}, query: up}`,
}

func testEnv() Env {
	traefik, _ := registry.Lookup("traefik")
	return Env{
		MetricsServer: "http://prometheus.test",
		Provider:      "traefik",
		Router:        traefik,
		Sharing:       sharing.Rule{ControllerNamespace: "ops"},
		Template: func(namespace, name string) (*v1beta1.MetricTemplate, error) {
			spec, ok := templates[namespace+"/"+name]
			if !ok {
				return nil, nil
			}
			template := v1beta1.MetricTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
			return &template, yaml.UnmarshalStrict([]byte(spec), &template.Spec)
		},
	}
}

func canaryWith(t testing.TB, metrics ...string) *v1beta1.Canary {
	t.Helper()
	c := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Name: "release", Namespace: "shop"}}
	c.Spec.TargetRef.Name = "web"
	assert.Must(t, yaml.UnmarshalStrict([]byte("["+strings.Join(metrics, ",")+"]"), &c.Spec.Analysis.Metrics))
	return c
}

func TestQueries(t *testing.T) {
	series, _ := testEnv().Router.Series(canaryWith(t))
	for metric, want := range map[string]string{
		`{name: request-success-rate}`:              series.SuccessRate("1m"),
		`{name: request-duration, interval: 1m30s}`: series.Duration("90s"),
		`{name: request-duration, interval: 1.5s}`: series.Duration(
			"1500ms"),
		`{name: request-duration, interval: 2min}`:                  series.Duration("2m"),
		`{name: request-duration, query: mine}`:                     "mine",
		`{name: request-success-rate, templateRef: {name: errors}}`: "errors[1m]",
		`{name: m, interval: 1m30s, templateRef: {name: errors}}`:   "errors[1m30s]",
		`{name: m, templateRef: {name: errors, namespace: ops}}`:    "shop",
		`{name: m, query: "WITH (f = up) f # not  PromQL\n"}`: "WITH (f = up) f # not " +
			" PromQL\n",
		`{name: m, query: "{{ variables.a }}", templateVariables: {a: '<"x">'}}`:  `<"x">`,
		`{name: m, query: '{{ $t := target }}{{ or (index variables "a") $t }}'}`: "web",
		`{name: m, query: "{{ name }} {{ target }} {{ service }} {{ ingress }} {{ route }}"}`: "release web " +
			"web web web",
	} {
		if check := Compile(canaryWith(t, metric), testEnv())[0]; check.Invalid != nil || check.query.Text != want {
			t.Errorf("%s: got %q and %v, want %q", metric, check.query.Text, check.Invalid, want)
		}
	}
}

func TestTemplateValuesFollowTheReferences(t *testing.T) {
	c := canaryWith(t, `{name: m, query: "{{ service }} {{ ingress }} {{ route }}"}`)
	c.Spec.Service = &v1beta1.CanaryService{Name: "store"}
	c.Spec.IngressRef = &v1beta1.LocalObjectReference{Name: "door"}
	c.Spec.RouteRef = &v1beta1.LocalObjectReference{Name: "path"}
	if got := Compile(c, testEnv())[0].query.Text; got != "store door path" {
		t.Errorf("got %q", got)
	}
}

func TestTheSecretIsInTheTemplatesNamespace(t *testing.T) {
	checks := Compile(canaryWith(t, `{name: a, templateRef: {name: errors, namespace: ops}}`,
		`{name: b, templateRef: {name: errors}}`), testEnv())
	want := []*types.NamespacedName{{Namespace: "ops", Name: "key"}, nil}
	if diff := cmp.Diff(want, []*types.NamespacedName{checks[0].Secret, checks[1].Secret}); diff != "" {
		t.Error(diff)
	}
}

func TestInvalidChecks(t *testing.T) {
	for _, tc := range []struct {
		metric, want string
		env          func(*Env)
	}{
		{metric: `{name: m, templateRef: {name: gone}}`,
			want: "metric m: MetricTemplate shop/gone not found: create it"},
		{metric: `{name: m, templateRef: {name: broken}}`,
			want: "MetricTemplate shop/broken: template: query:1: unclosed action"},
		{metric: `{name: m, templateRef: {name: nowhere}}`,
			want: "MetricTemplate shop/nowhere: the provider has no address"},
		{metric: `{name: m, templateRef: {name: datadog}}`,
			want: "has no secretRef: name a Secret that has datadog_api_key"},
		{metric: `{name: m, templateRef: {name: errors}, query: up}`, want: "both query and templateRef"},
		{metric: `{name: m}`, want: "metric m: it has no query"},
		{metric: `{name: m, query: "{{ replicas }}"}`, want: `function "replicas" not defined`},
		{metric: `{name: m, query: "{{ variables.zone }}"}`, want: `needs variable "zone": add it`},
		{metric: `{name: m, query: "{{ .Target }}"}`, want: "write values with no dot"},
		{metric: `{name: m, query: "{{ if false }}up{{ end }} "}`, want: "empty once rendered"},
		{metric: `{name: m, query: '{{ range 300 }}{{ printf "%999s" "up" }}{{ end }}'}`, want: "longer than 256 KiB"},
		{metric: `{name: request-duration, interval: 0s}`, want: "covers no samples"},
		{metric: `{name: request-duration}`, want: `provider "traefik" has no such built-in`,
			env: func(e *Env) { e.Router = nil }},
		{metric: `{name: request-duration}`, want: "spec.metricsServer", env: func(e *Env) { e.MetricsServer = "" }},
		{
			metric: `{name: m, templateRef: {name: errors, namespace: ops}}`,
			want:   "-no-cross-namespace-refs forbids: copy it to shop",
			env:    func(e *Env) { e.NoCrossNamespaceRefs, e.Template = true, nil },
		},
		{
			metric: `{name: m, templateRef: {name: errors}}`,
			want:   "MetricTemplate shop/errors cannot be read: bad JSON",
			env: func(e *Env) {
				e.Template = func(string, string) (*v1beta1.MetricTemplate, error) {
					return nil, errors.New("bad JSON")
				}
			},
		},
	} {
		env := testEnv()
		if tc.env != nil {
			tc.env(&env)
		}
		if check := Compile(canaryWith(t, tc.metric), env)[0]; check.Invalid == nil ||
			!strings.Contains(check.Invalid.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.metric, check.Invalid, tc.want)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	c := canaryWith(b, `{name: request-success-rate}`, `{name: request-duration}`,
		`{name: m, query: 'sum(rate(errors{namespace="{{ namespace }}",app="{{ target }}"}[{{ interval }}]))'}`)
	env := testEnv()
	for b.Loop() {
		Compile(c, env)
	}
}
