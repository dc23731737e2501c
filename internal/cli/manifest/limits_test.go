package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// The real program meets large input in internal/cli. These begin with nearly all of a limit used.

func TestTheLimitsCountAllFilesTogether(t *testing.T) {
	const aliased = "a: &a [0123456789]\nb: [*a, *a, *a, *a]"
	for name, c := range map[string]struct {
		text string
		fits usage
		want error
	}{
		"values":                    {"a: [1, 2]", usage{values: maxValues - 3}, errValues},
		"values that aliases bring": {aliased, usage{values: maxValues - 11}, errValues},
		"bytes that aliases bring":  {aliased, usage{bytes: maxBytes - 52}, errBytes},
		"bytes that escapes bring":  {"a: <<<<", usage{bytes: maxBytes - 25}, errBytes},
		"a broken document":         {"a: [1, 2", usage{values: maxValues - 3}, errValues},
		"JSON that is no YAML":      {`{"a": ["\ud83d\ude00", 2]}`, usage{values: maxValues - 3}, errValues},
		"mappings":                  {"a: {b: {}}", usage{mappings: maxMappings - 3}, errMappings},
		"documents":                 {"a: 1\n---\nb: 1", usage{documents: maxDocuments - 2}, errDocuments},
	} {
		s := &Set{used: c.fits}
		if err := s.Parse("in", []byte(c.text)); err != nil {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		if err := s.Parse("next", []byte("a: 1")); !errors.Is(err, c.want) {
			t.Errorf("%s, beyond the limit: got %v, want %v", name, err, c.want)
		}
	}
}

func TestTheLimitOnNesting(t *testing.T) {
	for _, value := range []string{"1", `"\ud83d\ude00"`} { // only JSON has the second
		for depth, want := range map[int]error{maxDepth: nil, maxDepth + 1: errDepth} {
			text := strings.Repeat("[", depth) + value + strings.Repeat("]", depth)
			if err := new(Set).Parse("in", []byte(text)); !errors.Is(err, want) {
				t.Errorf("%s at depth %d: got %v, want %v", value, depth, err, want)
			}
		}
	}
}

func TestTheLimitsOfAFolder(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "b.txt", "c.yaml"} {
		assert.Must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	for _, c := range []struct {
		files, entries int
		want           error
	}{
		{maxFiles - 2, maxFolderEntries - 3, nil}, {maxFiles - 1, 0, errFiles},
		{0, maxFolderEntries - 2, errFolderEntries},
	} {
		l := &loader{files: make([]file, c.files), entries: c.entries, seen: map[string]bool{}}
		if err := l.add(dir, nil); !errors.Is(err, c.want) {
			t.Errorf("after %d files and %d names: got %v, want %v", c.files, c.entries, err, c.want)
		}
	}
}

func TestTheLimitOnEscapes(t *testing.T) {
	const over = maxDocumentBytes/longestEscape + 1
	for name, text := range map[string]string{
		"YAML's own escapes":   `a: "` + strings.Repeat(`\0`, over) + `"`,
		"binary":               "a: !!binary " + strings.Repeat("////", over/3+1),
		"JSON that is no YAML": `["\ud83d\ude00` + strings.Repeat("&", over) + `"]`,
	} {
		if err := new(Set).Parse("in", []byte(text)); !errors.Is(err, errEscapedBytes) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyAFoundDocumentThatIsNotOursIsPassedOver(t *testing.T) {
	const text = "a: &a [*a]\n---\nkind: A\n"
	s := &Set{}
	if err := s.parse(file{text: text, found: true}); err != nil || len(s.Skipped) != 1 || len(s.Documents) != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
	if s.used.values < maxDepth {
		t.Errorf("its parsing counts as %d values", s.used.values)
	}
	for _, f := range []file{
		{text: text},
		{text: text + "apiVersion: flagger.app/v1beta1", found: true},
		{text: text + `apiVersion: "flagger.app\/v1beta1"`, found: true},
	} {
		if err := new(Set).parse(f); !errors.Is(err, errDepth) {
			t.Errorf("%+v: got %v", f, err)
		}
	}
}
