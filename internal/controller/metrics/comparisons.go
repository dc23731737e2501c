package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func comparisonDesc(name, help, label string) *prometheus.Desc {
	return prometheus.NewDesc("haldane_comparison_"+name, help, []string{"name", "namespace", "metric", label}, nil)
}

var (
	verdictDesc  = comparisonDesc("verdict", "1 for the verdict of the latest run on a metric that has compare, and 0 for the others.", "verdict")
	requestsDesc = comparisonDesc("requests", "Requests of one side that the latest run has counted.", "side")
	badRatioDesc = comparisonDesc("bad_ratio", "The share of those requests that failed, or were slow.", "side")
	evidenceDesc = comparisonDesc("evidence_ratio", "The evidence of harm, or the proof, over what a verdict needs.", "of")
)

func collectComparison(c v1beta1.Comparison, emit func(desc *prometheus.Desc, value float64, label string)) {
	for _, verdict := range []v1beta1.Verdict{v1beta1.VerdictUndecided, v1beta1.VerdictWorse, v1beta1.VerdictWithinTolerance} {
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
