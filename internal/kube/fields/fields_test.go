package fields

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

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

func TestContains(t *testing.T) {
	for _, c := range []struct {
		live, wanted string
		want         bool
	}{
		{`{a: 1, b: 2}`, `{a: 1}`, true},
		{`{a: 1}`, `{a: 2}`, false},
		{`{a: 1}`, `{a: "1"}`, false},
		{`{a: {b: {c: 1, d: 2}}}`, `{a: {b: {c: 1}}}`, true},
		{`{a: [{b: 1, defaulted: 2}]}`, `{a: [{b: 1}]}`, true},
		{`{a: [1, 2]}`, `{a: [2, 1]}`, false},
		{`{a: [1, 2]}`, `{a: [1]}`, false},
		{`{a: [1]}`, `{a: []}`, false},
		{`{}`, `{a: false, b: "", c: null, d: {}, e: []}`, true},
		{`{}`, `{replicas: 0}`, false},
		{`{a: true}`, `{a: false}`, false},
		{`{a: {b: 1}}`, `{a: x}`, false},
		{`{a: x}`, `{a: {b: 1}}`, false},
	} {
		if got := Contains(object(t, c.live).Object, object(t, c.wanted).Object); got != c.want {
			t.Errorf("Contains(%s, %s) = %t", c.live, c.wanted, got)
		}
	}
}

func TestWhoWroteAnObject(t *testing.T) {
	u := object(t, `{metadata: {managedFields: [
		{manager: flux, time: "2026-01-02T00:00:00Z", fieldsV1: {"f:spec": {"f:paused": {}}}},
		{manager: helm, time: "2026-01-01T00:00:00Z"},
		{manager: haldane, time: "2026-01-03T00:00:00Z", fieldsV1: {"f:spec": {"f:replicas": {}}}},
		{manager: gateway, time: "2026-01-04T00:00:00Z", subresource: status}]}}`)
	if got := LastWriter(u); got != "flux" {
		t.Errorf("the last writer is %q, want flux", got)
	}
	if LastSet(u, IsUser, "spec", "paused").IsZero() || !LastSet(u, IsUser, "spec", "replicas").IsZero() {
		t.Error("want spec.paused set by others, and spec.replicas not")
	}
}
