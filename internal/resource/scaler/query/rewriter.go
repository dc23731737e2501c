package query

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/lru"
)

// rewriter collects the edits and doubts for one metadata value.
type rewriter struct {
	names    Names
	metadata map[string]string
	key      string
	source   string

	edits   []edit
	unclear []string
}

// edit replaces source[start:end].
type edit struct {
	start, end int
	text       string
}

// recentForms holds forms by their Names. Compiling them costs more than all the rest of a pass,
// and a Canary's passes come in bursts.
var recentForms = lru.New(64)

// forms compiles on first use, since most values never need it.
func (r *rewriter) forms() *forms {
	cached, _ := recentForms.Get(r.names)
	compiled, ok := cached.(*forms)
	if !ok {
		compiled = compileForms(r.names)
		recentForms.Add(r.names, compiled)
	}
	return compiled
}

// fits reports a source that is too long to read.
func (r *rewriter) fits() bool {
	if len(r.source) > MaxBytes {
		r.report("the text is over the limit of %d KiB, so it was left alone", MaxBytes>>10)
	}
	return len(r.source) <= MaxBytes
}

func (r *rewriter) result() string {
	slices.SortFunc(r.edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range r.edits {
		out.WriteString(r.source[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(r.source[done:])
	return out.String()
}

func (r *rewriter) report(format string, args ...any) {
	sentence := fmt.Sprintf("In %q, ", r.key) + fmt.Sprintf(format, args...) + "."
	if !slices.Contains(r.unclear, sentence) {
		r.unclear = append(r.unclear, sentence)
	}
}

// freeText reports a mention in text that no label gives a meaning to.
func (r *rewriter) freeText(where, s string) {
	if name := r.forms().mention(s); name != "" {
		r.report("%s mentions %q and was left alone, because it may not mean the workload", where, name)
	}
}
