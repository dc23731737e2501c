package manifest

import (
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

const mergeKey = "<<"

// outline records the line of a value, and of the values in it. It is a fraction of the size of the parser's tree.
type outline struct {
	key  string
	line int
	list bool
	// copied is true for a value that an alias or a merge key has brought here.
	copied bool
	inner  []outline
}

// outliner builds an outline and measures a document. It follows every alias, as decoding will, and stops at the first
// limit.
type outliner struct {
	// offset is how many lines of the file come before the document.
	offset int
	usage
	// escapes is what JSON will add to the bytes.
	escapes int
}

func (o *outliner) outline(node *yamlv3.Node, depth int, copied bool) (out outline, err error) {
	out = outline{line: o.offset + node.Line, copied: copied}
	if node.Kind == yamlv3.AliasNode {
		node, copied = node.Alias, true
	}
	if node.Tag == "!!binary" { // any of its bytes may need an escape
		o.escapes += (longestEscape - 1) * len(node.Value)
	} else {
		o.escapes += escapeBytes(node.Value)
	}
	switch o.bytes += len(node.Value); {
	case depth > maxDepth:
		return out, errDepth
	case o.bytes > maxDocumentBytes:
		return out, errExpandedBytes
	case o.bytes+o.escapes > maxDocumentBytes:
		return out, errEscapedBytes
	case o.values > maxDocumentValues:
		return out, errExpandedValues
	case node.Kind == yamlv3.MappingNode:
		out.inner, err = o.fields(node.Content, depth+1, copied)
	case node.Kind == yamlv3.SequenceNode:
		out.list = true
		out.inner, err = o.items(node.Content, depth+1, copied)
	}
	return out, err
}

func (o *outliner) items(nodes []*yamlv3.Node, depth int, copied bool) (items []outline, err error) {
	o.values += len(nodes)
	items = make([]outline, len(nodes))
	for i, node := range nodes {
		if items[i], err = o.outline(node, depth, copied); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// fields puts merged fields first, since the last of a key counts.
func (o *outliner) fields(pairs []*yamlv3.Node, depth int, copied bool) ([]outline, error) {
	o.values += len(pairs) / 2
	var merged []outline
	own := make([]outline, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		key, merges := pair[0], pair[0].Value == mergeKey
		if _, err := o.outline(key, depth, copied); err != nil { // a key can be an alias too
			return nil, err
		}
		value, err := o.outline(pair[1], depth, copied || merges)
		switch {
		case err != nil:
			return nil, err
		case !merges:
			value.key, value.line = key.Value, o.offset+key.Line
			own = append(own, value)
		case value.list:
			for _, source := range slices.Backward(value.inner) {
				merged = append(merged, source.inner...)
			}
		default:
			merged = append(merged, value.inner...)
		}
	}
	return slices.Insert(own, 0, merged...), nil
}

// item returns an item of a list. If there is none, the list's line stands for it.
func (o outline) item(i int) outline {
	if o.list && i < len(o.inner) {
		return o.inner[i]
	}
	return outline{line: o.line}
}

// find returns the value at a path, or else the nearest above it that is there.
func (o outline) find(path string) outline {
	path = strings.TrimLeft(path, pathMarks)
	if inner, step := o.first(path); step != "" {
		return inner.find(path[len(step):])
	}
	return o
}

// first returns the value with which a path begins, and its key or index. A key may have dots in it.
func (o outline) first(path string) (found outline, step string) {
	if o.list {
		step = path[:len(path)-len(strings.TrimLeft(path, "0123456789"))]
		if i, err := strconv.Atoi(step); err == nil && i < len(o.inner) {
			return o.inner[i], step
		}
		return outline{}, ""
	}
	for _, field := range o.inner {
		rest, begins := strings.CutPrefix(path, field.key)
		whole := rest == "" || strings.IndexByte(pathMarks, rest[0]) >= 0
		if begins && whole && field.key != "" && (step == "" || len(field.key) <= len(step)) {
			found, step = field, field.key
		}
	}
	return found, step
}

// duplicateKeys appends the repeated keys. Those of an anchor are listed once, where it is written.
func (o outline) duplicateKeys(found []DuplicateKey) []DuplicateKey {
	seen := map[string]int{}
	for _, inner := range o.inner {
		if inner.copied {
			continue
		}
		if first, ok := seen[inner.key]; ok {
			found = append(found, DuplicateKey{Key: inner.key, Line: inner.line, First: first})
		} else if !o.list {
			seen[inner.key] = inner.line
		}
		found = inner.duplicateKeys(found)
	}
	return found
}
