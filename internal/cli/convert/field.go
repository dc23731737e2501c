package convert

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
)

// reading is one pass over a document.
type reading struct {
	*report
	document *manifest.Document
	// opened has the paths of the mappings and lists that were looked into, and taken those that are dealt with.
	opened, taken map[string]bool
}

// field is a place in a document, which may be absent. Reading its value, or reporting on it, takes it.
type field struct {
	*reading
	path  string
	value any
}

func (r *report) read(d *manifest.Document) field {
	return field{reading: &reading{r, d, map[string]bool{}, map[string]bool{}}, value: d.Object}
}

func (f field) exists() bool { return f.value != nil }

func (f field) get(keys ...string) field {
	for _, key := range keys {
		value := as[map[string]any](f, "a mapping")[key]
		f.opened[f.path] = true
		if strings.ContainsAny(key, ".[]") || key == "" {
			f.path += "[" + strconv.Quote(key) + "]"
		} else {
			f.path = strings.TrimPrefix(f.path+"."+key, ".")
		}
		f.value = value
	}
	return f
}

func (f field) keys() []string {
	f.opened[f.path] = true
	return slices.Sorted(maps.Keys(as[map[string]any](f, "a mapping")))
}

func (f field) items() (items []field) {
	f.opened[f.path] = true
	for i, value := range as[[]any](f, "a list") {
		items = append(items, field{f.reading, fmt.Sprintf("%s[%d]", f.path, i), value})
	}
	return items
}

// as returns the zero value for a field that is absent, or has another type, which makes the input invalid.
func as[T any](f field, what string) T {
	value, ok := f.value.(T)
	if !ok && f.exists() {
		f.invalid("must be %s", what)
	}
	return value
}

func (f field) take() field {
	f.taken[f.path] = true
	return f
}

func (f field) text() string { return as[string](f.take(), "a string") }

func (f field) texts() (texts []string) {
	for _, item := range f.items() {
		texts = append(texts, item.text())
	}
	return texts
}

func (f field) required() string {
	if f.text() == "" {
		f.invalid("is required")
	}
	return f.text()
}

func (f field) flag() bool { return as[bool](f.take(), "true or false") }

// number reads a whole number that is not negative.
func (f field) number(fallback int32) int32 {
	if !f.exists() {
		return fallback
	}
	n := as[int64](f.take(), "a whole number")
	if n < 0 || n > math.MaxInt32 {
		f.invalid("must be from 0 to %d", math.MaxInt32)
		return fallback
	}
	return int32(n)
}

// duration reads seconds, or a number with a unit.
func (f field) duration() time.Duration {
	if !f.take().exists() {
		return 0
	}
	text := fmt.Sprint(f.value)
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		f.invalid("must be a length of time, such as 30s, 5m or 1h")
		return 0
	}
	return d
}

// copyTo carries some fields of a mapping over as they are.
func copyTo(to map[string]any, from field, keys ...string) {
	for _, key := range keys {
		if f := from.get(key).take(); f.exists() {
			to[key] = runtime.DeepCopyJSONValue(f.value)
		}
	}
}

func (f field) finding(level Level, message, fix string) Finding {
	d := f.document
	return Finding{
		File: d.File, Line: d.Line(f.path), Level: level, Object: d.GetKind() + "/" + d.GetName(), Field: f.path,
		Message: message, Fix: fix,
	}
}

// differs reports a change of meaning that concerns the field, and leaves what is below it to be read.
func (f field) differs(fix, format string, args ...any) {
	f.findings = append(f.findings, f.finding(Differs, fmt.Sprintf(format, args...), fix))
}

func (f field) note(fix, format string, args ...any) {
	f.findings = append(f.findings, f.finding(Note, fmt.Sprintf(format, args...), fix))
}

// drop leaves the whole field out, and says so if it is there.
func (f field) drop(level Level, why, fix string) {
	if f.take().exists() {
		f.findings = append(f.findings, f.finding(level, "is left out: "+why, fix))
	}
}

func (f field) invalid(format string, args ...any) {
	at := f.finding("", "", "")
	f.err = cmp.Or(f.err, fmt.Errorf("cannot convert %s:%d: %s: %s %s",
		at.File, at.Line, at.Object, cmp.Or(f.path, "it"), fmt.Sprintf(format, args...)))
}

// reportUnread names everything at or below the field that no part of the conversion has dealt with.
func (f field) reportUnread() {
	_, isList := f.value.([]any)
	switch {
	case f.taken[f.path]:
	case !f.opened[f.path]:
		f.drop(Differs, "convert does not know this field here",
			"correct it if it is misspelt or misplaced, or else carry it over by hand")
	case isList:
		for _, item := range f.items() {
			item.reportUnread()
		}
	default:
		for _, key := range f.keys() {
			f.get(key).reportUnread()
		}
	}
}
