// Package metrics exports the controller's Prometheus series. The flagger_* ones keep Flagger's names and labels.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Recorder counts what happens to Canaries. In every series, "name" is the target's name.
type Recorder struct {
	duration            *prometheus.HistogramVec
	successes, failures *prometheus.CounterVec
}

// Register adds all the series to a registry. The gauges are read from canaries at each scrape.
func Register(registry prometheus.Registerer, version, provider string, canaries func() []*v1beta1.Canary) *Recorder {
	outcomes := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help},
			[]string{"name", "namespace", "deployment_strategy", "analysis_status"})
	}
	r := &Recorder{
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flagger_canary_duration_seconds", Help: "Time that one round of checks took.",
			Buckets: prometheus.DefBuckets,
		}, []string{"name", "namespace"}),
		successes: outcomes("flagger_canary_successes_total", "Runs that ended in Succeeded."),
		failures:  outcomes("flagger_canary_failures_total", "Runs that ended in Failed."),
	}
	info := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "flagger_info", Help: "Always 1. The labels give the controller's version and default provider.",
		ConstLabels: prometheus.Labels{"version": version, "mesh_provider": provider},
	})
	info.Set(1)
	registry.MustRegister(info, r.duration, r.successes, r.failures, gauges(canaries))
	return r
}

// Round records how long a round of checks took.
func (r *Recorder) Round(c *v1beta1.Canary, took time.Duration) {
	r.duration.WithLabelValues(c.Spec.TargetRef.Name, c.Namespace).Observe(took.Seconds())
}

// Ended counts a run that has ended with a verdict. The undo after a failed watch counts as that failure.
func (r *Recorder) Ended(c *v1beta1.Canary, run v1beta1.RunRecord, watch *v1beta1.Watch) {
	if watch.Failed() && run.Outcome == v1beta1.OutcomeSkippedAnalysis {
		run.Outcome = v1beta1.OutcomeRolledBack
	}
	count := func(counter *prometheus.CounterVec, analysis string) {
		counter.WithLabelValues(c.Spec.TargetRef.Name, c.Namespace, string(run.Strategy), analysis).Inc()
	}
	switch run.Outcome {
	case v1beta1.OutcomePromoted:
		count(r.successes, "completed")
	case v1beta1.OutcomeSkippedAnalysis:
		count(r.successes, "skipped")
	case v1beta1.OutcomeRolledBack, v1beta1.OutcomePromotionFailed:
		count(r.failures, "completed")
	case v1beta1.OutcomeWithdrawn:
	}
}

// Forget drops the series of a target whose Canary is gone.
func (r *Recorder) Forget(namespace, target string) {
	labels := prometheus.Labels{"name": target, "namespace": namespace}
	r.duration.Delete(labels)
	r.successes.DeletePartialMatch(labels)
	r.failures.DeletePartialMatch(labels)
}

// RegisterLoop adds the series that show whether the controller keeps up, and returns the counter of passes.
func RegisterLoop(registry prometheus.Registerer, backlog func() int) prometheus.Counter {
	passes := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "haldane_passes_total", Help: "Passes over a Canary that came to a decision.",
	})
	registry.MustRegister(passes, prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "haldane_backlog", Help: "Canaries that are waiting for a worker."},
		func() float64 { return float64(backlog()) }))
	return passes
}
