package kube

import (
	"encoding/json"
	"reflect"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzOriginal(f *testing.F) {
	type values struct {
		Selector map[string]string
		Replicas *int32
	}
	read := func(text string) (Original[values], string, bool) {
		o := &Object{}
		o.Annotations = map[string]string{OriginalAnnotation: text}
		original, ok := ReadOriginal[values](o)
		return original, ModifiedBy(o), ok
	}
	seeds := []string{
		`{"canary":"web","namespace":"shop","values":{"Selector":{"app":"web"},"Replicas":2},"applied":"a"}`,
	}
	fuzz.Text(f, 400, seeds, func(t *testing.T, text string) {
		original, borrower, ok := read(text)
		if !ok {
			return
		}
		if again, _, ok := read(original.String()); !ok || !reflect.DeepEqual(again, original) ||
			borrower != original.Canary {
			t.Errorf("%+v, borrowed by %q, is read back as %+v", original, borrower, again)
		}
	})
}

func FuzzAnEditLeavesThoseOfOtherCanaries(f *testing.F) {
	seeds := []string{`{"api":{"stable":"api","added":["a"]},"web":{"mirror":true}}`, `{"web":null}`, "null"}
	fuzz.Text(f, 300, seeds, func(t *testing.T, text string) {
		before := map[string]string{editsAnnotation: text, "other": "kept"}
		others := EditsOf(before)
		delete(others, "web")
		edited := WithEdit(before, "web", json.RawMessage(`{"a":1}`))
		if got := string(EditsOf(edited)["web"]); got != `{"a":1}` {
			t.Errorf("the edit is read back as %q", got)
		}
		after := WithEdit(edited, "web", nil)
		want, _ := json.Marshal(others)
		got, _ := json.Marshal(EditsOf(after))
		if string(got) != string(want) || after["other"] != "kept" || before[editsAnnotation] != text {
			t.Errorf("the annotations are left as %q, want the edits %s", after, want)
		}
		if _, marked := after[editsAnnotation]; marked != (len(others) > 0) {
			t.Errorf("the annotations are left as %q", after)
		}
	})
}

// FuzzMergePatch takes two specs. The patch between them is what a route's retreat stores.
func FuzzMergePatch(f *testing.F) {
	seeds := []string{`[{"a":{"b":1,"c":[1,{"d":2}]},"e":"f","g":{}},{"a":{"b":2,"h":{"i":true}},"e":{"j":[]},"g":0}]`}
	fuzz.Text(f, 400, seeds, func(t *testing.T, text string) {
		var specs [2]map[string]any
		if json.Unmarshal([]byte(text), &specs) != nil || hasNull(specs[0]) || hasNull(specs[1]) {
			return
		}
		patch := JSON(fields.MergePatch(specs[0], specs[1]))
		patched, err := jsonpatch.MergePatch(JSON(specs[0]), patch)
		var got map[string]any
		if err != nil || json.Unmarshal(patched, &got) != nil || !reflect.DeepEqual(got, specs[1]) {
			t.Errorf("the patch %s gives %s: %v", patch, patched, err)
		}
	})
}

// hasNull finds what a merge patch cannot set.
func hasNull(value any) (found bool) {
	switch value := value.(type) {
	case map[string]any:
		found = value == nil
		for _, inner := range value {
			found = found || hasNull(inner)
		}
	case []any:
		for _, inner := range value {
			found = found || hasNull(inner)
		}
	}
	return found || value == nil
}
