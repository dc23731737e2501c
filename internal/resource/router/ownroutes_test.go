package router

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// usersRoute is a route named shop, and the Canary that names it.
type usersRoute struct {
	t      *testing.T
	form   Router
	kind   Kind
	canary *v1beta1.Canary
	live   *unstructured.Unstructured
	undo   json.RawMessage
}

func newUsersRoute(t *testing.T, kind Kind, routeSpec, canarySpec string) *usersRoute {
	t.Helper()
	u := &usersRoute{t: t, kind: kind, canary: meshed(t, canarySpec)}
	u.canary.Spec.RouteRefs = []v1beta1.RouteReference{{Kind: kind.Kind, Name: "shop"}}
	u.live = parseObjects(t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: shop, namespace: shop}\nspec: {%s}", kind.GroupVersion(), kind.Kind, routeSpec))[0]
	provider := map[string]string{"VirtualService": istioProvider, "IngressRoute": traefikProvider}[kind.Kind]
	if provider == "" {
		provider = gatewayAPIProvider
	}
	u.form = FormFor(routers[provider], u.canary, objects{})
	return u
}

func (u *usersRoute) input(traffic Traffic) Input {
	restored := u.live.DeepCopy()
	if u.undo != nil {
		u.kind.Restore(restored, u.undo)
	}
	return Input{Canary: u.canary, Traffic: traffic, Cluster: objects{restored}}
}

// shift edits the route as a pass would, through JSON as the API server does.
func (u *usersRoute) shift(traffic Traffic) {
	u.t.Helper()
	edits, err := Edits(u.form, u.input(traffic))
	if err != nil {
		u.t.Fatal(err)
	}
	text, err := yaml.Marshal(edits[0].Object.DeepCopy().Object)
	if err != nil {
		u.t.Fatal(err)
	}
	u.live, u.undo = parseObjects(u.t, string(text))[0], edits[0].Undo
}

func (u *usersRoute) assertSpec(want string) {
	u.t.Helper()
	if diff := cmp.Diff(parseObjects(u.t, "spec: {"+want+"}")[0].Object["spec"], u.live.Object["spec"]); diff != "" {
		u.t.Errorf("the spec (-want +got):\n%s", diff)
	}
}

var virtualServiceKind = istio{}.virtualServices()

func TestOnlyTheAppsBackendsChange(t *testing.T) {
	const others = `{name: web, port: 81}, {name: web, namespace: other, port: 80}, {name: web, kind: ServiceImport, group: x, port: 80}`
	for _, c := range []struct {
		kind         Kind
		before, at30 string
	}{
		{httpRouteKind, `rules: [{future: 1, backendRefs: [{name: web, port: 80, weight: 1, future: 2}]}, {backendRefs: [` + others + `]}]`,
			`rules: [{future: 1, backendRefs: [{name: web, port: 80, weight: 70, future: 2}, {name: web-canary, port: 80, weight: 30, future: 2}]}, {backendRefs: [` + others + `]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 80}, {name: old, weight: 20}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 56}, {name: web-canary, port: 80, weight: 24}, {name: old, weight: 20}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: old}, {name: web, port: 80}]}]`,
			`rules: [{backendRefs: [{name: old, weight: 100}, {name: web, port: 80, weight: 70}, {name: web-canary, port: 80, weight: 30}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 1}, {name: old, weight: 100000}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 7}, {name: web-canary, port: 80, weight: 3}, {name: old, weight: 1000000}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 0}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 0}, {name: web-canary, port: 80, weight: 0}]}]`},
		{virtualServiceKind, `http: [{route: [{destination: {host: web.other.svc.cluster.local}}]}], tls: [{route: [{destination: {host: web.shop.svc.a, subset: s}}]}]`,
			`http: [{route: [{destination: {host: web.other.svc.cluster.local}}]}],
			 tls: [{route: [{destination: {host: web.shop.svc.a, subset: s}, weight: 70}, {destination: {host: web-canary.shop.svc.a}, weight: 30}]}]`},
	} {
		u := newUsersRoute(t, c.kind, c.before, "")
		u.shift(Traffic{CanaryWeight: 30})
		u.assertSpec(c.at30)
		u.shift(Traffic{})
		if u.assertSpec(c.before); u.undo != nil {
			t.Errorf("a route at rest keeps %s", u.undo)
		}
	}
}

func TestAMatchOnAVirtualServiceNarrowsItsRulesAndLeavesConnectionsAlone(t *testing.T) {
	const rule, tcp = `{name: a, match: [{uri: {prefix: /a}, headers: {x-a: {exact: b}}}], route: [{destination: {host: web}}]}`, `tcp: [{route: [{destination: {host: web}}]}]`
	u := newUsersRoute(t, virtualServiceKind, `http: [`+rule+`], `+tcp, `analysis: {match: [{headers: {x-user: {suffix: .org}}}, {sourceLabels: {app: c}}]}`)
	u.shift(Traffic{CanaryWeight: 100})
	u.assertSpec(`http: [{name: a, route: [{destination: {host: web}, weight: 0}, {destination: {host: web-canary}, weight: 100}], match: [
		{uri: {prefix: /a}, headers: {x-a: {exact: b}, x-user: {regex: '.*\.org'}}},
		{uri: {prefix: /a}, headers: {x-a: {exact: b}}, sourceLabels: {app: c}}]}, ` + rule + `], ` + tcp)
}

func TestAHandEditInMidRunSurvives(t *testing.T) {
	u := newUsersRoute(t, httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 1}]}]`, `analysis: {sessionAffinity: {cookieName: c, primaryCookieName: primary}}`)
	u.shift(running)
	rules := kube.Items(kube.Field(u.live.Object, "spec"), "rules")
	last := rules[len(rules)-1]
	last["timeouts"] = fields{"request": "1s"}
	kube.Items(last, "backendRefs")[1]["weight"] = int64(5)
	u.shift(running)
	u.shift(ended)
	u.assertSpec(`rules: [{timeouts: {request: 1s}, backendRefs: [{name: web, port: 80, weight: 75}]}]`)
}

func TestADamagedRecordLosesNoRule(t *testing.T) {
	const spec = `rules: [{backendRefs: [{name: web, port: 80}]}, {}]`
	for _, record := range []string{`7`, `{}`, `{"stable":"web","added":[3],"backends":{"a":null},"weights":[{}],"mirror":true}`} {
		u := newUsersRoute(t, httpRouteKind, spec, "")
		u.undo = json.RawMessage(record)
		u.shift(Traffic{})
		u.assertSpec(spec)
	}
}

func TestWhatTheUsersRouteCannotCarryStopsRunsAndMovesNoTraffic(t *testing.T) {
	const (
		web, host = `backendRefs: [{name: web, port: 80}]`, `route: [{destination: {host: web}}]`
		match     = `analysis: {match: [{headers: {x-a: {exact: b}}, queryParams: {q: {exact: c}}}]}`
		mirror    = `analysis: {mirror: true}`
	)
	for _, c := range []struct {
		kind               Kind
		route, canary, why string
	}{
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: old}]}]`, match, "spec.rules[0] cannot carry spec.analysis: it has other backends"},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: old}]}]`, mirror, "it has other backends"},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: web-canary, port: 80}]}]`, "", "it names web-canary already"},
		{httpRouteKind, `rules: [{name: guarded, ` + web + `}]`, match, "it has a name"},
		{httpRouteKind, `rules: [{matches: [{headers: [{name: X-A}]}], ` + web + `}]`, match, "it tests x-a already"},
		{httpRouteKind, `rules: [{matches: [{headers: [{name: x-admin}]}], backendRefs: [{name: admin}]}, {` + web + `}]`, match, "could outrank that"},
		{httpRouteKind, `rules: [` + strings.Repeat(`{`+web+`}, `, 9) + `]`, match, "would need 18 rules"},
		{grpcRouteKind, `rules: [{` + web + `}]`, match, "a gRPC call has no query parameters"},
		{virtualServiceKind, `http: [{mirror: {host: audit}, ` + host + `}]`, mirror, "it sets mirror already"},
		{virtualServiceKind, `http: [{match: [{headers: {x-a: {exact: c}}}], ` + host + `}]`, match, "it tests x-a already"},
		{ingressRouteKind, `routes: [{match: a, syntax: v2, services: [{kind: TraefikService, name: web}]}]`, match, "it has syntax v2"},
	} {
		u := newUsersRoute(t, c.kind, c.route, c.canary)
		found := u.form.(Inspector).Inspect(u.input(Traffic{})) //nolint:forcetypeassert // each of these forms is one
		if len(found) != 1 || !found[0].Blocks || !strings.Contains(found[0].Message, c.why) {
			t.Errorf("%s: got %+v, want %q", c.route, found, c.why)
		}
		u.shift(Traffic{CanaryWeight: 100})
		u.assertSpec(c.route)
	}
}

func TestARouteThatIsNoUseIsNamed(t *testing.T) {
	u := newUsersRoute(t, httpRouteKind, `rules: [{backendRefs: [{name: web, port: 9000}]}]`, "")
	if err := Routable(u.form, u.input(Traffic{})); err == nil || !strings.Contains(err.Error(), "HTTPRoute shop/shop has no backend that is Service web") {
		t.Errorf("got %v", err)
	}
	if found := (gatewayOwn{}).Inspect(u.input(Traffic{})); len(found) != 1 || !strings.Contains(found[0].Message, "port 9000 of web") {
		t.Errorf("got %+v", found)
	}
	u.canary.Spec.RouteRefs[0].Kind = "Ingress"
	if err := Routable(u.form, u.input(Traffic{})); err == nil || !strings.Contains(err.Error(), "name a route of kind HTTPRoute or GRPCRoute") {
		t.Errorf("got %v", err)
	}
}

func TestAnySequenceOfEditsIsStableAndIsUndoneExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 100 {
		kind, list, rule, backend := httpRouteKind, "rules", `{matches: [{path: {value: /%d}}], backendRefs: [%s]}, `, `{name: %s, port: 80%s}, `
		if random.IntN(2) == 0 {
			kind, list, rule, backend = virtualServiceKind, "http", `{match: [{uri: {exact: /%d}}], route: [%s]}, `, `{destination: {host: %s}%s}, `
		}
		some := func(name string) string {
			return fmt.Sprintf(backend, name, pick("", ", weight: 1", ", weight: 33", ", weight: 100"))
		}
		rules := fmt.Sprintf(rule, 9, some("web"))
		for i := range random.IntN(4) {
			rules += fmt.Sprintf(rule, i, some(pick("web", "old"))+pick("", "", some("web"), some("old")))
		}
		spec := list + ": [" + rules + "]"
		u := newUsersRoute(t, kind, spec, pick("", abTest, `analysis: {mirror: true, mirrorWeight: 5}`, `analysis: {sessionAffinity: {cookieName: a, primaryCookieName: b}}`))
		for range 3 {
			traffic := Traffic{CanaryWeight: random.Int32N(3) * random.Int32N(51), Mirror: u.canary.Spec.Analysis.Mirror, Cookies: running.Cookies}
			u.shift(traffic)
			once, undo := u.live, string(u.undo)
			if u.shift(traffic); !cmp.Equal(once, u.live) || undo != string(u.undo) {
				t.Fatalf("%s at %+v changes again: %s", spec, traffic, cmp.Diff(once, u.live))
			}
		}
		u.shift(ended)
		u.assertSpec(spec)
	}
}
