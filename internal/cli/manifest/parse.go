package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func (s *Set) parse(f file) error {
	s.Files = append(s.Files, f.name)
	aside := f.found && !strings.Contains(f.text, "flagger.app/") && !strings.Contains(f.text, `flagger.app\/`)
	if strings.ContainsRune(f.text, 0) {
		s.Faults = append(s.Faults,
			Fault{File: f.name, Line: 1, Message: "this is not UTF-8 text", Fix: "save it as UTF-8", Aside: aside})
		return nil
	}
	parts := split(f.text)
	if err := s.used.add(usage{documents: len(parts)}); err != nil {
		return fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	for _, p := range parts {
		if err := s.parsePart(f.name, p, aside); err != nil {
			return fmt.Errorf("cannot read %s:%d: %w", f.name, p.line, err)
		}
	}
	return nil
}

// parsePart fails only beyond a limit. In a file that is aside, those of one document only have it passed over.
func (s *Set) parsePart(file string, p part, aside bool) error {
	value, lines, used, err := decodeWithinLimits(p)
	limit, beyond := errors.AsType[limitError](err)
	if beyond && !aside {
		return err
	}
	if err := s.used.add(used); err != nil {
		return err
	}
	switch {
	case beyond:
		s.PassedOver = append(s.PassedOver, Fault{
			File: file, Line: p.line, Aside: true, Message: limit.excess() + ", so it was passed over", Fix: limit.fix,
		})
	case err != nil:
		fault := faultIn(file, p, err)
		fault.Aside = aside
		s.Faults = append(s.Faults, fault)
	default:
		return s.collect(Document{File: file, Template: helmSource(p.text), outline: lines}, value, false)
	}
	return nil
}

// decodeWithinLimits applies the limits of one document. It returns what it used even if it fails.
func decodeWithinLimits(p part) (value any, lines outline, used usage, err error) {
	estimate := estimateValues(p.text)
	switch {
	case len(p.text) > maxDocumentBytes:
		return nil, lines, used, errDocumentBytes
	case estimate > maxDocumentValues:
		return nil, lines, used, errDocumentValues
	}
	o := &outliner{offset: p.line - 1}
	if value, lines, err = decode(p.text, o); tooDeep(err) {
		err = errDepth
	}
	if err != nil { // it took as long as a sound document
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

// mayDefineTags is true if a %TAG directive may be in force, whose text both parsers copy for each use.
// splitYAML parts a directive from its document, except at the line ends that YAML has beyond ASCII.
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

// collect opens lists, and passes over whatever is no Kubernetes object. An object in a list counts as a document.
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
