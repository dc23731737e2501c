package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// scaled returns a model at rest with ten pods, and a scaler on each side.
func scaled(t *testing.T, limits rollout.Limits, edits ...func(*v1beta1.CanarySpec)) *model {
	t.Helper()
	m := initialized(t, edits...)
	m.stable.limits, m.candidate.limits = &rollout.Limits{Min: 1, Max: 100}, &limits
	m.stable.set("v1", 10, m.now)
	m.settle()
	return m
}

func TestTheCandidateIsSizedBeforeEachWeight(t *testing.T) {
	for name, c := range map[string]struct {
		limits rollout.Limits
		want   []int32
	}{
		"rounded up":              {rollout.Limits{Min: 1, Max: 100}, []int32{1, 3, 10}},
		"never below the minimum": {rollout.Limits{Min: 4, Max: 100}, []int32{4, 4, 10}},
		"never above the maximum": {rollout.Limits{Min: 1, Max: 2}, []int32{1, 2, 2}},
		"with a minimum of zero":  {rollout.Limits{Min: 0, Max: 100}, []int32{1, 3, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			m := scaled(t, c.limits, stepWeights(1, 25, 100))
			m.push("v2")
			for i, weight := range []int32{1, 25, 100} {
				m.until("the weight", func() bool { return m.routed == weight })
				equal(m, "ready pods", m.candidate.available, c.want[i])
				equal(m, "the primary's floor", m.last.Intent.StableFloor, 10)
			}
			m.settle()
			equal(m, "the primary's floor at rest", m.last.Intent.StableFloor, 0)
		})
	}
}

func TestLoadThatGrowsEitherSideRaisesThePrimarysFloor(t *testing.T) {
	for name, c := range map[string]struct {
		stable, candidate, want int32
	}{
		"neither":       {10, 5, 10},
		"the candidate": {10, 8, 16},
		"the primary":   {12, 5, 17},
		"both":          {15, 15, 30},
	} {
		t.Run(name, func(t *testing.T) {
			m := scaled(t, rollout.Limits{Min: 1, Max: 100}, stepWeights(50))
			m.push("v2")
			m.untilStep(v1beta1.StepAnalyse, 50)
			m.stable.set("v1", c.stable, m.now)
			m.candidate.set("v2", c.candidate, m.now)
			m.untilStep(v1beta1.StepDrain, 0)
			equal(m, "the primary's pods when traffic returns", m.stable.available, c.want)
		})
	}
}

func TestALargerSizeAppliesAtOnceAndASmallerOneAtPromotion(t *testing.T) {
	for name, size := range map[string]int32{"larger": 6, "smaller": 2} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t)
			m.candidate.set("v2", size, m.now)
			m.candidate.requested = size
			m.untilStep(v1beta1.StepAnalyse, 40)
			equal(m, "the primary's size in the run", m.stable.desired, max(size, 4))
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "the primary's size", m.stable.desired, size)
		})
	}
}

func TestTheReadyThresholdLetsARunGoOnWithFewerPods(t *testing.T) {
	m := releasing(t, stepWeights(100),
		func(s *v1beta1.CanarySpec) { s.Analysis.CanaryReadyThreshold = new(int32(75)) })
	m.candidate.quota = 3
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestEachReadyThresholdRoundsDownButNeverToNoPods(t *testing.T) {
	for _, c := range []struct {
		percent, pods int32 // of 4; with none, they never start
		ready         bool
	}{{75, 3, true}, {75, 2, false}, {74, 2, true}, {100, 3, false}, {0, 1, true}, {0, 0, false}} {
		for name, failure := range map[string]v1beta1.Outcome{
			"canary": v1beta1.OutcomeRolledBack, "primary": v1beta1.OutcomePromotionFailed,
		} {
			t.Run(fmt.Sprintf("%s/%d%%/%d", name, c.percent, c.pods), func(t *testing.T) {
				m := releasing(t, stepWeights(100))
				short, threshold := &m.candidate, &m.canary.Spec.Analysis.CanaryReadyThreshold
				if name == "primary" {
					short, threshold = &m.stable, &m.canary.Spec.Analysis.PrimaryReadyThreshold
				}
				if *threshold, short.quota = &c.percent, c.pods; c.pods == 0 {
					short.failsOn = "v2"
				}
				if c.ready {
					failure = v1beta1.OutcomePromoted
				}
				m.untilEnd(failure)
			})
		}
	}
}

func TestADeletedPrimaryComesBackAsItWas(t *testing.T) {
	m := releasing(t)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.settle()
	m.stable = side{}
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "its size", m.stable.desired, 4)
}

func TestABrokenPrimaryDoesNotBlockItsRepair(t *testing.T) {
	m := initialized(t)
	m.stable.crash()
	m.push("v2")
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestTheCandidateServesWhileAFailedPromotionLeavesNoPrimary(t *testing.T) {
	m := releasing(t, deadline(60))
	m.untilStep(v1beta1.StepPromote, 0)
	m.stable.crash()
	m.untilEnd(v1beta1.OutcomePromotionFailed)
	m.stable.failsOn = "v1"
	m.elapse(time.Hour)
	equal(m, "the weight and the candidate's pods", []int32{m.routed, m.candidate.available}, []int32{100, 4})
	m.stable.mend(m.now)
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}

func TestTheCandidateServesWhileAPromotionLeavesThePrimaryNoPod(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepPromote, 0)
	m.stable.crash()
	m.until("all traffic on the candidate", func() bool { return m.routed == 100 })
	m.until("the candidate at the full size", func() bool { return m.candidate.available == 4 })
	m.stable.mend(m.now)
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}
