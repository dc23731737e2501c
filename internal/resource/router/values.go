package router

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AsList returns objects as the list that JSON decoding gives.
func AsList(items []map[string]any) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Without returns a shallow copy of some fields, less those named.
func Without(all map[string]any, names ...string) map[string]any {
	rest := maps.Clone(all)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// TextAt returns the string at a path, or "".
func TextAt(object map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(object, path...)
	return text
}

// UnlessZero returns a pointer to a value, or nil for the zero value.
func UnlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Distinct drops repeats and keeps the order.
func Distinct[T comparable](items []T) []T {
	var kept []T
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// ParseSeconds reads a Go duration that may begin with a number of days.
func ParseSeconds(text string) (float64, bool) {
	days, rest, hasDays := strings.Cut(text, "d")
	switch {
	case !hasDays:
		days, rest = "0", text
	case rest == "":
		rest = "0s"
	}
	count, daysErr := strconv.ParseUint(days, 10, 32)
	duration, restErr := time.ParseDuration(rest)
	return float64(count)*24*60*60 + duration.Seconds(), daysErr == nil && restErr == nil && duration >= 0
}
