package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const tooLittleEvidence = "warn: Canary has too little evidence, and is waiting for approval."

func (m *model) lastMeasurement() rollout.Task {
	calls := m.called(rollout.Metrics)
	return calls[len(calls)-1]
}

func TestARoundIsToldWhichRequestsAreItsOwn(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) { s.Analysis.Warmup = "5s" })
	m.verdicts["errors"] = v1beta1.CheckFail
	failed := m.untilEnd(v1beta1.OutcomeRolledBack).EndedAt
	clear(m.verdicts)
	m.push("v3")
	m.untilStep(v1beta1.StepAnalyse, 20)
	warm := m.now.Add(5 * time.Second)
	m.untilStep(v1beta1.StepAnalyse, 40)
	second := m.now
	first := m.lastMeasurement().Exposure
	equal(m, "the first round's times", []time.Time{first.Since, first.GatherSince, first.PrecededUntil},
		[]time.Time{warm, warm, failed.Add(5 * time.Second)})
	equal(m, "what it knows of the run before", first.AfterFailure, true)

	m.verdicts["errors"] = v1beta1.CheckFail
	m.until("a failure", func() bool { return m.status().FailedChecks == 1 })
	e := m.lastMeasurement().Exposure
	equal(m, "the second round's times", []time.Time{e.Since, e.GatherSince}, []time.Time{warm, second})
	equal(m, "the weights", []int32{first.Weight, e.Weight}, []int32{20, 40})

	failedAt := m.now
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "where the round after a failure gathers from", m.lastMeasurement().Exposure.GatherSince, failedAt)
}

// starving returns a model whose first step has waited in vain for its requests.
func starving(t *testing.T) *model {
	t.Helper()
	m := releasing(t, alerting, everyMinute)
	m.verdicts["errors"] = v1beta1.CheckPending
	m.elapse(30 * time.Minute)
	equal(m, "the weight and failed checks", []int32{m.routed, m.status().FailedChecks}, []int32{20, 0})
	equal(m, "the message", m.status().Message, "analysing at 20% of traffic; errors gave Pending")
	m.assertAlerts(runStarts)
	m.untilHold(v1beta1.HoldEvidence)
	m.elapse(2 * time.Hour)
	contains(m, "the message", m.status().Message, "since the step had no result within 30m0s: errors gave Pending")
	m.assertAlerts(runStarts, tooLittleEvidence)
	return m
}

func TestAStepThatLacksRequestsWaitsForThemOrForAPerson(t *testing.T) {
	t.Run("they come after all", func(t *testing.T) {
		m := starving(t)
		clear(m.verdicts)
		m.untilStep(v1beta1.StepAnalyse, 40)
		equal(m, "the hold", m.status().Run.Steering.Hold, "")
		equal(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason, "it passed its analysis")
	})
	t.Run("approve waives them for the run", func(t *testing.T) {
		m := starving(t)
		m.order(v1beta1.VerbApprove)
		contains(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason, "approved with too little evidence")
	})
	t.Run("a failure still counts after that", func(t *testing.T) {
		m := starving(t)
		m.order(v1beta1.VerbApprove)
		m.verdicts["errors"] = v1beta1.CheckFail
		m.untilEnd(v1beta1.OutcomeRolledBack)
	})
	t.Run("promote waives one step", func(t *testing.T) {
		m := starving(t)
		m.order(v1beta1.VerbPromote)
		m.untilStep(v1beta1.StepAnalyse, 40)
		m.untilHold(v1beta1.HoldEvidence)
	})
}

func TestNoDataIsNoFailureWhileABuiltInCheckLacksRequests(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) {
		s.Analysis.Metrics = append(s.Analysis.Metrics,
			v1beta1.CanaryMetric{Name: "built-in", MinRequests: new(int32(20))})
	})
	m.verdicts["errors"], m.verdicts["built-in"] = v1beta1.CheckNoData, v1beta1.CheckPending
	m.elapse(5 * time.Minute)
	equal(m, "the weight and failed checks", []int32{m.routed, m.status().FailedChecks}, []int32{20, 0})
	delete(m.verdicts, "built-in")
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "errors gave NoData")
}

func TestADryRunIsShownAndNeverJudged(t *testing.T) {
	dry := func(s *v1beta1.CanarySpec) { s.Analysis.Metrics[0].DryRun, s.Analysis.FinishEarly = true, true }
	for _, result := range []v1beta1.CheckResult{
		v1beta1.CheckFail, v1beta1.CheckNoData, v1beta1.CheckError, v1beta1.CheckPending,
	} {
		m := comparing(t, &samples{requests: 100, failingFrom: epoch}, v1beta1.MetricCompare{}, dry, everyMinute)
		m.verdicts["errors"] = result
		equal(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason, "it passed its analysis")
		equal(m, "the weights", m.weights, []int32{20, 40, 0})
		equal(m, "the time", m.now.Sub(m.pushedAt) < 3*time.Minute, true)
		equal(m, "the result", m.status().Checks[0].Result, result)
		equal(m, "the verdict", m.comparison().Verdict, v1beta1.VerdictWorse)
	}
}

func TestMissingSeriesAreReportedAtRestUntilTheyAreFound(t *testing.T) {
	m := initialized(t)
	decide := func(answer *rollout.Result) rollout.Task {
		obs := m.observe()
		obs.NeedsSeries = true
		if obs.Results = nil; answer != nil {
			obs.Results = map[rollout.TaskID]rollout.Result{m.last.Tasks[0].ID: *answer}
		}
		m.store(rollout.Decide(m.canary, obs, m.opts, m.now))
		return m.last.Tasks[0]
	}
	reported := func() bool {
		return slices.Contains(m.status().Problems,
			v1beta1.Problem{Reason: "SeriesMissing", Message: "none", Effect: v1beta1.EffectNone})
	}
	equal(m, "the question", decide(nil).Series, rollout.FindSeries)
	decide(&rollout.Result{})
	equal(m, "whether finding them costs a write or a timer", m.last.Changed || !m.last.WakeAt.IsZero(), false)

	equal(m, "the question once they are missing", decide(&rollout.Result{MissingSeries: "none"}).Series,
		rollout.AwaitSeries)
	decide(nil) // as after a restart
	equal(m, "whether that is reported, and stored once", reported() && !m.last.Changed, true)
	decide(&rollout.Result{})
	equal(m, "whether it is reported once they are there", reported(), false)
}
