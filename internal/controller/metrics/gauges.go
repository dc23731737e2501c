package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var (
	totalDesc  = prometheus.NewDesc("flagger_canary_total", "Canaries in a namespace.", []string{"namespace"}, nil)
	statusDesc = prometheus.NewDesc("flagger_canary_status",
		"0 while Progressing, 2 when Failed, and 1 in any other phase.", []string{"name", "namespace"}, nil)
	weightDesc = prometheus.NewDesc("flagger_canary_weight", "Percentage of traffic routed to a workload.",
		[]string{"workload", "namespace"}, nil)
	analysisDesc = prometheus.NewDesc("flagger_canary_metric_analysis", "The last value of a check.",
		[]string{"name", "namespace", "metric"}, nil)
)

// gauges derives series from the Canaries' status, so that they survive a restart and go with their Canary.
type gauges func() []*v1beta1.Canary

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		totalDesc, statusDesc, weightDesc, analysisDesc, releasesDesc, verdictDesc, requestsDesc, badRatioDesc,
		evidenceDesc,
	} {
		out <- desc
	}
}

func (canaries gauges) Collect(out chan<- prometheus.Metric) {
	// Names can repeat, among a Canary's metrics for one, and a repeated series would fail the whole scrape.
	type series struct {
		desc   *prometheus.Desc
		labels [4]string
	}
	seen := map[series]bool{}
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		key := series{desc: desc}
		copy(key.labels[:], labels)
		if !seen[key] {
			seen[key] = true
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
	}
	totals := map[string]float64{}
	all := canaries()
	collectReleases(all, emit)
	for _, c := range all {
		totals[c.Namespace]++
		if c.Status.Target == "" { // it has not been taken up, and its target may be another Canary's
			continue
		}
		target, weight := TargetName(c.Status), float64(c.Status.RoutedWeight)
		emit(statusDesc, phaseValue(c.Status.Phase), target, c.Namespace)
		emit(weightDesc, weight, target, c.Namespace)
		emit(weightDesc, 100-weight, target+"-primary", c.Namespace)
		for _, compared := range c.Status.Comparisons {
			collectComparison(compared, func(desc *prometheus.Desc, value float64, label string) {
				emit(desc, value, target, c.Namespace, compared.Name, label)
			})
		}
		for _, check := range c.Status.Checks {
			if check.Value != nil {
				emit(analysisDesc, checkValue(check), target, c.Namespace, check.Name)
			}
		}
	}
	for namespace, n := range totals {
		emit(totalDesc, n, namespace)
	}
}

// TargetName is the name in a Canary's series. It is that of the target that was taken up, since an
// edit can point the spec at another Canary's.
func TargetName(status v1beta1.CanaryStatus) string {
	_, name, _ := strings.Cut(status.Target, "/")
	return name
}

func phaseValue(phase v1beta1.CanaryPhase) float64 {
	switch phase {
	case v1beta1.PhaseProgressing:
		return 0
	case v1beta1.PhaseFailed:
		return 2
	default:
		return 1
	}
}

// checkValue gives the built-in duration in seconds, as dashboards made for Flagger expect.
func checkValue(check v1beta1.CheckStatus) float64 {
	if check.Unit == "ms" {
		return *check.Value / 1000
	}
	return *check.Value
}

var releasesDesc = prometheus.NewDesc("haldane_releases",
	"Runs that have canary pods (running), and runs that wait for -max-concurrent-releases (queued).",
	[]string{"namespace", "state"}, nil)

func collectReleases(canaries []*v1beta1.Canary, emit func(*prometheus.Desc, float64, ...string)) {
	type count struct{ running, queued float64 }
	counts := map[string]count{}
	for _, c := range canaries {
		n := counts[c.Namespace]
		switch {
		case rollout.Running(c, &c.Status):
			n.running++
		case rollout.Queued(c, &c.Status):
			n.queued++
		}
		counts[c.Namespace] = n
	}
	for namespace, n := range counts {
		emit(releasesDesc, n.running, namespace, "running")
		emit(releasesDesc, n.queued, namespace, "queued")
	}
}

func comparisonDesc(name, help, label string) *prometheus.Desc {
	return prometheus.NewDesc("haldane_comparison_"+name, help, []string{"name", "namespace", "metric", label}, nil)
}

var (
	verdictDesc = comparisonDesc("verdict",
		"1 for the verdict of the latest run on a metric that has compare, and 0 for the others.", "verdict")
	requestsDesc = comparisonDesc("requests", "Requests of one side that the latest run has counted.", "side")
	badRatioDesc = comparisonDesc("bad_ratio", "The share of those requests that failed, or were slow.", "side")
	evidenceDesc = comparisonDesc("evidence_ratio", "The evidence of harm, or the proof, over what a verdict needs.",
		"of")
)

func collectComparison(c v1beta1.Comparison, emit func(desc *prometheus.Desc, value float64, label string)) {
	for _, verdict := range []v1beta1.Verdict{
		v1beta1.VerdictUndecided, v1beta1.VerdictWorse, v1beta1.VerdictWithinTolerance,
	} {
		var value float64
		if verdict == c.Verdict {
			value = 1
		}
		emit(verdictDesc, value, string(verdict))
	}
	for side, tally := range map[string]v1beta1.Tally{"canary": c.Canary, "primary": c.Primary} {
		if emit(requestsDesc, float64(tally.Total), side); tally.Total > 0 {
			emit(badRatioDesc, float64(tally.Bad)/float64(tally.Total), side)
		}
	}
	emit(evidenceDesc, c.Harm/c.HarmNeeded, "harm")
	emit(evidenceDesc, c.Proof/c.ProofNeeded, "proof")
}
