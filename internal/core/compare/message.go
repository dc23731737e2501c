package compare

import (
	"fmt"
	"strconv"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (t Test) describe(c *v1beta1.Comparison) string {
	if s := c.Suspicion; s != nil && c.Verdict != v1beta1.VerdictWorse {
		return counts(c, s.Canary, s.Primary) + ": new requests will show whether that lasts"
	}
	if c.Unmatched != "" && c.Verdict != v1beta1.VerdictWorse {
		return "spec.compare.bad of the MetricTemplate has matched no series for a day, so it proves nothing: " +
			"correct " + c.Unmatched + ", or have the app export it before its first error"
	}
	if c.Canary.Total == 0 {
		if c.Primary.Total == 0 {
			return "no requests have been counted yet"
		}
		return fmt.Sprintf("the canary has served no requests, and the primary %s", grouped(c.Primary.Total))
	}
	switch counts := counts(c, c.Canary, c.Primary); {
	case c.Verdict == v1beta1.VerdictWorse:
		return fmt.Sprintf("%s: the canary is more than %v times worse, with %v%% confidence", counts, t.Tolerance,
			t.Confidence)
	case c.Verdict == v1beta1.VerdictWithinTolerance:
		return fmt.Sprintf("%s: the canary is less than %v times worse, or under %s, with %v%% confidence",
			counts, t.PromotionTolerance, percent(t.cleanRate(c)), t.Confidence)
	case c.Harm > 1 && t.inDoubt(c), c.Proof >= c.ProofNeeded:
		return counts + ": the canary looks worse, but that could still be chance"
	case t.needsAPrimary(c):
		return fmt.Sprintf("%s: the primary is idle, so the only proof is a rate under %s: "+
			"leave the primary some traffic, or raise promoteBelow",
			counts, percent(t.cleanRate(c)))
	default:
		return counts + ": too few to decide" + outlook(c)
	}
}

// needsAPrimary is true when more requests would not help, as at a weight of 100.
func (t Test) needsAPrimary(c *v1beta1.Comparison) bool {
	canary, primary, _ := recent(c)
	return canary > 0 && primary == 0 && rate(c.Canary) >= t.cleanRate(c)
}

func counts(c *v1beta1.Comparison, canary, primary v1beta1.Tally) string {
	what := "failed"
	if c.Above != nil {
		what = "were above " + strconv.FormatFloat(significant(*c.Above), 'f', -1, 64) + c.Unit
	}
	text := fmt.Sprintf("%s of the canary's %s requests %s", percent(rate(canary)), grouped(canary.Total), what)
	if primary.Total == 0 {
		return text + ", and the primary has served none"
	}
	return fmt.Sprintf("%s, against %s of the primary's %s", text, percent(rate(primary)), grouped(primary.Total))
}

func outlook(c *v1beta1.Comparison) string {
	if c.RequestsNeeded == 0 {
		return ""
	}
	text := fmt.Sprintf("; a healthy canary needs about %s more", grouped(c.RequestsNeeded))
	if minutes := timeNeeded(c); minutes > 0 {
		text += fmt.Sprintf(", or %.0f min at this rate", minutes)
	}
	return text
}

// percent keeps three digits, and never uses an exponent.
func percent(fraction float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*fraction, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// grouped writes a count with commas.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
