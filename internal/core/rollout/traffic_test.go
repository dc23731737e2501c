package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestTheFirstWeightWaitsUntilProxiesCanKnowOfAPod(t *testing.T) {
	m := releasing(t)
	m.candidate.listedAt = m.now.Add(time.Minute)
	m.until("the first weight", func() bool { return m.routed > 0 })
	equal(m, "the time for which the pod was listed", m.now.Sub(m.candidate.listedAt), 5*time.Second)
}

func TestNoRoundPassesWhileItsRouteIsOutOfPlace(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.pending = "the gateway refuses the route"
	m.elapse(3*interval + time.Second)
	m.pending = ""
	m.elapse(interval)
	equal(m, "the weights after four rounds that saw it so", m.weights, []int32{20})
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestRoundsStillFailWhileTheirRouteIsOutOfPlace(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.pending, m.verdicts["errors"] = "the gateway refuses the route", v1beta1.CheckFail
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "failed checks")
}

func TestTheTargetIsPausedForAsLongAsRequestsCanReachIt(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepStart, 0)
	equal(m, "the pause while pods start", m.last.Intent.Pause, false)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.push("v3")
	m.until("the end of the drain", func() bool {
		draining := m.status().Drain != nil
		equal(m, "the pause", m.last.Intent.Pause, draining)
		return !draining
	})
	equal(m, "the candidate", m.last.Intent.Candidate, rollout.Parked)
}

func TestAFirstWeightThatAGatewayHasNotAcceptedIsStillMeasured(t *testing.T) {
	m := releasing(t)
	m.pending, m.verdicts["errors"] = "one gateway refuses the route", v1beta1.CheckFail
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "failed checks")
}

// evictStable takes every pod of the stable side, whose new ones take 15 s.
func (m *model) evictStable() { m.stable.available, m.stable.readyAt = 0, m.now.Add(15*time.Second) }

func TestACoverThatAQuotaCutsShortFailsNoRevision(t *testing.T) {
	m := releasing(t, stepWeights(25, 50))
	m.candidate.quota = 2
	m.untilStep(v1beta1.StepAnalyse, 25)
	m.evictStable()
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestARejectedRevisionGivesUpTheRoomThatItTookToCover(t *testing.T) {
	m := releasing(t, stepWeights(25))
	m.untilStep(v1beta1.StepAnalyse, 25)
	m.evictStable()
	m.stable.quota, m.verdicts["errors"] = 1, v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}

func TestAPushWaitsForThePrimaryThatTheCanaryCoversFor(t *testing.T) {
	m := releasing(t)
	m.covers = true
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.evictStable()
	m.elapse(3 * time.Second)
	m.push("v3")
	m.until("the primary's return", func() bool {
		equal(m, "the pause", m.last.Intent.Pause, true)
		return m.routed == 0
	})
	m.assertRestsOn("v3", v1beta1.PhaseSucceeded)
}

func TestASmallerSizeWithNoRevisionIsRefusedAloud(t *testing.T) {
	m := initialized(t)
	m.candidate.desired, m.candidate.requested = 2, 2
	m.elapse(time.Minute)
	equal(m, "the primary's size and the warnings", []int{int(m.stable.desired), m.said("keeps its 4 pods")},
		[]int{4, 1})
}

func TestACanaryThatIsMakingRoomCoversForAPrimaryThatLosesItsPods(t *testing.T) {
	m := releasing(t, stepWeights(25))
	m.candidate.quota = 1
	m.untilStep(v1beta1.StepAnalyse, 25)
	m.stable.quota = 3
	m.until("its drain", func() bool { return m.last.Status.Run.MakingRoom && m.routed == 0 })
	m.evictStable()
	m.until("the cover", func() bool { return m.routed == 100 })
	m.stable.mend(m.now)
	m.untilEnd(v1beta1.OutcomePromoted)
}

// abortedWhileRecreating has aborted a promotion whose primary has the new pods, and has taken its traffic back.
func abortedWhileRecreating(t *testing.T) *model {
	t.Helper()
	m := initialized(t, stepWeights(25))
	m.covers, m.stable.recreates = true, true
	m.push("v2")
	m.untilStep(v1beta1.StepDrain, 0)
	m.order(v1beta1.VerbAbort)
	return m
}

func (m *model) untilThePrimaryIsBackUnderCover() {
	m.until("the primary's return", func() bool {
		equal(m, "a side that serves", m.stable.available > 0 || m.routed == 100 && m.candidate.available > 0, true)
		return m.stable.running == "v1" && m.routed == 0
	})
}

func TestAPrimaryIsRecreatedADrainAfterItsCoverWasRouted(t *testing.T) {
	m := abortedWhileRecreating(t)
	m.unwritten = true
	m.elapse(3 * m.canary.Drain())
	equal(m, "the primary while the route cannot be written", m.stable.revision, "v2")
	m.unwritten = false
	routed := m.now
	m.until("the old revision", func() bool { return m.stable.revision == "v1" })
	equal(m, "the drain", m.now.Sub(routed), m.canary.Drain())
	m.untilThePrimaryIsBackUnderCover()
}

func TestASuspensionUsesUpNoTimeThatARunWaitsForItsPrimary(t *testing.T) {
	m := abortedWhileRecreating(t)
	m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = true })
	m.push("v3")
	m.elapse(2 * m.canary.ProgressDeadline())
	m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = false })
	m.untilThePrimaryIsBackUnderCover()
	m.assertRestsOn("v3", v1beta1.PhaseSucceeded)
}
