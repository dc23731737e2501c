package rollout_test

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const qa = "match: [{headers: {x-qa: {exact: '1'}}}]"

func steps(list string) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) {
		s.Analysis.StepWeight, s.Analysis.MaxWeight, s.Analysis.Steps = 0, 0, nil
		if err := yaml.UnmarshalStrict([]byte("["+list+"]"), &s.Analysis.Steps); err != nil {
			panic(err)
		}
	}
}

func TestAStepLastsItsDurationWithRoundsThroughout(t *testing.T) {
	for duration, want := range map[string]struct {
		lasts  time.Duration
		rounds int
	}{"0s": {interval, 1}, "3s": {3 * time.Second, 1}, "10s": {interval, 1}, "45s": {45 * time.Second, 5}} {
		m := releasing(t, steps("{weight: 5, duration: "+duration+"}, {weight: 6}"))
		m.untilStep(v1beta1.StepAnalyse, 5)
		began := m.now
		m.until("the next weight", func() bool { return m.routed == 6 })
		equal(m, "the time and the rounds of "+duration, []any{m.now.Sub(began), len(m.called(v1beta1.RolloutHook))},
			[]any{want.lasts, want.rounds})
	}
}

func TestAFailureJustBeforeAStepsEndIsNotCountedTwiceInAnInterval(t *testing.T) {
	m := releasing(t, steps("{weight: 5, duration: 11s}"))
	m.untilStep(v1beta1.StepAnalyse, 5)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.elapse(2*interval - time.Second)
	equal(m, "the failed checks and the weight", []int32{m.status().FailedChecks, m.routed}, []int32{1, 5})
}

func TestAStepStartsOverWhenItsPodsComeBack(t *testing.T) {
	m := releasing(t, steps("{weight: 5, duration: 1m}, {weight: 6}"))
	m.untilStep(v1beta1.StepAnalyse, 5)
	m.elapse(50 * time.Second)
	m.candidate.available, m.candidate.readyAt = 0, m.now.Add(podStartup)
	lost := m.now
	m.until("the next weight", func() bool { return m.routed == 6 })
	equal(m, "the time since", m.now.Sub(lost), time.Minute+podStartup)
}

func TestEachApprovalIsForOneStepAndChecksGoOnBehindIt(t *testing.T) {
	m := releasing(t, steps("{weight: 20, duration: 1h, approve: true}, {approve: true, metrics: [{name: own}]}"))
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.order(v1beta1.VerbPromote)
	m.untilHold(v1beta1.HoldStep)
	stale := rollout.NewCommand(m.canary, v1beta1.VerbApprove)
	m.order(v1beta1.VerbApprove)
	m.untilHold(v1beta1.HoldStep)
	contains(m, "the message", m.status().Message, "approval of step 2, with 20% of traffic")
	equal(m, "whether the first approval is taken again", m.send(stale).Accepted, false)
	m.verdicts["own"] = v1beta1.CheckFail
	contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "own gave Fail")
}

func TestAStepsOwnChecksLastAsLongAsItsTraffic(t *testing.T) {
	for hold, edit := range map[v1beta1.Hold]func(*model){
		v1beta1.HoldPaused:    func(m *model) { m.order(v1beta1.VerbPause) },
		v1beta1.HoldPromotion: func(m *model) { m.edit(manualGates(v1beta1.ManualGates{BeforePromotion: true})) },
	} {
		own := "metrics: [{name: own}], webhooks: [{name: load}]"
		m := releasing(t, steps("{weight: 20, "+own+"}, {weight: 50, "+own+"}"))
		m.untilStep(v1beta1.StepAnalyse, 20)
		edit(m)
		m.untilHold(hold)
		m.story, m.verdicts["own"] = nil, v1beta1.CheckFail
		contains(m, "the reason", m.untilEnd(v1beta1.OutcomeRolledBack).Reason, "own gave Fail")
		contains(m, "the story", strings.Join(m.story, ""), "call load")
	}
}

func TestTheWarmUpIsOfTheFirstStepThatHasTraffic(t *testing.T) {
	m := releasing(t, steps("{pods: 2, duration: 1m}, {weight: 5}"),
		func(s *v1beta1.CanarySpec) { s.Analysis.Warmup = "30s" })
	m.untilStep(v1beta1.StepAnalyse, 5)
	equal(m, "when the judged time begins", m.status().Run.JudgedSince.Sub(m.now), 30*time.Second)
}

func TestWhatNoRequestsMeanAtAStep(t *testing.T) {
	for list, want := range map[string]string{
		"{" + qa + ", approve: true}":                        "waiting for approval of step 1",
		"{" + qa + "}, {weight: 5}":                          "had no result within 1m",
		"{pods: 2}, {weight: 5}":                             "failed checks threshold",
		"{weight: 0}":                                        "had no result within 1m",
		"{weight: 0, webhooks: [{name: load}]}, {weight: 5}": "had no result within 1m",
		"{weight: 5, approve: true}":                         "failed checks threshold",
	} {
		m := releasing(t, steps(list), func(s *v1beta1.CanarySpec) { s.Analysis.EvidenceTimeout = "1m" })
		m.verdicts["errors"] = v1beta1.CheckNoData
		m.elapse(2 * time.Minute)
		contains(m, list, m.status().Message, want)
	}
}

func TestSkippingTheAnalysisAsksOnceForTheStepsApprovals(t *testing.T) {
	m := releasing(t, steps("{weight: 5, approve: true}, {approve: true}"), skipAnalysis(true))
	m.untilHold(v1beta1.HoldPromotion)
	m.order(v1beta1.VerbApprove)
	m.untilEnd(v1beta1.OutcomeSkippedAnalysis)
	equal(m, "the weights", m.weights, nil)
}

func TestAFullPromotionLeavesAStepsMatchInPlace(t *testing.T) {
	m := releasing(t, steps("{"+qa+", pods: 1, approve: true}, {approve: true}"))
	m.untilHold(v1beta1.HoldStep)
	m.order(v1beta1.VerbPromoteFull)
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded) // the model refuses a match that goes at a weight
	equal(m, "the match at rest", m.match, nil)
}

func TestUnsupportedSteps(t *testing.T) {
	splits := rollout.Route{Features: rollout.Features{Splits: true}}
	workers := rollout.Observation{Route: splits, ReplicaSplit: &rollout.ReplicaSplit{Pulls: true}}
	for _, c := range []struct {
		obs        rollout.Observation
		list, want string
	}{
		{rollout.Observation{Route: splits}, "{pods: 2}, {weight: 50}, {weight: 5}", ""},
		{rollout.Observation{}, "{weight: 0}, {weight: 5}", "spec.analysis.steps[1]"},
		{workers, "{weight: 50}, {weight: 5}", ""},
		{workers, "{approve: true}, {weight: 5, pods: 1}", "spec.analysis.steps[0] spec.analysis.steps[1].pods"},
		{rollout.Observation{Route: splits, InPlace: &rollout.InPlace{}}, "{weight: 50}, {}, {weight: 5}",
			"spec.analysis.steps[2].weight"},
	} {
		var fields []string
		for _, fault := range rollout.UnsupportedSteps(newModel(t, steps(c.list)).canary, &c.obs) {
			fields = append(fields, strings.Fields(fault)[0])
		}
		assert.Equal(t, c.list, strings.Join(fields, " "), c.want)
	}
}
