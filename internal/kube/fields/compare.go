package fields

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Keeps reports whether live has every value that was sent, other than those which admission alters.
// admitted is what a dry run made of sent. List items are matched by name, since admission adds some.
func Keeps(live, sent, admitted any) bool {
	if Contains(live, sent) {
		return true
	}
	if fields, ok := sent.(map[string]any); ok {
		live, _ := live.(map[string]any)
		admitted, _ := admitted.(map[string]any)
		for key, value := range fields {
			if !Keeps(live[key], value, admitted[key]) {
				return false
			}
		}
		return true
	}
	if items, ok := sent.([]any); ok && len(items) > 0 && nameOf(items[0]) != "" {
		return !slices.ContainsFunc(items, func(item any) bool {
			return !Keeps(named(live, nameOf(item)), item, named(admitted, nameOf(item)))
		})
	}
	return !Contains(admitted, sent)
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func named(list any, name string) any {
	items, _ := list.([]any)
	if i := slices.IndexFunc(items, func(item any) bool { return nameOf(item) == name }); i >= 0 {
		return items[i]
	}
	return nil
}

// Contains reports whether live has every value in wanted. Lists must match item for item.
func Contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		for key, value := range wanted {
			if !Contains(live[key], value) {
				return false
			}
		}
		return true
	case []any:
		live, _ := live.([]any)
		return slices.EqualFunc(live, wanted, Contains)
	default:
		// Typed writers leave out what is false or empty. Not so a zero, where absent often means 1.
		return live == wanted || wanted == nil || live == nil && (wanted == false || wanted == "")
	}
}

// HasAll reports whether m holds every entry of wanted.
func HasAll(m, wanted map[string]string) bool {
	return labels.ValidatedSetSelector(wanted).Matches(labels.Set(m))
}

// Difference returns the merge patch that turns one map into another.
func Difference(from, to map[string]string) map[string]any {
	patch := removals(from, to)
	for key, value := range to {
		if old, ok := from[key]; !ok || old != value {
			patch[key] = value
		}
	}
	return patch
}

// MergePatch returns the merge patch that turns one object into another.
func MergePatch(from, to map[string]any) map[string]any {
	patch := removals(from, to)
	for key, value := range to {
		switch {
		case reflect.DeepEqual(from[key], value):
		case Map(from, key) != nil && Map(to, key) != nil:
			patch[key] = MergePatch(Map(from, key), Map(to, key))
		default:
			patch[key] = value
		}
	}
	return patch
}

// removals returns the merge patch that deletes the keys which to lacks.
func removals[V any](from, to map[string]V) map[string]any {
	patch := map[string]any{}
	for key := range from {
		if _, ok := to[key]; !ok {
			patch[key] = nil
		}
	}
	return patch
}
