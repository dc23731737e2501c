package query

// scope is where a selector's namespace matchers put a label.
type scope int

const (
	ours scope = iota
	theirs
	// mixed is when matchers on one label disagree, as they can on either side of an OR.
	mixed
)

// scopeOf judges each namespace label that describes the same party as l. One
// that admits our namespace is enough: beside exported_namespace, the plain
// label is often the exporter's own.
func (r *rewriter) scopeOf(l label, terms []term) scope {
	admits, refuses := map[string]bool{}, map[string]bool{}
	for _, t := range terms {
		if t.is.meaning != namespace || t.is.party != l.party || l.exported && !t.is.exported || t.value.unread {
			continue
		}
		if !r.admitsOurNamespace(t) {
			refuses[t.label] = true
		} else if !t.negated {
			admits[t.label] = true
		}
	}
	if len(refuses) == 0 || r.names.Namespace == "" {
		return ours
	}
	result := theirs
	for name := range admits {
		if !refuses[name] {
			return ours
		}
		result = mixed
	}
	return result
}

// admitsOurNamespace takes a namespace that is named after the workload to be
// the workload's own, so namespace="web" never hides app="web".
func (r *rewriter) admitsOurNamespace(t term) bool {
	if t.negated {
		return !t.value.matchesAny(r.names.Namespace)
	}
	return t.value.matchesAny(r.names.Namespace, r.names.Workload)
}
