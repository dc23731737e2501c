package client

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxInterned is the length up to which equal strings are kept once. Keys, names and namespaces fit.
const maxInterned = 64

var seed = maphash.MakeSeed()

// decoder reads JSON, in one pass, into what an unstructured object holds: whole numbers are int64.
type decoder struct {
	json jsontext.Decoder
	// interned holds strings that were seen, boxed, in the slot that their hash picks.
	interned [1024]any
	// skipListItems leaves out the "k:" and "v:" keys, by which managedFields names list items.
	skipListItems bool
}

func (d *decoder) reset(r io.Reader) *decoder {
	d.json.Reset(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return d
}

// members calls read with each name of the next object. read must consume the value.
func (d *decoder) members(read func(name string) error) error {
	return d.between('{', '}', func() error {
		name, err := d.scalar()
		if err != nil {
			return err
		}
		text, _ := name.(string) // the tokenizer allows no other name
		return read(text)
	})
}

// between reads the next object or array, and calls read to consume each of its members or items.
func (d *decoder) between(open, end jsontext.Kind, read func() error) error {
	token, err := d.json.ReadToken()
	if err == nil && token.Kind() != open {
		return fmt.Errorf("expected %v in JSON, and found %v", open, token.Kind())
	}
	for err == nil && d.json.PeekKind() != end {
		err = read()
	}
	if err == nil {
		_, err = d.json.ReadToken()
	}
	return err
}

func (d *decoder) value() (any, error) {
	switch d.json.PeekKind() {
	case '{':
		return d.object()
	case '[':
		list := []any{}
		err := d.between('[', ']', func() error {
			item, err := d.value()
			list = append(list, item)
			return err
		})
		return list, err
	default:
		return d.scalar()
	}
}

func (d *decoder) object() (map[string]any, error) {
	fields := map[string]any{}
	return fields, d.members(func(name string) (err error) {
		if d.skipListItems && (strings.HasPrefix(name, "k:") || strings.HasPrefix(name, "v:")) {
			return d.json.SkipValue()
		}
		fields[name], err = d.value()
		return err
	})
}

// objectForCache reads an object for a cache. Nothing there asks who manages an item of a list, and those
// entries of managedFields are a third of a workload.
func (d *decoder) objectForCache() (map[string]any, error) {
	fields, metadata := map[string]any{}, map[string]any{}
	return fields, d.members(func(name string) (err error) {
		if name != "metadata" || d.json.PeekKind() != '{' {
			fields[name], err = d.value()
			return err
		}
		fields[name] = metadata
		return d.members(func(name string) (err error) {
			d.skipListItems = name == "managedFields"
			metadata[name], err = d.value()
			d.skipListItems = false
			return err
		})
	})
}

func (d *decoder) scalar() (any, error) {
	raw, err := d.json.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case '"':
		return d.text(raw), nil
	case 't', 'f':
		return raw[0] == 't', nil
	case 'n':
		return nil, nil
	}
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return n, nil
	}
	return strconv.ParseFloat(string(raw), 64)
}

func (d *decoder) text(quoted []byte) any {
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		text, _ = jsontext.AppendUnquote(nil, quoted) // its only complaint is invalid UTF-8, which it replaces
	}
	if len(text) > maxInterned {
		return string(text)
	}
	slot := &d.interned[maphash.Bytes(seed, text)%uint64(len(d.interned))]
	if known, ok := (*slot).(string); !ok || known != string(text) {
		*slot = string(text)
	}
	return *slot
}
