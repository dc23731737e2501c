package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestWeightsStopAtMaxWeight(t *testing.T) {
	for _, c := range []struct {
		step, top int32
		want      []int32
	}{
		{20, 50, []int32{20, 40, 50, 0}},
		{25, 50, []int32{25, 50, 0}},
		{60, 50, []int32{50, 0}},
		{40, 0, []int32{40, 80, 100, 0}},
		{100, 100, []int32{100, 0}},
		{1, 1, []int32{1, 0}},
		{70, 150, []int32{70, 100, 0}}, // stored under a laxer CRD
	} {
		t.Run(fmt.Sprintf("%d up to %d", c.step, c.top), func(t *testing.T) {
			m := releasing(t,
				func(s *v1beta1.CanarySpec) { s.Analysis.StepWeight, s.Analysis.MaxWeight = c.step, c.top })
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "the weights", m.weights, c.want)
			equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), len(c.want)-1)
		})
	}
}

func TestEditsToWeightsInMidRun(t *testing.T) {
	for name, c := range map[string]struct {
		at      v1beta1.Step
		steps   []int32
		weights []int32
		rounds  int
	}{
		"the current weight is dropped": {v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 20}, []int32{10, 30},
			[]int32{20, 30, 0}, 2},
		"a step is added": {v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 40}, []int32{20, 40, 60},
			[]int32{20, 40, 60, 0}, 3},
		"the top falls below the weight": {v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 40}, []int32{10},
			[]int32{20, 40, 10, 0}, 3},
		"lowered at the first gate": {v1beta1.Step{Name: v1beta1.StepConfirmIncrease, Weight: 20},
			[]int32{5, 10}, []int32{5, 10, 0}, 2},
		"a step is put before the gate's": {v1beta1.Step{Name: v1beta1.StepConfirmIncrease, Weight: 40},
			[]int32{20, 30, 40}, []int32{20, 30, 40, 0}, 3},
		"lowered while pods are awaited": {v1beta1.Step{Name: v1beta1.StepShift, Weight: 40}, []int32{20, 25},
			[]int32{20, 25, 0}, 2},
		"lowered while a route is awaited": {v1beta1.Step{Name: v1beta1.StepShift, Weight: 20}, []int32{10},
			[]int32{20, 10, 0}, 1},
		"replaced while a route is awaited": {v1beta1.Step{Name: v1beta1.StepShift, Weight: 20}, []int32{10, 30},
			[]int32{20, 30, 0}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, hooks(v1beta1.ConfirmTrafficIncreaseHook))
			m.untilStep(c.at.Name, c.at.Weight)
			m.edit(stepWeights(c.steps...))
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "the weights", m.weights, c.weights)
			equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), c.rounds)
		})
	}
}

func TestIterationsLoweredBelowTheCountReached(t *testing.T) {
	m := releasing(t, blueGreen(9))
	m.until("iteration 3", func() bool { return m.status().Iterations == 3 })
	m.edit(blueGreen(1))
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "rounds of checks, with the one after the switch", len(m.called(v1beta1.RolloutHook)), 4)
}

func TestWeightsBecomeTenIterationsWithoutARouter(t *testing.T) {
	m := newModel(t)
	m.splits = false
	story()(m)
	equal(m, "the strategy", m.untilEnd(v1beta1.OutcomePromoted).Strategy, v1beta1.StrategyBlueGreen)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 10)
	equal(m, "the weights", m.weights, nil)
}

func TestAnotherStrategyStartsTheRunAgain(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.edit(blueGreen(2))
	m.untilEnd(v1beta1.OutcomeWithdrawn)
	equal(m, "the strategy", m.untilEnd(v1beta1.OutcomePromoted).Strategy, v1beta1.StrategyBlueGreen)
	equal(m, "the weights", m.weights, []int32{20, 40, 0, 100, 0})
}

func TestARunEndsWhenItsRouterStopsMovingTraffic(t *testing.T) {
	m := releasing(t, blueGreen(1))
	m.untilStep(v1beta1.StepVerify, 100)
	m.splits = false
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestAShorterIntervalAppliesToTheWaitUnderWay(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) { s.Analysis.Interval = "1h" })
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Interval = "10s" })
	m.elapse(interval)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 1)
}

func TestSkipAnalysisThatIsTakenBackSkipsNothing(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.candidate.crash()
	m.edit(skipAnalysis(true))
	m.elapse(time.Minute)
	m.edit(skipAnalysis(false))
	m.candidate.mend(m.now)
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 2)
	equal(m, "the top weight", slices.Max(m.weights), 40)
}

func TestAStepFromANewerControllerRollsBack(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.status().Run.Step.Name = "Levitate"
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "Levitate")
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}
