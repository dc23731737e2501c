package clone

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	toWeb          = `target: {service: web, port: 80}`
	onWebsHost     = `rules: [{hosts: [web.example]}]`
	viaInterceptor = `interceptorRef: {name: proxy, port: 8080}`
)

var ownRoute = interceptorRoute("name: web-primary, labels: {haldane.dev/canary: web}, "+ownedByWeb,
	`target: {service: web-primary, port: 80}`)

func interceptorRoute(metadata, spec string) string {
	return fmt.Sprintf(`{kind: InterceptorRoute, metadata: {namespace: shop, %s}, spec: {%s}}`, metadata, spec)
}

// observeIntercepted has a trigger with a key that names the route "web".
func observeIntercepted(t *testing.T, provider, serviceFields, key string, routes ...string) *app {
	t.Helper()
	canary := fmt.Sprintf(canaryOf, provider+", autoscalerRef: {kind: ScaledObject, name: web}", serviceFields,
		"stepWeight: 10")
	return observe(t, refusing{}, append(routes, canary, labelledTarget, labelledPrimary,
		`{kind: Service, metadata: {namespace: shop, name: web}, spec: {ports: [{name: front, port: 80}, `+
			`{name: admin, `+
			`port: 81}]}}`,
		`{kind: Service, metadata: {namespace: shop, name: web-primary, `+ownedByWeb+
			`}, spec: {ports: [{name: http, port: 80}]}}`,
		`{kind: ScaledObject, metadata: {namespace: shop, name: web}, spec: {scaleTargetRef: {name: web},
  triggers: [{name: hits, type: external-push, metadata: {scalerAddress: "scaler:9090", `+key+`: web}}]}}`)...)
}

func assertYAML[T any](t *testing.T, got T, want string) {
	t.Helper()
	var wanted T
	assert.Must(t, yaml.Unmarshal([]byte(want), &wanted))
	a, _ := yaml.Marshal(got)
	b, _ := yaml.Marshal(wanted)
	if diff := cmp.Diff(string(b), string(a)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheCopyOfARouteOutranksIt(t *testing.T) {
	source := interceptorRoute("name: web", `target: {service: web, portName: front}, futureField: kept,
  rules: [{hosts: [a.example], paths: [{value: /api}]}, {headers: [{name: user-agent, value: bot}]}]`)
	a := observeIntercepted(t, "kubernetes", "", "interceptorRoute", source)
	if early := a.renderInterceptor(rollout.Intent{}); len(early) > 0 {
		t.Errorf("before traffic is handed over, %v is wanted", early)
	}
	assertYAML(t, a.renderInterceptor(rollout.Intent{Routed: true})[0].Object.Object["spec"], `
target: {service: web-primary, port: 80}
futureField: kept
rules:
- {hosts: [a.example], paths: [{value: /api}], headers: [{name: User-Agent}]}
- {hosts: [a.example], paths: [{value: /api}], headers: [{name: X-Forwarded-For}]}
- {headers: [{name: user-agent, value: bot}, {name: X-Forwarded-For}]}`)

	const users = `{name: %s, type: external-push, metadata: {scalerAddress: "scaler:9090", interceptorRoute: %s}}`
	scaler, _ := a.scaler.Copy(0)
	assertYAML(t, fields.Map(scaler.Object, "spec")["triggers"], "["+fmt.Sprintf(users, "hits", "web")+"]")
	scaler, _ = observeIntercepted(t, "kubernetes", "", "interceptorRoute", source, ownRoute).scaler.Copy(0)
	assertYAML(t, fields.Map(scaler.Object, "spec")["triggers"],
		"["+fmt.Sprintf(users, "hits", "web-primary")+","+fmt.Sprintf(users, "hits_rest", "web")+"]")
}

func TestTheCopyOfAnHTTPScaledObjectMakesNoScaler(t *testing.T) {
	a := observeIntercepted(t, "kubernetes", "", "httpScaledObject", `{kind: HTTPScaledObject,
  metadata: {namespace: shop, name: web, annotations: {httpscaledobject.keda.sh/orphan-scaledobject: "true"}},
  spec: {hosts: [a.example], scaleTargetRef: {name: web, service: web, port: 80}}}`)
	copied := a.renderInterceptor(rollout.Intent{Routed: true})[0].Object
	assertYAML(t, copied.Object["spec"], `{hosts: [a.example], headers: [{name: User-Agent}], scaleTargetRef: {name: `+
		`web-primary, service: web-primary, port: 80}}`)
	assertYAML(t, kube.WithoutOurs(copied.GetAnnotations()),
		`{httpscaledobject.keda.sh/skip-scaledobject-creation: "true"}`)
}

func TestWhatTheHTTPAddOnCannotDoIsRefused(t *testing.T) {
	plain := interceptorRoute(`name: web, creationTimestamp: "2026-02-01T00:00:00Z"`, toWeb+", "+onWebsHost)
	toPrimary := interceptorRoute("name: web", "target: {service: web-primary, port: 80}")
	rival := func(month int, rule string) string {
		return fmt.Sprintf(`{kind: InterceptorRoute, metadata: {namespace: blog, name: b, creationTimestamp: `+
			`"2026-0%d-01T00:00:00Z"}, spec: {rules: [%s]}}`, month, rule)
	}
	for name, test := range map[string]struct {
		provider, service string
		routes            []string
		copied            bool
		effect            v1beta1.ProblemEffect
		says              string
	}{
		"through the interceptor": {provider: "traefik", service: viaInterceptor, routes: []string{plain},
			copied: true},
		"past it with Traefik": {provider: "traefik", routes: []string{plain}, copied: true,
			effect: v1beta1.EffectNoNewRun, says: "set spec.service.interceptorRef"},
		"past it in a mesh": {provider: "linkerd", service: viaInterceptor, routes: []string{plain}, copied: true,
			effect: v1beta1.EffectNoRun, says: "lead past"},
		"shared pods": {provider: "replicas", routes: []string{plain}},
		"no route":    {effect: v1beta1.EffectNoRun, says: "InterceptorRoute shop/web, which is missing"},
		"another app's route": {
			provider: "traefik", routes: []string{interceptorRoute("name: web", "target: {service: api, port: 80}")},
		},
		"the canary's route": {routes: []string{
			interceptorRoute("name: web", "target: {service: web-canary, port: 80}"),
		}, effect: v1beta1.EffectNoRun, says: "the canary's requests"},
		"the primary's route": {routes: []string{toPrimary}},
		"past the primary's": {provider: "traefik", routes: []string{toPrimary}, effect: v1beta1.EffectNoNewRun,
			says: "lead past"},
		"half of shared pods": {provider: "replicas", routes: []string{toPrimary}, effect: v1beta1.EffectNoRun,
			says: "would get no requests"},
		"a port that it lacks": {routes: []string{
			interceptorRoute("name: web", "target: {service: web, portName: admin}"),
		}, effect: v1beta1.EffectNone, says: "additionalPorts"},
		"a name that is taken": {routes: []string{plain, interceptorRoute("name: web-primary", toWeb)},
			effect: v1beta1.EffectNone, says: "is not this Canary's"},
		"an older twin": {routes: []string{
			plain, rival(1, `{hosts: ["web.example:80"], paths: [{value: /}]}`),
		}, effect: v1beta1.EffectNone, says: "from InterceptorRoute blog/b"},
		"a younger twin": {routes: []string{plain, rival(3, `{hosts: [web.example]}`)}, copied: true},
		"a header of any value": {routes: []string{
			plain, rival(3, `{hosts: [web.example], headers: [{name: X-Beta}]}`),
		}, effect: v1beta1.EffectNone, says: "would take requests"},
		"a header with a value": {routes: []string{
			plain, rival(1, `{hosts: [web.example], headers: [{name: X-Beta, value: a}]}`),
		}, copied: true},
		"a longer path": {
			routes: []string{plain, rival(1, `{hosts: [web.example], paths: [{value: /blog}]}`)}, copied: true,
		},
		"another value of a header": {copied: true, routes: []string{
			interceptorRoute("name: web", toWeb+", rules: [{headers: [{name: X-Tenant, value: a}]}]"),
			rival(1, `{headers: [{name: x-tenant, value: b}]}`),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.provider == "" {
				test.provider = "kubernetes"
			}
			a := observeIntercepted(t, test.provider, test.service, "interceptorRoute", test.routes...)
			var got v1beta1.Problem
			for _, p := range a.Observation.Problems {
				if p.Reason == kedahttp.Reason {
					got = p
				}
			}
			if got.Effect != test.effect || !strings.Contains(got.Message, test.says) {
				t.Errorf("the problem is %+v, want effect %q and %q", got, test.effect, test.says)
			}
			if changes := a.renderInterceptor(rollout.Intent{Routed: true}); len(changes) > 0 != test.copied {
				t.Errorf("the changes are %v", changes)
			}
		})
	}
}
