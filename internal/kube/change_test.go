package kube

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var things = &Type[bool]{
	Resource: Resource{Kind: "Thing"},
	Digest:   func(*unstructured.Unstructured) (bool, error) { return true, nil },
}

func TestAnApplyIsMetUntilEitherSideChanges(t *testing.T) {
	const wanted = `{metadata: {name: web, labels: {a: b}, ownerReferences: [{uid: u}]}, spec: {size: 1, colour: red}}`
	for name, c := range map[string]struct {
		edit   func(*unstructured.Unstructured)
		wanted string
		met    bool
	}{
		"untouched": {func(*unstructured.Unstructured) {}, wanted, true},
		"others add a field": {func(u *unstructured.Unstructured) { fields.Set(u.Object, "x", "spec", "other") },
			wanted, true},
		"others change ours": {func(u *unstructured.Unstructured) { fields.Set(u.Object, "blue", "spec", "colour") },
			wanted, false},
		"our label is removed": {func(u *unstructured.Unstructured) { u.SetLabels(nil) }, wanted, false},
		"our owner is removed": {func(u *unstructured.Unstructured) { u.SetOwnerReferences(nil) }, wanted, false},
		"we drop a field": {func(*unstructured.Unstructured) {}, strings.Replace(wanted, ", colour: red", "", 1),
			false},
	} {
		live := Apply(things.Resource, nil, object(t, wanted)).Object
		c.edit(live)
		if got := Apply(things.Resource, things.Trim(live).Meta(), object(t, c.wanted)).Met(); got != c.met {
			t.Errorf("%s: Met() = %t", name, got)
		}
	}
}

func TestAPatchIsMinimalAndGuarded(t *testing.T) {
	live := things.Trim(object(t,
		`{metadata: {resourceVersion: "7", annotations: {kept: a, changed: b, dropped: c}}}`)).Meta()
	if !Patch(things.Resource, live, PatchOf(live, live.Annotations, nil)).Met() {
		t.Error("a patch that changes nothing is not met")
	}
	patch, err := Patch(things.Resource, live, PatchOf(live, map[string]string{"kept": "a", "changed": "x"},
		map[string]any{"size": 2})).patchWithVersion(t.Context())
	const want = `{"metadata":{"annotations":{"changed":"x","dropped":null},"resourceVersion":"7"},"spec":{"size":2}}`
	if err != nil || string(patch) != want {
		t.Errorf("got %s and %v, want %s", patch, err, want)
	}
}

func TestAPanicInADigestStaysWithItsObject(t *testing.T) {
	fragile := &Type[bool]{Digest: func(*unstructured.Unstructured) (bool, error) { panic("odd object") }}
	cached := fragile.Trim(object(t,
		`{metadata: {name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: secret}}}`))
	if cached.Err == nil || cached.Name != "web" || len(cached.Annotations) > 0 {
		t.Errorf("got %+v, want an error, the name and no annotations", cached.Object)
	}
}

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(data, &u.Object)
	}
	assert.Must(t, err)
	return u
}
