package provider

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// documented is a row of the first table in docs/providers.md.
type documented struct{ address, keys, verified string }

func documentedProviders(t *testing.T) map[string]documented {
	t.Helper()
	page, err := os.ReadFile(checkout.Path(t, "docs/providers.md"))
	assert.Must(t, err)
	rows := map[string]documented{}
	for _, cells := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| [^|]+ \\| ([^|]+) \\| ([^|]+) \\| ([^|]+) \\|$").
		FindAllStringSubmatch(string(page), -1) {
		rows[cells[1]] = documented{address: cells[2], keys: cells[3], verified: cells[4]}
	}
	return rows
}

// textOf joins the files that match the patterns, which are relative to the checkout.
func textOf(t *testing.T, patterns ...string) string {
	t.Helper()
	var all strings.Builder
	for _, pattern := range patterns {
		files, err := filepath.Glob(checkout.Path(t, pattern))
		assert.Must(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			assert.Must(t, err)
			all.Write(text)
		}
	}
	return all.String()
}

func TestTheDocsTheCRDAndTheExamplesListEveryProvider(t *testing.T) {
	rows := documentedProviders(t)
	if got, want := slices.Sorted(maps.Keys(rows)), slices.Sorted(maps.Keys(providers)); !slices.Equal(got, want) {
		t.Fatalf("the docs list %v, and the code has %v", got, want)
	}
	crd, examples := textOf(t, "artifacts/crds/*metrictemplates.yaml"), textOf(t,
		"artifacts/examples/metric-providers/*")
	realTests := textOf(t, "test/component/providers/*_test.go", "test/integration/release/providers_test.go",
		"test/integration/release/templates_test.go")
	for name, row := range rows {
		if !strings.Contains(crd, "- "+name+"\n") || !strings.Contains(examples, "type: "+name+"\n") {
			t.Errorf("%s is not in the CRD, or has no example", name)
		}
		if tested := regexp.MustCompile(`(?i)type: "?` + name).
			MatchString(realTests); tested != strings.Contains(row.verified, " real ") {
			t.Errorf("%s is said to be verified against %q, but that a test uses real parts is %t", name,
				row.verified, tested)
		}
	}
}

func TestTheDocsSayWhatEachProviderNeeds(t *testing.T) {
	for name, row := range documentedProviders(t) {
		_, err := New(Config{Type: name, Region: "eu-west-1", HasSecret: true})
		if (err != nil) != (row.address == "Required") {
			t.Errorf("%s: the address is given as %q, and without one the error is %v", name, row.address, err)
		}
		_, err = New(Config{Type: name, Region: "eu-west-1", Address: "http://vendor.test"})
		if (err != nil) != strings.HasPrefix(row.keys, "`") {
			t.Errorf("%s: the keys are given as %q, and without a Secret the error is %v", name, row.keys, err)
		}
	}
}

func TestTheDocsGiveTheKeysAndDefaultAddresses(t *testing.T) {
	rows := documentedProviders(t)
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		row := rows[d.config.Type]
		for key := range d.secret {
			assert.Contains(t, row.keys, "`"+key+"`")
		}
		if !strings.HasPrefix(row.address, "`") {
			return
		}
		provider, query := d.at(t, "")
		_, err := provider.Query(t.Context(), anywhere().Wrapped(func(http.RoundTripper) http.RoundTripper {
			return roundTrip(func(r *http.Request) string {
				where := row.address
				if d.secret["newrelic_query_key"] != "" {
					where = textOf(t, "docs/providers.md")
				}
				assert.Contains(t, where, "`https://"+r.URL.Host+"`")
				return d.reply(nil, "")
			})
		}), query)
		assert.Must(t, err)
	})
}
