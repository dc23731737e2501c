package registry

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/contour"
	"github.com/haldane-cd/haldane/internal/resource/router/gatewayapi"
	"github.com/haldane-cd/haldane/internal/resource/router/gloo"
	"github.com/haldane-cd/haldane/internal/resource/router/istio"
	"github.com/haldane-cd/haldane/internal/resource/router/knative"
	"github.com/haldane-cd/haldane/internal/resource/router/kuma"
	"github.com/haldane-cd/haldane/internal/resource/router/nginx"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/internal/resource/router/skipper"
	"github.com/haldane-cd/haldane/internal/resource/router/smi"
	"github.com/haldane-cd/haldane/internal/resource/router/traefik"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/golden"
	"github.com/haldane-cd/haldane/test/framework/routertest"
)

// The golden file has each provider's success rate and duration, with a line for each meter.
func TestGoldenQueries(t *testing.T) {
	c := routertest.Meshed(t, `ingressRef: {name: web}, routeRef: {name: web}`)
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
		for _, query := range []func(promql.Series, string) string{promql.Series.SuccessRate, promql.Series.Duration} {
			var lines []string
			for _, m := range series.Canary {
				if text := query(promql.Series{Canary: []promql.Meter{m}}, "1m"); text != "" {
					lines = append(lines, text)
				}
			}
			fmt.Fprintf(&out, "%s\n\n", strings.Join(router.Distinct(lines), "\nor "))
		}
	}
	golden.Assert(t, "testdata/queries.golden.promql", out.String())
}

func TestNoQueryReadsEveryTargetOrEverySidecar(t *testing.T) {
	c := routertest.Meshed(t, `ingressRef: {name: web}, routeRef: {name: web}`)
	for provider, r := range routers {
		series, _ := r.Series(c)
		for _, m := range slices.Concat(series.Canary, series.Primary) {
			if len(m.Scrapes) == 0 || slices.Contains(m.Scrapes, "up") || slices.Contains(m.Scrapes, "istio_build") {
				t.Errorf("%s tells scrapes by %q", provider, m.Scrapes)
			}
		}
	}
}

func TestCountersArePlainSelectorsThatDifferBySide(t *testing.T) {
	c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{
		TargetRef:  v1beta1.LocalObjectReference{Kind: "Deployment", Name: "web.v1"},
		IngressRef: &v1beta1.LocalObjectReference{Name: "web"},
		RouteRef:   &v1beta1.LocalObjectReference{Name: "web"},
		Service:    &v1beta1.CanaryService{Port: 80},
	}}
	c.Name, c.Namespace = "web", "shop"
	for provider, r := range routers {
		series, ok := r.Series(c)
		if !ok {
			continue
		}
		canary, primary, ok := series.Counters()
		if !ok {
			continue
		}
		if len(canary) != len(primary) {
			t.Fatalf("%s has %d ways for the canary, and %d for the primary", provider, len(canary), len(primary))
		}
		for i, side := range canary {
			if (side.Requests == nil) != (side.Errors == nil) || (side.Histogram == nil) != (side.Unit == 0) {
				t.Errorf("%s gives half of a pair: %+v", provider, side)
			}
			ours, theirs := allOf(side), allOf(primary[i])
			for _, selector := range slices.Concat(ours, theirs) {
				if slices.Contains(ours, selector) && slices.Contains(theirs, selector) {
					t.Errorf("%s counts both sides by %s", provider, selector)
				}
				_, err := parser.NewParser(parser.Options{}).ParseMetricSelector(selector)
				if err != nil || !strings.HasSuffix(selector, "}") {
					t.Errorf("%s: %q is not a plain selector: %v", provider, selector, err)
				}
			}
		}
	}
}

func allOf(s promql.Selectors) []string {
	return slices.Concat(s.Requests, s.Errors, s.Unreached, s.Histogram)
}

func TestQueriesParseAndFitVictoriaMetricsWithTheLongestNames(t *testing.T) {
	name := strings.Repeat("w", 55)
	c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{
		TargetRef:  v1beta1.LocalObjectReference{Kind: "Deployment", Name: name},
		IngressRef: &v1beta1.LocalObjectReference{Name: name},
		RouteRef:   &v1beta1.LocalObjectReference{Name: name},
		Service:    &v1beta1.CanaryService{Port: 80},
	}}
	c.Namespace = strings.Repeat("n", 63)
	for provider, r := range routers {
		classic, ok := r.Series(c)
		if !ok {
			t.Fatalf("%s has no series", provider)
		}
		for _, s := range []promql.Series{classic, classic.Native()} {
			const window = "12345s"
			primary, _ := s.PrimaryRequests(window)
			queries := []string{
				s.SuccessRate(window), s.Duration(window), s.CanaryRequests(window), primary, s.Present(),
			}
			for _, query := range queries {
				_, err := parser.NewParser(parser.Options{}).ParseExpr(query)
				if query != "" && err != nil || len(query) > promql.MaxQueryLen {
					t.Errorf("%s has a query of %d bytes: %v", provider, len(query), err)
				}
			}
		}
	}
}

func TestNamesStayTextInBuiltins(t *testing.T) {
	for provider, r := range routers {
		if provider == skipper.Provider { // it turns all but letters and digits into underscores
			continue
		}
		canary := routertest.Edited(t, `routeRef: {name: web}`)
		canary.Spec.TargetRef.Name = `a"} or up{x="\|b*`
		for _, name := range []string{v1beta1.RequestSuccessRateMetric, v1beta1.RequestDurationMetric} {
			query, _ := routertest.Builtin(r, canary, name)
			expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
			if err != nil {
				t.Fatalf("%s: %s: %v", provider, query, err)
			}
			for _, selector := range parser.ExtractSelectors(expr) {
				var values string
				for _, m := range selector {
					values += m.Value + " "
				}
				// A short selector counts scrapes, and has no name in it.
				short := len(selector) <= 2 || strings.Contains(values, "istio_build")
				named := !short || strings.Contains(values, "_bucket")
				if named && !strings.Contains(values, regexp.QuoteMeta(canary.Spec.TargetRef.Name)) {
					t.Errorf("%s: the name is not literal text in %v", provider, selector)
				}
			}
		}
	}
}

func TestOnlyTheProxysOwnSeriesCoverAServiceTarget(t *testing.T) {
	canary := routertest.Load(t, "minimal")
	canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	byService := []string{
		istio.Provider, nginx.Provider, "smi:v1alpha1", "smi:v1alpha2", "smi:v1alpha3", traefik.Provider,
		contour.Provider,
		gloo.Provider, kuma.Provider, kuma.HTTPProvider, gatewayapi.Provider, gatewayapi.BetaProvider,
	}
	for provider, r := range routers {
		if query, ok := routertest.Builtin(r, canary,
			v1beta1.RequestSuccessRateMetric); ok != slices.Contains(byService, provider) {
			t.Errorf("%s: got %q, %t", provider, query, ok)
		}
	}
}

// The values are spelled as each vendor's source builds them.
func TestSeriesTellTheSidesApart(t *testing.T) {
	c := routertest.Meshed(t, `targetRef: {name: my-app}, service: {name: my-web}, ingressRef: {name: my.front}`)
	for _, want := range []struct {
		r                      router.Router
		label, canary, primary string
	}{
		{contour.Router{}, "envoy_cluster_name", "shop_my-web-canary_80", "shop_my-web-primary_80"},
		{gloo.Router{}, "envoy_cluster_name", "shop-my-web-canaryupstream-80_shop",
			"shop-my-web-primaryupstream-80_shop"},
		{kuma.TrafficRoute{}, "service", "my-web-canary_shop_svc_80", "my-web_shop_svc_80"},
		{kuma.MeshHTTPRoute{}, "envoy_cluster_name", "default_my-web-canary_shop__msvc_80",
			"kri_msvc_default_east_shop_my-web-primary_http"},
		{routers[smi.LinkerdProvider], "deployment", "my-app", "my-app-primary"},
		{routers[smi.OSMProvider], "destination_name", "my_app", "my_app_primary"},
		{skipper.Router{}, "route", "kube_shop__my_front_canary__a_example_____my_web_canary",
			"kube_shop__my_front_canary__a_example_____my_web_primary"},
		{knative.Router{Latest: "web-00002", Primary: "web-00001"}, "envoy_cluster_name", "shop/web-00002",
			"shop/web-00001"},
	} {
		selects := func(side promql.Counters, value string) bool {
			matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(side[0].Requests[0])
			assert.Must(t, err)
			for _, m := range matchers {
				if m.Name == want.label {
					return regexp.MustCompile("^(?:" + m.Value + ")$").MatchString(value)
				}
			}
			return false
		}
		series, _ := want.r.Series(c)
		canary, primary, _ := series.Counters()
		if !selects(canary, want.canary) || selects(canary, want.primary) || !selects(primary, want.primary) ||
			selects(primary, want.canary) {
			t.Errorf("%s and %s do not tell %s from %s",
				canary[0].Requests[0], primary[0].Requests[0], want.canary, want.primary)
		}
	}
}
