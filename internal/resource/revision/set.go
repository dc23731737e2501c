package revision

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// Set is the stored revisions of one Canary.
type Set []*Stored

// Find returns the revision with an id, or else its successor, or nil.
func (s Set) Find(id string) *Stored {
	if r := s.first(func(r *Stored) bool { return r.View.ID == id }); r != nil || id == "" {
		return r
	}
	return s.first(func(r *Stored) bool { return r.View.Replaces == id })
}

// first returns the first revision that fits, or nil.
func (s Set) first(fits func(*Stored) bool) *Stored {
	if i := slices.IndexFunc(s, fits); i >= 0 {
		return s[i]
	}
	return nil
}

// Match returns the revision that equals the source, or nil. Of several, it takes the last in preferred.
func (s Set) Match(source Source, preferred ...string) *Stored {
	var match *Stored
	for _, r := range s {
		if r.View.HasTemplate(source) && r.View.HasConfig(source) &&
			(match == nil || slices.Index(preferred, r.View.ID) > slices.Index(preferred, match.View.ID)) {
			match = r
		}
	}
	return match
}

// RunBy returns the revision that a primary runs, or nil if that is not stored. It is the one that
// the primary names, unless Flagger has had the primary since: then only its template can tell.
func (s Set) RunBy(primary *workload.Live) *Stored {
	named := s.Find(primary.Annotations[workload.RevisionAnnotation])
	live := primary.View.Template.Fingerprint
	same := func(r *Stored) bool {
		return r.View.Primary.Fingerprint == live || r.Annotations[recoveredAnnotation] == live
	}
	if named != nil && (same(named) || primary.FlaggerWroteAt.IsZero()) {
		return named
	}
	return s.first(same)
}

func (s Set) nextNumber() (n int64) {
	for _, r := range s {
		n = max(n, r.View.Number)
	}
	return n + 1
}

const (
	// maxRevisions is how many revisions a Canary keeps.
	maxRevisions = 10
	// prunedAnnotation lists the Secrets whose data is no longer kept for a revision, for users who cannot read them.
	prunedAnnotation = kube.Prefix + "pruned-secrets"
)

// RecordPruned returns the change that lists, on a revision, those of its Secrets whose data is no longer kept.
func RecordPruned(r *Stored, secrets []string) kube.Change {
	switch {
	case slices.Equal(r.View.Pruned, secrets):
		return kube.Patch(Revisions.Resource, r.Meta(), nil)
	case len(secrets) == 0:
		return annotate(r, prunedAnnotation, nil)
	default:
		return annotate(r, prunedAnnotation, strings.Join(secrets, ","))
	}
}

func prunedOf(u *unstructured.Unstructured) []string {
	return strings.FieldsFunc(u.GetAnnotations()[prunedAnnotation], func(c rune) bool { return c == ',' })
}

// HasPruned reports whether the data of one of the revision's Secrets is no longer kept.
func (r Revision) HasPruned(config Config) bool {
	return config.Kind == workload.Secret && slices.Contains(r.Pruned, config.Name)
}

// Unused returns the revisions other than those in use, oldest first.
func (s Set) Unused(inUse ...string) Set {
	spare := slices.DeleteFunc(slices.Clone(s), func(r *Stored) bool { return slices.Contains(inUse, r.View.ID) })
	slices.SortFunc(spare, func(a, b *Stored) int { return cmp.Compare(a.View.Number, b.View.Number) })
	return spare
}

// KeptAndSurplus returns the revisions to keep, and the surplus: the oldest, other than those in use.
func (s Set) KeptAndSurplus(inUse ...string) (kept, surplus Set) {
	if len(s) > maxRevisions {
		spare := s.Unused(inUse...)
		surplus = spare[:min(len(spare), len(s)-maxRevisions)]
	}
	return slices.DeleteFunc(s.Unused(), func(r *Stored) bool { return slices.Contains(surplus, r) }), surplus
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
