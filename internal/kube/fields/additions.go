package fields

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Addition is a field or list item that a field manager has added to an object.
type Addition struct {
	Manager string
	// Path reads like spec.containers[app].env[DEBUG]. It holds names and keys, and never a value.
	Path string
}

// Additions returns what the chosen managers own in the field of u at path and base lacks, and a copy of that field
// without it. Nobody owns what admission adds. u must be fetched, since a watch omits the managers of list items.
func Additions(
	u *unstructured.Unstructured, chosen func(manager string) bool, base map[string]any, path ...string,
) (added []Addition, rest map[string]any) {
	rest = runtime.DeepCopyJSON(Map(u.Object, path...))
	for _, e := range owners(u, chosen, path) {
		s := subtraction{manager: e.manager()}
		s.fields(rest, base, e.owned(path), "")
		added = append(added, s.found...)
	}
	slices.SortFunc(added, func(a, b Addition) int {
		return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Path, b.Path))
	})
	return added, rest
}

// subtraction takes one manager's additions out of an object, by following its fieldsV1. There "f:" begins a field,
// "k:" a list item, and "." is the node itself. A node with no children is owned whole.
type subtraction struct {
	manager string
	found   []Addition
}

func (s *subtraction) record(path string) {
	s.found = append(s.found, Addition{Manager: s.manager, Path: strings.TrimPrefix(path, ".")})
}

func (s *subtraction) fields(live, base, owned map[string]any, path string) {
	for name, value := range live {
		inner := Map(owned, "f:"+name)
		if value == nil || inner == nil && len(owned) > 0 {
			continue
		}
		at, isNew := path+"."+name, base[name] == nil
		if isKeyValueMap(path) {
			at = path + "[" + name + "]"
		}
		object, isObject := value.(map[string]any)
		list, isList := value.([]any)
		switch {
		case isNew && (len(inner) == 0 || isObject && inner["."] != nil && !isKeyValueMap(at)):
			s.record(at)
			delete(live, name)
		case isObject:
			if s.fields(object, Map(base, name), inner, at); isNew && len(object) == 0 {
				delete(live, name)
			}
		case isList:
			before, _ := base[name].([]any)
			list = s.items(list, before, inner, at)
			if live[name] = list; len(list) == 0 {
				delete(live, name)
			}
		}
	}
}

func isKeyValueMap(path string) bool {
	return slices.Contains([]string{"labels", "annotations", "nodeSelector"}, path[strings.LastIndex(path, ".")+1:])
}

func (s *subtraction) items(live, base []any, owned map[string]any, path string) []any {
	if len(owned) == 0 && len(live) > len(base) { // an atomic list, whose items cannot be told apart
		s.record(path)
	}
	for member := range owned {
		var key map[string]any
		if text, isItem := strings.CutPrefix(member, "k:"); !isItem || utiljson.Unmarshal([]byte(text), &key) != nil {
			continue
		}
		hasKey := func(item any) bool { return Contains(item, key) }
		i, j, inner := slices.IndexFunc(live, hasKey), slices.IndexFunc(base, hasKey), Map(owned, member)
		switch at := path + "[" + describeKey(key) + "]"; {
		case i < 0:
		case j < 0 && (len(inner) == 0 || inner["."] != nil):
			s.record(at)
			live = slices.Delete(live, i, i+1)
		case j >= 0 && len(inner) > 0:
			item, _ := live[i].(map[string]any)
			before, _ := base[j].(map[string]any)
			s.fields(item, before, inner, at)
		}
	}
	return live
}

// describeKey formats the key of a list item, such as a container's name, or 8080/TCP for a port.
func describeKey(key map[string]any) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(key)) {
		parts = append(parts, fmt.Sprint(key[name]))
	}
	return strings.Join(parts, "/")
}
