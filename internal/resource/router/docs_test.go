package router

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheTableOfRoutersIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../../docs/routers.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Provider | Weights | Match | Mirror | Affinity | Verified by |\n|---|---|---|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	got := map[string][]string{}
	for row := range strings.Lines(table) {
		cells := strings.Split(strings.Trim(row, "| \n"), " | ")
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cells[0], -1) {
			got[name[1]] = cells[1 : len(cells)-1]
		}
	}

	all, want := maps.Clone(routers), map[string][]string{}
	all[KnativeProvider] = Knative{}
	for provider, router := range all {
		for _, has := range []func(Features) bool{
			func(f Features) bool { return f.Splits }, func(f Features) bool { return f.Matches },
			func(f Features) bool { return f.Mirrors }, func(f Features) bool { return f.Sticks },
		} {
			cell := "no"
			if has(router.Features()) {
				cell = "yes"
			} else if slices.ContainsFunc(Forms(router), func(form Router) bool { return has(form.Features()) }) {
				cell = "with `routeRefs`"
			}
			want[provider] = append(want[provider], cell)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/routers.md (-code +page):\n%s", diff)
	}
}
