package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func phasesOf(calls []rollout.Task) (phases []v1beta1.CanaryPhase) {
	for _, call := range calls {
		phases = append(phases, call.Phase)
	}
	return phases
}

func TestAClosedGateHoldsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		hook         v1beta1.HookType
		iterations   int32
		closeAt      int32 // the weight at which the gate closes
		phase        v1beta1.CanaryPhase
		weight, pods int32
		event        string
	}{
		"rollout": {v1beta1.ConfirmRolloutHook, 0, 0, v1beta1.PhaseWaiting, 0, 0, "approval"},
		"the first weight": {v1beta1.ConfirmTrafficIncreaseHook, 0, 0, v1beta1.PhaseProgressing, 0, 1,
			"traffic increase approval"},
		"the next weight": {v1beta1.ConfirmTrafficIncreaseHook, 0, 20, v1beta1.PhaseProgressing, 20, 1,
			"traffic increase approval"},
		"the top weight": {v1beta1.ConfirmTrafficIncreaseHook, 0, 40, v1beta1.PhaseProgressing, 40, 2,
			"traffic increase approval"},
		"promotion": {v1beta1.ConfirmPromotionHook, 0, 0, v1beta1.PhaseWaitingPromotion, 40, 2,
			"promotion approval"},
		"the blue/green switch": {v1beta1.ConfirmPromotionHook, 1, 0, v1beta1.PhaseWaitingPromotion, 0, 4,
			"promotion approval"},
		"blue/green promotion": {v1beta1.ConfirmPromotionHook, 1, 100, v1beta1.PhaseWaitingPromotion, 100, 4,
			"promotion approval"},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, hooks(c.hook, v1beta1.PreRolloutHook), blueGreen(c.iterations), deadline(30))
			m.until("the weight", func() bool { return m.routed == c.closeAt })
			m.refusing[string(c.hook)] = true
			m.elapse(time.Minute)
			asked := len(m.called(c.hook))
			m.elapse(6 * interval)
			equal(m, "calls in six intervals", len(m.called(c.hook))-asked, 6)
			equal(m, "the phase", m.status().Phase, c.phase)
			equal(m, "the weight, pods and failed checks",
				[]int32{m.routed, m.candidate.desired, m.status().FailedChecks}, []int32{c.weight, c.pods, 0})
			equal(m, "Events of the wait", m.said("Halt web.shop advancement waiting for "+c.event+" "+string(c.hook)),
				1)
			contains(m, "the message", m.status().Message, string(c.hook))

			m.refusing[string(c.hook)] = false
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "pre-rollout calls", len(m.called(v1beta1.PreRolloutHook)), 1)
		})
	}
}

func TestTheRolloutGateIsToldThePhaseAndTheNewRevision(t *testing.T) {
	m := releasing(t, hooks(v1beta1.ConfirmRolloutHook))
	m.refusing["confirm-rollout"] = true
	m.elapse(interval)
	calls := m.called(v1beta1.ConfirmRolloutHook)
	equal(m, "the phases", phasesOf(calls), []v1beta1.CanaryPhase{v1beta1.PhaseInitialized, v1beta1.PhaseWaiting})
	equal(m, "the revision", calls[0].Revision, "v2")
}

func TestChecksGoOnBehindAClosedGate(t *testing.T) {
	for _, hook := range []v1beta1.HookType{v1beta1.ConfirmTrafficIncreaseHook, v1beta1.ConfirmPromotionHook} {
		t.Run(string(hook), func(t *testing.T) {
			m := releasing(t, hooks(hook))
			m.untilStep(v1beta1.StepAnalyse, 20)
			m.refusing[string(hook)] = true
			m.elapse(time.Minute)
			// The gate opens too late: it is not asked after a round that failed.
			m.verdicts["errors"], m.refusing[string(hook)] = v1beta1.CheckFail, false
			m.assertRestsOn("v1", v1beta1.PhaseFailed)
		})
	}
}

func TestRemovingAClosedGateLetsTheRunGoOn(t *testing.T) {
	m := releasing(t, hooks(v1beta1.ConfirmRolloutHook))
	m.refusing["confirm-rollout"] = true
	m.elapse(time.Minute)
	m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Webhooks = nil })
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestPreRolloutFailuresCountAndKeepTrafficAway(t *testing.T) {
	for failures, want := range map[int32]v1beta1.Outcome{1: v1beta1.OutcomePromoted, 2: v1beta1.OutcomeRolledBack} {
		t.Run(string(want), func(t *testing.T) {
			m := releasing(t, hooks(v1beta1.PreRolloutHook))
			m.refusing["pre-rollout"] = true
			m.until("the failures", func() bool { return len(m.called(v1beta1.PreRolloutHook)) == int(failures) })
			equal(m, "the time", m.now.Sub(m.pushedAt), podStartup+time.Duration(failures-1)*interval)
			equal(m, "the weights", m.weights, nil)
			m.refusing["pre-rollout"] = false
			m.untilEnd(want)
			equal(m, "Events", m.said("Halt web.shop advancement pre-rollout check pre-rollout failed no"),
				int(failures))
		})
	}
}

func TestRollbackHooksAreHeardWhereverARunWaits(t *testing.T) {
	for name, hold := range map[string]func(*model){
		"in analysis":           func(m *model) { m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Warmup = "1h" }) },
		"while unready":         func(m *model) { m.candidate.failsOn = "v2" },
		"in Waiting":            func(m *model) { m.refusing["confirm-rollout"] = true },
		"in WaitingPromotion":   func(m *model) { m.refusing["confirm-promotion"] = true },
		"behind a hung hook":    func(m *model) { m.hanging["rollout"] = true },
		"waiting for a gateway": func(m *model) { m.pending = "not accepted" },
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, gatesAndChecks)
			m.quietRollbackHook()
			hold(m)
			m.elapse(time.Minute)
			phase, signalled := m.status().Phase, m.now
			m.refusing["rollback"] = false
			contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "manual webhook invoked")
			equal(m, "heard within an interval", m.now.Sub(signalled) <= interval, true)
			calls := m.called(v1beta1.RollbackHook)
			equal(m, "the phase in the payload", calls[len(calls)-1].Phase, phase)
			m.assertRestsOn("v1", v1beta1.PhaseFailed)
		})
	}
}

func TestRollbackHooksHaveTheirSayBeforeTheLastRound(t *testing.T) {
	m := releasing(t)
	m.quietRollbackHook()
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.elapse(interval - time.Second)
	m.refusing["rollback"] = false
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 1)
}

func TestRollbackHooksAreNotAskedUnderSkipAnalysis(t *testing.T) {
	m := releasing(t, hooks(v1beta1.RollbackHook), skipAnalysis(true))
	m.candidate.failsOn = "v2"
	m.elapse(time.Minute)
	m.candidate.mend(m.now)
	m.untilEnd(v1beta1.OutcomeSkippedAnalysis)
	equal(m, "calls", m.calls, nil)
}
