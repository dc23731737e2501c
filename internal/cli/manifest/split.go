package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// rawDocument is the text of one document, and the line on which it starts.
type rawDocument struct {
	text string
	line int
}

// split stops once it has more parts than may be read.
func split(text string) []rawDocument {
	if parts := splitJSON(text); parts != nil {
		return parts
	}
	return splitYAML(withoutHelmNotes(text))
}

// withoutHelmNotes drops the free text with which `helm install --dry-run` ends.
func withoutHelmNotes(text string) string {
	if start := indexOfLine(text, "MANIFEST:\n"); start >= 0 {
		if length := indexOfLine(text[start:], "NOTES:\n"); length >= 0 {
			return text[:start+length]
		}
	}
	return text
}

// helmSource returns the template that Helm's comment names, or "".
func helmSource(text string) string {
	const comment = "# Source: "
	at := indexOfLine(text, comment)
	if at < 0 {
		return ""
	}
	name, _, _ := strings.Cut(text[at+len(comment):], "\n")
	return strings.TrimSpace(name)
}

// indexOfLine returns where the first line with a prefix begins, or -1.
func indexOfLine(text, prefix string) int {
	if strings.HasPrefix(text, prefix) {
		return 0
	}
	if i := strings.Index(text, "\n"+prefix); i >= 0 {
		return i + 1
	}
	return -1
}

// splitJSON returns nil unless the whole text is JSON values.
func splitJSON(text string) (parts []rawDocument) {
	decoder, line, last := json.NewDecoder(strings.NewReader(text)), 1, 0
	for len(parts) <= maxDocuments {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		start := end - len(value)
		line += strings.Count(text[last:start], "\n")
		parts, last = append(parts, rawDocument{text[start:end], line}), start
	}
	return parts
}

// splitYAML splits before parsing, so that one broken document hides no other.
func splitYAML(text string) (parts []rawDocument) {
	var current strings.Builder
	first, number := 1, 0
	for line := range strings.Lines(text) {
		if number++; isSeparator(line) {
			if parts = append(parts, rawDocument{current.String(), first}); len(parts) > maxDocuments {
				return parts
			}
			current.Reset()
			first, line = number, strings.TrimLeft(line[len("---"):], " \t")
		}
		if current.Len() == 0 && strings.HasPrefix(line, "%") { // a directive
			line = "\n"
		}
		current.WriteString(line)
	}
	return append(parts, rawDocument{current.String(), first})
}

func isSeparator(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) &&
		(len(line) == 3 || strings.ContainsAny(line[3:4], " \t\n"))
}
