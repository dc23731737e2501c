package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// podCluster is what the caches and the API server say of the pods.
type podCluster struct {
	cached rollout.Pods
	// live is what a live read finds. If it is nil, that confirms the caches.
	live          *rollout.LiveResult
	unstoredSince time.Time
}

func (c podCluster) read() rollout.LiveResult {
	if c.live != nil {
		return *c.live
	}
	return rollout.LiveResult{Confirmed: true}
}

func readyPods(name string, n int, since time.Time) (pods []rollout.Pod) {
	for i := range n {
		name := fmt.Sprint(name, "-", i)
		pods = append(pods, rollout.Pod{
			Name: name, UID: types.UID(name), CreatedAt: since,
			PodStatus: rollout.PodStatus{ReadySince: since, HasBeenReady: true, StartedAt: since},
		})
	}
	return pods
}

// atGate returns a run that waits at 40% for its promotion gate, with so many pods on each side.
func atGate(t *testing.T, canary, primary int) *model {
	t.Helper()
	m := releasing(t, hooks(v1beta1.ConfirmPromotionHook))
	m.refusing[string(v1beta1.ConfirmPromotionHook)] = true
	m.pods.cached = rollout.Pods{
		Known: true, TemplateGeneration: 2, ConfigWrittenAt: m.now,
		Candidate: readyPods("web", canary, m.now), Stable: readyPods("web-primary", primary, epoch),
	}
	m.until("the gate", func() bool { return m.status().Phase == v1beta1.PhaseWaitingPromotion })
	return m
}

func (m *model) openGate() { clear(m.refusing) }

func (m *model) canaryPod(i int) *rollout.Pod { return &m.pods.cached.Candidate[i] }

func (m *model) primaryPod(i int) *rollout.Pod { return &m.pods.cached.Stable[i] }

// exit ends a pod's container, which is not ready until comeBack.
func (m *model) exit(p *rollout.Pod, reason string) {
	p.Restarts++
	p.LastExit = rollout.ContainerExit{
		Container: "app", Reason: reason, Code: 137, StartedAt: p.StartedAt, FinishedAt: m.now,
	}
	p.StartedAt, p.ReadySince = m.now, time.Time{}
}

func (m *model) comeBack(p *rollout.Pod) { p.ReadySince, p.HasBeenReady = m.now, true }

// restart is an OOM kill, and a recovery that comes before the next look.
func (m *model) restart(p *rollout.Pod) {
	m.exit(p, "OOMKilled")
	m.comeBack(p)
}

// assertCounts checks the restarts and flaps of the canary, and then of the primary.
func (m *model) assertCounts(want ...int32) {
	m.t.Helper()
	h := m.status().Run.PodHealth
	got := []int32{h.Canary.Restarts, h.Canary.ReadinessFlaps, h.Primary.Restarts, h.Primary.ReadinessFlaps}
	equal(m, "the counts", got, want)
}

func (m *model) assertPromotedOnceApproved() {
	m.t.Helper()
	m.elapse(time.Minute)
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseWaitingPromotion)
	m.openGate()
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestPodsThatCrashInTurnAreRolledBack(t *testing.T) {
	m := atGate(t, 2, 4)
	for i := range 3 {
		m.exit(m.canaryPod(i%2), "OOMKilled")
		m.elapse(2 * time.Second)
		m.comeBack(m.canaryPod(i % 2))
		m.elapse(2 * time.Second)
	}
	m.assertCounts(3, 0, 0, 0)
	m.openGate()
	equal(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
		"pods keep failing: the canary had 3 restarts in 2 pods, and the primary 0 restarts in 4 pods; "+
			"last, container app of pod web-0 exited with code 137 (OOMKilled)")
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}

func TestReadinessThatFlapsIsRolledBack(t *testing.T) {
	m := atGate(t, 2, 4)
	for i := range int32(4) {
		m.canaryPod(0).ReadySince = time.Time{}
		m.elapse(3 * time.Second)
		m.comeBack(m.canaryPod(0))
		m.elapse(3 * time.Second)
		m.assertCounts(0, i, 0, 0) // one loss is no flap
	}
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "3 readiness flaps in 2 pods")
}

func TestThePrimaryIsAllowedForByItsNumberOfPods(t *testing.T) {
	for name, test := range map[string]struct {
		canary, primary, canaryRestarts, primaryRestarts int
		want                                             v1beta1.Outcome
	}{
		"two strays":                        {2, 4, 2, 0, v1beta1.OutcomePromoted},
		"an incident on both sides":         {2, 4, 8, 16, v1beta1.OutcomePromoted},
		"the same, with a small primary":    {8, 1, 24, 3, v1beta1.OutcomePromoted},
		"as many strays in a large primary": {2, 100, 5, 5, v1beta1.OutcomeRolledBack},
		"strays in a large canary":          {100, 100, 6, 0, v1beta1.OutcomePromoted},
		"crashes in a large canary":         {100, 100, 9, 0, v1beta1.OutcomeRolledBack},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, test.canary, test.primary)
			for i := range test.canaryRestarts {
				m.restart(m.canaryPod(i % test.canary))
			}
			m.elapse(5 * time.Second) // the primary's probes come later
			for i := range test.primaryRestarts {
				m.restart(m.primaryPod(i % test.primary))
			}
			m.openGate()
			m.untilEnd(test.want)
		})
	}
}

func TestStrayRestartsDoNotAddUpBehindAGate(t *testing.T) {
	m := atGate(t, 2, 4)
	for i := range 30 {
		m.restart(m.canaryPod(i % 2))
		m.elapse(6 * time.Minute)
	}
	m.elapse(5 * time.Minute)
	m.assertCounts(0, 0, 0, 0)
	m.assertPromotedOnceApproved()
}

func TestStrayRestartsDoNotAddUpWhileNobodyLooks(t *testing.T) {
	m := atGate(t, 2, 4)
	for range 5 {
		m.now = m.now.Add(time.Hour)
		m.restart(m.canaryPod(0))
	}
	m.pass()
	m.assertCounts(1, 0, 0, 0)
	m.assertPromotedOnceApproved()
}

func TestAnIncidentDoesNotExpireIntoARollback(t *testing.T) {
	m := atGate(t, 2, 2)
	for _, pod := range []*rollout.Pod{m.primaryPod(0), m.canaryPod(0)} {
		for range 4 {
			m.restart(pod)
		}
		m.elapse(2 * time.Minute)
	}
	m.elapse(15 * time.Minute)
	m.assertPromotedOnceApproved()
}

func TestRestartsAreCountedOnceAcrossAControllersLives(t *testing.T) {
	m := atGate(t, 2, 4)
	old := slices.Clone(m.pods.cached.Candidate)
	m.restart(m.canaryPod(0))
	m.elapse(time.Second)
	current := m.pods.cached
	for _, look := range []rollout.Pods{{}, {Known: true, Candidate: old}, {Known: true}, current} {
		m.pods.cached = look // a watch that is filling, or that is behind
		m.elapse(time.Second)
		m.assertCounts(1, 0, 0, 0)
	}
	m.restart(m.canaryPod(0))
	m.restart(m.canaryPod(0))
	m.pass()
	m.assertCounts(3, 0, 0, 0)
}

func TestWhatSaysNothingOfTheRevisionIsNotCounted(t *testing.T) {
	scaleUp := func(m *model) *rollout.Pod {
		m.pods.cached.Candidate = append(m.pods.cached.Candidate,
			rollout.Pod{Name: "new", UID: "new", CreatedAt: m.now})
		return m.canaryPod(3)
	}
	for name, happen := range map[string]func(*model){
		"restarts before a pod is first ready": func(m *model) {
			pod := scaleUp(m)
			for range 4 {
				m.exit(pod, "Error")
				m.elapse(10 * time.Second)
			}
			m.comeBack(pod)
		},
		"the same, with nobody watching": func(m *model) {
			pod := scaleUp(m)
			m.exit(pod, "Error")
			m.restart(pod)
		},
		"a node that reboots": func(m *model) {
			for i := range 3 {
				m.exit(m.canaryPod(i), "Unknown")
				m.elapse(time.Second)
				m.comeBack(m.canaryPod(i))
			}
		},
		"pods that are replaced": func(m *model) { m.pods.cached.Candidate = readyPods("next", 3, m.now) },
		"restarts from before an upgrade": func(m *model) {
			m.status().Run.PodHealth, m.status().Run.TargetVersion = nil, nil
			for range 9 {
				m.restart(m.canaryPod(0))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 3, 4)
			happen(m)
			m.elapse(time.Second)
			m.assertCounts(0, 0, 0, 0)
			m.restart(m.canaryPod(len(m.pods.cached.Candidate) - 1))
			m.pass()
			m.assertCounts(1, 0, 0, 0)
			m.assertPromotedOnceApproved()
		})
	}
}

func TestAPromotionWaitsToSeeWhetherACrashRepeats(t *testing.T) {
	m := atGate(t, 1, 4)
	m.openGate()
	for range 2 {
		m.restart(m.canaryPod(0))
		m.elapse(25 * time.Second)
		contains(m, "the message", m.status().Message, "30s with no failure, since container app of pod web-0")
	}
	m.restart(m.canaryPod(0))
	m.untilEnd(v1beta1.OutcomeRolledBack)
}

func TestPodHealthIsNotJudgedWhenTheAnalysisIsWaived(t *testing.T) {
	for name, waive := range map[string]func(*model){
		"skipAnalysis": func(m *model) { m.edit(skipAnalysis(true)) },
		"promote-full": func(m *model) { m.order(v1beta1.VerbPromoteFull) },
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			for range 9 {
				m.restart(m.canaryPod(0))
			}
			m.pass()
			m.openGate()
			waive(m)
			m.untilEnd(v1beta1.OutcomeSkippedAnalysis)
			equal(m, "the live reads", len(m.called(rollout.LiveRead)), 0)
		})
	}
}

func TestPodRecordsCostFewWritesAndBoundedRoom(t *testing.T) {
	m := atGate(t, 300, 300)
	m.elapse(time.Second)
	m.pods.cached.Candidate, m.pods.cached.Stable = m.pods.cached.Candidate[1:], readyPods("other", 300, m.now)
	m.pass()
	equal(m, "whether healthy pods changed the status", m.last.Changed, false)
	for i := range 299 {
		m.restart(m.canaryPod(i))
	}
	m.pass()
	equal(m, "the records", len(m.status().Run.PodHealth.Canary.Pods), 250)
	m.untilEnd(v1beta1.OutcomeRolledBack)
}
