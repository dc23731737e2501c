package compare

import (
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Add returns c with the windows counted, and its verdict and message brought up to date. A window that
// ends no later than c.Until is in it already, and is passed over. So is any that follows proof of harm.
func (t Test) Add(c v1beta1.Comparison, windows ...Window) v1beta1.Comparison {
	next := c.DeepCopy()
	next.HarmNeeded, next.ProofNeeded = t.harmNeeded(), t.proofNeeded()
	prepare(&next.State)
	for _, w := range windows {
		if w.End.After(next.Until.Time) && !harmShown(next) {
			t.count(next, w)
		}
	}
	next.Verdict, next.RequestsNeeded = t.verdict(next), t.requestsNeeded(next)
	next.Message = t.describe(next)
	return *next
}

// proofStakes weighs the two canaries that the proof bets on: one as good as the primary, and one at the tolerance.
var proofStakes = [...]float64{0.5, 0.5}

func prepare(s *v1beta1.ComparisonState) {
	if len(s.Harm) != len(regressions) || len(s.Proof) != len(proofStakes) || len(s.Odds) != 2 {
		s.Harm = slices.Repeat([]float64{1 - reserve(0)}, len(regressions))
		s.Proof, s.Odds = slices.Clone(proofStakes[:]), make([]float64, 2)
	}
}

func (t Test) count(c *v1beta1.Comparison, w Window) {
	w.Canary, w.Primary = possible(w.Canary), possible(w.Primary)
	t.updateHarm(c, w)
	if c.Proof < c.ProofNeeded {
		t.updateProof(c, w)
	}
	if all := float64(w.Canary.Total + w.Primary.Total); all > 0 {
		c.State.Odds[0] += float64(w.Canary.Bad) * float64(w.Primary.Total-w.Primary.Bad) / all
		c.State.Odds[1] += float64(w.Primary.Bad) * float64(w.Canary.Total-w.Canary.Bad) / all
	}
	c.Canary, c.Primary = plus(c.Canary, w.Canary), plus(c.Primary, w.Primary)
	t.updateSuspicion(c, w)
	c.Until = metav1.NewMicroTime(w.End)
	extendTrail(c)
}

// possible mends a count that two counters, read at different moments, can give.
func possible(t v1beta1.Tally) v1beta1.Tally {
	t.Total = max(t.Total, 0)
	t.Bad = min(max(t.Bad, 0), t.Total)
	return t
}

func plus(a, b v1beta1.Tally) v1beta1.Tally {
	return v1beta1.Tally{Total: a.Total + b.Total, Bad: a.Bad + b.Bad}
}

// reserve is the part of the first unit of evidence that is still kept back, so long into a run. It is
// staked little by little, so a fault that comes late need not make up for a long healthy start.
func reserve(elapsed time.Duration) float64 {
	const halfLife = 5 * time.Minute
	return 0.5 * halfLife.Seconds() / (halfLife + elapsed).Seconds()
}

func (t Test) updateHarm(c *v1beta1.Comparison, w Window) {
	had, left := reserve(c.Until.Sub(c.Since.Time)), reserve(w.End.Sub(c.Since.Time))
	c.Harm = left
	for i, size := range regressions {
		c.State.Harm[i] = (c.State.Harm[i] + had - left) * tempered(oddsFactor(w, size*t.Tolerance, t.Tolerance))
		c.Harm += c.State.Harm[i] / float64(len(regressions))
	}
}

// updateProof tests the claim that the canary is both past the promotion tolerance and above the clean rate.
// Either half may be bet against in any window, so long as the choice does not look at its bad requests.
func (t Test) updateProof(c *v1beta1.Comparison, w Window) {
	clean := t.cleanRate(c)
	absolute := w.Primary.Total == 0 || t.tooCleanToCompare(c)
	c.Proof = 0
	for i := range proofStakes {
		if absolute {
			c.State.Proof[i] *= tempered(rateFactor(w.Canary, clean*cleanBets[i], clean))
		} else {
			c.State.Proof[i] *= tempered(oddsFactor(w, [...]float64{1, t.Tolerance}[i], t.PromotionTolerance))
		}
		c.Proof += c.State.Proof[i]
	}
}

// cleanBets are the rates that the absolute test bets on, as parts of the clean rate.
var cleanBets = [len(proofStakes)]float64{0.1, 0.5}

// tooCleanToCompare is true below about the rate at which the absolute test becomes the faster.
func (t Test) tooCleanToCompare(c *v1beta1.Comparison) bool {
	both := plus(c.Canary, c.Primary)
	return float64(both.Bad)+0.5 < 0.4*t.cleanRate(c)*float64(both.Total)
}

func (t Test) verdict(c *v1beta1.Comparison) v1beta1.Verdict {
	switch {
	case harmShown(c):
		return v1beta1.VerdictWorse
	case c.Proof >= c.ProofNeeded && !t.inDoubt(c) && c.Unmatched == "":
		return v1beta1.VerdictWithinTolerance
	default:
		return v1beta1.VerdictUndecided
	}
}

// inDoubt withholds a proof from a canary that has begun to look bad since, or that is good in most windows
// and so bad in the rest that its totals are out of bounds. Withholding adds to neither error rate.
func (t Test) inDoubt(c *v1beta1.Comparison) bool {
	outOfBounds := c.State.Odds[0] >= t.PromotionTolerance*c.State.Odds[1] && rate(c.Canary) >= t.cleanRate(c)
	return outOfBounds || c.Suspicion != nil
}

func rate(t v1beta1.Tally) float64 { return float64(t.Bad) / float64(max(t.Total, 1)) }

const (
	trailLimit = 24
	// trailDetail is the least time between the points of a trail.
	trailDetail = 10 * time.Second
)

// extendTrail spaces the points more widely as a run goes on, so that they always span all of it.
func extendTrail(c *v1beta1.Comparison) {
	n := len(c.Trail)
	if n > 0 && c.Until.Sub(c.Trail[n-1].Until.Time) < max(trailDetail, c.Until.Sub(c.Since.Time)/trailLimit) {
		return
	}
	if n >= trailLimit {
		for i := range n / 2 {
			c.Trail[i] = c.Trail[2*i]
		}
		c.Trail = c.Trail[:n/2]
	}
	point := c.Evidence
	point.Harm, point.Proof = significant(point.Harm), significant(point.Proof)
	c.Trail = append(c.Trail, point)
}

// significant keeps six digits.
func significant(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
	return rounded
}
