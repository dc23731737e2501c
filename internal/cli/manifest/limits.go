package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits. docs/inspecting.md states them.
const (
	// These are for all that one command reads.
	maxBytes         = 64 << 20
	maxValues        = 2_000_000
	maxMappings      = 500_000 // one takes the memory of several values
	maxDocuments     = 100_000
	maxFiles         = 50_000
	maxFolderEntries = 1_000_000

	// These are for one document. An API server takes 3 MiB in an object, but a List holds many.
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 500_000
	maxDepth          = 100
)

const (
	fixFewerFiles   = "name only the manifests, or give one app or environment at a time"
	fixSplit        = "put each object in a document of its own, or leave the file out if it is no manifest"
	fixFewerAliases = "use fewer aliases, or smaller anchors"
	fixFlatten      = "flatten it, and use no alias inside its own anchor"

	expanded = "with its aliases expanded, this document"
)

var (
	errBytes         = limitError{"the input", maxBytes >> 20, "MiB", fixFewerFiles}
	errValues        = limitError{"the input", maxValues, "values", fixFewerFiles}
	errMappings      = limitError{"the input", maxMappings, "mappings", fixFewerFiles}
	errDocuments     = limitError{"the input", maxDocuments, "documents", fixFewerFiles}
	errFiles         = limitError{"the input", maxFiles, "files", fixFewerFiles}
	errFolderEntries = limitError{"the search", maxFolderEntries, "names in folders", fixFewerFiles}

	errDocumentBytes  = limitError{"this document", maxDocumentBytes >> 20, "MiB", fixSplit}
	errDocumentValues = limitError{"this document", maxDocumentValues, "values", fixSplit}
	errExpandedBytes  = limitError{expanded, maxDocumentBytes >> 20, "MiB", fixFewerAliases}
	errExpandedValues = limitError{expanded, maxDocumentValues, "values", fixFewerAliases}
	errEscapedBytes   = limitError{"written as JSON, this document", maxDocumentBytes >> 20, "MiB", fixSplit}
	errDepth          = limitError{"this document", maxDepth, "levels of nesting", fixFlatten}
)

// limitError refuses input that is beyond a limit.
type limitError struct {
	subject   string
	limit     int
	unit, fix string
}

func (e limitError) Error() string { return e.excess() + ": " + e.fix }

func (e limitError) excess() string {
	return fmt.Sprintf("%s is over the limit of %d %s", e.subject, e.limit, e.unit)
}

// usage is what a document, or all of them, take of the limits. A value is a field or an item of a list.
type usage struct{ bytes, values, mappings, documents int }

func (u *usage) add(more usage) error {
	u.bytes += more.bytes
	u.values += more.values
	u.mappings += more.mappings
	u.documents += more.documents
	switch {
	case u.bytes > maxBytes:
		return errBytes
	case u.values > maxValues:
		return errValues
	case u.mappings > maxMappings:
		return errMappings
	case u.documents > maxDocuments:
		return errDocuments
	default:
		return nil
	}
}

// estimateValues counts the punctuation that can begin a value. It is for before parsing, since a parser takes
// a hundred times the memory of a text such as [0,0,0], and cannot be stopped.
func estimateValues(text string) (count int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '[', '{', '?':
			count++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' { // YAML has line ends beyond ASCII
				count++
			}
		}
	}
	return count
}

// longestEscape is the size of a character that JSON writes as \u003c.
const longestEscape = 6

// escapeBytes returns how much a text grows as a string of JSON, through which every value passes.
func escapeBytes(text string) (more int) {
	for _, r := range text {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
			more++
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			more += longestEscape - utf8.RuneLen(r)
		}
	}
	return more
}

// count adds the values and mappings of a decoded document.
func (u *usage) count(value any, depth int) error {
	if depth > maxDepth {
		return errDepth
	}
	inside, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		inside = slices.Collect(maps.Values(fields))
		u.mappings++
	}
	u.values += len(inside)
	for _, inner := range inside {
		if err := u.count(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// isParserDepthError recognises a parser's own limit on nesting, which is far beyond ours and has no type.
func isParserDepthError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeded max depth")
}
