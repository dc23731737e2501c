package rollout_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func matching(s *v1beta1.CanarySpec) {
	s.Analysis.Match = []v1beta1.AnalysisMatch{{Headers: map[string]v1beta1.HeaderMatch{"x-canary": {Exact: "yes"}}}}
}

func abTest(iterations int32) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) {
		matching(s)
		s.Analysis.Iterations = iterations
	}
}

func mirror(on bool) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) { s.Analysis.Mirror = on }
}

func affinity(s *v1beta1.CanarySpec) {
	s.Analysis.SessionAffinity = &v1beta1.SessionAffinity{CookieName: "canary", PrimaryCookieName: "primary"}
}

// mirroredStrategies are those in which mirror has an effect.
var mirroredStrategies = map[string]func(*v1beta1.CanarySpec){
	"weighted": stepWeights(20, 40), "blue-green": blueGreen(3),
}

func TestAFailureOnMirroredTrafficReachesNoUser(t *testing.T) {
	for name, strategy := range mirroredStrategies {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, strategy, mirror(true), func(s *v1beta1.CanarySpec) { s.Analysis.MirrorWeight = 50 })
			m.verdicts["errors"], m.candidate.limits = v1beta1.CheckFail, &rollout.Limits{Min: 1, Max: 9}
			m.until("the mirror", func() bool { return m.mirrored })
			equal(m, "the pods for half of the requests", m.candidate.available, 2)
			m.untilEnd(v1beta1.OutcomeRolledBack)
			ended := m.now
			equal(m, "the mirror", m.mirrored, false)
			m.assertRestsOn("v1", v1beta1.PhaseFailed)
			equal(m, "the drain", m.now.Sub(ended), m.canary.Drain())
			equal(m, "the weights", m.weights, nil)
		})
	}
}

func TestSwitchingTheMirrorOffStopsItAtOnce(t *testing.T) {
	for name, strategy := range mirroredStrategies {
		for _, step := range []v1beta1.StepName{v1beta1.StepMirror, v1beta1.StepAnalyse} {
			t.Run(name+"/"+string(step), func(t *testing.T) {
				m := releasing(t, strategy, mirror(true))
				m.untilStep(step, 0)
				m.edit(mirror(false))
				m.until("the end", func() bool {
					equal(m, "the mirror", m.mirrored, false)
					return m.last.Ended != nil
				})
				m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			})
		}
	}
}

func TestEveryStrategyWarmsUpOnce(t *testing.T) {
	for name, strategy := range map[string]func(*v1beta1.CanarySpec){
		"ab": abTest(2), "mirror": mirror(true), "match": matching,
	} {
		t.Run(name, func(t *testing.T) {
			took := func(warmup v1beta1.Duration) time.Duration {
				m := releasing(t, strategy, func(s *v1beta1.CanarySpec) { s.Analysis.Warmup = warmup })
				m.untilEnd(v1beta1.OutcomePromoted)
				return m.now.Sub(m.pushedAt)
			}
			if extra := took("1m") - took(""); extra != time.Minute {
				t.Errorf("a warmup of 1m added %s", extra)
			}
		})
	}
}

func TestACanaryCookieLastsAsLongAsItsRunHasTraffic(t *testing.T) {
	m := releasing(t, affinity)
	cookies := func() rollout.Cookies { return m.last.Intent.Cookies }
	m.untilStep(v1beta1.StepAnalyse, 20)
	first := cookies()
	equal(m, "the form of "+first.Canary, regexp.MustCompile(`^canary=[a-zA-Z]{10}$`).MatchString(first.Canary), true)
	contains(m, "the primary's cookie", first.Primary, "primary=")
	equal(m, "the pods, since pinned clients add up", m.candidate.available, 4)
	m.untilStep(v1beta1.StepAnalyse, 40)
	equal(m, "the cookies at the next weight", cookies(), first)

	m.push("v3")
	m.pass()
	equal(m, "the cookies once the run is replaced", cookies(),
		rollout.Cookies{Primary: first.Primary, Expired: first.Canary})
	m.untilStep(v1beta1.StepAnalyse, 20)
	second := cookies()
	equal(m, "a new canary cookie", second.Canary != "" && second.Canary != first.Canary, true)
	m.assertRestsOn("v3", v1beta1.PhaseSucceeded)
	equal(m, "the cookies at rest", cookies(), rollout.Cookies{Primary: first.Primary, Expired: second.Canary})

	m.edit(blueGreen(1))
	m.push("v4")
	m.untilStep(v1beta1.StepVerify, 100)
	equal(m, "the cookies of a blue/green run", cookies(), rollout.Cookies{})
}

func TestEveryRequestHasLeftAPrimaryBeforeItIsRecreated(t *testing.T) {
	for name, strategy := range map[string]func(*v1beta1.CanarySpec){
		"weighted": stepWeights(20), "blue-green": blueGreen(1), "ab": abTest(1), "match": matching,
		"skip": skipAnalysis(true),
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, strategy)
			m.stable.recreates = true
			var since time.Time
			m.until("the promotion", func() bool {
				if all := m.routed == 100 && (m.covering || len(m.canary.Spec.Analysis.Match) == 0); !all {
					since = time.Time{}
				} else if since.IsZero() {
					since = m.now
				}
				return m.stable.revision == "v2"
			})
			equal(m, "drained", !since.IsZero() && m.now.Sub(since) >= m.canary.Drain(), true)
			equal(m, "the candidate's pods", m.candidate.available, 4)
			m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
			equal(m, "the match is lifted", m.covering, false)
		})
	}
}

func TestAMatchIsLiftedOnlyWhileAFailedPromotionLeavesNoPrimary(t *testing.T) {
	m := releasing(t, abTest(50), deadline(60))
	m.untilStep(v1beta1.StepPromote, 0)
	equal(m, "lifted with a healthy primary", m.covering, false)
	m.stable.crash()
	m.untilEnd(v1beta1.OutcomePromotionFailed)
	m.stable.failsOn = "v1"
	m.elapse(time.Minute)
	equal(m, "lifted with no primary", m.covering, true)

	m.push("v3")
	m.untilStep(v1beta1.StepAnalyse, 100)
	equal(m, "lifted for the repair", m.covering, true)
	m.stable.mend(m.now)
	m.elapse(interval)
	equal(m, "lifted for an unjudged revision once the primary is back", m.covering, false)
}

// The schema refuses the first two, but a Canary may have been stored under a laxer one.
func TestRunsWithOddStepsEnd(t *testing.T) {
	for name, edit := range map[string]func(*v1beta1.CanarySpec){
		"stepWeight 0":       func(s *v1beta1.CanarySpec) { s.Analysis.StepWeight = 0 },
		"stepWeights from 0": stepWeights(0, 30),
		"stepWeightPromotion with no traffic": func(s *v1beta1.CanarySpec) {
			s.Analysis.StepWeightPromotion, s.SkipAnalysis = 10, true
		},
	} {
		t.Run(name, func(t *testing.T) {
			releasing(t, edit).assertRestsOn("v2", v1beta1.PhaseSucceeded)
		})
	}
}

func TestAnABTestEndsWhenItsIterationsAreLowered(t *testing.T) {
	m := releasing(t, abTest(5))
	m.until("iteration 3", func() bool { return m.status().Iterations == 3 })
	m.edit(abTest(1))
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "rounds of checks", len(m.called(v1beta1.RolloutHook)), 3)
}
