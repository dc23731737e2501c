package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/rollout"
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
