package dashboard

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// valueLimit keeps a ConfigMap of a megabyte out of every frame.
const valueLimit = 2000

// change is one difference between two revisions.
type change struct {
	Path string `json:"path"`
	// Before and After are nil where the field is absent. Of text with several lines, they leave out those that both
	// begin and end with.
	Before *string `json:"before,omitempty"`
	After  *string `json:"after,omitempty"`
	// Note stands in for values that are not shown.
	Note string `json:"note,omitempty"`
}

// jsonObject holds the single values of an object as text, by path.
type jsonObject map[string]string

func templateChanges(before, after workload.Template) []change {
	flatten := func(t workload.Template) jsonObject {
		f := jsonObject{}
		for part, value := range t.Normal() {
			f.add(part, value)
		}
		return f
	}
	var images, rest []change
	for _, c := range flatten(before).changesTo(flatten(after), "") {
		if c.Path = strings.TrimPrefix(c.Path, "spec."); strings.HasSuffix(c.Path, "].image") {
			images = append(images, c)
		} else {
			rest = append(rest, c)
		}
	}
	return append(images, rest...)
}

// add walks a JSON value. Items go by their names, so that one that is inserted does not change all that follow it.
func (f jsonObject) add(path string, value any) {
	if text, ok := value.(string); ok {
		f[path] = text
		return
	}
	object, _ := value.(map[string]any)
	for key, inner := range object {
		f.add(path+"."+key, inner)
	}
	items := byName(value)
	for name, item := range items {
		f.add(path+"["+name+"]", item)
	}
	if len(object)+len(items) == 0 {
		text, _ := json.Marshal(value) // it came from JSON
		f[path] = string(text)
	}
}

// byName returns the objects of a list without their names, under those names. One whose name is missing or taken goes
// by its place.
func byName(value any) map[string]any {
	list, _ := value.([]any)
	items := map[string]any{}
	for i, item := range list {
		object, ok := item.(map[string]any)
		if !ok {
			return nil
		}
		if name, _ := object["name"].(string); name != "" && items[name] == nil {
			object = maps.Clone(object)
			delete(object, "name")
			items[name] = object
		} else {
			items[fmt.Sprint("#", i)] = object
		}
	}
	return items
}

func (f jsonObject) changesTo(next jsonObject, prefix string) (changes []change) {
	for _, path := range sets.List(sets.KeySet(f).Union(sets.KeySet(next))) {
		before, was := f[path]
		after, is := next[path]
		if was == is && before == after {
			continue
		}
		before, after = differingLines(before, after)
		changes = append(changes,
			change{Path: prefix + path, Before: truncated(before, was), After: truncated(after, is)})
	}
	return changes
}

func differingLines(before, after string) (string, string) {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return strings.Join(a, ""), strings.Join(b, "")
}

func truncated(text string, present bool) *string {
	if !present {
		return nil
	}
	if len(text) > valueLimit {
		text = strings.ToValidUTF8(text[:valueLimit], "") + "…"
	}
	return &text
}

// configChanges compares tracked config. read returns the data of a ConfigMap, or nil.
func configChanges(before, after []revision.Config, read func(name string) jsonObject) (changes []change) {
	find := func(list []revision.Config, c revision.Config) int {
		return slices.IndexFunc(list, func(other revision.Config) bool { return other.ConfigName == c.ConfigName })
	}
	title := func(c revision.Config) string { return fmt.Sprintf("%s %s", c.Kind, c.Name) }
	note := func(c revision.Config, text string) { changes = append(changes, change{Path: title(c), Note: text}) }
	for _, c := range after {
		switch i := find(before, c); {
		case i < 0:
			note(c, "Added.")
		case before[i].Hash == c.Hash:
		case (c.IsUnknown() || before[i].IsUnknown()) && (!c.IsOpaque() || !before[i].IsOpaque()):
			if c.Copy != before[i].Copy {
				note(c, "It has a new copy, whose data may be the same. The dashboard does not read Secrets.")
			}
		case c.Kind == workload.Secret:
			note(c, "Its data changed. The dashboard does not read Secrets.")
		default:
			changes = append(changes, dataChanges(title(c), read(before[i].Copy), read(c.Copy))...)
		}
	}
	for _, c := range before {
		if find(after, c) < 0 {
			note(c, "Removed.")
		}
	}
	return changes
}

func dataChanges(title string, before, after jsonObject) []change {
	if before == nil || after == nil {
		return []change{{Path: title, Note: "Its data changed, and its stored copies could not be read."}}
	}
	if changes := before.changesTo(after, title+": "); len(changes) > 0 {
		return changes
	}
	return []change{{Path: title, Note: "Its binary data changed."}}
}
