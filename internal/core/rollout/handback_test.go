package rollout_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (m *model) delete() { m.canary.DeletionTimestamp = &metav1.Time{Time: m.now} }

// obeyHandBack leaves the stable side alone, and checks that traffic goes only to a target that can serve it.
func (m *model) obeyHandBack(intent rollout.Intent) {
	if intent.HandBack == rollout.RestoreTarget {
		m.source.Revision = intent.Revision
		if size := max(m.candidate.desired, intent.CandidateFloor); m.candidate.set(intent.Revision, size, m.now) {
			m.tell("canary: %d of %s", size, intent.Revision)
		}
	}
	if intent.HandBack >= rollout.RestoreTraffic && !m.handedBack && m.candidate.revision != "" {
		equal(m, "what takes the traffic", []any{m.candidate.running, m.candidate.available},
			[]any{intent.Revision, int32(4)})
		m.handedBack, m.handedOver, m.routed = true, false, 0 // the user's own route has no weights
		m.tell("route to the target")
	}
}

// assertHandsBack deletes the Canary, and checks that it goes only a drain after the target took the traffic.
func (m *model) assertHandsBack(revision string) {
	m.t.Helper()
	m.delete()
	m.until("traffic on the target", func() bool { return m.handedBack })
	moved := m.now
	m.until("letting go", func() bool { return m.last.Intent.HandBack == rollout.Finalize })
	equal(m, "the primary's drain", m.now.Sub(moved), m.canary.Drain())
	m.settle()
	equal(m, "the target", m.candidate.running, revision)
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseTerminated)
	equal(m, "Events", []int{m.said("Terminating canary web.shop"), m.said("Terminated canary web.shop")}, []int{1, 1})
}

func TestHandBackAtEveryPass(t *testing.T) {
	atEveryPass(t, func(m *model) {
		revision, outcome := "v1", v1beta1.OutcomeWithdrawn
		if m.promoting() {
			revision, outcome = "v2", v1beta1.OutcomePromoted
		}
		busy, deleted := m.routed > 0 || m.mirrored, m.now
		m.delete()
		m.pass()
		equal(m, "the route after one pass", []any{m.routed, m.mirrored}, []any{int32(0), false})
		equal(m, "the outcome", m.status().History[0].Outcome, outcome)
		if busy && revision == "v1" {
			m.until("another template", func() bool { return m.candidate.revision == "v1" })
			equal(m, "the drain of the pods that it replaces", m.now.Sub(deleted), m.canary.Drain())
		}
		m.assertHandsBack(revision)
	})
}

func TestHandBackOfAPromotionThatTheTargetHasLeft(t *testing.T) {
	m := releasing(t, stepWeights(100))
	m.untilStep(v1beta1.StepPromote, 0)
	m.push("v1")
	m.candidate.running = "v1"
	m.assertHandsBack("v2")
}

func TestARevertThatComesWithTheDeletionReplacesNoPodBeforeTheDrain(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.push("v1")
	m.delete()
	obs := m.observe()
	obs.Candidate.Paused, obs.Candidate.RolledOut = true, false
	intent := rollout.Decide(m.canary, obs, m.opts, m.now).Intent
	equal(m, "the stage and the weight", []any{intent.HandBack, intent.Weight}, []any{rollout.ClearTarget, int32(0)})
}

func TestHandBackAtRest(t *testing.T) {
	for revision, verdict := range map[string]v1beta1.CheckResult{"v2": "", "v1": v1beta1.CheckFail} {
		t.Run(revision, func(t *testing.T) {
			m := releasing(t)
			m.verdicts["errors"] = verdict
			m.settle()
			m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = true })
			m.assertHandsBack(revision)
		})
	}
}

func TestHandBackInTheMiddleOfTheHandOver(t *testing.T) {
	m := newModel(t)
	m.until("the hand-over", func() bool { return m.handedOver })
	m.assertHandsBack("v1")
}

func TestThePrimaryServesForAsLongAsTheTargetCannot(t *testing.T) {
	m := initialized(t)
	m.candidate.failsOn = "v1"
	m.delete()
	m.elapse(time.Hour)
	equal(m, "the stage", m.last.Intent.HandBack, rollout.RestoreTarget)
	contains(m, "the way out", m.status().Message, "set spec.revertOnDeletion to false")
	m.candidate.mend(m.now)
	m.assertHandsBack("v1")
}

func TestHandBackWithNothingToGiveBack(t *testing.T) {
	halt := []v1beta1.Problem{problem.Halt("Odd", "odd")}
	for name, c := range map[string]struct {
		lose func(*model)
		want v1beta1.CanaryPhase
	}{
		"the target is gone": {func(m *model) { m.candidate = side{} }, v1beta1.PhaseTerminated},
		"halted, with no workloads": {func(m *model) { m.problems, m.candidate, m.stable = halt, side{}, side{} },
			v1beta1.PhaseTerminated},
		"halted, with no target": {func(m *model) { m.problems, m.candidate = halt, side{} },
			v1beta1.PhaseTerminated},
		"halted, with a live primary": {func(m *model) { m.problems = halt }, v1beta1.PhaseTerminating},
	} {
		t.Run(name, func(t *testing.T) {
			m := initialized(t)
			c.lose(m)
			m.delete()
			m.elapse(time.Second)
			equal(m, "the phase", m.status().Phase, c.want)
		})
	}
}

func TestAHandBackBeforeTheFirstPromotionGoesOnWithoutItsPrimary(t *testing.T) {
	m := newModel(t)
	m.until("the handover", func() bool { return m.handedOver })
	m.delete()
	m.until("traffic on the target", func() bool { return m.handedBack })
	m.stable = side{}
	m.until("letting go", func() bool { return m.last.Intent.HandBack == rollout.Finalize })
	equal(m, "leaving the Services as they are", m.last.Intent.Frozen, false)
}
