package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// mentionsOurAPI leaves out haldane.dev/ alone, which is in the labels of other kinds.
func mentionsOurAPI(text string) bool {
	return strings.Contains(text, "flagger.app/") || strings.Contains(text, `flagger.app\/`) ||
		strings.Contains(text, "CanaryPolicy") || strings.Contains(text, "CanaryGroup")
}

func (s *Set) parse(f file) error {
	s.Files = append(s.Files, f.name)
	unrelated := f.found && !mentionsOurAPI(f.text)
	if strings.ContainsRune(f.text, 0) {
		s.Errors = append(s.Errors, ParseError{
			File: f.name, Line: 1, Message: "this is not UTF-8 text", Fix: "save it as UTF-8", Unrelated: unrelated,
		})
		return nil
	}
	parts := split(f.text)
	if err := s.used.add(usage{documents: len(parts)}); err != nil {
		return fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	for _, p := range parts {
		if err := s.parseDocument(f.name, p, unrelated); err != nil {
			return fmt.Errorf("cannot read %s:%d: %w", f.name, p.line, err)
		}
	}
	return nil
}

// parseDocument fails only beyond a limit. In an unrelated file, a document beyond its own limits is only skipped.
func (s *Set) parseDocument(file string, p rawDocument, unrelated bool) error {
	value, lines, used, err := decodeWithinLimits(p)
	limit, beyond := errors.AsType[limitError](err)
	if beyond && !unrelated {
		return err
	}
	if err := s.used.add(used); err != nil {
		return err
	}
	switch {
	case beyond:
		s.Skipped = append(s.Skipped, ParseError{
			File: file, Line: p.line, Unrelated: true, Message: limit.excess() + ", so it was passed over",
			Fix: limit.fix,
		})
	case err != nil:
		parseErr := newParseError(file, p, err)
		parseErr.Unrelated = unrelated
		s.Errors = append(s.Errors, parseErr)
	default:
		return s.collect(Document{File: file, Template: helmSource(p.text), outline: lines}, value, false)
	}
	return nil
}

// decodeWithinLimits applies the limits of one document. It returns what it used even if it fails.
func decodeWithinLimits(p rawDocument) (value any, lines outline, used usage, err error) {
	estimate := estimateValues(p.text)
	switch {
	case len(p.text) > maxDocumentBytes:
		return nil, lines, used, errDocumentBytes
	case estimate > maxDocumentValues:
		return nil, lines, used, errDocumentValues
	}
	o := &outliner{offset: p.line - 1}
	if value, lines, err = decode(p.text, o); isParserDepthError(err) {
		err = errDepth
	}
	if err != nil { // it cost as much as a valid document
		used = usage{bytes: max(len(p.text), o.bytes), values: max(o.values, estimate)}
		return nil, lines, used, err
	}
	err = used.count(value, 0) // some JSON has no outline
	used.bytes, used.values = max(len(p.text), o.bytes+o.escapes), max(used.values, o.values)
	return value, lines, used, err
}

// decode takes lines and sizes from a parser that expands no alias, and only then the value from kubectl's.
// Where only kubectl's can read the text, as with some JSON, every field is on the document's first line.
func decode(text string, o *outliner) (value any, lines outline, err error) {
	data, lines := []byte(text), outline{line: o.offset + 1}
	if mayDefineTags(text) && !json.Valid(data) {
		return nil, lines, errTagDirective
	}
	var root yamlv3.Node
	switch err = yamlv3.NewDecoder(strings.NewReader(text)).Decode(&root); {
	case err == nil && len(root.Content) > 0:
		if lines, err = o.outline(root.Content[0], 0, false); err != nil {
			return nil, lines, err
		}
	case err == nil, errors.Is(err, io.EOF):
	case json.Valid(data):
		if o.bytes, o.escapes = len(text), escapeBytes(text); o.bytes+o.escapes > maxDocumentBytes {
			return nil, lines, errEscapedBytes
		}
	case mayOutgrowLimits(text): // and it was not measured
		return nil, lines, cmp.Or(yamlv2.Unmarshal(data, &syntaxOnly{}), err)
	}
	value, err = valueOf(data)
	return value, lines, err
}

// mayOutgrowLimits is true of a text that may have aliases, or room for too many escapes.
func mayOutgrowLimits(text string) bool {
	return strings.Contains(text, "&") && strings.Contains(text, "*") || len(text) > maxDocumentBytes/longestEscape
}

var errTagDirective = errors.New("a %TAG directive is not supported")

// mayDefineTags is true if a %TAG directive may be in force, whose text both parsers copy for each use. splitYAML
// separates a directive from its document, except at the line ends that YAML has beyond ASCII.
func mayDefineTags(text string) bool {
	return strings.Contains(text, "%TAG") && strings.ContainsAny(text, "\u0085\u2028\u2029")
}

// syntaxOnly has kubectl's parser look for errors, and decode nothing.
type syntaxOnly struct{}

func (*syntaxOnly) UnmarshalYAML(func(any) error) error { return nil }

// valueOf encodes JSON anew, as kubectl does before it sends it, which makes 80.0 a whole number.
func valueOf(data []byte) (value any, err error) {
	if utiljson.Unmarshal(data, &value) == nil {
		data, err = json.Marshal(value)
	} else {
		data, err = yaml.YAMLToJSON(data)
	}
	if value = nil; err == nil {
		err = utiljson.Unmarshal(data, &value)
	}
	return value, err
}

// collect adds the Kubernetes objects in a value, looking inside lists, and ignores the rest. An object in a list
// counts as a document.
func (s *Set) collect(d Document, value any, listed bool) error {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			inner := d
			inner.outline = d.outline.item(i)
			if err := s.collect(inner, item, true); err != nil {
				return err
			}
		}
	case map[string]any:
		d.Unstructured = &unstructured.Unstructured{Object: value}
		if d.IsList() && strings.HasSuffix(d.GetKind(), "List") {
			inheritType(d.Unstructured)
			d.outline = d.outline.find("items")
			return s.collect(d, value["items"], true)
		}
		if value["kind"] == nil && value["apiVersion"] == nil {
			return nil
		}
		if s.Documents = append(s.Documents, new(d)); listed {
			inherited := len(d.GetKind()) + len(d.GetAPIVersion())
			return s.used.add(usage{documents: 1, bytes: inherited})
		}
	}
	return nil
}

// inheritType completes the items of a typed list, from which the API server leaves out their kind.
func inheritType(list *unstructured.Unstructured) {
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.GetKind(), "List"), list.GetAPIVersion()
		}
	}
}

var (
	errorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	// zeroBasedError matches the errors of the library's parser, which counts lines from 0 where its scanner counts
	// from 1.
	zeroBasedError = regexp.MustCompile(`^did not find expected (key|node content|'[-,]'|<document)`)
)

// ParseError is a part of a file that is neither YAML nor JSON, or is beyond a limit.
type ParseError struct {
	File         string
	Line         int
	Message, Fix string
	// Unrelated is true for a file that was only found in a folder, and that does not mention our API.
	Unrelated bool
}

func (e ParseError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Message, e.Fix)
}

// newParseError explains a parser's error. It quotes none of the text, which may be a Secret's.
func newParseError(file string, p rawDocument, err error) ParseError {
	found := errorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(found[1])
	cause, _, _ := strings.Cut(err.Error()[len(found[0]):], ": ")
	if zeroBasedError.MatchString(cause) {
		line = min(line+1, strings.Count(strings.TrimRight(p.text, "\n"), "\n")+1)
	}
	f := ParseError{
		File: file, Line: p.line + max(line, 1) - 1,
		Message: "this is not YAML or JSON (" + cause + ")",
		Fix:     "correct the indentation or quoting here or just above",
	}
	switch near := lineAndNext(p.text, line); {
	case errors.Is(err, errTagDirective):
		f.Fix = "remove it"
	case strings.Contains(cause, "excessive aliasing"):
		f.Fix = fixFewerAliases
	case strings.Contains(near, "{{") || line == 0 && strings.Contains(p.text, "{{"):
		f.Fix = "if it is a chart's template, pipe in the output of `helm template`; if it is a query, quote it"
	case strings.Contains(near, "```"):
		f.Fix = "remove the Markdown fence"
	case strings.HasPrefix(strings.TrimSpace(p.text), "//"):
		f.Fix = "remove the comment, since JSON has none"
	case strings.Contains(p.text, "\u00a0"):
		f.Fix = "replace its no-break spaces, which come from web pages, with plain ones"
	case strings.Contains(near, "\t"):
		f.Fix = "indent with spaces, not tabs"
	}
	return f
}

func lineAndNext(text string, number int) (near string) {
	at := 0
	for line := range strings.Lines(text) {
		if at++; at > number+1 {
			break
		} else if at >= number {
			near += line
		}
	}
	return near
}
