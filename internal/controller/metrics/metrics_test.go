package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/controller/metrics"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func canary(target string, status v1beta1.CanaryStatus) *v1beta1.Canary {
	status.Target = "Deployment/" + target
	return &v1beta1.Canary{
		ObjectMeta: metav1.ObjectMeta{Name: "canary-of-" + target, Namespace: "shop"},
		Spec:       v1beta1.CanarySpec{TargetRef: v1beta1.LocalObjectReference{Kind: "Deployment", Name: target}},
		Status:     status,
	}
}

func register(canaries ...*v1beta1.Canary) (*metrics.Recorder, *prometheus.Registry) {
	registry := prometheus.NewPedanticRegistry()
	return metrics.Register(registry, "1.2.3", "traefik", func() []*v1beta1.Canary { return canaries }), registry
}

func assertSeries(t *testing.T, registry *prometheus.Registry, want ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page,
		httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	var got []string
	for line := range strings.Lines(page.Body.String()) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(line, "_bucket{") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	want = append(want, `flagger_info{mesh_provider="traefik",version="1.2.3"} 1`)
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("series (-want +got):\n%s", diff)
	}
}

func TestGaugesComeFromTheStatus(t *testing.T) {
	rival := canary("web", v1beta1.CanaryStatus{Phase: v1beta1.PhaseInitializing})
	rival.Status.Target = ""
	retargeted := canary("db", v1beta1.CanaryStatus{Phase: v1beta1.PhaseWaitingPromotion})
	retargeted.Spec.TargetRef.Name = "web"
	_, registry := register(rival, retargeted, canary("api", v1beta1.CanaryStatus{Phase: v1beta1.PhaseFailed}),
		canary("web", v1beta1.CanaryStatus{Phase: v1beta1.PhaseProgressing, RoutedWeight: 30,
			Checks: []v1beta1.CheckStatus{
				{Name: "request-duration", Value: new(250.0), Unit: "ms"},
				{Name: "twice", Value: new(1.0)},
				{Name: "twice", Value: new(2.0)},
				{Name: "no-data"},
			}}))
	assertSeries(t, registry,
		`flagger_canary_metric_analysis{metric="request-duration",name="web",namespace="shop"} 0.25`,
		`flagger_canary_metric_analysis{metric="twice",name="web",namespace="shop"} 1`,
		`flagger_canary_status{name="api",namespace="shop"} 2`,
		`flagger_canary_status{name="db",namespace="shop"} 1`,
		`flagger_canary_status{name="web",namespace="shop"} 0`,
		`flagger_canary_total{namespace="shop"} 4`,
		`flagger_canary_weight{namespace="shop",workload="api"} 0`,
		`flagger_canary_weight{namespace="shop",workload="api-primary"} 100`,
		`flagger_canary_weight{namespace="shop",workload="db"} 0`,
		`flagger_canary_weight{namespace="shop",workload="db-primary"} 100`,
		`flagger_canary_weight{namespace="shop",workload="web"} 30`,
		`flagger_canary_weight{namespace="shop",workload="web-primary"} 70`,
		`haldane_releases{namespace="shop",state="queued"} 0`,
		`haldane_releases{namespace="shop",state="running"} 0`)
}

func TestRunsAreCountedUntilTheirCanaryIsForgotten(t *testing.T) {
	recorder, registry := register()
	web, api := canary("web", v1beta1.CanaryStatus{}), canary("api", v1beta1.CanaryStatus{})
	for _, outcome := range []v1beta1.Outcome{
		v1beta1.OutcomePromoted, v1beta1.OutcomeSkippedAnalysis, v1beta1.OutcomeRolledBack,
		v1beta1.OutcomePromotionFailed, v1beta1.OutcomeWithdrawn,
	} {
		recorder.Ended(web, v1beta1.RunRecord{Strategy: v1beta1.StrategyWeighted, Outcome: outcome}, nil)
	}
	for _, outcome := range []v1beta1.Outcome{v1beta1.OutcomeSkippedAnalysis, v1beta1.OutcomeWithdrawn} {
		recorder.Ended(web, v1beta1.RunRecord{Strategy: v1beta1.StrategyWeighted, Outcome: outcome},
			&v1beta1.Watch{State: v1beta1.WatchUndone})
	}
	recorder.Round(web, 1500*time.Millisecond)
	recorder.Ended(api, v1beta1.RunRecord{Strategy: v1beta1.StrategyBlueGreen, Outcome: v1beta1.OutcomePromoted}, nil)
	const ofAPI = `flagger_canary_successes_total{analysis_status="completed",deployment_strategy="blue-green",` +
		`name="api",namespace="shop"} 1`
	assertSeries(t, registry,
		`flagger_canary_duration_seconds_sum{name="web",namespace="shop"} 1.5`,
		`flagger_canary_duration_seconds_count{name="web",namespace="shop"} 1`,
		`flagger_canary_failures_total{analysis_status="completed",deployment_strategy="canary",name="web",`+
			`namespace="shop"} 3`,
		ofAPI,
		`flagger_canary_successes_total{analysis_status="completed",deployment_strategy="canary",name="web",`+
			`namespace="shop"} 1`,
		`flagger_canary_successes_total{analysis_status="skipped",deployment_strategy="canary",name="web",`+
			`namespace="shop"} 1`)

	recorder.Forget("shop", "web")
	assertSeries(t, registry, ofAPI)
}
