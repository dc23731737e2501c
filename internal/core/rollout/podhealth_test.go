package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func (m *model) restartTimes(p *rollout.Pod, n int) {
	for range n {
		m.restart(p)
	}
}

// crash is an exit with an error, and a recovery that comes before the next look.
func (m *model) crash(p *rollout.Pod) {
	m.exit(p, "Error")
	m.comeBack(p)
}

// restartContainers is for a pod with an app and two sidecars.
func (m *model) restartContainers(p *rollout.Pod, containers ...int) {
	for _, i := range containers {
		p.ContainerRestarts[i]++
		m.crash(p)
	}
}

// growWithNoProbe adds pods to the canary that are seen ready at once, and returns them.
func (m *model) growWithNoProbe(n int) []rollout.Pod {
	old := m.pods.cached.Candidate
	m.pods.cached.Candidate = slices.Concat(old, readyPods("new", n, m.now))
	m.elapse(time.Second)
	return m.pods.cached.Candidate[len(old):]
}

func TestThePrimaryExplainsOnlyFailuresNearItsOwn(t *testing.T) {
	for name, test := range map[string]struct {
		apart   time.Duration
		watched bool
		want    v1beta1.Outcome
	}{
		"a minute apart":               {time.Minute, true, v1beta1.OutcomePromoted},
		"eight minutes apart":          {8 * time.Minute, true, v1beta1.OutcomeRolledBack},
		"the same, seen in one look":   {8 * time.Minute, false, v1beta1.OutcomeRolledBack},
		"a minute apart, seen at once": {time.Minute, false, v1beta1.OutcomePromoted},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			m.restartTimes(m.primaryPod(0), 6)
			if test.watched {
				m.elapse(test.apart)
			} else {
				m.now = m.now.Add(test.apart)
			}
			m.restartTimes(m.canaryPod(0), 6)
			m.openGate()
			m.untilEnd(test.want)
		})
	}
}

func TestAnOldFailureOfThePrimaryDoesNotWaiveTheQuietWait(t *testing.T) {
	m := atGate(t, 2, 4)
	m.restartTimes(m.primaryPod(0), 6)
	m.elapse(8 * time.Minute)
	m.restart(m.canaryPod(0))
	m.openGate()
	m.elapse(25 * time.Second)
	contains(m, "the message", m.status().Message, "30s with no failure")
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestAnIncidentStaysExplainedForAsLongAsItCounts(t *testing.T) {
	m := atGate(t, 2, 2)
	m.restartTimes(m.primaryPod(0), 4)
	m.elapse(2 * time.Minute)
	m.restartTimes(m.canaryPod(0), 4)
	m.elapse(8 * time.Minute)
	m.restart(m.canaryPod(1))
	m.pass()
	m.assertCounts(5, 0, 0, 0)
	m.assertPromotedOnceApproved()
}

func TestTheFirstLossOfReadinessIsFreeAfterARestartToo(t *testing.T) {
	m := atGate(t, 1, 4)
	pods := m.growWithNoProbe(3)
	for i := range pods {
		m.crash(&pods[i])
	}
	for blips := range int32(2) {
		m.elapse(time.Minute)
		for i := range 4 {
			m.canaryPod(i).ReadySince, m.primaryPod(i).ReadySince = time.Time{}, time.Time{}
		}
		m.elapse(3 * time.Second)
		for i := range 4 {
			m.comeBack(m.canaryPod(i))
			m.comeBack(m.primaryPod(i))
		}
		m.pass()
		m.assertCounts(0, 4*blips, 0, 4*blips)
	}
	m.assertPromotedOnceApproved()
}

func TestExitsOfNewPodsWithNoReadinessProbe(t *testing.T) {
	for name, test := range map[string]struct {
		reason      string
		pods, exits int
		run         time.Duration
		want        v1beta1.Outcome
	}{
		"once each":            {"Error", 3, 3, time.Second, v1beta1.OutcomePromoted},
		"twice each":           {"Error", 3, 6, 0, v1beta1.OutcomePromoted},
		"nine, one at a time":  {"Error", 3, 9, 0, v1beta1.OutcomeRolledBack},
		"a crash loop":         {"Error", 1, 5, time.Second, v1beta1.OutcomeRolledBack},
		"OOM kills":            {"OOMKilled", 3, 3, time.Second, v1beta1.OutcomeRolledBack},
		"well after the start": {"Error", 3, 3, 6 * time.Second, v1beta1.OutcomeRolledBack},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 1, 4)
			pods := m.growWithNoProbe(test.pods)
			for i := range test.exits {
				m.elapse(test.run)
				m.exit(&pods[i%test.pods], test.reason)
				m.elapse(time.Second)
				m.comeBack(&pods[i%test.pods])
			}
			m.openGate()
			m.untilEnd(test.want)
		})
	}
}

func TestACrashLoopIsNotPromotedWhileItPassesForAStart(t *testing.T) {
	m := atGate(t, 1, 4)
	pod := &m.growWithNoProbe(1)[0]
	m.openGate()
	for range 3 {
		m.crash(pod)
		m.elapse(25 * time.Second)
		contains(m, "the message", m.status().Message, "30s with no failure, since container app of pod new-0")
	}
	m.crash(pod)
	m.untilEnd(v1beta1.OutcomeRolledBack)
}

func TestOneEventInAPodIsOneFailure(t *testing.T) {
	for name, test := range map[string]struct {
		looks [][]int
		apart time.Duration
		want  int32
	}{
		"a new sandbox":                 {[][]int{{0, 1, 2}}, time.Second, 1},
		"the same, over three looks":    {[][]int{{0}, {1}, {2}}, 15 * time.Second, 1},
		"two in one look":               {[][]int{{0, 1, 2, 0, 1, 2}}, time.Second, 2},
		"one container, again and anew": {[][]int{{1}, {1}, {1}}, time.Second, 3},
		"each container in its time":    {[][]int{{0}, {1}, {2}}, time.Minute, 3},
		"the app, after a sidecar":      {[][]int{{1, 1}, {0}}, time.Minute, 3},
	} {
		t.Run(name, func(t *testing.T) {
			m := atGate(t, 2, 4)
			m.elapse(time.Hour)
			for _, containers := range test.looks {
				m.elapse(test.apart)
				m.restartContainers(m.canaryPod(0), containers...)
			}
			m.pass()
			m.assertCounts(test.want, 0, 0, 0)
		})
	}
}
