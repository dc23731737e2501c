package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const window = 4 * time.Second

// samples is a Prometheus in which each side serves so many requests a window.
type samples struct {
	requests int64
	// failingFrom is when the canary begins to fail them all, if it does.
	failingFrom time.Time
	// failingUntil is when it stops, if it does.
	failingUntil time.Time
	down         bool
}

// comparing returns a model that is releasing v2 with compare, and no warm-up unless the spec has one.
func comparing(t *testing.T, s *samples, spec v1beta1.MetricCompare, edits ...func(*v1beta1.CanarySpec)) *model {
	t.Helper()
	if spec.Warmup == "" {
		spec.Warmup = "0s"
	}
	m := releasing(t, append(edits, func(c *v1beta1.CanarySpec) { c.Analysis.Metrics[0].Compare = &spec })...)
	m.opts.AlertReceiver = true
	m.look = func(look compare.Look) compare.Look {
		c := look.Comparisons[0]
		var windows []compare.Window
		for end := c.Until.Add(window); !s.down && !end.After(look.At); end = end.Add(window) {
			w := compare.Window{End: end, Canary: v1beta1.Tally{Total: s.requests}, Primary: v1beta1.Tally{
				Total: s.requests,
			}}
			if !s.failingFrom.IsZero() && end.After(s.failingFrom) &&
				(s.failingUntil.IsZero() || !end.After(s.failingUntil)) {
				w.Canary.Bad = s.requests
			}
			windows = append(windows, w)
		}
		c = compare.Tests(m.canary)[0].Add(c, windows...)
		if c.State.ScrapeMillis, c.Error = window.Milliseconds(), ""; s.down {
			c.Error = "connection refused"
		}
		return look.Answer([]v1beta1.Comparison{c})
	}
	return m
}

func (m *model) comparison() v1beta1.Comparison { return m.status().Comparisons[0] }

// alertFacts returns the facts of the alert with a message.
func (m *model) alertFacts(message string) []v1beta1.Fact {
	m.t.Helper()
	for _, call := range m.called(rollout.Alerts) {
		if i := slices.IndexFunc(call.Events,
			func(a v1beta1.Announcement) bool { return a.Message == message }); i >= 0 {
			return call.Events[i].Facts
		}
	}
	m.fatalf("no alert says %q", message)
	return nil
}

func everyMinute(s *v1beta1.CanarySpec) { s.Analysis.Interval = "1m" }

func TestHarmRollsBackWithoutWaitingForARound(t *testing.T) {
	m := comparing(t, &samples{requests: 100, failingFrom: epoch}, v1beta1.MetricCompare{Warmup: "10s"}, everyMinute)
	m.untilStep(v1beta1.StepAnalyse, 20)
	exposed := m.now
	run := m.untilEnd(v1beta1.OutcomeRolledBack)
	// One alarms, three let a burst pass, and four confirm.
	equal(m, "the time that it took", m.now.Sub(exposed).Truncate(time.Second), 10*time.Second+8*window)
	equal(m, "the rounds", len(m.called(v1beta1.RolloutHook)), 0)
	const verdict = "100% of the canary's 800 requests failed, against 0% of the primary's 800: " +
		"the canary is more than 1.5 times worse, with 95% confidence"
	equal(m, "the reason", run.Reason, "metric errors is worse than on the primary: "+verdict)
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "the verdict at rest", m.comparison().Verdict, v1beta1.VerdictWorse)
	equal(m, "the alert", m.alertFacts("Metric errors is worse than on the primary")[1],
		v1beta1.Fact{Name: "errors against the primary", Value: verdict})
}

func TestThresholdsStillApplyBesideCompare(t *testing.T) {
	m := comparing(t, &samples{requests: 5000}, v1beta1.MetricCompare{},
		func(s *v1beta1.CanarySpec) { s.Analysis.FinishEarly = true })
	m.verdicts["errors"] = v1beta1.CheckFail
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "failed checks threshold reached")
}

func TestEvidenceCostsAtMostOneWriteForEachChangeOfVerdict(t *testing.T) {
	writes := func(m *model) (n int, took time.Duration) {
		m.opts.AlertReceiver = false
		m.until("promotion", func() bool {
			if m.last.Changed {
				n++
			}
			return m.last.Ended != nil
		})
		return n, m.now.Sub(m.pushedAt)
	}
	plain, plainTime := writes(releasing(t, everyMinute))
	m := comparing(t, &samples{requests: 500}, v1beta1.MetricCompare{}, everyMinute)
	n, took := writes(m)
	equal(m, "the writes", n, plain+1)
	equal(m, "the time", took, plainTime)
	equal(m, "the reason", m.last.Ended.Reason, "it passed its analysis")
	equal(m, "the Events on the proof", m.said("Metric errors of web.shop is within tolerance: 0% of"), 1)
}

func TestPromotionWaitsForProofAndGoesOnAsSoonAsItIsIn(t *testing.T) {
	m := comparing(t, &samples{requests: 100}, v1beta1.MetricCompare{}, everyMinute)
	m.untilStep(v1beta1.StepProve, 0)
	contains(m, "the message", m.status().Message, "waiting for proof on metric errors: 0% of the canary's")
	contains(m, "the message", m.status().Message, "more, or 2 min at this rate")
	m.until("proof", func() bool { return m.comparison().Verdict == v1beta1.VerdictWithinTolerance })
	proven := m.now
	m.untilStep(v1beta1.StepPromote, 0)
	equal(m, "the wait after the proof", m.now.Sub(proven), 0)
	equal(m, "the weights", m.weights, []int32{20, 40})
}

func TestThePolicyAppliesWhenProofDoesNotCome(t *testing.T) {
	for name, s := range map[string]samples{"too few to decide": {requests: 1}, "connection refused": {down: true}} {
		begin := func(policy v1beta1.UnprovenPolicy) *model {
			m := comparing(t, &s, v1beta1.MetricCompare{ProofTimeout: "1m", OnUnproven: policy})
			m.untilStep(v1beta1.StepProve, 0)
			m.elapse(59 * time.Second)
			equal(m, "the step just before the deadline", m.status().Run.Step.Name, v1beta1.StepProve)
			return m
		}
		m := begin(v1beta1.UnprovenFail)
		reason := m.untilEnd(v1beta1.OutcomeRolledBack).Reason
		contains(m, "the reason", reason, "metric errors had no proof within 1m0s")
		contains(m, "the reason", reason, name)

		m = begin(v1beta1.UnprovenPass)
		equal(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason,
			"it passed its analysis, without proof on errors")
		contains(m, "the alert", m.alertFacts("Canary goes on to promotion without proof.")[1].Value, name)

		m = begin("")
		m.elapse(2 * time.Minute)
		equal(m, "the hold and the weight", []any{m.status().Run.Steering.Hold, m.routed},
			[]any{v1beta1.HoldEvidence, int32(40)})
		contains(m, "the message", m.status().Message,
			"waiting for approval to go on, since metric errors had no proof within 1m0s")
		m.results = nil // a restart
		m.elapse(time.Minute)
		contains(m, "the alert", m.assertAlerts(runStarts, tooLittleEvidence)[1].Facts[0].Value, name)
		m.order(v1beta1.VerbApprove)
		equal(m, "the reason", m.untilEnd(v1beta1.OutcomePromoted).Reason,
			"it passed its analysis, without proof on errors")
	}
}

func TestFinishEarlySkipsTheStepsButNotTheGate(t *testing.T) {
	early := func(s *v1beta1.CanarySpec) { s.Analysis.FinishEarly = true }
	m := comparing(t, &samples{requests: 5000}, v1beta1.MetricCompare{}, early, stepWeights(10, 20, 30, 40),
		hooks(v1beta1.ConfirmPromotionHook))
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the weights", m.weights, []int32{10, 20, 0})
	equal(m, "the calls of the gate", len(m.called(v1beta1.ConfirmPromotionHook)), 1)
	equal(m, "the Events", m.said("Skipping the remaining steps"), 1)
}

func TestRestartsCountEachWindowOnce(t *testing.T) {
	m := comparing(t, &samples{requests: 100}, v1beta1.MetricCompare{}, everyMinute)
	m.untilStep(v1beta1.StepAnalyse, 20)
	for range 30 {
		m.elapse(7 * time.Second)
		m.results = nil
	}
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	c := m.comparison()
	equal(m, "the requests", c.Canary.Total, 100*int64(c.Until.Sub(c.Since.Time)/window))
}

func TestHarmDoneWhileNoControllerRanIsSeenBeforeTheNextRound(t *testing.T) {
	s := &samples{requests: 5000}
	m := comparing(t, s, v1beta1.MetricCompare{}, everyMinute)
	m.untilStep(v1beta1.StepAnalyse, 40)
	equal(m, "the verdict", m.comparison().Verdict, v1beta1.VerdictWithinTolerance)
	s.failingFrom, m.results, m.now = m.now, nil, m.now.Add(2*time.Minute)
	m.hanging[""] = true // the look, which has no hook
	m.elapse(time.Minute)
	equal(m, "the rounds", len(m.called(v1beta1.RolloutHook)), 1)
	m.hanging[""] = false
	m.untilEnd(v1beta1.OutcomeRolledBack)
}

func TestHarmDoneWhileNoControllerRanIsSeenBeforeAnApprovedPromotion(t *testing.T) {
	s := &samples{requests: 5000}
	m := comparing(t, s, v1beta1.MetricCompare{}, everyMinute, hooks(v1beta1.ConfirmPromotionHook))
	m.hanging[string(v1beta1.ConfirmPromotionHook)] = true
	m.untilStep(v1beta1.StepConfirmPromotion, 0)
	s.failingFrom, m.results, m.now = m.now, nil, m.now.Add(2*time.Minute)
	m.hanging = map[string]bool{"": true} // the gate now answers, and the look does not
	m.elapse(10 * time.Second)
	m.hanging[""] = false
	m.untilEnd(v1beta1.OutcomeRolledBack)
}

func TestOnlyAnEditOfTheTestOrANewRunStartsItAfresh(t *testing.T) {
	m := comparing(t, &samples{requests: 10}, v1beta1.MetricCompare{}, everyMinute)
	m.untilStep(v1beta1.StepAnalyse, 40)
	since := m.comparison().Since.Time
	m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Metrics[0].Compare.ProofTimeout = "1h" })
	m.elapse(10 * time.Second)
	equal(m, "the start after an unrelated edit", m.comparison().Since.Time.Equal(since), true)
	m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Metrics[0].Compare.Tolerance = new(2.0) })
	m.pass()
	equal(m, "the requests after a new tolerance", m.comparison().Canary.Total, 0)
	m.push("v3")
	m.pass()
	equal(m, "the comparisons of a new run", len(m.status().Comparisons), 0)
}

func TestAVerdictOnTrafficThatIsNotRandomSaysSo(t *testing.T) {
	m := comparing(t, &samples{requests: 100, failingFrom: epoch}, v1beta1.MetricCompare{}, blueGreen(3))
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
		"confidence (requests are not shared out at random, so the error rate is not guaranteed)")
}
