package kube

import (
	"errors"
	"slices"
)

// ErrMet is what a Change's Expand returns on finding that the object needs no write after all.
var ErrMet = errors.New("the object is as it was wanted")

// WasApplied reports whether this very change is the last that was applied to the object, and its metadata stands.
func (c Change) WasApplied() bool {
	return c.Verb == VerbApply && c.Live != nil && hasMetadata(c.Live, c.Object)
}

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
