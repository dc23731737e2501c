package query

import (
	"slices"
	"strings"
)

// liftExclusions handles a selector that means "the canary only", such as
// pod=~"web-.*",pod!~"web-primary-.*", which would match nothing once its first half follows the
// primary. The exclusion is made to name the canary. Unlike a change of operator, that works in
// every language and keeps the other alternatives of both matchers.
//
// If ok is false, the selector must be left as it is.
func (r *rewriter) liftExclusions(terms []term) (edits []edit, ok bool) {
	for _, t := range terms {
		if !t.negated || !anyPositive(terms, t.is.party, func(o term) bool { return len(o.edits) > 0 }) {
			continue
		}
		onlyOurs := anyPositive(terms, t.is.party, func(o term) bool { return len(o.edits) > 0 && len(o.value.branches) == 1 })
		lifted, ok := r.lift(t, onlyOurs)
		if !ok {
			r.report("label %q excludes the primary, so its selector was left alone and does not measure the primary", t.label)
			return nil, false
		}
		edits = append(edits, lifted...)
	}
	return edits, true
}

// lift returns the edits after which an exclusion lets the primary in. They may let in the
// primaries of other workloads only if the selector picks none of those anyway.
func (r *rewriter) lift(t term, onlyOurs bool) (edits []edit, ok bool) {
	candidates := r.forms().of(t.is)
	if len(candidates) == 0 {
		return nil, true
	}
	samples := withSuffixes(r.names.Workload+primarySuffix, podSuffixes)
	for _, b := range t.value.branches {
		at, named := strings.LastIndex(b.shape(), primary), namesPrimary(candidates, b)
		if at < 0 || !named && !b.matchesAny(samples...) {
			continue
		}
		last := b[at+len(primary)-1]
		e := edit{b[at].start, last.end, canary}
		shared := slices.ContainsFunc(t.value.branches, func(o branch) bool { return slices.Contains(o, last) && !namesPrimary(candidates, o) })
		stillExcluded := !named && strings.Contains(r.names.Workload, canary)
		if t.value.unread || e.end-e.start != len(primary) || shared && !onlyOurs || stillExcluded {
			return nil, false
		}
		if !slices.Contains(edits, e) {
			edits = append(edits, e)
		}
	}
	return edits, true
}
