package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestResultsUnderEachPolicy(t *testing.T) {
	const pass, count, hold = "pass", "count", "hold"
	for name, c := range map[string]struct {
		result           v1beta1.CheckResult
		analysis, metric string // the policies
		want             string
	}{
		"pass":                       {v1beta1.CheckPass, "", "", pass},
		"fail":                       {v1beta1.CheckFail, "", "", count},
		"fail, whatever the policy":  {v1beta1.CheckFail, "hold", "hold", count},
		"no data":                    {v1beta1.CheckNoData, "", "", count},
		"no data, hold":              {v1beta1.CheckNoData, "hold", "", hold},
		"no data, pass":              {v1beta1.CheckNoData, "pass", "", pass},
		"no data, the metric's wins": {v1beta1.CheckNoData, "pass", "fail", count},
		"error":                      {v1beta1.CheckError, "", "", hold},
		"error, fail":                {v1beta1.CheckError, "fail", "", count},
		"error, the metric's wins":   {v1beta1.CheckError, "fail", "hold", hold},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, func(s *v1beta1.CanarySpec) {
				s.Analysis.OnNoData, s.Analysis.Metrics[0].OnNoData = v1beta1.NoDataPolicy(c.analysis),
					v1beta1.NoDataPolicy(c.metric)
				s.Analysis.OnError, s.Analysis.Metrics[0].OnError = v1beta1.ErrorPolicy(c.analysis),
					v1beta1.ErrorPolicy(c.metric)
			})
			m.verdicts["errors"] = c.result
			switch c.want {
			case pass:
				m.untilEnd(v1beta1.OutcomePromoted)
			case count:
				equal(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
					"failed checks threshold reached 2: errors gave "+string(c.result))
				equal(m, "the time", m.now.Sub(m.pushedAt), podStartup+2*interval)
				equal(m, "the weights", m.weights, []int32{20, 0})
			case hold:
				m.elapse(2 * time.Minute)
				equal(m, "the weight and failed checks", []int32{m.routed, m.status().FailedChecks}, []int32{20, 0})
				contains(m, "the message", m.status().Message, "errors gave "+string(c.result))
			}
			equal(m, "the result in the status", m.status().Checks[0].Result, c.result)
		})
	}
}

func TestErrorsRollBackAtTheirTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		analysis, metric v1beta1.Duration
		want             time.Duration
	}{
		"with no traffic":     {"10m", "", 10 * time.Minute},
		"between two rounds":  {"25s", "", 25 * time.Second},
		"the metric's wins":   {"25s", "1m", time.Minute},
		"at once, if it is 0": {"0s", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, func(s *v1beta1.CanarySpec) {
				s.Analysis.ErrorTimeout, s.Analysis.Metrics[0].ErrorTimeout = c.analysis, c.metric
			})
			m.verdicts["errors"] = v1beta1.CheckError
			contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
				"metric errors could not be measured")
			equal(m, "the time since the first error", m.now.Sub(m.pushedAt)-podStartup-interval, c.want)
		})
	}
}

func TestAProviderThatRecoversGetsANewTimeout(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) { s.Analysis.ErrorTimeout = "45s" })
	for _, weight := range []int32{20, 40} {
		m.untilStep(v1beta1.StepAnalyse, weight)
		m.verdicts["errors"] = v1beta1.CheckError
		m.elapse(4 * interval)
		m.verdicts["errors"] = ""
	}
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestARoundCountsOnceAndTheCountSpansTheRun(t *testing.T) {
	m := releasing(t, func(s *v1beta1.CanarySpec) {
		s.Analysis.Metrics = append(s.Analysis.Metrics, v1beta1.CanaryMetric{Name: "latency"},
			v1beta1.CanaryMetric{Name: "lag"})
	})
	m.verdicts = map[string]v1beta1.CheckResult{
		"errors": v1beta1.CheckError, "latency": v1beta1.CheckFail, "lag": v1beta1.CheckFail,
	}
	m.until("a failure", func() bool { return m.status().FailedChecks > 0 })
	equal(m, "failed checks", m.status().FailedChecks, 1)
	clear(m.verdicts)
	m.untilStep(v1beta1.StepAnalyse, 40)
	m.verdicts["lag"] = v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 3)
}

func TestAFailingRolloutHookCounts(t *testing.T) {
	m := releasing(t, hooks(v1beta1.RolloutHook))
	m.refusing["rollout"] = true
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason,
		"Halt web.shop advancement external check rollout failed no")
}

func TestAResultForAnEarlierSpecIsNotUsed(t *testing.T) {
	m := releasing(t)
	m.until("a result", func() bool { return len(m.results) > 0 })
	m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Metrics = []v1beta1.CanaryMetric{{Name: "latency"}} })
	m.verdicts["latency"] = v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "the weights", m.weights, []int32{20, 0})
}

func TestWarmupDelaysOnlyTheFirstRound(t *testing.T) {
	for name, iterations := range map[string]int32{"weighted": 0, "blue/green": 2} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, blueGreen(iterations),
				func(s *v1beta1.CanarySpec) { s.Analysis.Warmup, s.Analysis.MaxWeight = "1m", 25 })
			for round := 1; round <= 2; round++ {
				m.until("a round", func() bool { return len(m.called(v1beta1.RolloutHook)) == round })
				equal(m, "its time", m.now.Sub(m.pushedAt), podStartup+time.Minute+time.Duration(round)*interval)
			}
		})
	}
}
