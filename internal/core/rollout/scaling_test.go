package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestAFailingCandidateCannotBlockItsRollbackByGrowing(t *testing.T) {
	m := initialized(t, stepWeights(20, 40))
	m.stable.limits, m.candidate.limits = &rollout.Limits{Min: 1, Max: 30}, &rollout.Limits{Min: 1, Max: 30}
	m.push("v2")
	m.verdicts["errors"] = v1beta1.CheckFail
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.stable.quota = 4
	m.candidate.set("v2", 10, m.now)
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "the weight", m.routed, 0)
}

func TestTrafficThatCannotLeaveAFailedCandidateIsReported(t *testing.T) {
	m := releasing(t)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.stable.crash()
	m.untilEnd(v1beta1.OutcomeRolledBack)
	contains(m, "the message", m.status().Message, "100% of traffic stays on Deployment shop/web until")
	m.stable.mend(m.now)
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}

func TestACandidateThatKeepsDyingBeforeItsChecksIsRolledBack(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) { s.Analysis.Interval = "1m" })
	m.untilStep(v1beta1.StepAnalyse, 20)
	for range 2 {
		m.elapse(30 * time.Second)
		m.candidate.crash()
		m.elapse(5 * time.Minute)
		m.candidate.mend(m.now)
	}
	m.elapse(30 * time.Second)
	m.candidate.crash()
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "lost all of its pods 3 times")
}

func TestThePrimaryKeepsItsFloorUntilItsScalerCanHaveSeenTheTraffic(t *testing.T) {
	m := scaled(t, rollout.Limits{Min: 0, Max: 100}, blueGreen(1))
	m.push("v2")
	m.untilEnd(v1beta1.OutcomePromoted)
	floor := m.stable.desired
	m.elapse(2*interval - time.Second)
	equal(m, "the floor soon after", m.last.Intent.StableFloor, floor)
	m.elapse(time.Second)
	equal(m, "the floor after two intervals", m.last.Intent.StableFloor, 0)
}

func TestASharedSignalDoesNotDoubleThePrimary(t *testing.T) {
	m := scaled(t, rollout.Limits{Min: 1, Max: 100, Shared: true}, stepWeights(10, 50))
	size := m.stable.desired
	m.push("v2")
	m.untilStep(v1beta1.StepAnalyse, 10)
	m.candidate.set("v2", size, m.now)
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the primary's size", m.stable.desired, size)
}

func TestAPrimaryThatMeetsALowThresholdGetsItsTrafficBack(t *testing.T) {
	m := releasing(t, stepWeights(100),
		func(s *v1beta1.CanarySpec) { s.Analysis.PrimaryReadyThreshold = new(int32(25)) })
	m.stable.quota = 1
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestScalingTheParkedTargetNeverShrinksALaterRelease(t *testing.T) {
	m := initialized(t)
	m.candidate.set("v1", 1, m.now)
	m.candidate.requested = 1
	m.settle()
	m.push("v2")
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "the primary's size", m.stable.desired, 4)
}

func TestAWithdrawnCandidateKeepsItsPodsUntilTheGatewayHasAccepted(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.pending = "the gateway is slow"
	m.push("v1")
	m.elapse(time.Minute)
	equal(m, "the weight and the candidate's size", []int32{m.routed, m.candidate.desired}, []int32{0, 1})
	m.pending = ""
	m.assertRestsOn("v1", v1beta1.PhaseInitialized)
}
