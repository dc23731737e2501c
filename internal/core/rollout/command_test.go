package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// send has a command answered by one pass.
func (m *model) send(command v1beta1.Command) v1beta1.CommandRecord {
	m.t.Helper()
	command.ID, command.By = m.canary.LastCommandID()+1, "alice"
	m.orders.Pending = &command
	m.pass()
	equal(m, "the last command answered", m.canary.LastCommandID(), command.ID)
	return m.status().Commands[len(m.status().Commands)-1]
}

// order sends a command that must be accepted.
func (m *model) order(verb v1beta1.CommandVerb) {
	m.t.Helper()
	if answer := m.send(rollout.NewCommand(m.canary, verb)); !answer.Accepted {
		m.fatalf("%s was refused: %s", verb, answer.Message)
	}
}

func (m *model) untilHold(hold v1beta1.Hold) {
	m.t.Helper()
	m.until("hold "+string(hold), func() bool { return m.status().Run != nil && m.status().Run.Steering.Hold == hold })
}

func manualGates(gates v1beta1.ManualGates) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) { s.Analysis.ManualGates = &gates }
}

func TestAbortWorksAfterEveryPassOfARun(t *testing.T) {
	for passes := 1; ; passes++ {
		m := releasing(t, hooks(v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.ConfirmPromotionHook))
		m.until("a run", func() bool { return m.status().Run != nil })
		left := passes
		if m.until("the moment", func() bool { left--; return left == 0 || m.status().Run == nil }); m.status().
			Run == nil {
			equal(m, "whether there were many moments", passes > 10, true)
			return
		}
		m.order(v1beta1.VerbAbort)
		equal(m, "the weight after one pass", m.routed, 0)
		equal(m, "the deciding command", m.last.Ended.Command, v1beta1.VerbAbort)
		m.assertRestsOn("v1", v1beta1.PhaseFailed)
	}
}

func TestAManualGateHoldsOnceAtItsPlace(t *testing.T) {
	mirror := func(s *v1beta1.CanarySpec) { s.Analysis.Mirror = true }
	for name, test := range map[string]struct {
		gates v1beta1.ManualGates
		edit  func(*v1beta1.CanarySpec)
		// weights are those at which it holds.
		weights []int32
	}{
		"before any traffic":  {v1beta1.ManualGates{AtWeights: []int32{0}}, stepWeights(20, 40), []int32{0}},
		"between two weights": {v1beta1.ManualGates{AtWeights: []int32{25, 30}}, stepWeights(20, 40), []int32{20}},
		"the last weight": {v1beta1.ManualGates{AtWeights: []int32{20, 40}, BeforePromotion: true},
			stepWeights(20, 40), []int32{20, 40}},
		"after a mirror":           {v1beta1.ManualGates{AtWeights: []int32{0}}, mirror, []int32{0}},
		"before a blue/green swap": {v1beta1.ManualGates{BeforePromotion: true}, blueGreen(1), []int32{0}},
		"under skipAnalysis": {v1beta1.ManualGates{BeforeStart: true, BeforePromotion: true}, skipAnalysis(true),
			[]int32{0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, manualGates(test.gates), test.edit)
			var weights []int32
			for m.elapse(2 * time.Minute); m.status().Run != nil; m.elapse(2 * time.Minute) {
				weights = append(weights, m.routed)
				equal(m, "the primary's revision at the gate", m.stable.running, "v1")
				m.order(v1beta1.VerbApprove)
			}
			equal(m, "the weights at which it held", weights, test.weights)
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
		})
	}
}

func TestChecksGoOnBehindAHold(t *testing.T) {
	held := func(t *testing.T) *model {
		t.Helper()
		m := releasing(t, manualGates(v1beta1.ManualGates{AtWeights: []int32{20}}))
		m.untilHold(v1beta1.HoldWeight)
		m.verdicts["errors"] = v1beta1.CheckFail
		return m
	}
	t.Run("and roll back", func(t *testing.T) { held(t).untilEnd(v1beta1.OutcomeRolledBack) })
	t.Run("and an approval waits for one that passes", func(t *testing.T) {
		m := held(t)
		m.until("a failed round", func() bool { return m.status().FailedChecks == 1 })
		m.order(v1beta1.VerbApprove)
		m.elapse(interval / 2)
		equal(m, "the weight", m.routed, 20)
		clear(m.verdicts)
		m.untilEnd(v1beta1.OutcomePromoted)
	})
}

func TestAnApprovalIsForOneGate(t *testing.T) {
	m := releasing(t, manualGates(v1beta1.ManualGates{AtWeights: []int32{0, 20}}))
	m.untilHold(v1beta1.HoldWeight)
	approval := rollout.NewCommand(m.canary, v1beta1.VerbApprove)
	equal(m, "whether the first is accepted", m.send(approval).Accepted, true)
	m.elapse(time.Minute)
	contains(m, "the answer to a second person", m.send(approval).Message, "moved on from the step")
	equal(m, "the weight", m.routed, 20)
}

func TestACommandInThePassThatSeesANewerRevisionIsRefused(t *testing.T) {
	for _, verb := range []v1beta1.CommandVerb{
		v1beta1.VerbApprove, v1beta1.VerbPromote, v1beta1.VerbPromoteFull, v1beta1.VerbPause,
	} {
		m := releasing(t, manualGates(v1beta1.ManualGates{BeforeStart: true}))
		m.untilHold(v1beta1.HoldStart)
		command := rollout.NewCommand(m.canary, verb)
		m.push("v3")
		equal(m, "whether "+string(verb)+" is accepted", m.send(command).Accepted, false)
		m.untilHold(v1beta1.HoldStart)
		equal(m, "the revision that waits", m.status().Run.Revision, "v3")
	}
}

func TestPauseHoldsTheWeightAndStopsTheGateTimeout(t *testing.T) {
	m := releasing(t, manualGates(v1beta1.ManualGates{BeforePromotion: true}),
		func(s *v1beta1.CanarySpec) { s.Analysis.GateTimeout = "1m" })
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.order(v1beta1.VerbPause)
	m.elapse(5 * time.Minute)
	equal(m, "the weight", m.routed, 20)
	contains(m, "the message", m.status().Message, "paused by alice")
	m.order(v1beta1.VerbResume)
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "no approval within 1m")
}

func TestPromoteOverrulesAWebhookAndApproveDoesNot(t *testing.T) {
	m := releasing(t, hooks(v1beta1.ConfirmPromotionHook))
	m.refusing["confirm-promotion"] = true
	m.until("the gate", func() bool { return m.status().Phase == v1beta1.PhaseWaitingPromotion })
	contains(m, "the answer", m.send(rollout.NewCommand(m.canary, v1beta1.VerbApprove)).Message, "waits for a webhook")
	m.order(v1beta1.VerbPromote)
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason, "alice skipped")
}

func TestAnUnknownCommandIsRefused(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	contains(m, "the answer", m.send(rollout.NewCommand(m.canary, "hurry")).Message, `"hurry" is not a command`)
}
