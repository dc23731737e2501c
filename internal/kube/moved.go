package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// These forward to package fields, for the callers that do not import it yet.
var (
	Field, Items, Contains, Keeps, HasAll      = fields.Map, fields.Items, fields.Contains, fields.Keeps, fields.HasAll
	Merge, Difference, MergePatch              = fields.Merge, fields.Difference, fields.MergePatch
	LastSet, InManifest, SetThrough, Additions = fields.LastSet, fields.InManifest, fields.SetThrough, fields.Additions
	AppliedAlone, IsUser, IsHaldane, IsFlagger = fields.AppliedAlone, fields.IsUser, fields.IsHaldane, fields.IsFlagger
)

// Addition is fields.Addition.
type Addition = fields.Addition

// Set is fields.Set.
func Set[T string | int64 | bool](m map[string]any, value T, path ...string) {
	fields.Set(m, value, path...)
}

// Decode is fields.Decode.
func Decode[T any](u *unstructured.Unstructured, into *T, path ...string) error {
	return fields.Decode(u, into, path...)
}

// Encode is fields.Encode.
func Encode[T any](value *T) map[string]any { return fields.Encode(value) }
