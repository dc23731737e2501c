package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestPostRolloutIsToldTheOutcomeOnceAndCannotChangeIt(t *testing.T) {
	for phase, c := range map[v1beta1.CanaryPhase]struct {
		verdict  v1beta1.CheckResult
		promoted string
	}{v1beta1.PhaseSucceeded: {"", "v2"}, v1beta1.PhaseFailed: {v1beta1.CheckFail, "v1"}} {
		t.Run(string(phase), func(t *testing.T) {
			m := releasing(t, hooks(v1beta1.PostRolloutHook))
			m.verdicts["errors"], m.refusing["post-rollout"] = c.verdict, true
			m.assertRestsOn(c.promoted, phase)
			calls := m.called(v1beta1.PostRolloutHook)
			equal(m, "the phases", phasesOf(calls), []v1beta1.CanaryPhase{phase})
			equal(m, "the revision", calls[0].Revision, "v2")
			equal(m, "Events", m.said("Post-rollout hook post-rollout failed no"), 1)
		})
	}
}

func TestAnOwedPostRolloutCallOutlastsTheNextRun(t *testing.T) {
	m := releasing(t, hooks(v1beta1.PostRolloutHook))
	m.hanging["post-rollout"] = true
	m.untilEnd(v1beta1.OutcomePromoted)
	m.push("v3")
	m.verdicts["errors"] = v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	m.hanging["post-rollout"] = false
	m.settle()
	calls := m.called(v1beta1.PostRolloutHook)
	equal(m, "the phases", phasesOf(calls), []v1beta1.CanaryPhase{v1beta1.PhaseSucceeded, v1beta1.PhaseFailed})
	equal(m, "the revisions", []string{calls[0].Revision, calls[1].Revision}, []string{"v2", "v3"})
}

func TestEveryEventIsDeliveredInOrder(t *testing.T) {
	for name, prepare := range map[string]func(*model){
		"to an event hook":       func(m *model) { m.edit(hooks(v1beta1.EventHook)) },
		"to the global receiver": func(m *model) { m.opts.EventReceiver = true },
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t)
			prepare(m)
			m.settle()
			var delivered []string
			phases := map[string]v1beta1.CanaryPhase{}
			for _, call := range m.called(v1beta1.EventHook) {
				for _, event := range call.Events {
					delivered, phases[event.Message] = append(delivered, event.Message), event.Phase
				}
			}
			equal(m, "the events", delivered, m.events)
			equal(m, "the first phase", phases["New revision detected! Scaling up web.shop"], v1beta1.PhaseProgressing)
			equal(m, "the last phase", phases["Promotion completed! Scaling down web.shop"], v1beta1.PhaseSucceeded)
			equal(m, "the outbox", m.status().Outbox, nil)
		})
	}
}

func TestADeadEventReceiverDelaysNothingAndFillsNoStatus(t *testing.T) {
	m := releasing(t, blueGreen(60), hooks(v1beta1.EventHook, v1beta1.PostRolloutHook))
	m.hanging["event"] = true
	m.untilEnd(v1beta1.OutcomePromoted)
	m.elapse(time.Second)
	equal(m, "post-rollout calls", len(m.called(v1beta1.PostRolloutHook)), 1)
	outbox := m.status().Outbox
	equal(m, "the size of the outbox", len(outbox), 50)
	equal(m, "its newest entry", outbox[49].Message, m.events[len(m.events)-1])
}
