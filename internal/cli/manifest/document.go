package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// pathMarks separate the keys and indexes in the path of a field.
const pathMarks = ".[]"

// Document is one object, and where it was read.
type Document struct {
	*unstructured.Unstructured
	File string
	// Template is the chart's file from which Helm rendered it, if Helm said so.
	Template string

	outline outline
}

// Line returns the line of the field at a path such as spec.analysis.metrics[0].name, or else of the
// nearest field above it that is there.
func (d *Document) Line(path string) int { return d.outline.find(path).line }

// Steps splits the path of a field into its keys and indexes.
func Steps(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(pathMarks, r) })
}

// Repeat is a key that its mapping already has.
type Repeat struct {
	Key         string
	Line, First int
}

// Repeats lists the repeated keys, whose earlier values are lost.
func (d *Document) Repeats() []Repeat { return d.outline.repeats(nil) }
