package compare

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Errors come in bursts, which the test takes for harm. So a sign of harm is only a suspicion, until requests
// that came later bear it out. Those need not be many, and the weight can fall to what they take.
//
// A verdict of harm still needs all of its evidence, and dropping a suspicion only takes evidence away. So the
// rate of wrong verdicts is at most what it would be without them.

const (
	// An alarming window is alarmFactor times likelier at alarmSize times the tolerance than at the tolerance.
	alarmSize, alarmFactor = 20, 300
	// burstTime is left for a burst to pass, and for a lower weight to be routed.
	burstTime = 10 * time.Second
	// confirmingBad is how many bad requests a window needs if it is to settle anything.
	confirmingBad = 5
	// With these bounds on one window's factor, it takes four windows to confirm, and one can acquit.
	leastConfirming, mostConfirming = 0.1, 3
	acquitted, confirmed            = 0.15, 30
	// suspicionLimit ends a suspicion that gets too few requests to be settled.
	suspicionLimit = 10 * time.Minute
	fullWeight     = 100
)

// harmShown is true once there is enough evidence of harm, and it has been seen to last.
func harmShown(c *v1beta1.Comparison) bool {
	return c.Harm >= c.HarmNeeded && c.Suspicion != nil && c.Suspicion.Evidence >= confirmed
}

// preview looks for an alarm in a window that counts towards no verdict, as in the warm-up.
func (t Test) preview(c v1beta1.Comparison, w Window) v1beta1.Comparison {
	w.Canary, w.Primary = possible(w.Canary), possible(w.Primary)
	if c.State.PreviewedUntil = new(metav1.NewMicroTime(w.End)); c.Suspicion == nil && t.alarming(w) {
		c.Suspicion = suspect(w, enoughWeight(&c, w))
	}
	return c
}

func (t Test) alarming(w Window) bool {
	return oddsFactor(w, alarmSize*t.Tolerance, t.Tolerance) >= alarmFactor
}

// enoughWeight is the least that will settle the suspicion of an alarming window. A fault that needs load goes away
// at a lower weight, so after one acquittal there, the next suspicion is settled with all of the traffic.
func enoughWeight(c *v1beta1.Comparison, w Window) int32 {
	if c.State.AcquittedWithLessTraffic {
		return fullWeight
	}
	badAtFullWeight := rate(w.Canary) * float64(w.Canary.Total+w.Primary.Total)
	return int32(min(max(math.Round(fullWeight*confirmingBad/badAtFullWeight), 1), fullWeight))
}

func suspect(w Window, weight int32) *v1beta1.Suspicion {
	return &v1beta1.Suspicion{
		Since: metav1.NewMicroTime(w.End), Canary: w.Canary, Primary: w.Primary, Weight: weight, Evidence: 1,
	}
}

// updateSuspicion raises, confirms or drops a suspicion by a window that begins at c.Until, and that is in c's sums.
func (t Test) updateSuspicion(c *v1beta1.Comparison, w Window) {
	s := c.Suspicion
	switch {
	case t.alarming(w) && (s == nil || enoughWeight(c, w) < s.Weight/2): // or it is much worse than was thought
		c.Suspicion = suspect(w, enoughWeight(c, w))
	case s == nil && c.Harm >= math.Sqrt(c.HarmNeeded): // mild harm, which takes all the requests to confirm
		c.Suspicion = suspect(Window{End: w.End, Canary: c.Canary, Primary: c.Primary}, fullWeight)
	case s == nil, c.Until.Sub(s.Since.Time) < burstTime:
	default:
		s.Evidence = min(s.Evidence*min(max(t.confirmingFactor(s, w), leastConfirming), mostConfirming), confirmed)
		overdue := w.End.Sub(s.Since.Time) > suspicionLimit && w.End.Sub(c.Since.Time) > suspicionLimit
		if s.Evidence <= acquitted || overdue && !harmShown(c) {
			clearSuspicion(c)
		}
	}
}

func (t Test) confirmingFactor(s *v1beta1.Suspicion, w Window) float64 {
	if w.Canary.Bad+w.Primary.Bad == 0 { // which says nothing of the odds, but speaks against the rate that was seen
		return math.Pow(1-rate(s.Canary)/2, float64(w.Canary.Total))
	}
	return oddsFactor(w, t.suspected(s), t.Tolerance)
}

// suspected is the odds ratio to look for: half of what raised the suspicion, since chance will have added to that.
func (t Test) suspected(s *v1beta1.Suspicion) float64 {
	odds := func(t v1beta1.Tally) float64 { return (float64(t.Bad) + 0.5) / (float64(t.Total-t.Bad) + 0.5) }
	return min(max(odds(s.Canary)/odds(s.Primary)/2, 2*t.Tolerance), 20*t.Tolerance)
}

// clearSuspicion drops a suspicion, and with it the evidence of harm that has been gained.
func clearSuspicion(c *v1beta1.Comparison) {
	kept := reserve(c.Until.Sub(c.Since.Time))
	c.State.AcquittedWithLessTraffic = c.Suspicion.Weight < fullWeight
	c.Suspicion, c.Harm = nil, kept
	for i := range c.State.Harm {
		c.State.Harm[i] = min(c.State.Harm[i], 1-kept)
		c.Harm += c.State.Harm[i] / float64(len(regressions))
	}
}
