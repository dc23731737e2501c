package dryrun

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// scope is a kind in a namespace.
type scope struct {
	schema.GroupKind
	namespace string
}

type scopedName struct {
	scope
	name string
}

// manifests indexes the manifests of a Config, since there may be many thousands.
type manifests struct {
	named map[scopedName][]*unstructured.Unstructured
	// names are in the order of the Config. They may be repeated, or no longer have a manifest.
	names map[scope][]string
}

// namesOf returns the names under which a manifest is indexed: with its namespace and with none, since only a table
// knows whether its kind has namespaces.
func (r *Runner) namesOf(m *unstructured.Unstructured) []scopedName {
	kind, name := m.GroupVersionKind().GroupKind(), m.GetName()
	return []scopedName{{scope{kind, cmp.Or(m.GetNamespace(), r.Namespace)}, name}, {scope{kind, ""}, name}}
}

func (r *Runner) addManifest(m *unstructured.Unstructured) {
	for _, at := range slices.Compact(r.namesOf(m)) {
		r.manifests.named[at] = append(r.manifests.named[at], m)
		r.manifests.names[at.scope] = append(r.manifests.names[at.scope], at.name)
	}
}

// Replace takes one manifest away and applies another, in a Runner that has no Cluster. Either may be nil.
func (r *Runner) Replace(old, next *unstructured.Unstructured) {
	if old != nil {
		for _, at := range r.namesOf(old) {
			isOld := func(m *unstructured.Unstructured) bool { return m == old }
			r.manifests.named[at] = slices.DeleteFunc(r.manifests.named[at], isOld)
		}
		r.reload(old)
	}
	if next != nil {
		r.addManifest(next)
		r.reload(next)
	}
}

// reload applies the manifests of an object again. One that nothing has read yet is left until it is.
func (r *Runner) reload(m *unstructured.Unstructured) {
	for _, t := range r.tables {
		if m.GetKind() != t.Kind || m.GroupVersionKind().Group != t.Group {
			continue
		}
		name := t.nameOf(m)
		_, known := t.objects[name]
		if _, listed := t.listed[name.Namespace]; known || listed && !t.isConfig() {
			delete(t.objects, name)
			t.load(name, nil)
		}
	}
}
