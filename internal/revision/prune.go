package revision

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/internal/workload"
)

// limit is how many revisions a Canary keeps.
const limit = 10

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
