package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (m *model) untilStepBack() {
	m.t.Helper()
	m.until("a step back", func() bool { return m.status().Run.StepBack != nil })
}

func TestOneAlarmingWindowLowersTheWeightUntilItIsConfirmed(t *testing.T) {
	m := comparing(t, &samples{requests: 100, failingFrom: epoch}, v1beta1.MetricCompare{}, everyMinute)
	m.untilStep(v1beta1.StepAnalyse, 20)
	exposed := m.now
	m.untilStepBack()
	equal(m, "the time that it took", m.now.Sub(exposed).Truncate(time.Second), window)
	m.elapse(0)
	contains(m, "the message", m.status().Message,
		"stepped back from 20% to 3% of traffic on metric errors: 100% of the canary's 100 requests failed")
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "the weights", m.weights, []int32{20, 3, 0})
}

func TestABurstCostsAStepBackAndNoRollback(t *testing.T) {
	for name, c := range map[string]struct {
		step    v1beta1.Step
		edit    func(*v1beta1.CanarySpec)
		weights []int32
	}{
		"in a step": {v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: 40}, everyMinute, []int32{20, 40, 1, 40, 0}},
		"at a gate": {v1beta1.Step{Name: v1beta1.StepConfirmPromotion}, hooks(v1beta1.ConfirmPromotionHook),
			[]int32{20, 40, 1, 40, 0}},
		"in blue/green": {v1beta1.Step{Name: v1beta1.StepAnalyse}, blueGreen(2), []int32{100, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &samples{requests: 5000}
			// The burst stays in the totals, which no proof gets past.
			m := comparing(t, s, v1beta1.MetricCompare{ProofTimeout: "1s", OnUnproven: v1beta1.UnprovenPass}, c.edit)
			m.refusing[string(v1beta1.ConfirmPromotionHook)] = true
			m.untilStep(c.step.Name, c.step.Weight)
			s.failingFrom, s.failingUntil = m.now, m.now.Add(2*window)
			m.untilStepBack()
			clear(m.refusing)
			step := m.status().Run.Step
			m.until("the acquittal", func() bool { return m.status().Run.StepBack == nil })
			m.elapse(m.canary.Interval() - time.Second)
			equal(m, "the step, until it has had a round at its weight", m.status().Run.Step, step)
			m.untilEnd(v1beta1.OutcomePromoted)
			equal(m, "the weights", m.weights, c.weights)
		})
	}
}

func TestTrafficLeavesACanaryThatCannotBeMeasuredAndComesBackWhenItCan(t *testing.T) {
	for interval, want := range map[v1beta1.Duration]time.Duration{"10s": 2 * time.Minute, "50s": 150 * time.Second} {
		m := releasing(t, alerting, func(s *v1beta1.CanarySpec) { s.Analysis.Interval = interval })
		m.verdicts["errors"] = v1beta1.CheckError
		m.until("an error", func() bool { return m.status().Run != nil && m.status().Run.ErrorSince != nil })
		first := m.now
		m.untilStepBack()
		equal(m, "the time since the first error", m.now.Sub(first), want)
		m.elapse(time.Hour)
		equal(m, "the weights", m.weights, []int32{20, 0})
		equal(m, "the message", m.status().Message,
			"waiting with no traffic until the metrics can be measured: errors gave Error")
		m.assertAlerts(runStarts, "warn: Canary cannot be measured, and has no traffic until it can.")

		m.verdicts["errors"] = v1beta1.CheckFail // as a minimum on its throughput would, with no traffic
		m.until("its return", func() bool { return m.routed > 0 })
		resumed := m.now
		clear(m.verdicts)
		m.untilStep(v1beta1.StepAnalyse, 40)
		equal(m, "the failed checks", m.status().FailedChecks, 0)
		equal(m, "the start of the round that passed", m.lastMeasurement().Exposure.Since, resumed)
		m.untilEnd(v1beta1.OutcomePromoted)
		equal(m, "the weights", m.weights, []int32{20, 0, 20, 40, 0})
	}
}

func TestAPersonCanEndARunThatHasSteppedBack(t *testing.T) {
	for verb, want := range map[v1beta1.CommandVerb]v1beta1.Outcome{
		v1beta1.VerbPromoteFull: v1beta1.OutcomeSkippedAnalysis, v1beta1.VerbAbort: v1beta1.OutcomeRolledBack,
	} {
		m := releasing(t)
		m.verdicts["errors"] = v1beta1.CheckError
		m.untilStep(v1beta1.StepAnalyse, 20)
		m.untilStepBack()
		contains(m, "the answer to promote", m.send(rollout.NewCommand(m.canary, v1beta1.VerbPromote)).Message,
			"has stepped back")
		m.order(verb)
		m.settle()
		equal(m, "the outcome", m.status().History[0].Outcome, want)
	}
}
