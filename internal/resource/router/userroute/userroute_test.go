package userroute_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/gatewayapi"
	"github.com/haldane-cd/haldane/internal/resource/router/istio"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/router/traefik"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
	"github.com/haldane-cd/haldane/test/framework/routertest"
)

var (
	httpRouteKind, grpcRouteKind         = kindNamed("HTTPRoute"), kindNamed("GRPCRoute")
	virtualServiceKind, ingressRouteKind = kindNamed("VirtualService"), kindNamed("IngressRoute")
)

func kindNamed(name string) router.Kind {
	kinds := registry.Kinds()
	return kinds[slices.IndexFunc(kinds, func(k router.Kind) bool { return k.Kind == name })]
}

func newUsersRoute(t *testing.T, kind router.Kind, routeSpec, canarySpec string) *routertest.UserRoute {
	t.Helper()
	r := map[router.Kind]router.Router{
		httpRouteKind: gatewayapi.Router{}, grpcRouteKind: gatewayapi.Router{},
		virtualServiceKind: istio.Router{}, ingressRouteKind: traefik.Router{},
	}[kind]
	return routertest.NewUserRoute(t, r, kind, routeSpec, canarySpec)
}

func TestOnlyTheAppsBackendsChange(t *testing.T) {
	const others = `{name: web, port: 81}, {name: web, namespace: other, port: 80}, {name: web, kind: ServiceImport, ` +
		`group: x, port: 80}`
	for _, c := range []struct {
		kind         router.Kind
		before, at30 string
	}{
		{httpRouteKind,
			`rules: [{future: 1, backendRefs: [{name: web, port: 80, weight: 1, future: 2}]}, {backendRefs: [` +
				others + `]}]`,
			`rules: [{future: 1, backendRefs: [{name: web, port: 80, weight: 70, future: 2}, {name: ` +
				`web-canary, port: ` +
				`80, weight: 30, future: 2}]}, {backendRefs: [` + others + `]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 80}, {name: old, weight: 20}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 56}, {name: web-canary, port: 80, weight: 24}, ` +
				`{name: old, weight: 20}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: old}, {name: web, port: 80}]}]`,
			`rules: [{backendRefs: [{name: old, weight: 100}, {name: web, port: 80, weight: 70}, {name: web-canary, ` +
				`port: 80, weight: 30}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 1}, {name: old, weight: 100000}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 7}, {name: web-canary, port: 80, weight: ` +
				`3}, {name: ` +
				`old, weight: 1000000}]}]`},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 0}]}]`,
			`rules: [{backendRefs: [{name: web, port: 80, weight: 0}, {name: web-canary, port: 80, weight: 0}]}]`},
		{virtualServiceKind, `http: [{route: [{destination: {host: web.other.svc.cluster.local}}]}], tls: [{route: ` +
			`[{destination: {host: web.shop.svc.a, subset: s}}]}]`,
			`http: [{route: [{destination: {host: web.other.svc.cluster.local}}]}],
			 tls: [{route: [{destination: {host: web.shop.svc.a, subset: s}, weight: 70},
			   {destination: {host: web-canary.shop.svc.a}, weight: 30}]}]`},
	} {
		u := newUsersRoute(t, c.kind, c.before, "")
		u.Shift(router.Traffic{CanaryWeight: 30})
		u.AssertSpec(c.at30)
		u.Shift(router.Traffic{})
		if u.AssertSpec(c.before); u.Undo != nil {
			t.Errorf("a route at rest keeps %s", u.Undo)
		}
	}
}

func TestAMatchOnAVirtualServiceNarrowsItsRulesAndLeavesConnectionsAlone(t *testing.T) {
	const rule, tcp = `{name: a, match: [{uri: {prefix: /a}, headers: {x-a: {exact: b}}}], route: [{destination: ` +
		`{host: web}}]}`, `tcp: [{route: [{destination: {host: web}}]}]`
	u := newUsersRoute(t, virtualServiceKind, `http: [`+rule+`], `+tcp,
		`analysis: {match: [{headers: {x-user: {suffix: .org}}}, {sourceLabels: {app: c}}]}`)
	u.Shift(router.Traffic{CanaryWeight: 100})
	u.AssertSpec(
		`http: [{name: a, route: [{destination: {host: web}, weight: 0},
			{destination: {host: web-canary}, weight: 100}], match: [
		{uri: {prefix: /a}, headers: {x-a: {exact: b}, x-user: {regex: '.*\.org'}}},
		{uri: {prefix: /a}, headers: {x-a: {exact: b}}, sourceLabels: {app: c}}]}, ` + rule + `], ` + tcp)
}

func TestAHandEditInMidRunSurvives(t *testing.T) {
	u := newUsersRoute(t, httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80, weight: 1}]}]`,
		`analysis: {sessionAffinity: {cookieName: c, primaryCookieName: primary}}`)
	u.Shift(routertest.Running)
	rules := fields.Items(fields.Map(u.Live.Object, "spec"), "rules")
	last := rules[len(rules)-1]
	last["timeouts"] = map[string]any{"request": "1s"}
	fields.Items(last, "backendRefs")[1]["weight"] = int64(5)
	u.Shift(routertest.Running)
	u.Shift(routertest.Ended)
	u.AssertSpec(`rules: [{timeouts: {request: 1s}, backendRefs: [{name: web, port: 80, weight: 75}]}]`)
}

func TestADamagedRecordLosesNoRule(t *testing.T) {
	const spec = `rules: [{backendRefs: [{name: web, port: 80}]}, {}]`
	for _, record := range []string{
		`7`, `{}`, `{"stable":"web","added":[3],"backends":{"a":null},"weights":[{}],"mirror":true}`,
	} {
		u := newUsersRoute(t, httpRouteKind, spec, "")
		u.Undo = json.RawMessage(record)
		u.Shift(router.Traffic{})
		u.AssertSpec(spec)
	}
}

func TestWhatTheUsersRouteCannotCarryStopsRunsAndMovesNoTraffic(t *testing.T) {
	const (
		web, host = `backendRefs: [{name: web, port: 80}]`, `route: [{destination: {host: web}}]`
		match     = `analysis: {match: [{headers: {x-a: {exact: b}}, queryParams: {q: {exact: c}}}]}`
		mirror    = `analysis: {mirror: true}`
	)
	for _, c := range []struct {
		kind               router.Kind
		route, canary, why string
	}{
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: old}]}]`, match,
			"spec.rules[0] cannot carry spec.analysis: it has other backends"},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: old}]}]`, mirror,
			"it has other backends"},
		{httpRouteKind, `rules: [{backendRefs: [{name: web, port: 80}, {name: web-canary, port: 80}]}]`, "",
			"it names web-canary already"},
		{httpRouteKind, `rules: [{name: guarded, ` + web + `}]`, match, "it has a name"},
		{httpRouteKind, `rules: [{matches: [{headers: [{name: X-A}]}], ` + web + `}]`, match, "it tests x-a already"},
		{httpRouteKind, `rules: [{matches: [{headers: [{name: x-admin}]}], backendRefs: [{name: admin}]}, {` + web +
			`}]`, match, "could outrank that"},
		{httpRouteKind, `rules: [` + strings.Repeat(`{`+web+`}, `, 9) + `]`, match, "would need 18 rules"},
		{grpcRouteKind, `rules: [{` + web + `}]`, match, "a gRPC call has no query parameters"},
		{virtualServiceKind, `http: [{mirror: {host: audit}, ` + host + `}]`, mirror, "it sets mirror already"},
		{virtualServiceKind, `http: [{match: [{headers: {x-a: {exact: c}}}], ` + host + `}]`, match,
			"it tests x-a already"},
		{ingressRouteKind, `routes: [{match: a, syntax: v2, services: [{kind: TraefikService, name: web}]}]`, match,
			"it has syntax v2"},
	} {
		u := newUsersRoute(t, c.kind, c.route, c.canary)
		//nolint:forcetypeassert // each of these forms is one
		found := u.Form.(router.Inspector).Inspect(u.Input(router.Traffic{}))
		if len(found) != 1 || !found[0].Blocks || !strings.Contains(found[0].Message, c.why) {
			t.Errorf("%s: got %+v, want %q", c.route, found, c.why)
		}
		u.Shift(router.Traffic{CanaryWeight: 100})
		u.AssertSpec(c.route)
	}
}

func TestARouteThatIsNoUseIsNamed(t *testing.T) {
	u := newUsersRoute(t, httpRouteKind, `rules: [{backendRefs: [{name: web, port: 9000}]}]`, "")
	if err := router.Routable(u.Form, u.Input(router.Traffic{})); err == nil ||
		!strings.Contains(err.Error(), "HTTPRoute shop/shop has no backend that is Service web") {
		t.Errorf("got %v", err)
	}
	found := u.Form.(router.Inspector).Inspect(u.Input(router.Traffic{})) //nolint:forcetypeassert // this form is one
	if len(found) != 1 || !strings.Contains(found[0].Message, "port 9000 of web") {
		t.Errorf("got %+v", found)
	}
	u.Canary.Spec.RouteRefs[0].Kind = "Ingress"
	if err := router.Routable(u.Form, u.Input(router.Traffic{})); err == nil ||
		!strings.Contains(err.Error(), "name a route of kind HTTPRoute or GRPCRoute") {
		t.Errorf("got %v", err)
	}
}

func TestAnySequenceOfEditsIsStableAndIsUndoneExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 100 {
		kind, list, rule, backend := httpRouteKind, "rules", `{matches: [{path: {value: /%d}}], backendRefs: [%s]}, `,
			`{name: %s, port: 80%s}, `
		if random.IntN(2) == 0 {
			kind, list, rule, backend = virtualServiceKind, "http", `{match: [{uri: {exact: /%d}}], route: [%s]}, `,
				`{destination: {host: %s}%s}, `
		}
		some := func(name string) string {
			return fmt.Sprintf(backend, name, pick("", ", weight: 1", ", weight: 33", ", weight: 100"))
		}
		rules := fmt.Sprintf(rule, 9, some("web"))
		for i := range random.IntN(4) {
			rules += fmt.Sprintf(rule, i, some(pick("web", "old"))+pick("", "", some("web"), some("old")))
		}
		spec := list + ": [" + rules + "]"
		u := newUsersRoute(t, kind, spec, pick("", routertest.ABTest, `analysis: {mirror: true, mirrorWeight: 5}`,
			`analysis: {sessionAffinity: {cookieName: a, primaryCookieName: b}}`))
		for range 3 {
			traffic := router.Traffic{CanaryWeight: random.Int32N(3) * random.Int32N(
				51), Mirror: u.Canary.Spec.Analysis.Mirror, Cookies: routertest.Running.Cookies}
			u.Shift(traffic)
			once, undo := u.Live, string(u.Undo)
			if u.Shift(traffic); !cmp.Equal(once, u.Live) || undo != string(u.Undo) {
				t.Fatalf("%s at %+v changes again: %s", spec, traffic, cmp.Diff(once, u.Live))
			}
		}
		u.Shift(routertest.Ended)
		u.AssertSpec(spec)
	}
}

// FuzzUndo restores a route that is in mid-run by a record that someone has changed.
func FuzzUndo(f *testing.F) {
	seeds := []string{
		`{"stable":"web","canary":"web-canary","added":["a"],"mirror":true,"weights":[{"hash":"HASH",` +
			`"were":[1,null]}]}`,
		`{"stable":"web","canary":"old","backends":{"a":{"name":"web"},"b":null},"weights":[{"hash":"HASH",` +
			`"were":[]}]}`,
	}
	const route = `{kind: HTTPRoute, metadata: {namespace: shop}, spec: {rules: [{backendRefs: [{name: api, port: 80}]},
		{backendRefs: [{name: web, weight: 56}, {name: web-canary, weight: 24}, {name: old, weight: 20}]}]}}`
	placeholder := regexp.MustCompile("HASH")
	fuzz.Text(f, 100, seeds, func(t *testing.T, record string) {
		live := routertest.ParseObjects(t, route)[0]
		before := fields.Items(fields.Map(live.DeepCopy().Object, "spec"), "rules")
		record = placeholder.ReplaceAllString(record, kube.Hash(fields.Items(before[1], "backendRefs")))
		registry.Restore(httpRouteKind, live, json.RawMessage(record))
		after := fields.Items(fields.Map(live.DeepCopy().Object, "spec"), "rules") // a copy panics on what is not JSON
		if len(after) != len(before) {
			t.Fatalf("the rules became %v", after)
		}
		for i, rule := range after {
			if had, has := len(fields.Items(before[i], "backendRefs")),
				len(fields.Items(rule, "backendRefs")); has < max(had-1, 1) {
				t.Errorf("more than the canary's backend went from %v", rule)
			}
		}
	})
}
