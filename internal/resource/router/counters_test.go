package router

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestCountersArePlainSelectorsThatDifferBySide(t *testing.T) {
	c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{
		TargetRef:  v1beta1.LocalObjectReference{Kind: "Deployment", Name: "web.v1"},
		IngressRef: &v1beta1.LocalObjectReference{Name: "web"},
		RouteRef:   &v1beta1.LocalObjectReference{Name: "web"},
		Service:    &v1beta1.CanaryService{Port: 80},
	}}
	c.Name, c.Namespace = "web", "shop"
	for provider, router := range routers {
		series, ok := router.Series(c)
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

func allOf(s Selectors) []string {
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
	for provider, router := range routers {
		classic, ok := router.Series(c)
		if !ok {
			t.Fatalf("%s has no series", provider)
		}
		for _, s := range []Series{classic, classic.Native()} {
			const window = "12345s"
			primary, _ := s.PrimaryRequests(window)
			queries := []string{
				s.SuccessRate(window), s.Duration(window), s.CanaryRequests(window), primary, s.Present(),
			}
			for _, query := range queries {
				_, err := parser.NewParser(parser.Options{}).ParseExpr(query)
				if query != "" && err != nil || len(query) > maxQueryLen {
					t.Errorf("%s has a query of %d bytes: %v", provider, len(query), err)
				}
			}
		}
	}
}

func TestPodPatternsTellTheSidesApartAtAnyLengthOfName(t *testing.T) {
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		for length := 1; length <= 56; length++ {
			name := strings.Repeat("w", length)
			canary, primary, ok := PodPatterns(v1beta1.LocalObjectReference{Kind: kind, Name: name})
			if !ok {
				t.Fatalf("a %s with a name of %d characters has no patterns", kind, length)
			}
			for workload, want := range map[string][2]bool{name: {true, false}, name + "-primary": {false, true}} {
				prefix := workload + "-"
				if kind == "Deployment" {
					prefix += "5f7b86d9c4-"
				}
				pod := prefix[:min(len(prefix), maxPrefix)] + "x2k9z"
				matches := func(pattern string) bool { return regexp.MustCompile("^(?:" + pattern + ")$").MatchString(pod) }
				if got := [2]bool{matches(canary), matches(primary)}; got != want {
					t.Errorf("pod %s matches %s and %s: %v, want %v", pod, canary, primary, got, want)
				}
			}
		}
	}
}
