package revision

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

const (
	// limit is how many revisions a Canary keeps.
	limit = 10
	// prunedAnnotation lists the Secrets whose data is no longer kept for a revision, for those who cannot look.
	prunedAnnotation = kube.Prefix + "pruned-secrets"
)

// NotePruned wants a revision to say which of its Secrets have lost their data.
func NotePruned(r *Stored, secrets []string) kube.Change {
	if slices.Equal(r.View.Pruned, secrets) {
		return kube.Patch(Revisions.Resource, r.Meta(), nil)
	}
	notes := map[string]any{prunedAnnotation: nil}
	if len(secrets) > 0 {
		notes[prunedAnnotation] = strings.Join(secrets, ",")
	}
	return kube.Patch(Revisions.Resource, r.Meta(), map[string]any{"metadata": map[string]any{"annotations": notes}})
}

func prunedOf(u *unstructured.Unstructured) []string {
	return strings.FieldsFunc(u.GetAnnotations()[prunedAnnotation], func(c rune) bool { return c == ',' })
}

// HasPruned reports whether the data of one of the revision's Secrets is no longer kept.
func (r Revision) HasPruned(config Config) bool {
	return config.Kind == workload.Secret && slices.Contains(r.Pruned, config.Name)
}

// Spare returns the revisions other than those in use, oldest first.
func (s Set) Spare(inUse ...string) Set {
	spare := slices.DeleteFunc(slices.Clone(s), func(r *Stored) bool { return slices.Contains(inUse, r.View.ID) })
	slices.SortFunc(spare, func(a, b *Stored) int { return cmp.Compare(a.View.Number, b.View.Number) })
	return spare
}

// Split returns the revisions to keep, and the surplus: the oldest, other than those in use.
func (s Set) Split(inUse ...string) (kept, surplus Set) {
	if len(s) > limit {
		spare := s.Spare(inUse...)
		surplus = spare[:min(len(spare), len(s)-limit)]
	}
	return slices.DeleteFunc(s.Spare(), func(r *Stored) bool { return slices.Contains(surplus, r) }), surplus
}

// Reads reports whether the primary would read the named object under any revision in s.
func (s Set) Reads(name workload.ConfigName) bool {
	return slices.ContainsFunc(s, func(r *Stored) bool { return r.View.primaryReads(name) })
}

// Reading returns those of s under which it would.
func (s Set) Reading(name workload.ConfigName) Set {
	return slices.DeleteFunc(slices.Clone(s), func(r *Stored) bool { return !r.View.primaryReads(name) })
}

func (r Revision) primaryReads(name workload.ConfigName) bool {
	return slices.ContainsFunc(r.Primary.Configs, func(ref workload.ConfigRef) bool { return ref.ConfigName == name })
}
