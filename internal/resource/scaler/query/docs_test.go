package query

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// docTable returns the cells of each row of the table under a heading of the docs.
func docTable(t *testing.T, heading string) [][]string {
	t.Helper()
	page, err := os.ReadFile(checkout.Path(t, "docs/scaler-queries.md"))
	assert.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	var rows [][]string
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "|") {
			rows = append(rows, strings.Split(strings.Trim(line, "| \n"), " | "))
		}
	}
	if len(rows) < 3 {
		t.Fatalf("no table under %q", heading)
	}
	return rows[2:]
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

func codeIn(cell string) []string {
	var spans []string
	for _, m := range codeSpan.FindAllStringSubmatch(cell, -1) {
		spans = append(spans, strings.ReplaceAll(m[1], `\|`, "|"))
	}
	return spans
}

func TestDocumentedLabels(t *testing.T) {
	documented := map[meaning][]string{}
	for _, row := range docTable(t, "Labels") {
		documented[meaning(row[0])] = codeIn(row[1])
	}
	if diff := cmp.Diff(labelTable, documented); diff != "" {
		t.Errorf("labels (-code +docs):\n%s", diff)
	}
}

func TestDocumentedTriggers(t *testing.T) {
	var documented []string
	for _, row := range docTable(t, "Languages") {
		documented = append(documented, codeIn(row[0])...)
	}
	slices.Sort(documented)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(triggers)), documented); diff != "" {
		t.Errorf("triggers (-code +docs):\n%s", diff)
	}
}

func TestDocumentedExamples(t *testing.T) {
	for _, row := range docTable(t, "Examples") {
		in, want := codeIn(row[0])[0], codeIn(row[1])
		if row[1] == "The same" {
			want = []string{in}
		}
		if got, _, err := PromQL(in, web); got != want[0] || err != nil {
			t.Errorf("%s became %s (error: %v), but the docs say %s", in, got, err, want[0])
		}
	}
}
