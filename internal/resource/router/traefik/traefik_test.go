package traefik

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/routertest"
)

func TestBackendsThatNameTheServiceGetADetourWithTheirOptions(t *testing.T) {
	const (
		others  = `{name: web, port: admin}, {name: web, namespace: other, port: 80}, {name: old, port: 80}`
		written = `routes: [{match: a, services: [{name: web, port: http-80-5000, scheme: h2c, passHostHeader: true, ` +
			`weight: 3}, ` + others + `]},
			{match: b, services: [{kind: Service, name: web, port: https-443-5000}]},
				{match: c, services: [{kind: TraefikService, name: web}]}]`
	)
	u := routertest.NewUserRoute(t, Router{}, ingressRouteKind, written, "")
	u.Canary.Spec.Service.AdditionalPorts = append(u.Canary.Spec.Service.AdditionalPorts,
		v1beta1.ServicePort{Name: "tls", Port: 443})
	made := u.Pass(router.Traffic{CanaryWeight: 30})
	u.AssertSpec(`routes: [{match: a, services: [{kind: TraefikService, name: web, port: http-80-5000, scheme: h2c, ` +
		`passHostHeader: true, weight: 3}, ` + others + `]},
		{match: b, services: [{kind: TraefikService, name: web-port-443, port: https-443-5000}]},
			{match: c, services: [{kind: TraefikService, name: web}]}]`)
	made.AssertSpec(t, serviceKind, "web", `weighted: {services: [
		{name: web-primary, namespace: shop, port: 80, scheme: h2c, weight: 70},
			{name: web-canary, namespace: shop, port: 80, scheme: h2c, weight: 30}]}`)

	standing := u.Live
	u.Pass(router.Traffic{}).AssertSpec(t, serviceKind, "web-port-443",
		`weighted: {services: [{name: web-primary, namespace: shop, port: 443, scheme: https, weight: 100}]}`)
	if diff := cmp.Diff(standing, u.Live); diff != "" {
		t.Errorf("the end of a run changes the route:\n%s", diff)
	}
	withUserRoutes{}.Restore(u.Live, u.Undo)
	u.AssertSpec(written)
}

func TestARouteNamesNoTraefikServiceBeforeItExists(t *testing.T) {
	const written = `routes: [{match: a, services: [{name: web, port: 80}]}]`
	u := routertest.NewUserRoute(t, Router{}, ingressRouteKind, written, "")
	if u.Shift(router.Traffic{CanaryWeight: 30}); u.Undo != nil {
		t.Errorf("the record is %s", u.Undo)
	}
	u.AssertSpec(written)
}

func TestRemovingTheCanaryTakesOutTheTwinAndLeavesTheDetour(t *testing.T) {
	const rule = `{match: a, services: [{kind: TraefikService, name: web, port: 80}]}`
	u := routertest.NewUserRoute(t, Router{}, ingressRouteKind, `routes: [{match: a, services: [{name: web, `+
		`port: 80}]}]`, `analysis: {iterations: 1, match: [{headers: {x: {exact: z}}}]}`)
	u.Pass(router.Traffic{CanaryWeight: 100})
	u.AssertSpec(`routes: [` + rule + `, {match: '(a) && (Header("x", "z"))', priority: 2, services: [{kind: ` +
		`TraefikService, name: web-match, port: 80}]}]`)
	standing := withUserRoutes{}.RemoveCanary(u.Live, u.Undo)
	u.AssertSpec(`routes: [` + rule + `]`)
	if u.Pass(router.Traffic{}); string(standing) != string(u.Undo) {
		t.Errorf("RemoveCanary leaves the record %s, and a pass at rest %s", standing, u.Undo)
	}
}

func TestBackendsThatNoDetourCanServeAreNamed(t *testing.T) {
	for route, want := range map[string]string{
		`{name: web, port: 80, middlewares: [{name: auth}]}, {name: web, port: 80}`: "Traefik keeps one set for a port",
		`{name: web, port: misspelt}`: "has no backend that is TraefikService web, or Service web",
	} {
		u := routertest.NewUserRoute(t, Router{}, ingressRouteKind, `routes: [{match: a, services: [`+route+`]}]`, "")
		if err := router.Routable(u.Form, u.Input(router.Traffic{})); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", route, err, want)
		}
	}
	u := routertest.NewUserRoute(t, Router{}, ingressRouteKind,
		`routes: [{match: a, services: [{name: web, port: 80}, {name: web, port: 9000}]}]`, "")
	if found := (withUserRoutes{}).Inspect(u.Input(router.Traffic{})); len(found) != 1 ||
		!strings.Contains(found[0].Message, "port 9000 of web") {
		t.Errorf("got %+v", found)
	}
}

func TestTraefikBuiltinUsesTraefiksOwnSpelling(t *testing.T) {
	canary := routertest.Load(t, "minimal")
	canary.Namespace = "team--shop"
	if query, _ := routertest.Builtin(Router{}, canary, v1beta1.RequestDurationMetric); !strings.Contains(query,
		`"team-shop-web-canary-`) {
		t.Error(query)
	}
}
