package component

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// addNative adds a series of the app as a native histogram. Its requests take 125 ms, except the slow ones, 2 s.
func (p *pastSamples) addNative(t *testing.T, classic string, c counter, slowShare float64) {
	t.Helper()
	stream := p.add(t, strings.Replace(classic, "_count", "", 1), c)
	for _, s := range stream.Values {
		count, slow := model.FloatString(s.Value), model.FloatString(math.Round(slowShare*float64(s.Value)))
		stream.Histograms = append(stream.Histograms, model.SampleHistogramPair{
			Timestamp: s.Timestamp,
			Histogram: &model.SampleHistogram{Count: count, Sum: count, Buckets: model.HistogramBuckets{
				{Upper: 0.125, Count: count - slow}, {Upper: 2, Count: slow},
			}},
		})
	}
	stream.Values = nil
}

func nativePast(t *testing.T) *pastSamples {
	t.Helper()
	p := newPastSamples()
	p.add(t, appUp, constant(1))
	p.addNative(t, appCanary+`status="200"}`, counter{at: rising(200)}, 0.25)
	p.addNative(t, appCanary+`status="500"}`, constant(200).missing(0, 39), 0)
	p.addNative(t, appPrimary+`status="200"}`, counter{at: rising(200)}, 0.01)
	return p
}

func TestBuiltinsReadNativeHistograms(t *testing.T) {
	p := nativePast(t)
	series, _ := lookUp(t, "kubernetes").Series(comparing(t, p.namespace, "unused"))
	prometheus3.record(t, p.matrix)
	primary, _ := series.Native().PrimaryRequests("1m")
	// Prometheus stretches the three rises of a native histogram over the whole minute.
	assertNear(t, p.values(t, prometheus3, "kubernetes",
		successRate, inline(series.Native().CanaryRequests("1m")), inline(primary), inline(series.Present()),
	), 80, 1000, 800, 1)

	// A round counts its requests first.
	canary, end := comparing(t, p.namespace, "unused"), p.start.Add(lastScrape*scrapeEvery+time.Second)
	canary.Spec.Analysis.Metrics = []v1beta1.CanaryMetric{successRate}
	checks := analysis.AsOf(end, prometheus3.compile(canary, lookUp(t, "kubernetes")))
	checks = analysis.During(compare.Exposure{Since: p.start, GatherSince: p.start}, checks)
	round := analysis.Measure(t.Context(), httpclient.NewClients(httpclient.Policy{}), checks, nil)[0]
	if ptr.Deref(round.Requests, 0) != 1000 || ptr.Deref(round.Value, 0) != 80 {
		t.Errorf("a round gives %s, of %d requests", describe(round), ptr.Deref(round.Requests, 0))
	}

	victoriaMetrics.record(t, p.matrix) // which turns them into series of its own
	assertNear(t, p.values(t, victoriaMetrics, "kubernetes", successRate), 75)
	for _, store := range []store{prometheus3, victoriaMetrics} {
		if got := p.values(t, store, "kubernetes", duration)[0]; !(1830 < got && got <= 2000) {
			t.Errorf("%s gives %v ms, which is not in the slow requests' bucket", store.name, got)
		}
	}
}

func TestCompareReadsNativeHistograms(t *testing.T) {
	p := nativePast(t)
	prometheus3.record(t, p.matrix)
	const selector = `{namespace="{{ namespace }}",pod=~"{{ pods }}"}`
	for name, c := range map[string]struct {
		above     *float64
		histogram string
		edge      float64
	}{
		"a chosen edge":                  {edge: 0.125},
		"an edge between empty buckets":  {above: new(300.0), edge: math.Exp2(-13.0 / 8)},
		"an edge in a bucket":            {above: new(120.0), edge: 0.125},
		"a template":                     {histogram: "http_request_duration_seconds", edge: 0.125},
		"a template for classic buckets": {histogram: "http_request_duration_seconds_bucket", edge: 0.125},
	} {
		canary := comparing(t, p.namespace, v1beta1.RequestDurationMetric)
		metric := &canary.Spec.Analysis.Metrics[0]
		if metric.Compare.Above = c.above; c.histogram != "" {
			metric.Name, metric.TemplateRef = "waits", &v1beta1.CrossNamespaceObjectReference{Name: "waits"}
		}
		checks := analysis.Compile(canary, analysis.Env{
			MetricsServer: prometheus3.url, Router: lookUp(t, "kubernetes"),
			Template: func(_, _ string) (*v1beta1.MetricTemplate, error) {
				return &v1beta1.MetricTemplate{Spec: v1beta1.MetricTemplateSpec{
					Provider: v1beta1.MetricTemplateProvider{Type: "prometheus", Address: prometheus3.url},
					Query:    "up", Compare: &v1beta1.MetricTemplateCompare{Histogram: c.histogram + selector},
				}}, nil
			},
		})
		got := gatherHistory(t, canary, checks, p.start, 1)
		if got.Above == nil {
			t.Fatalf("%s: %s", name, got.Error)
		}
		if math.Abs(*got.Above-c.edge) > 1e-9 || got.Verdict != v1beta1.VerdictWorse ||
			got.Canary.Total != 4*got.Canary.Bad || got.Primary.Total != 100*got.Primary.Bad {
			t.Errorf("%s: above %v, got %+v and %+v %s", name, *got.Above, got.Canary, got.Primary, got.Error)
		}
	}

	canary := comparing(t, p.namespace, v1beta1.RequestSuccessRateMetric)
	got := gatherHistory(t, canary, prometheus3.compile(canary, lookUp(t, "kubernetes")), p.start, int(counted))
	if got.Canary != tally(counted*200+200, 200) || got.Primary != steadyTally {
		t.Errorf("the failures are %+v and %+v %s", got.Canary, got.Primary, got.Error)
	}
}
