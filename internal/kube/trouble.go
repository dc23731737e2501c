package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// Trouble is a write that does not stick.
type Trouble struct {
	// Object is the kind, namespace and name.
	Object string
	// Err is why the write fails. If it is nil, Writer keeps undoing it.
	Err    error
	Writer string
	// Fields holds JSON pointers to what Writer undoes.
	Fields []string
	// Replaced is true if Writer also removes our record, which is in no manifest and which no apply would touch.
	Replaced bool
}

// describeFight describes the fight that a change is part of, if it keeps being needed. Live must not be nil.
func (c Change) describeFight() Trouble {
	t := Trouble{Object: c.String(), Writer: c.Live.Writer, Fields: c.fieldPointers()}
	if c.Verb == VerbScale {
		t.Writer = cmp.Or(c.Live.Resizer, t.Writer)
	}
	t.Replaced = fields.Map(c.Patch, "metadata", "annotations")[OriginalAnnotation] != nil && c.Live.Annotations[OriginalAnnotation] == ""
	return t
}

// fieldPointers returns JSON pointers to what the change is about.
func (c Change) fieldPointers() (pointers []string) {
	for key := range fields.Map(c.Patch, "spec") {
		if key != "template" {
			pointers = append(pointers, "/spec/"+key)
		}
	}
	for key := range fields.Map(c.Patch, "spec", "template", "spec") { // a rule for the whole template would stop every deploy
		pointers = append(pointers, "/spec/template/spec/"+key)
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for key := range fields.Map(c.Patch, "metadata", "annotations") {
		if !IsOurs(key) {
			pointers = append(pointers, "/metadata/annotations/"+escape.Replace(key))
		}
	}
	if len(pointers) == 0 {
		return []string{"/spec"}
	}
	slices.Sort(pointers)
	return pointers
}
