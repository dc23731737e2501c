package rollout_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// leftByFlagger returns a model whose primary runs v1, and whose target has had a revision since before Flagger's last
// write.
func leftByFlagger(t *testing.T, phase v1beta1.CanaryPhase, target string) *model {
	t.Helper()
	m := newModel(t)
	m.stable, m.candidate = side{revision: "v1", running: "v1", desired: 4, available: 4}, side{
		revision: target, running: target,
	}
	m.admitted["v1"], m.handedOver = true, true
	m.source = rollout.Source{Revision: target, NewTemplate: target != "v1", EditedAt: epoch.Add(-time.Hour)}
	m.canary.Status = v1beta1.CanaryStatus{
		Phase: phase, LastAppliedSpec: "applied", LastPromotedSpec: "promoted",
		LastTransitionTime: &metav1.Time{Time: epoch.Add(-time.Minute)},
	}
	return m
}

func (m *model) leftRoutingToTarget(weight int32) {
	m.routed, m.status().CanaryWeight, m.candidate.desired, m.candidate.available = weight, weight, 4, 4
}

func TestATakeoverAtRestStartsNoRunAndKeepsFlaggersHashes(t *testing.T) {
	for name, c := range map[string]struct {
		left, want v1beta1.CanaryPhase
		target     string
	}{
		"initialized":         {v1beta1.PhaseInitialized, v1beta1.PhaseInitialized, "v1"},
		"succeeded":           {v1beta1.PhaseSucceeded, v1beta1.PhaseSucceeded, "v1"},
		"promoting":           {v1beta1.PhasePromoting, v1beta1.PhaseSucceeded, "v1"},
		"finalising":          {v1beta1.PhaseFinalising, v1beta1.PhaseSucceeded, "v1"},
		"reverted in mid-run": {v1beta1.PhaseProgressing, v1beta1.PhaseInitialized, "v1"},
		"failed":              {v1beta1.PhaseFailed, v1beta1.PhaseFailed, "v2"},
		"failed and reverted": {v1beta1.PhaseFailed, v1beta1.PhaseInitialized, "v1"},
	} {
		t.Run(name, func(t *testing.T) {
			m := leftByFlagger(t, c.left, c.target)
			m.assertRestsOn("v1", c.want)
			equal(m, "the runs", m.said("New revision detected"), 0)
			equal(m, "the weights", m.weights, nil)
			equal(m, "the hashes", []string{m.status().LastAppliedSpec, m.status().LastPromotedSpec},
				[]string{"applied", "promoted"})
		})
	}
}

func TestAFailedCanaryStaysFailedThoughItsRevisionCannotBeStoredAtFirst(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseFailed, "v2")
	obs := m.observe()
	obs.Stable.Revision = ""
	m.store(rollout.Decide(m.canary, obs, m.opts, m.now))
	equal(m, "the intent", m.last.Intent, rollout.Intent{Frozen: true})
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "the runs", m.said("New revision detected"), 0)
}

func TestAFailedCanaryStaysFailedThoughItIsTakenOverWithAProblem(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseFailed, "v2")
	m.problems = []v1beta1.Problem{{Reason: "Unsupported", Effect: v1beta1.EffectNoRun, Message: "remove that field"}}
	m.elapse(time.Hour)
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseFailed)
	m.problems = nil
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "the runs", m.said("New revision detected"), 0)
}

func TestAFailedCanaryStaysFailedThoughItsStatusHasTagsForSecrets(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseFailed, "v2")
	m.source.Configs = map[string]string{"secret/key": "0123456789abcdef"}
	m.source.CopyTags = map[string]string{"secret/key": "0123456789ab"}
	m.status().TrackedConfigs = m.source.CopyTags
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "the runs", m.said("New revision detected"), 0)
}

func TestAChangeThatFlaggerNeverSawIsReleased(t *testing.T) {
	for name, change := range map[string]func(*model){
		"after a success":         func(m *model) { m.status().Phase = v1beta1.PhaseSucceeded },
		"to the template":         func(m *model) { m.source.EditedAt = epoch },
		"in Flagger's own second": func(m *model) { m.source.EditedAt = m.status().LastTransitionTime.Time },
		"to config":               func(m *model) { m.source.Configs = map[string]string{"configmap/web": "new"} },
		"that reset the Service": func(m *model) {
			m.status().Phase, m.handedOver, m.candidate.desired, m.candidate.available = v1beta1.PhaseInitialized,
				false, 4, 4
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := leftByFlagger(t, v1beta1.PhaseFailed, "v2")
			change(m)
			m.untilEnd(v1beta1.OutcomePromoted)
			equal(m, "the weights", m.weights, []int32{20, 40, 0})
			equal(m, "the hashes", []string{m.status().LastAppliedSpec, m.status().LastPromotedSpec},
				[]string{"v2", "v2"})
			if first := m.status().History[0]; first.Outcome == v1beta1.OutcomeRolledBack {
				equal(m, "the revision that had failed", first.Revision, "applied")
			}
		})
	}
}

func TestAnInheritedRunStartsAgainFromZeroAndNeverLooksFinished(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseProgressing, "v2")
	m.leftRoutingToTarget(40)
	m.until("the promotion", func() bool {
		equal(m, "the Promoted condition", m.status().Conditions[0].Status, metav1.ConditionUnknown)
		return m.status().Phase == v1beta1.PhasePromoting
	})
	equal(m, "the weights", m.weights, []int32{0, 20, 40})
}

func TestInheritedTrafficStaysUntilThePrimaryCanServe(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseFailed, "v1")
	m.leftRoutingToTarget(100)
	m.stable.crash()
	m.elapse(time.Hour)
	equal(m, "the weight and the target's pods", []int32{m.routed, m.candidate.available}, []int32{100, 4})
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseFailed)
	m.stable.mend(m.now)
	m.assertRestsOn("v1", v1beta1.PhaseInitialized)
}

func TestATakeoverKeepsTheTargetsPodsWhileThePrimaryIsBroken(t *testing.T) {
	m := leftByFlagger(t, v1beta1.PhaseInitialized, "v1")
	m.leftRoutingToTarget(0)
	m.stable.crash()
	m.elapse(time.Hour)
	equal(m, "the weight and the target's pods", []int32{m.routed, m.candidate.available}, []int32{100, 4})
	m.stable.mend(m.now)
	m.assertRestsOn("v1", v1beta1.PhaseInitialized)
}

func TestANewCanaryGivesNoTrafficToAnAbandonedPrimaryWithNoPods(t *testing.T) {
	m := leftByFlagger(t, "", "v2")
	m.canary.Status, m.handedOver, m.admitted["v2"] = v1beta1.CanaryStatus{}, false, true
	m.stable.desired, m.stable.available, m.candidate.desired, m.candidate.available = 0, 0, 4, 4
	obs := m.observe()
	obs.Recovery = rollout.Recovery{Record: rollout.Record{Promoted: "v1"}, Stored: true}
	equal(m, "the intent", rollout.Decide(m.canary, obs, m.opts, m.now).Intent,
		rollout.Intent{Revision: "v2", StableFloor: 4})
}

func TestHaldaneStandsBackOnlyFromAFlaggerThatWritesWhileItWatches(t *testing.T) {
	for name, c := range map[string]struct {
		wrote, now time.Duration
		interval   v1beta1.Duration
		frozen     bool
	}{
		"before the start":        {-time.Second, time.Minute, "10s", false},
		"since the start":         {time.Second, time.Minute, "10s", true},
		"long ago":                {time.Second, 11 * time.Minute, "10s", false},
		"within three long ticks": {time.Second, 2 * time.Hour, "1h", true},
	} {
		t.Run(name, func(t *testing.T) {
			m := leftByFlagger(t, v1beta1.PhaseProgressing, "v2")
			m.leftRoutingToTarget(40)
			m.canary.Spec.Analysis.Interval = c.interval
			obs := m.observe()
			obs.WatchingSince, obs.FlaggerWroteAt = epoch, epoch.Add(c.wrote)
			d := rollout.Decide(m.canary, obs, m.opts, epoch.Add(c.now))
			equal(m, "frozen", d.Intent.Frozen, c.frozen)
			if !c.frozen {
				return
			}
			equal(m, "the problem", d.Status.Problems[0].Reason, "FlaggerActive")
			equal(m, "it looks again", d.WakeAt.IsZero(), false)
			flaggers := func(s v1beta1.CanaryStatus) []any {
				return []any{s.Phase, s.CanaryWeight, s.LastAppliedSpec, s.LastPromotedSpec, s.LastTransitionTime}
			}
			equal(m, "Flagger's fields", flaggers(d.Status), flaggers(*m.status()))
		})
	}
}

func TestAnInitializationThatLostItsStatusStillSizesThePrimary(t *testing.T) {
	m := newModel(t)
	m.stable, m.candidate = side{revision: "v1", running: "v1", desired: 1}, side{
		revision: "v1", running: "v1", desired: 4,
	}
	m.admitted["v1"], m.source = true, rollout.Source{Revision: "v1"}
	m.canary.Status = v1beta1.CanaryStatus{Phase: v1beta1.PhaseInitializing}
	m.store(rollout.Decide(m.canary, m.observe(), m.opts, m.now))
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseInitializing)
	equal(m, "the primary's floor", m.last.Intent.StableFloor, 4)
}
