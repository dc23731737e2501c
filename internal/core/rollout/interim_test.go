package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// waits are the ways in which a run at 20% can be kept from its next step. Each returns what ends the wait.
var waits = map[string]func(*model) (end func()){
	"confirm-traffic-increase": hang(v1beta1.ConfirmTrafficIncreaseHook),
	"confirm-promotion":        hang(v1beta1.ConfirmPromotionHook),
	"rollout":                  hang(v1beta1.RolloutHook),
	"rollback": func(m *model) func() {
		m.refusing["rollback"] = true
		return hang(v1beta1.RollbackHook)(m)
	},
	"more pods": func(m *model) func() {
		m.until("a second pod", func() bool { return m.candidate.desired == 2 })
		m.candidate.readyAt = m.now.Add(time.Hour)
		return func() { m.candidate.readyAt = m.now }
	},
}

func hang(hook v1beta1.HookType) func(*model) func() {
	return func(m *model) func() {
		m.edit(hooks(hook))
		m.hanging[string(hook)] = true
		return func() { clear(m.hanging) }
	}
}

func inEachWait(t *testing.T, test func(m *model, end func())) {
	t.Helper()
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, func(s *v1beta1.CanarySpec) { s.Analysis.Threshold, s.Analysis.ErrorTimeout = 3, "45s" })
			m.untilStep(v1beta1.StepAnalyse, 20)
			end := wait(m)
			m.elapse(2 * time.Minute)
			equal(m, "the run still waits", m.status().Run != nil, true)
			test(m, end)
		})
	}
}

func TestAFailingMetricRollsBackOnTimeInAnyWait(t *testing.T) {
	inEachWait(t, func(m *model, _ func()) {
		m.verdicts["errors"] = v1beta1.CheckFail
		turned := m.now
		contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "threshold reached 3")
		took := m.now.Sub(turned)
		equal(m, "it took 2 to 3 intervals", took >= 2*interval && took <= 3*interval, true)
	})
}

func TestTheErrorTimeoutRunsInAnyWait(t *testing.T) {
	inEachWait(t, func(m *model, _ func()) {
		m.verdicts["errors"] = v1beta1.CheckError
		contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "could not be measured for 45s")
	})
}

func TestAWaitEndsOnlyWithARoundThatPasses(t *testing.T) {
	inEachWait(t, func(m *model, end func()) {
		weight := m.routed
		m.verdicts["errors"] = v1beta1.CheckError
		m.elapse(interval)
		end()
		m.elapse(2 * interval)
		equal(m, "the weight and the primary", []any{m.routed, m.stable.revision}, []any{weight, "v1"})
		clear(m.verdicts)
		m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	})
}

func TestAnApprovalThatTookLongIsNotAskedForAgain(t *testing.T) {
	m := releasing(t, hooks(v1beta1.ConfirmPromotionHook, v1beta1.RolloutHook))
	m.hanging["confirm-promotion"] = true
	m.untilStep(v1beta1.StepConfirmPromotion, 0)
	m.verdicts["errors"] = v1beta1.CheckNoData // the load test has ended
	m.elapse(time.Minute)
	equal(m, "failed checks and rollout calls",
		[]int{int(m.status().FailedChecks), len(m.called(v1beta1.RolloutHook))}, []int{0, 2})
	clear(m.hanging)
	clear(m.verdicts)
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "gate and rollout calls",
		[]int{len(m.called(v1beta1.ConfirmPromotionHook)), len(m.called(v1beta1.RolloutHook))}, []int{1, 3})
}

func TestASlowHookDoesNotMakeOneIntervalCountTwice(t *testing.T) {
	m := releasing(t, hooks(v1beta1.RolloutHook))
	m.hanging["rollout"], m.verdicts["errors"] = true, v1beta1.CheckFail
	m.until("a failure", func() bool { return m.status().FailedChecks == 1 })
	first := m.now
	clear(m.hanging)
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "the time between the two failures", m.now.Sub(first), interval)
}

func TestTheStatusGivesAHooksReply(t *testing.T) {
	for _, hook := range []v1beta1.HookType{
		v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.ConfirmTrafficIncreaseHook,
		v1beta1.RolloutHook, v1beta1.ConfirmPromotionHook, v1beta1.RollbackHook,
	} {
		t.Run(string(hook), func(t *testing.T) {
			name := string(hook)
			m := releasing(t, hooks(hook), func(s *v1beta1.CanarySpec) { s.Analysis.Threshold = 10 })
			m.refusing[name], m.broken = true, map[string]string{name: "status 401: token expired"}
			m.until("a reply", func() bool { return m.status().Run != nil && len(m.status().Run.Replies) > 0 })
			contains(m, "the message", m.status().Message,
				name+" webhook "+name+" is failing: status 401: token expired")
			if clear(m.broken); hook != v1beta1.RollbackHook {
				m.elapse(interval)
				contains(m, "the message", m.status().Message, name+" webhook "+name+" said no: status 403: no")
				clear(m.refusing)
			}
			m.untilStep(v1beta1.StepPromote, 0)
			equal(m, "the replies", m.status().Run.Replies, nil)
		})
	}
}

func TestAFailingMetricRollsBackWhileEvidenceIsOwed(t *testing.T) {
	m := comparing(t, &samples{requests: 100}, v1beta1.MetricCompare{})
	m.hanging["look"] = true
	m.elapse(time.Minute)
	equal(m, "the weight", m.routed, 20)
	m.verdicts["errors"] = v1beta1.CheckFail
	turned := m.now
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "it took two intervals at most", m.now.Sub(turned) <= 2*interval, true)
}
