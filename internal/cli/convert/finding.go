package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Level is how much a finding matters.
type Level string

// The levels.
const (
	// Differs is for a change in what the pods are, which requests they get, what decides a release, or who is told.
	Differs Level = "differs"
	// Note is for anything else that a person would want to know.
	Note Level = "note"
)

// Finding is a part of the input that was not carried over as it was.
type Finding struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Level Level  `json:"level"`
	// Object is written kind/name.
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// String has the form of lint's findings, which editors can link to.
func (f Finding) String() string {
	parts := []string{fmt.Sprintf("%s:%d", f.File, f.Line), string(f.Level), f.Object, f.Field, f.Message}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	text := strings.ReplaceAll(strings.Join(parts, ": "), "\n", " ")
	if f.Fix != "" {
		text += "\n    fix: " + strings.ReplaceAll(f.Fix, "\n", " ")
	}
	return text
}

// report gathers what a conversion has to say.
type report struct {
	findings []Finding
	// err is the first fault in the input.
	err error
}

// sorted says each thing once, however many Rollouts share the template that it is about.
func (r *report) sorted() []Finding {
	all := append([]Finding{}, r.findings...)
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Object, b.Object),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(all)
}
