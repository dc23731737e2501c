package backtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAReplayKeepsToTheDurationsAndMetricsOfSteps(t *testing.T) {
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[{"value":[1,"5"]}]}}`)
	}))
	defer prometheus.Close()
	atMost := func(limit float64) []v1beta1.CanaryMetric {
		return []v1beta1.CanaryMetric{
			{
				Name: fmt.Sprint(
					"below-",
					limit,
				),
				Query:          "sum(queue)",
				ThresholdRange: &v1beta1.ThresholdRange{Max: &limit},
			},
		}
	}
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for limit, want := range map[float64]string{10: "Promoted after 7m30s", 1: "RolledBack after 4m30s"} {
		c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{Analysis: v1beta1.CanaryAnalysis{
			Interval: "1m", Threshold: 2, Metrics: atMost(100), Steps: []v1beta1.CanaryStep{
				{Duration: "1h"}, // it has no traffic, so it is over when the replay begins
				{Weight: new(int32(5)), Duration: "150s", Approve: true},
				{Weight: new(int32(50)), Duration: "5m", Metrics: atMost(limit)},
			},
		}}}
		a := Compile(c, analysis.Env{MetricsServer: prometheus.URL}, rollout.Features{Splits: true})
		a.Clients = httpclient.NewClients(httpclient.Policy{})
		trial, _, err := a.Release(t.Context(), from, from.Add(time.Hour))
		assert.Must(t, err)
		assert.Equal(t, "the trial", fmt.Sprint(trial.Outcome, " after ", trial.End.Sub(trial.Start)), want)
	}
}
