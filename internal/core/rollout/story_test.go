package rollout_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/golden"
)

var gatesAndChecks = hooks(v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.RolloutHook,
	v1beta1.ConfirmTrafficIncreaseHook, v1beta1.ConfirmPromotionHook, v1beta1.PostRolloutHook)

// Each story leaves the model to run until it rests. Pods take 2 s to start, a step 10 s and a drain 5 s.
var stories = map[string]func(*model){
	"initialization": func(*model) {},
	"weighted":       story(func(s *v1beta1.CanarySpec) { s.Analysis.MaxWeight = 50 }),
	"step-weights":   story(stepWeights(1, 10, 80)),
	"step-weight-promotion": story(stepWeights(50), func(s *v1beta1.CanarySpec) {
		s.Analysis.StepWeightPromotion = 20
	}),
	"hooks":         story(gatesAndChecks),
	"blue-green":    story(blueGreen(2), gatesAndChecks),
	"skip-analysis": story(skipAnalysis(true), gatesAndChecks),
	"blue-green-without-a-router": func(m *model) {
		m.splits = false
		story(blueGreen(2), gatesAndChecks)(m)
	},
	"skip-analysis-in-mid-run": func(m *model) {
		story()(m)
		m.verdicts["errors"] = v1beta1.CheckFail
		m.elapse(interval + 5*time.Second)
		m.tell("the user sets skipAnalysis")
		m.edit(skipAnalysis(true))
	},
	"ab":                story(abTest(2), gatesAndChecks),
	"mirror-weighted":   story(mirror(true), gatesAndChecks),
	"mirror-blue-green": story(mirror(true), blueGreen(2)),
	"steps": story(gatesAndChecks, steps(`{`+qa+`, pods: 1}, {mirror: true}, {weight: 50, duration: 25s,
		metrics: [{name: latency}], webhooks: [{name: seed, type: pre-rollout}, {name: load}]},
		{weight: 10, pods: 1}`)),
	"steps-then-cover": func(m *model) {
		story(steps("{" + qa + ", pods: 1}"))(m)
		m.stable.recreates = true
	},
	"watch": story(stepWeights(50), watch("25s")),
	"watch-and-undo": func(m *model) {
		story(stepWeights(50), watch("1h"))(m)
		m.untilEnd(v1beta1.OutcomePromoted)
		m.verdicts["errors"] = v1beta1.CheckFail
	},
	"cover": func(m *model) {
		story(matching)(m)
		m.stable.recreates = true
	},
	"hand-back": func(m *model) {
		story()(m)
		m.untilStep(v1beta1.StepAnalyse, 40)
		m.tell("the user deletes the Canary")
		m.delete()
	},
	"rollback": func(m *model) {
		story(hooks(v1beta1.PostRolloutHook))(m)
		m.untilStep(v1beta1.StepAnalyse, 40)
		m.verdicts["errors"] = v1beta1.CheckFail
	},
}

// story pushes v2 to an initialized Canary.
func story(edits ...func(*v1beta1.CanarySpec)) func(*model) {
	return func(m *model) {
		m.edit(edits...)
		m.settle()
		m.push("v2")
	}
}

func TestStories(t *testing.T) {
	for name, begin := range stories {
		t.Run(name, func(t *testing.T) {
			m := newModel(t)
			begin(m)
			m.settle()
			got, path := strings.Join(m.story, ""), filepath.Join("testdata", name+".txt")
			golden.Assert(t, path, got)
		})
	}
}
