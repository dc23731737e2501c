package manifest

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzParse(f *testing.F) {
	seeds := []string{
		two, "%YAML 1.1\n--- # Source: a/b.yaml\nkind: A\ntext: |\n  ---\nspec: {port: on, port: 2}\n...\n",
		"kind: List\nitems:\n- &a {kind: A, spec: &s {port: 1}}\n- <<: [*a]\n  b: [*s, !!binary aGk=]\n  ? c\n  : d\n",
		"{\n\t\"kind\": \"AList\", \"items\": [{\"spec\": {\"port\": 80.0}}]\n}\n[{\"kind\": \"B\"}]",
		"NAME: web\nMANIFEST:\n---\nkind: A\nNOTES:\nThanks: [ for\n",
	}
	fuzz.Text(f, 60, seeds, func(t *testing.T, text string) {
		s := &Set{}
		if err := s.Parse("in", []byte(text)); err != nil {
			if _, ok := errors.AsType[limitError](err); !ok {
				t.Errorf("it fails, and not for a limit: %v", err)
			}
			return
		}
		for _, parseErr := range s.Errors {
			if parseErr.Line < 1 || parseErr.Line > len(text)+1 || parseErr.Fix == "" {
				t.Errorf("the fault is %+v", parseErr)
			}
		}
		for _, d := range s.Documents {
			if line := d.Line("spec.port"); line < 1 || line > len(text)+1 || len(d.DuplicateKeys()) > len(text) {
				t.Errorf("the port is on line %d, and the repeats are %v", line, d.DuplicateKeys())
			}
			written, err := utiljson.Marshal(d.Object)
			assert.Must(t, err)
			if strings.Contains(string(written), "\uFEFF") { // which only an escape can bring in
				continue
			}
			if again := parsed(t, string(written)).Documents; len(again) != 1 ||
				!reflect.DeepEqual(again[0].Object, d.Object) {
				t.Errorf("%s is not read back as it was", written)
			}
		}
	})
}

func FuzzWindowsSavesTheSameFile(f *testing.F) {
	seeds := []string{two, "kind: A\nspec:\n  port: >\n    a\n\n    b\n---\n\t- broken"}
	fuzz.Text(f, 60, seeds, func(t *testing.T, text string) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\r", "")
		plain, windows := &Set{}, &Set{}
		plainErr := plain.Parse("in", []byte(text))
		windowsErr := windows.Parse("in", []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
		if (plainErr == nil) != (windowsErr == nil) || summary(plain) != summary(windows) {
			t.Errorf("it is read as %s (%v), and with a BOM and CRLF as %s (%v)",
				summary(plain), plainErr, summary(windows), windowsErr)
		}
	})
}
