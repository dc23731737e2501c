package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// atEveryPass runs a test at each moment of a run of v2, for each strategy.
func atEveryPass(t *testing.T, test func(*model)) {
	t.Helper()
	for name, strategy := range map[string]func(*v1beta1.CanarySpec){
		"weighted": func(s *v1beta1.CanarySpec) { s.Analysis.StepWeightPromotion = 20 }, "blue-green": blueGreen(2),
		"ab": abTest(2), "mirror": mirror(true), "affinity": affinity,
	} {
		for n, over := 1, false; !over && !t.Failed(); n++ {
			m := releasing(t, strategy, gatesAndChecks)
			passes := 0
			m.until("the pass", func() bool {
				if m.status().Run != nil {
					passes++
				}
				over = m.last.Ended != nil
				return over || passes == n
			})
			if !over {
				t.Run(fmt.Sprintf("%s/%d-%s", name, n, m.status().Run.Step.Name), func(t *testing.T) {
					m.t = t
					test(m)
				})
			}
		}
	}
}

func (m *model) promoting() bool {
	return m.status().Phase == v1beta1.PhasePromoting || m.status().Phase == v1beta1.PhaseFinalising
}

func TestANewRevisionAtEveryPass(t *testing.T) {
	atEveryPass(t, func(m *model) {
		outcome, promoted := v1beta1.OutcomeWithdrawn, "v1"
		if m.promoting() {
			outcome, promoted = v1beta1.OutcomePromoted, "v2"
		}
		m.refusing["confirm-rollout"] = true
		m.push("v3")
		m.pass()
		equal(m, "the weight after one pass", m.routed, 0)
		m.elapse(time.Minute)
		equal(m, "the first run", m.status().History[0].Outcome, outcome)
		equal(m, "the primary", m.stable.running, promoted)
		equal(m, "the phase", m.status().Phase, v1beta1.PhaseWaiting)
		equal(m, "the weight and pods before the gate", []int32{slices.Max(append(m.weights, 0)), m.candidate.desired},
			[]int32{0, 0})

		m.refusing["confirm-rollout"] = false
		m.assertRestsOn("v3", v1beta1.PhaseSucceeded)
		equal(m, "pre-rollout calls", len(m.called(v1beta1.PreRolloutHook)), 1)
		told := len(m.called(v1beta1.PostRolloutHook))
		equal(m, "whether post-rollout was told of the first run", told == 2, outcome == v1beta1.OutcomePromoted)
	})
}

func TestAReturnToThePromotedRevisionAtEveryPass(t *testing.T) {
	atEveryPass(t, func(m *model) {
		if m.push("v1"); m.promoting() { // v2 passed, so it is promoted, and v1 is then a release like any other
			m.untilEnd(v1beta1.OutcomePromoted)
			m.assertRestsOn("v1", v1beta1.PhaseSucceeded)
			return
		}
		m.untilEnd(v1beta1.OutcomeWithdrawn)
		equal(m, "the weight", m.routed, 0)
		m.assertRestsOn("v1", v1beta1.PhaseInitialized)
		equal(m, "calls", m.calls, nil)
		m.push("v2")
		m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	})
}

func TestSuspendAtEveryPass(t *testing.T) {
	atEveryPass(t, func(m *model) {
		before, calls := m.status().DeepCopy(), len(m.calls)
		m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = true })
		m.elapse(time.Hour)
		equal(m, "frozen with no timer", m.last.Intent.Frozen && m.last.WakeAt.IsZero(), true)
		equal(m, "the phase", m.status().Phase, before.Phase)
		equal(m, "the weight", m.status().RoutedWeight, before.RoutedWeight)
		equal(m, "calls", len(m.calls), calls)
		equal(m, "Events", m.said("skipping canary run as object is suspended"), 1)
		m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = false })
		m.untilEnd(v1beta1.OutcomePromoted)
	})
}

func TestAFailedRevisionIsTriedAgainOnlyAfterAnotherChange(t *testing.T) {
	m := releasing(t)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	clear(m.verdicts)
	m.edit(stepWeights(50))
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	m.push("v1")
	m.assertRestsOn("v1", v1beta1.PhaseInitialized)
	m.push("v2")
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "runs", len(m.status().History), 2)
}

func TestAChangeToConfigAloneWaitsForTheRestOfItsDeploy(t *testing.T) {
	m := releasing(t)
	m.source.NewTemplate, m.source.NewConfig = false, true
	m.until("a run", func() bool { return m.status().Run != nil })
	equal(m, "the wait", m.now.Sub(m.pushedAt), 2*time.Second)
}

func TestASourceWaitsForOptionalConfigThatMayBeYetToCome(t *testing.T) {
	m := releasing(t)
	m.source.Incomplete = true
	m.until("a run", func() bool { return m.status().Run != nil })
	equal(m, "the wait", m.now.Sub(m.pushedAt), 10*time.Second)
}

func TestEachEffectOfAProblemInMidRun(t *testing.T) {
	for _, c := range []struct {
		problem v1beta1.Problem
		phase   v1beta1.CanaryPhase
		weight  int32
	}{
		{problem.Notice("Odd", "odd"), v1beta1.PhaseSucceeded, 0},
		{problem.NoNewRun("Odd", "odd"), v1beta1.PhaseSucceeded, 0},
		{problem.NoRun("Odd", "odd"), v1beta1.PhaseWaiting, 0},
		{problem.Halt("Odd", "odd"), v1beta1.PhaseWaiting, 0},
	} {
		t.Run(string(c.problem.Effect), func(t *testing.T) {
			m := releasing(t)
			m.untilStep(v1beta1.StepAnalyse, 20)
			m.problems = []v1beta1.Problem{c.problem}
			m.elapse(time.Hour)
			equal(m, "the phase", m.status().Phase, c.phase)
			equal(m, "the weight", m.routed, c.weight)
			equal(m, "the problems", m.status().Problems, m.problems)
			equal(m, "Events", m.said("odd")-m.said("Withdrawing"), 1)
			m.problems = nil
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "the problems", m.status().Problems, nil)
		})
	}
}

func TestNoRunStartsOnAProblem(t *testing.T) {
	m := releasing(t)
	m.problems = []v1beta1.Problem{problem.NoNewRun("InvalidCheck", "mend the check")}
	m.elapse(time.Hour)
	equal(m, "the run", m.status().Run, nil)
	equal(m, "the message", m.status().Message, "mend the check")
	m.problems = nil
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestAFirstRevisionThatNeverStartsKeepsItsTrafficAndCanBeReplaced(t *testing.T) {
	m := newModel(t)
	m.stable.failsOn = "v1"
	m.elapse(time.Hour)
	equal(m, "handed over", m.handedOver, false)
	equal(m, "the target's pods", m.candidate.desired, 4)
	m.push("v2")
	m.assertRestsOn("v2", v1beta1.PhaseInitialized)
}

func TestALostStatusIsRecoveredFromThePrimary(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.canary.Status = v1beta1.CanaryStatus{}
	m.verdicts["errors"] = v1beta1.CheckFail
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "the weights", m.weights, []int32{20, 40, 0, 20, 0})
}

func TestHistoryKeepsTheLastTenRuns(t *testing.T) {
	m := initialized(t, skipAnalysis(true))
	for i := 2; i <= 13; i++ {
		m.push(fmt.Sprint("v", i))
		m.settle()
	}
	history := m.status().History
	equal(m, "the ids at each end", []int64{history[0].ID, history[len(history)-1].ID}, []int64{3, 12})
	equal(m, "the previous revision", m.status().PreviousRevision, "v12")
}

func TestARevertEndsTheStalledCondition(t *testing.T) {
	m := releasing(t)
	m.opts.KStatus, m.verdicts["errors"] = true, v1beta1.CheckFail
	conditions := func() (all []string) {
		for _, c := range m.status().Conditions {
			all = append(all, fmt.Sprint(c.Type, "=", c.Status))
		}
		return all
	}
	m.settle()
	equal(m, "the conditions", conditions(), []string{"Promoted=False", "Ready=False", "Stalled=True"})
	m.push("v1")
	m.settle()
	equal(m, "the conditions", conditions(), []string{"Promoted=True", "Ready=True"})
	equal(m, "the history", m.status().History[0].Outcome, v1beta1.OutcomeRolledBack)
}
