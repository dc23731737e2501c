// Package fields reads, compares and edits the fields of unstructured objects, and says from managedFields
// who owns them. It has no cache and makes no request.
package fields

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Map returns the object at path, itself and not a copy, or nil if there is none.
func Map(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

// Items returns the objects in the list under key, themselves and not copies.
func Items(fields map[string]any, key string) []map[string]any {
	list, _ := fields[key].([]any)
	items := make([]map[string]any, 0, len(list))
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			items = append(items, object)
		}
	}
	return items
}

// Set puts a value at path, making the objects on the way.
func Set[T string | int64 | bool](fields map[string]any, value T, path ...string) {
	for _, key := range path[:len(path)-1] {
		if Map(fields, key) == nil {
			fields[key] = map[string]any{}
		}
		fields = Map(fields, key)
	}
	fields[path[len(path)-1]] = value
}

// Merge returns the union of maps, later ones winning, or nil if it is empty.
func Merge(all ...map[string]string) map[string]string {
	var merged map[string]string
	for _, m := range all {
		if merged == nil && len(m) > 0 {
			merged = map[string]string{}
		}
		maps.Copy(merged, m)
	}
	return merged
}

// Decode fills a typed value from the field of u at path. A missing field leaves it as it is.
func Decode[T any](u *unstructured.Unstructured, into *T, path ...string) error {
	field, _, err := unstructured.NestedFieldNoCopy(u.Object, path...)
	fields, ok := field.(map[string]any)
	if err != nil || !ok {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
}

// Encode returns a typed value as the fields of an object. Only API types may be given, which cannot fail.
func Encode[T any](value *T) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	if err != nil {
		panic(fmt.Sprintf("encoding %T: %v", value, err))
	}
	return fields
}
