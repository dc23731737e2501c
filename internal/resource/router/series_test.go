package router

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// The golden file has each provider's success rate and duration, with a line for each meter.
func TestGoldenQueries(t *testing.T) {
	c := meshed(t, `ingressRef: {name: web}, routeRef: {name: web}`)
	var out strings.Builder
	first := map[string]string{}
	for _, provider := range slices.Sorted(maps.Keys(routers)) {
		series, _ := routers[provider].Series(c)
		if same := first[series.SuccessRate("1m")]; same != "" {
			fmt.Fprintf(&out, "# %s: as %s\n\n", provider, same)
			continue
		}
		first[series.SuccessRate("1m")] = provider
		fmt.Fprintf(&out, "# %s\n# %s\n", provider, series.Missing())
		for _, query := range []func(Series, string) string{Series.SuccessRate, Series.Duration} {
			var lines []string
			for _, m := range series.canary {
				if text := query(Series{canary: []meter{m}}, "1m"); text != "" {
					lines = append(lines, text)
				}
			}
			fmt.Fprintf(&out, "%s\n\n", strings.Join(distinct(lines), "\nor "))
		}
	}
	assertGolden(t, "testdata/queries.golden.promql", out.String())
}

func TestNoQueryReadsEveryTargetOrEverySidecar(t *testing.T) {
	c := meshed(t, `ingressRef: {name: web}, routeRef: {name: web}`)
	for provider, router := range routers {
		series, _ := router.Series(c)
		for _, m := range slices.Concat(series.canary, series.primary) {
			if len(m.scrapes) == 0 || slices.Contains(m.scrapes, "up") || slices.Contains(m.scrapes, "istio_build") {
				t.Errorf("%s tells scrapes by %q", provider, m.scrapes)
			}
		}
	}
}
