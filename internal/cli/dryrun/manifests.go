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

// manifests finds those of a Scene without a search, since there may be many thousands.
type manifests struct {
	named map[scopedName][]*unstructured.Unstructured
	// names are in the order of the Scene. They may be repeated, or no longer have a manifest.
	names map[scope][]string
}

// namesOf has one with no namespace too, since only a table knows whether its kind has namespaces.
func (s *Stage) namesOf(m *unstructured.Unstructured) []scopedName {
	kind := m.GroupVersionKind().GroupKind()
	return []scopedName{{scope{kind, cmp.Or(m.GetNamespace(), s.Namespace)}, m.GetName()}, {scope{kind, ""}, m.GetName()}}
}

func (s *Stage) addManifest(m *unstructured.Unstructured) {
	for _, at := range slices.Compact(s.namesOf(m)) {
		s.manifests.named[at] = append(s.manifests.named[at], m)
		s.manifests.names[at.scope] = append(s.manifests.names[at.scope], at.name)
	}
}

// Replace takes one manifest away and applies another, in a Stage that has no Cluster. Either may be nil.
func (s *Stage) Replace(old, next *unstructured.Unstructured) {
	if old != nil {
		for _, at := range s.namesOf(old) {
			isOld := func(m *unstructured.Unstructured) bool { return m == old }
			s.manifests.named[at] = slices.DeleteFunc(s.manifests.named[at], isOld)
		}
		s.relearn(old)
	}
	if next != nil {
		s.addManifest(next)
		s.relearn(next)
	}
}

// relearn leaves an object that nothing has read yet to be copied when it is.
func (s *Stage) relearn(m *unstructured.Unstructured) {
	for _, t := range s.tables {
		if !t.holds(m) {
			continue
		}
		name := t.nameOf(m)
		_, known := t.objects[name]
		if _, listed := t.listed[name.Namespace]; known || listed && !t.isConfig() {
			delete(t.objects, name)
			t.learn(name, nil)
		}
	}
}
