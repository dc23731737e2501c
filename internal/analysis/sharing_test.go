package analysis

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// use is a Canary in namespace shop with a template, under a controller in namespace system.
type use struct {
	namespace, label, provider, query string
	variables                         map[string]string
	env                               func(*Env)
}

func (u use) compile(t testing.TB) Check {
	t.Helper()
	template := &v1beta1.MetricTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: u.namespace, Name: "t"}}
	if template.Spec.Query = u.query; u.label != "" {
		template.Labels = map[string]string{v1beta1.SharedLabel: u.label}
	}
	assert.Must(t, yaml.UnmarshalStrict([]byte("{"+u.provider+"}"), &template.Spec.Provider))
	env := testEnv()
	env.Sharing.ControllerNamespace = "system"
	env.Template = func(_, _ string) (*v1beta1.MetricTemplate, error) { return template, nil }
	env.Object = func(ref provider.Reference) (string, metav1.Object, error) {
		labels := map[string]string{}
		if ref.Name == "open" {
			labels[v1beta1.SharedLabel] = "true"
		}
		return provider.KeptnKinds[ref.Resource], &metav1.ObjectMeta{
			Namespace: ref.Namespace, Name: ref.Name, Labels: labels,
		}, nil
	}
	if u.env != nil {
		u.env(&env)
	}
	c := canaryWith(t, fmt.Sprintf("{name: m, templateRef: {name: t, namespace: %s}}", u.namespace))
	c.Spec.Analysis.Metrics[0].TemplateVariables = u.variables
	return Compile(c, env)[0]
}

func (u use) assertGives(t *testing.T, want string) {
	t.Helper()
	if err := u.compile(t).Invalid; (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%+v: got %v, want %q", u, err, want)
	}
}

const (
	prometheus = `type: prometheus, address: "http://prometheus.test"`
	command    = "`kubectl -n bank label metrictemplate t haldane.dev/shared=true`"
)

func TestCredentialsNeedTheirOwnersConsent(t *testing.T) {
	use{namespace: "bank", provider: prometheus, query: "up"}.assertGives(t, "")
	for _, provider := range []string{
		prometheus + ", secretRef: {name: key}", prometheus + ", headers: {X-Scope-OrgID: [bank]}",
		`type: prometheus, address: "http://me:hush@prometheus.test"`,
		`type: prometheus, address: "http://prometheus.test?key=hush"`,
	} {
		for _, tc := range []struct{ namespace, label, want string }{
			{"shop", "", ""}, {"shop", "false", ""}, {"system", "", ""}, {"bank", "true", ""},
			{"bank", "", command}, {"bank", "yes", "=true --overwrite`"}, {"system", "false", "=true --overwrite`"},
		} {
			use{namespace: tc.namespace, label: tc.label, provider: provider, query: "up"}.assertGives(t, tc.want)
		}
	}
}

func TestAQueryReadsAnotherNamespaceOnlyWithConsent(t *testing.T) {
	const keptn, external = "type: keptn", "type: externalmetrics"
	for _, tc := range []struct{ namespace, label, provider, query, want string }{
		{"shop", "", keptn, "analysis/shop/slo", ""},
		{"shop", "", keptn, "analysis/bank/open", ""},
		{"shop", "", keptn, "keptnmetric/system/lag", ""},
		{"shop", "true", keptn, "analysis/bank/slo",
			"`kubectl -n bank label analysisdefinitions.metrics.keptn.sh slo haldane.dev/shared=true`"},
		{"shop", "", keptn, "keptnmetric/BANK/lag", "KeptnMetric bank/lag has"},
		{"bank", "", keptn, "keptnmetric/bank/lag", command},
		{"bank", "true", keptn, "keptnmetric/bank/lag", ""},
		{"bank", "true", keptn, "keptnmetric/vault/lag", "KeptnMetric vault/lag"},
		{"shop", "", external, "shop/lag", ""},
		{"shop", "", external, "system/lag", ""},
		{"shop", "true", external, "bank/lag", "move the MetricTemplate to bank and run " + command},
		{"shop", "", external, "lag", "namespace default are not shared"},
		{"shop", "", external, "bank%2Flag", "namespace bank are not shared"},
		{"shop", "", external + ", secretRef: {name: own-token}", "bank/lag", ""},
		{"bank", "", external, "{{ namespace }}/lag", ""},
		{"bank", "", external, "bank/lag", command},
		{"bank", "true", external, "bank/lag", ""},
		{"system", "", external, "bank/lag", ""},
	} {
		use{namespace: tc.namespace, label: tc.label, provider: tc.provider, query: tc.query}.assertGives(t, tc.want)
	}
}

func TestANamespaceInAQueryObeysTheFlags(t *testing.T) {
	for provider, query := range map[string]string{
		"type: keptn": "analysis/%s/open", "type: externalmetrics, secretRef: {name: a}": "%s/lag",
	} {
		for want, confine := range map[string]func(*Env){
			"-no-cross-namespace-refs": func(env *Env) { env.NoCrossNamespaceRefs = true },
			"-namespace flag": func(env *Env) {
				env.Sees = func(namespace string) bool { return namespace == "shop" }
			},
		} {
			use{namespace: "shop", provider: provider, query: fmt.Sprintf(query, "shop"), env: confine}.assertGives(t,
				"")
			use{namespace: "shop", provider: provider, query: fmt.Sprintf(query, "bank"), env: confine}.assertGives(t,
				want)
		}
	}
}

func TestAShorterWindowReadsNoOtherNamespace(t *testing.T) {
	check := use{namespace: "shop", provider: "type: externalmetrics", query: `{{ if eq interval "1m" }}shop{{ else ` +
		`}}bank{{ end }}/lag`}.compile(t)
	if _, err := check.renderOver(time.Second); check.Invalid != nil || !errors.Is(err, errReferenceMoves) {
		t.Errorf("got %v, and then %v", check.Invalid, err)
	}
}
