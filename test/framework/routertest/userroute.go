package routertest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// UserRoute is a route named shop, and the Canary that names it.
type UserRoute struct {
	t      *testing.T
	Form   router.Router
	Kind   router.Kind
	Canary *v1beta1.Canary
	Live   *unstructured.Unstructured
	Undo   json.RawMessage
}

// NewUserRoute takes the two specs as YAML.
func NewUserRoute(t *testing.T, r router.Router, kind router.Kind, routeSpec, canarySpec string) *UserRoute {
	t.Helper()
	u := &UserRoute{t: t, Kind: kind, Canary: Meshed(t, canarySpec)}
	u.Canary.Spec.RouteRefs = []v1beta1.RouteReference{{Kind: kind.Kind, Name: "shop"}}
	u.Live = ParseObjects(t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: shop, namespace: shop}\n"+
		"spec: {%s}", kind.GroupVersion(), kind.Kind, routeSpec))[0]
	u.Form = router.FormFor(r, u.Canary, Objects{})
	return u
}

// Input shows the route as the user wrote it.
func (u *UserRoute) Input(traffic router.Traffic) router.Input {
	restored := u.Live.DeepCopy()
	if u.Undo != nil {
		u.Form.(router.Editor).Restore(restored, u.Undo) //nolint:forcetypeassert // only an Editor leaves a record
	}
	return router.Input{Canary: u.Canary, Traffic: traffic, Cluster: Objects{restored}}
}

// Shift edits the route as a pass would, through JSON as the API server does.
func (u *UserRoute) Shift(traffic router.Traffic) {
	u.t.Helper()
	edits, err := router.Edits(u.Form, u.Input(traffic))
	assert.Must(u.t, err)
	text, err := yaml.Marshal(edits[0].Object.DeepCopy().Object)
	assert.Must(u.t, err)
	u.Live, u.Undo = ParseObjects(u.t, string(text))[0], edits[0].Undo
}

// AssertSpec compares the route's spec with some YAML.
func (u *UserRoute) AssertSpec(want string) {
	u.t.Helper()
	if diff := cmp.Diff(ParseObjects(u.t, "spec: {"+want+"}")[0].Object["spec"], u.Live.Object["spec"]); diff != "" {
		u.t.Errorf("the spec (-want +got):\n%s", diff)
	}
}

// Pass edits the route as one does once the router's own objects exist, and returns those.
func (u *UserRoute) Pass(traffic router.Traffic) Objects {
	u.t.Helper()
	in := u.Input(traffic)
	in.Ports = map[string]int32{"http-80-5000": 80, "https-443-5000": 443, "admin": 9000}
	made, err := u.Form.Render(in)
	assert.Must(u.t, err)
	route, _ := in.Cluster.Get(u.Kind, "shop", "shop") // input put it there
	for _, object := range made {
		kube.Own(u.Canary, object)
	}
	in.Cluster = append(Objects{route}, made...)
	edits, err := router.Edits(u.Form, in)
	assert.Must(u.t, err)
	u.Live, u.Undo = edits[0].Object, edits[0].Undo
	return made
}

// AssertSpec compares the spec of one object with some YAML.
func (all Objects) AssertSpec(t *testing.T, kind router.Kind, name, want string) {
	t.Helper()
	got, err := all.Get(kind, "shop", name)
	assert.Must(t, err)
	if diff := cmp.Diff(ParseObjects(t, "spec: {"+want+"}")[0].Object["spec"], got.Object["spec"]); diff != "" {
		t.Errorf("the spec of %s (-want +got):\n%s", name, diff)
	}
}
