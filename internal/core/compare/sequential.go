// Package compare judges a canary against its primary by a sequential test. It is pure.
//
// Evidence starts at 1 and is multiplied, for each window of time, by a factor whose expectation is at
// most 1 while the claim under test is false. By Ville's inequality it then ever reaches 1/alpha with
// probability at most alpha, however often it is looked at. docs/statistics.md has the whole method.
//
// Read sequential.go for the factors, comparison.go for how they add up to a verdict, suspicion.go
// for how harm is told from a passing fault, and series.go for how counters are cut into windows.
package compare

import (
	"math"
	"sort"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Window is what each side served in one stretch of time. It begins where the one before it ended.
type Window struct {
	End             time.Time
	Canary, Primary v1beta1.Tally
}

// regressions are the sizes of harm that are looked for, as multiples of the tolerance.
var regressions = [...]float64{1.25, 1.5, 2, 3, 5, 10}

// oddsFactor is how much likelier a window is if the canary's odds of a bad request are alternative
// times the primary's than if they are null times. It takes the number of bad requests on both sides
// together as given, so their shared rate drops out, and may change from one window to the next.
func oddsFactor(w Window, alternative, null float64) float64 {
	return math.Exp(float64(w.Canary.Bad)*math.Log(alternative/null) - logNormaliser(w, alternative) +
		logNormaliser(w, null))
}

// logNormaliser is the logarithm of the sum, over each number k of the bad requests that could have been
// the canary's, of C(nc,k) C(np,m-k) odds^k. It adds outwards from the largest term until the rest vanish.
func logNormaliser(w Window, odds float64) float64 {
	const vanishing = 1e-17
	nc, np, m := float64(w.Canary.Total), float64(w.Primary.Total), float64(w.Canary.Bad+w.Primary.Bad)
	least, most := max(0, m-np), min(nc, m)
	rise := func(k float64) float64 { return odds * (nc - k) * (m - k) / ((k + 1) * (np - m + k + 1)) }
	peak := least + float64(sort.Search(int(most-least), func(i int) bool { return rise(least+float64(i)) < 1 }))
	sum := 1.0
	for k, term := peak, 1.0; k < most && term > vanishing; k++ {
		term *= rise(k)
		sum += term
	}
	for k, term := peak, 1.0; k > least && term > vanishing; k-- {
		term /= rise(k - 1)
		sum += term
	}
	return logChoose(nc, peak) + logChoose(np, m-peak) + peak*math.Log(odds) + math.Log(sum)
}

func logChoose(n, k float64) float64 {
	logFactorial := func(x float64) float64 {
		value, _ := math.Lgamma(x + 1)
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// rateFactor is how much likelier one side's count is at the alternative rate of bad requests than at the null one.
func rateFactor(t v1beta1.Tally, alternative, null float64) float64 {
	return math.Exp(float64(t.Bad)*math.Log(alternative/null) +
		float64(t.Total-t.Bad)*(math.Log1p(-alternative)-math.Log1p(-null)))
}

const (
	// maxFactor keeps one hiccup from deciding anything.
	maxFactor = 6
	// minFactor keeps one window from wiping out the evidence for good.
	minFactor = 0.1
)

// tempered bounds what one window can do. Neither mixing with 1 nor capping lifts an expectation above 1.
func tempered(factor float64) float64 {
	return min(minFactor+(1-minFactor)*factor, maxFactor)
}
