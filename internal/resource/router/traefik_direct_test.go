package router

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// pass edits the route as one does once the router's own objects exist, and returns those.
func (u *usersRoute) pass(traffic Traffic) objects {
	u.t.Helper()
	in := u.input(traffic)
	in.Ports = map[string]int32{"http-80-5000": 80, "https-443-5000": 443, "admin": 9000}
	made, err := u.form.Render(in)
	if err != nil {
		u.t.Fatal(err)
	}
	route, _ := in.Cluster.Get(u.kind, "shop", "shop") // input put it there
	for _, object := range made {
		kube.Own(u.canary, object)
	}
	in.Cluster = append(objects{route}, made...)
	edits, err := Edits(u.form, in)
	if err != nil {
		u.t.Fatal(err)
	}
	u.live, u.undo = edits[0].Object, edits[0].Undo
	return made
}

func (all objects) assertSpec(t *testing.T, kind Kind, name, want string) {
	t.Helper()
	got, err := all.Get(kind, "shop", name)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parseObjects(t, "spec: {"+want+"}")[0].Object["spec"], got.Object["spec"]); diff != "" {
		t.Errorf("the spec of %s (-want +got):\n%s", name, diff)
	}
}

func TestBackendsThatNameTheServiceGetADetourWithTheirOptions(t *testing.T) {
	const (
		others  = `{name: web, port: admin}, {name: web, namespace: other, port: 80}, {name: old, port: 80}`
		written = `routes: [{match: a, services: [{name: web, port: http-80-5000, scheme: h2c, passHostHeader: true, weight: 3}, ` + others + `]},
			{match: b, services: [{kind: Service, name: web, port: https-443-5000}]}, {match: c, services: [{kind: TraefikService, name: web}]}]`
	)
	u := newUsersRoute(t, ingressRouteKind, written, "")
	u.canary.Spec.Service.AdditionalPorts = append(u.canary.Spec.Service.AdditionalPorts, v1beta1.ServicePort{Name: "tls", Port: 443})
	made := u.pass(Traffic{CanaryWeight: 30})
	u.assertSpec(`routes: [{match: a, services: [{kind: TraefikService, name: web, port: http-80-5000, scheme: h2c, passHostHeader: true, weight: 3}, ` + others + `]},
		{match: b, services: [{kind: TraefikService, name: web-port-443, port: https-443-5000}]}, {match: c, services: [{kind: TraefikService, name: web}]}]`)
	made.assertSpec(t, traefikServiceKind, "web", `weighted: {services: [
		{name: web-primary, namespace: shop, port: 80, scheme: h2c, weight: 70}, {name: web-canary, namespace: shop, port: 80, scheme: h2c, weight: 30}]}`)

	standing := u.live
	u.pass(Traffic{}).assertSpec(t, traefikServiceKind, "web-port-443", `weighted: {services: [{name: web-primary, namespace: shop, port: 443, scheme: https, weight: 100}]}`)
	if diff := cmp.Diff(standing, u.live); diff != "" {
		t.Errorf("the end of a run changes the route:\n%s", diff)
	}
	u.kind.Restore(u.live, u.undo)
	u.assertSpec(written)
}

func TestARouteNamesNoTraefikServiceBeforeItExists(t *testing.T) {
	const written = `routes: [{match: a, services: [{name: web, port: 80}]}]`
	u := newUsersRoute(t, ingressRouteKind, written, "")
	if u.shift(Traffic{CanaryWeight: 30}); u.undo != nil {
		t.Errorf("the record is %s", u.undo)
	}
	u.assertSpec(written)
}

func TestARetreatTakesOutTheTwinAndLeavesTheDetour(t *testing.T) {
	const rule = `{match: a, services: [{kind: TraefikService, name: web, port: 80}]}`
	u := newUsersRoute(t, ingressRouteKind, `routes: [{match: a, services: [{name: web, port: 80}]}]`, `analysis: {iterations: 1, match: [{headers: {x: {exact: z}}}]}`)
	u.pass(Traffic{CanaryWeight: 100})
	u.assertSpec(`routes: [` + rule + `, {match: '(a) && (Header("x", "z"))', priority: 2, services: [{kind: TraefikService, name: web-match, port: 80}]}]`)
	standing := u.kind.Retreat(u.live, u.undo)
	u.assertSpec(`routes: [` + rule + `]`)
	if u.pass(Traffic{}); string(standing) != string(u.undo) {
		t.Errorf("a retreat leaves the record %s, and a pass at rest %s", standing, u.undo)
	}
}

func TestBackendsThatNoDetourCanServeAreNamed(t *testing.T) {
	for route, want := range map[string]string{
		`{name: web, port: 80, middlewares: [{name: auth}]}, {name: web, port: 80}`: "Traefik keeps one set for a port",
		`{name: web, port: misspelt}`: "has no backend that is TraefikService web, or Service web",
	} {
		u := newUsersRoute(t, ingressRouteKind, `routes: [{match: a, services: [`+route+`]}]`, "")
		if err := Routable(u.form, u.input(Traffic{})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", route, err, want)
		}
	}
	u := newUsersRoute(t, ingressRouteKind, `routes: [{match: a, services: [{name: web, port: 80}, {name: web, port: 9000}]}]`, "")
	if found := (traefikMatching{}).Inspect(u.input(Traffic{})); len(found) != 1 || !strings.Contains(found[0].Message, "port 9000 of web") {
		t.Errorf("got %+v", found)
	}
}
