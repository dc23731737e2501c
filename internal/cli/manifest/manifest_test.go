package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

const two = "kind: A\nspec:\n  port: 1\n---\nkind: B\nspec:\n  port: 2\n"

func parsed(t *testing.T, text string) *Set {
	t.Helper()
	s := &Set{}
	assert.Must(t, s.Parse("in", []byte(text)))
	return s
}

// summary gives each object's kind, port and the line of that port, and then each fault.
func summary(s *Set) string {
	var parts []string
	for _, d := range s.Documents {
		spec, _ := d.Object["spec"].(map[string]any)
		port := fmt.Sprint(spec["port"])
		if number, ok := spec["port"].(float64); ok {
			port = fmt.Sprintf("%.1f", number)
		}
		parts = append(parts, fmt.Sprintf("%s=%s@%d", d.GetKind(), port, d.Line("spec.port")))
	}
	for _, f := range s.Errors {
		parts = append(parts, fmt.Sprintf("fault@%d %s", f.Line, f.Fix))
	}
	return strings.Join(parts, " ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	for name, c := range map[string]struct{ text, want string }{
		"plain":                {two, "A=1@3 B=2@7"},
		"CRLF and a BOM":       {"\uFEFF" + strings.ReplaceAll(two, "\n", "\r\n"), "A=1@3 B=2@7"},
		"CR":                   {strings.ReplaceAll(two, "\n", "\r"), "A=1@3 B=2@7"},
		"joined, with BOMs":    {strings.Replace(two, "---", "\uFEFF---", 1), "A=1@3 B=2@7"},
		"UTF-16":               {utf16, "A=1@3 B=2@7"},
		"UTF-16 with no BOM":   {utf16[2:], "fault@1 save it as UTF-8"},
		"Latin-1":              {"# caf\xe9\n" + two, "A=1@4 B=2@8"},
		"empty documents":      {"%YAML 1.1\n--- # one\n---\n# nothing\n---  \n" + two + "...\n", "A=1@8 B=2@12"},
		"a YAML 1.1 boolean":   {"kind: A\nspec: {port: on}", "A=true@2"},
		"hyphens in a block":   {"kind: A\ntext: |\n  ---\nspec: {port: 1}", "A=1@4"},
		"an anchor":            {"kind: A\nbase: &b\n  port: 1\nspec:\n  <<: *b", "A=1@3"},
		"two merged anchors":   {"kind: A\na: &a {port: 1}\nb: &b {port: 2}\nspec:\n  <<: [*a, *b]", "A=1@2"},
		"broken, with aliases": {"kind: A\na: &a 1\nb: *a\nspec:\n\tport: 1", "fault@5 indent with spaces"},
		"JSON": {"{\n\t\"kind\": \"A\",\n\t\"spec\": {\"port\": 1}\n}\n{\"kind\": \"B\",\n" +
			"\"spec\": {\"port\": 2.5}}", "A=1@3 B=2.5@6"},
		"a needless point": {`{"kind": "A", "spec": {"port": 80.0}}`, "A=80@1"},
		"a fence":          {"```yaml\nkind: A\n```", "fault@1 remove the Markdown fence"},
		"a no-break space": {"kind:\u00a0A\nspec: 1", "fault@2 replace its no-break spaces"},
		"a List":           {"kind: List\nitems:\n- kind: A\n  spec: {port: 1}\n- kind: B", "A=1@4 B=<nil>@5"},
		"a typed list":     {`{"kind": "AList", "items": [{"spec": {"port": 1}}]}`, "A=1@1"},
		"values":           {"replicas: 2\n---\n- op: add", ""},
		"helm --dry-run": {"NAME: web\nHOOKS:\nMANIFEST:\n---\n" + two + "\nNOTES:\nThanks: [ for\nall",
			"A=1@7 B=2@11"},
		"one broken": {"kind: A\nspec:\n\tport: 1\n---\nkind: B",
			"B=<nil>@5 fault@3 indent with spaces, not tabs"},
		"a template": {"---\nkind: A\nspec:\n  {{- toYaml . }}", "fault@4 if it is a chart's template"},
	} {
		s := parsed(t, c.text)
		if got := summary(s); got != c.want && (!strings.Contains(c.want, "fault") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLineOfAKeyWithDots(t *testing.T) {
	s := parsed(t, "kind: A\nlist:\n- a: 1\n- labels:\n    x.y/z: 1\n")
	for path, want := range map[string]int{
		"list[1].labels[x.y/z]": 5, "list[1].labels.x.y/z": 5, "list[0].b": 3, "list[7]": 2, "other": 1,
	} {
		if got := s.Documents[0].Line(path); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for path, text := range map[string]string{
		"a.yaml": two, "sub/b.YML": "kind: C", "sub/broken.json": "{", ".git/c.yaml": "kind: D", "notes.md": "kind: E",
	} {
		path = filepath.Join(dir, path)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write would fail
		assert.Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	s, err := Read([]string{dir, filepath.Join(dir, "a.yaml"), "-"}, strings.NewReader("kind: F"))
	assert.Must(t, err)
	if got := summary(s); !strings.HasPrefix(got, "A=1@3 B=2@7 C=<nil>@1 F=<nil>@1 fault@1") || !s.Errors[0].Unrelated {
		t.Errorf("got %s, %+v", got, s.Errors)
	}
	if _, err := Read([]string{"absent.yaml"}, nil); err == nil ||
		!strings.HasPrefix(err.Error(), "cannot read absent.yaml: no such file") {
		t.Errorf("got %v", err)
	}
}
