package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var (
	totalDesc  = gauge("flagger_canary_total", "Canaries in a namespace.", "namespace")
	statusDesc = gauge("flagger_canary_status", "0 while Progressing, 2 when Failed, and 1 in any other phase.",
		"name", "namespace")
	weightDesc = gauge("flagger_canary_weight", "Percentage of traffic routed to a workload.", "workload", "namespace")

	analysisDesc = gauge("flagger_canary_metric_analysis", "The last value of a check.", "name", "namespace", "metric")
	releasesDesc = gauge("haldane_releases",
		"Runs that have canary pods (running), and runs that wait for -max-concurrent-releases (queued).",
		"namespace", "state")

	verdictDesc = comparison("verdict", "verdict",
		"1 for the verdict of the latest run on a metric that has compare, and 0 for the others.")
	requestsDesc = comparison("requests", "side", "Requests of one side that the latest run has counted.")
	badRatioDesc = comparison("bad_ratio", "side", "The share of those requests that failed, or were slow.")
	evidenceDesc = comparison("evidence_ratio", "of", "The evidence of harm, or the proof, over what a verdict needs.")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func comparison(name, label, help string) *prometheus.Desc {
	return gauge("haldane_comparison_"+name, help, "name", "namespace", "metric", label)
}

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
	totals, running, queued := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, c := range canaries() {
		totals[c.Namespace]++
		if rollout.Running(c, &c.Status) {
			running[c.Namespace]++
		} else if rollout.Queued(c, &c.Status) {
			queued[c.Namespace]++
		}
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
		emit(releasesDesc, running[namespace], namespace, "running")
		emit(releasesDesc, queued[namespace], namespace, "queued")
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
