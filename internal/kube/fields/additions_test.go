package fields

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAdditionsAreWhatAManagerOwnsAndTheBaseLacks(t *testing.T) {
	for name, c := range map[string]struct {
		base, live, owned string
		paths             []string
		// rest is base if empty.
		rest string
	}{
		"an item, beside one that nobody owns": {
			base: `{}`, live: `{env: [{name: A, value: x}, {name: B}]}`, rest: `{env: [{name: B}]}`,
			owned: `{"f:env": {".": {}, 'k:{"name":"A"}': {".": {}, "f:value": {}}}}`, paths: []string{"env[A]"},
		},
		"an item with two keys": {
			base: `{ports: [{port: 1, protocol: TCP}]}`,
			live: `{ports: [{port: 1, protocol: UDP}, {port: 1, protocol: TCP}]}`, paths: []string{"ports[1/UDP]"},
			owned: `{"f:ports": {'k:{"port":1,"protocol":"UDP"}': {".": {}}}}`,
		},
		"a key of an atomic map": {
			base: `{nodeSelector: {a: x}}`, live: `{nodeSelector: {a: x, b: z}}`,
			owned: `{"f:nodeSelector": {}}`, paths: []string{"nodeSelector[b]"},
		},
		"a struct with its defaults": {
			base: `{}`, live: `{probe: {path: /, timeout: 1}}`,
			owned: `{"f:probe": {".": {}, "f:path": {}, "f:timeout": {}}}`, paths: []string{"probe"},
		},
		"a longer atomic list": {
			base: `{args: [a]}`, live: `{args: [a, b]}`, rest: `{args: [a, b]}`,
			owned: `{"f:args": {}}`, paths: []string{"args"},
		},
		"a changed value": {base: `{image: a}`, live: `{image: b}`, rest: `{image: b}`, owned: `{"f:image": {}}`},
		"a changed value in another's item": {
			base: `{}`, live: `{env: [{name: A, value: x}]}`, rest: `{env: [{name: A, value: x}]}`,
			owned: `{"f:env": {'k:{"name":"A"}': {"f:value": {}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := func(text string) map[string]any { return Map(object(t, "{spec: "+text+"}").Object, "spec") }
			u := object(t, `{metadata: {managedFields: [{manager: kubectl, fieldsV1: {"f:spec": `+c.owned+`}}]}}`)
			u.Object["spec"] = spec(c.live)
			var want []Addition
			for _, path := range c.paths {
				want = append(want, Addition{Manager: "kubectl", Path: path})
			}
			if c.rest == "" {
				c.rest = c.base
			}
			added, rest := Additions(u, IsUser, spec(c.base), "spec")
			if diff := cmp.Diff([]any{want, spec(c.rest)}, []any{added, rest}); diff != "" {
				t.Errorf("the additions and the rest (-want +got):\n%s", diff)
			}
		})
	}
}
