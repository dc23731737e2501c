package release

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// BenchmarkFailedRequests gives the figures of docs/statistics.md: what a release that fails 30% of its requests
// costs, by thresholds alone and with compare. The releases run side by side, for about eight minutes.
func BenchmarkFailedRequests(b *testing.B) {
	const scrape, runs = 15 * time.Second, 3
	c := privateCluster(b, sandbox.Options{})
	c.runController(b)
	prometheus, err := c.AddPrometheus(b.Context(), scrape)
	assert.Must(b, err)
	baseline := newFailingRelease(newAppOn(b, c), "thresholds", prometheus, nil)
	compared := newFailingRelease(newAppOn(b, c), "compare", prometheus, &v1beta1.MetricCompare{})
	var total float64
	for run := int64(1); run <= runs; run++ {
		// Each meets the scrapes at another moment, and no scrape holds the requests of two.
		<-time.After(2*scrape + time.Duration(run)*scrape/runs)
		if compared.begin(run); run == 1 {
			baseline.begin(1)
		}
		cost := compared.cost(run)
		total += cost
		b.ReportMetric(cost, fmt.Sprint("failed/compare-", run))
	}
	cost := baseline.cost(1)
	b.ReportMetric(cost, "failed/thresholds")
	b.ReportMetric(cost/(total/runs), "times-fewer")
	b.ReportMetric(0, "ns/op")
}

type failingRelease struct {
	*app
	variant string
	traffic *load.Generator
}

func newFailingRelease(a *app, variant, prometheus string, compare *v1beta1.MetricCompare) failingRelease {
	a.t.Helper()
	a.canary.Spec.MetricsServer = prometheus
	*a.analysis() = v1beta1.CanaryAnalysis{Interval: "1m", Threshold: 5, StepWeight: 10, MaxWeight: 50,
		Metrics: []v1beta1.CanaryMetric{
			{Name: v1beta1.RequestSuccessRateMetric, ThresholdRange: &v1beta1.ThresholdRange{Min: new(99.0)},
				Compare: compare},
		}}
	a.container().Env = []corev1.EnvVar{{Name: "ERROR_RATE", Value: "0.002"}}
	a.install()
	a.awaitNoTargetPods()
	a.serve().Stop()
	traffic, err := a.Load(a.t.Context(), load.Options{Host: a.host(), Rate: 100})
	assert.Must(a.t, err)
	a.t.Cleanup(func() { traffic.Stop() })
	return failingRelease{app: a, variant: variant, traffic: traffic}
}

func (r failingRelease) begin(run int64) {
	r.t.Helper()
	r.container().Env[0].Value = "0.3"
	r.push(fmt.Sprint("failing-", run))
	r.awaitPhase(v1beta1.PhaseProgressing)
}

// cost counts the requests that a run's pods failed, once they are gone.
func (r failingRelease) cost(run int64) float64 {
	r.t.Helper()
	assert.Eventually(r.t, 8*time.Minute, func() error { // longer than awaitRun would wait
		return assert.ErrorUnless(int64(len(r.status().History)) >= run, "run %d has not ended", run)
	})
	ended := r.awaitRun(run, v1beta1.OutcomeRolledBack)
	r.awaitNoTargetPods()
	all := r.traffic.Outcomes()
	served := all.Where(func(o load.Outcome) bool { return o.Version == fmt.Sprint("failing-", run) })
	first, last := served[0].Time, served[len(served)-1].Time
	fmt.Printf("%s: served for %.1f s, at %.1f requests a second in all: %s\n",
		r.variant, last.Sub(first).Seconds(), float64(len(all.Since(first).Before(last)))/last.Sub(first).Seconds(),
		ended.Reason)
	return float64(len(served.AppErrors()))
}
