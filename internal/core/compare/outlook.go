package compare

import (
	"math"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// recent returns what was counted in about the last minute, and how long that took.
func recent(c *v1beta1.Comparison) (canary, primary int64, took time.Duration) {
	from := v1beta1.Evidence{Until: c.Since}
	for _, point := range c.Trail {
		if c.Until.Sub(point.Until.Time) >= time.Minute {
			from = point
		}
	}
	return c.Canary.Total - from.Canary.Total, c.Primary.Total - from.Primary.Total, c.Until.Sub(from.Until.Time)
}

// requestsNeeded divides the proof that is missing by what one request to a canary as good as its primary
// adds on average, at the recent split of traffic. It is 0 when there is nothing to wait for, or to go by.
func (t Test) requestsNeeded(c *v1beta1.Comparison) int64 {
	if c.Verdict != v1beta1.VerdictUndecided || c.Proof >= c.ProofNeeded || c.Canary.Total == 0 {
		return 0
	}
	clean, both := t.cleanRate(c), rate(plus(c.Canary, c.Primary))
	canary, primary, _ := recent(c)
	var gain float64
	if both < 0.4*clean || primary == 0 {
		bet := cleanBets[0]
		if both > clean/4 {
			bet = cleanBets[1]
		}
		gain = both*math.Log(bet) + clean*(1-bet)
	} else {
		share := float64(canary) / float64(canary+primary)
		gain = both / share * (math.Log1p(share*(t.PromotionTolerance-1)) - share*math.Log(t.PromotionTolerance))
	}
	needed := math.Log(c.ProofNeeded/c.Proof) / gain
	if !(needed > 0 && needed < 1e15) { // which also catches NaN
		return 0
	}
	unit := math.Pow10(max(int(math.Log10(needed))-1, 0))
	return int64(math.Ceil(needed/unit) * unit)
}

// timeNeeded is how long the canary takes to serve RequestsNeeded at its recent rate, or 0 if that is not known.
func timeNeeded(c *v1beta1.Comparison) (minutes float64) {
	canary, _, took := recent(c)
	if canary <= 0 {
		return 0
	}
	return math.Ceil(took.Minutes() * float64(c.RequestsNeeded) / float64(canary))
}
