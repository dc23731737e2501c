package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (m *model) untilLiveRead() {
	m.t.Helper()
	m.openGate()
	m.until("a live read", func() bool { return len(m.called(rollout.LiveRead)) > 0 })
}

func TestAHealthyPromotionWaitsForOneLiveRead(t *testing.T) {
	m := atGate(t, 2, 4)
	m.untilLiveRead()
	equal(m, "the step", m.status().Run.Step.Name, v1beta1.StepConfirmPromotion)
	m.pass()
	equal(m, "the phase once it has answered", m.status().Phase, v1beta1.PhasePromoting)
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the live reads", len(m.called(rollout.LiveRead)), 1)
}

func TestALiveReadWithdrawsWhatAStaleCacheWouldPromote(t *testing.T) {
	for name, test := range map[string]struct {
		live rollout.LiveResult
		want string
	}{
		"a revert": {rollout.LiveResult{Changed: "the template of web"}, "the template of web has changed"},
		"a ConfigMap that was put back": {
			rollout.LiveResult{Confirmed: true, Pods: rollout.Pods{ConfigWrittenAt: epoch.Add(time.Hour)}},
			"written again",
		},
		"a push that was taken back": {
			rollout.LiveResult{Confirmed: true, Pods: rollout.Pods{TemplateGeneration: 4}}, "changed and changed back",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			m.pods.live = &test.live
			m.openGate()
			contains(m, "the reason", m.untilEnd(v1beta1.OutcomeWithdrawn).Reason, test.want)
			equal(m, "the weight", m.routed, 0)
			equal(m, "the primary's revision", m.stable.revision, "v1")
		})
	}
}

func TestALiveReadFindsCrashesThatTheCacheLacks(t *testing.T) {
	m := atGate(t, 2, 4)
	live := m.pods.cached
	live.Candidate = slices.Clone(live.Candidate)
	for range 3 {
		m.restart(&live.Candidate[0])
	}
	m.pods.live = &rollout.LiveResult{Confirmed: true, Pods: live}
	m.openGate()
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "3 restarts in 2 pods")
}

func TestALiveReadThatFailsHoldsAndIsMadeAgain(t *testing.T) {
	for name, obstruct := range map[string]func(*model){
		"it fails": func(m *model) { m.pods.live = &rollout.LiveResult{Failure: "connection refused"} },
		"it hangs": func(m *model) { m.hanging[string(rollout.LiveRead)] = true },
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			obstruct(m)
			m.openGate()
			m.until("the approval", func() bool { return m.status().Run.LiveRead != nil })
			m.calls = nil
			m.elapse(20 * time.Minute)
			contains(m, "the message", m.status().Message, "confirming that Deployment shop/web still runs")
			equal(m, "further calls of the gate", len(m.called(v1beta1.ConfirmPromotionHook)), 0)
			equal(m, "whether it is still measured", len(m.called(rollout.Metrics)) > 100, true)
			m.pods.live = nil
			clear(m.hanging)
			m.untilEnd(v1beta1.OutcomePromoted)
		})
	}
}

func TestAnAnswerFromBeforeAnOutageConfirmsNothing(t *testing.T) {
	for name, outage := range map[string]func(*model){
		"no pass was made":      func(m *model) { m.now = m.now.Add(65 * time.Second) },
		"no status was written": func(m *model) { m.pods.unstoredSince = m.now },
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			m.untilLiveRead()
			outage(m)
			m.pods.live = &rollout.LiveResult{Changed: "the template of web"}
			m.untilEnd(v1beta1.OutcomeWithdrawn)
		})
	}
}

func TestPodsThatWereReplacedUnseenNeedAnotherRound(t *testing.T) {
	m := atGate(t, 2, 4)
	m.pods.live = &rollout.LiveResult{Failure: "other pods", PodsReplaced: true}
	m.untilLiveRead()
	m.pods.live, m.calls = nil, nil
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the rounds since", len(m.called(v1beta1.RolloutHook)), 1)
}

func TestAChangeThatIsTakenBackBetweenTwoLooksVoidsTheRounds(t *testing.T) {
	write := func(m *model) { m.pods.cached.ConfigWrittenAt = m.now }
	for name, test := range map[string]struct {
		happen func(*model)
		void   bool
	}{
		"a template":                  {func(m *model) { m.pods.cached.TemplateGeneration += 2 }, true},
		"a target that was made anew": {func(m *model) { m.pods.cached.TemplateGeneration = 1 }, true},
		"a ConfigMap, with no controller": {func(m *model) { write(m); m.watchingSince = m.now.Add(time.Second) },
			true},
		"a ConfigMap, seen late":       {func(m *model) { m.writeConfigAsAPodStarts(20 * time.Second) }, true},
		"a new label, as a pod starts": {func(m *model) { m.writeConfigAsAPodStarts(2 * time.Second) }, false},
		"a new label on a ConfigMap":   {write, false},
		"admission in edits of ours": {func(m *model) {
			for range 3 {
				m.pods.cached.TemplateGeneration++
				m.pass()
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			m.elapse(time.Minute)
			test.happen(m)
			m.openGate()
			if test.void {
				m.untilEnd(v1beta1.OutcomeWithdrawn)
				m.weights = nil
			}
			m.untilEnd(v1beta1.OutcomePromoted)
			equal(m, "the weights of the run that was promoted", m.weights[len(m.weights)-3:], []int32{20, 40, 0})
		})
	}
}

// writeConfigAsAPodStarts leaves the data as it is. The next look comes so much later.
func (m *model) writeConfigAsAPodStarts(delay time.Duration) {
	m.pods.cached.ConfigWrittenAt, m.canaryPod(0).StartedAt = m.now, m.now
	m.now = m.now.Add(delay)
}

func TestAConfigMapThatKeepsBeingWrittenWithdrawsARevisionOnceAtMost(t *testing.T) {
	for delay, want := range map[time.Duration]int{time.Second: 0, 10 * time.Second: 1} {
		t.Run("seen after "+delay.String(), func(t *testing.T) {
			m := atGate(t, 2, 4)
			for range 40 {
				m.elapse(15*time.Second - delay)
				m.writeConfigAsAPodStarts(delay)
			}
			m.openGate()
			m.untilEnd(v1beta1.OutcomePromoted)
			equal(m, "the withdrawals", m.said("Withdrawing revision"), want)
		})
	}
}
