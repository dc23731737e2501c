// Package manifest reads Kubernetes objects from files as people save them, and remembers the line
// of every field. Values are read as kubectl reads them, so yes and on are booleans.
//
// Input beyond the limits in limits.go is refused, before it has taken much memory or time.
package manifest

import (
	"bytes"
	"fmt"
	"io"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// StdinName is its name in reports.
	StdinName = "<stdin>"
)

// Set is what was read from some files.
type Set struct {
	Files     []string
	Documents []*Document
	// Faults are the parts that could not be read.
	Faults []Fault
	// PassedOver are the documents beyond a limit, in files that were only found and do not mention our API.
	PassedOver []Fault

	used usage
}

// Read reads files, standard input, and the YAML and JSON files below folders. A file that is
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
