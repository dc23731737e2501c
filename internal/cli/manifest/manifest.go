// Package manifest reads Kubernetes objects from files as people save them, and remembers the line
// of every field. Values are read as kubectl reads them, so yes and on are booleans.
//
// Input beyond the limits in limits.go is refused, before it has taken much memory or time.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Set is what was read from some files.
type Set struct {
	Files     []string
	Documents []*Document
	// Errors are the parts that could not be read.
	Errors []ParseError
	// Skipped are the documents beyond a limit, in files that were only found and do not mention our API.
	Skipped []ParseError

	used usage
}

// Read reads files, standard input for the path "-", and the YAML and JSON files below folders. A file that is
// reached twice is read once.
func Read(paths []string, stdin io.Reader) (*Set, error) {
	// Loading is quick and parsing is not, so too much input is refused before any is parsed.
	files, err := load(paths, stdin)
	if err != nil {
		return nil, err
	}
	s := &Set{}
	for _, f := range files {
		if err := s.parse(f); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Parse adds the content of one file. It fails only beyond a limit.
func (s *Set) Parse(name string, data []byte) error {
	text, _, err := readText(bytes.NewReader(data), maxBytes)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	return s.parse(file{name: name, text: text})
}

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

// SplitPath splits the path of a field into its keys and indexes.
func SplitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(pathMarks, r) })
}

// DuplicateKey is a key that its mapping already has.
type DuplicateKey struct {
	Key         string
	Line, First int
}

// DuplicateKeys lists the repeated keys, whose earlier values are lost.
func (d *Document) DuplicateKeys() []DuplicateKey { return d.outline.duplicateKeys(nil) }
