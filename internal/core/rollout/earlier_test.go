package rollout_test

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func rollbackWindow(revisions int32) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) { s.Analysis.RollbackWindow = &v1beta1.RollbackWindow{Revisions: revisions} }
}

// Each story follows v1. A revision is pushed, and must go straight to production exactly if it has a "!". One with
// a "?" has that, and is aborted.
func TestWhichReturnsGoStraightToProduction(t *testing.T) {
	for _, story := range []string{
		"v2 v1!", "v2 v3 v1!", "v2 v3 v4 v1", "v2 v3 v2! v1!",
		"v2 v1! v2 v3 v2!", "v2 v3 v1! v2",
		"v2 v1? v2 v1",
		"v2 undo v1 v2 v3 v2", "v2 v3 undo v4 v2!",
	} {
		t.Run(story, func(t *testing.T) {
			m := initialized(t, rollbackWindow(2))
			for word := range strings.FieldsSeq(story) {
				if word == "undo" {
					m.orders.Direct = &rollout.DirectRevision{Revision: m.status().PreviousRevision}
					m.order(v1beta1.VerbUndo)
					m.settle()
					continue
				}
				revision := strings.TrimRight(word, "!?")
				if m.push(revision); revision == m.status().PromotedRevision {
					m.settle()
					continue
				}
				m.until("a run", func() bool { return m.status().Run != nil })
				equal(m, "whether "+word+" skips", m.status().Run.Steering.Override != "", word != revision)
				if strings.HasSuffix(word, "?") {
					m.order(v1beta1.VerbAbort)
				}
				m.settle()
			}
		})
	}
}

func TestAReturnWaitsForNoFreezeGateQueueMigrationOrBrokenCheck(t *testing.T) {
	m := releasing(t, rollbackWindow(1))
	m.settle()
	m.edit(gatesAndChecks, jobHook("migrate", v1beta1.PreStartHook), watch("1h"),
		manualGates(v1beta1.ManualGates{BeforeStart: true, BeforePromotion: true}))
	m.orders.Freeze, m.start.Limited, m.refusing["confirm-rollout"] = &v1beta1.Freeze{}, true, true
	m.problems = []v1beta1.Problem{problem.NoNewRun("InvalidCheck", "a template is gone")}
	m.push("v1")
	equal(m, "the command", m.untilEnd(v1beta1.OutcomeSkippedAnalysis).Command, v1beta1.ByRollbackWindow)
	equal(m, "the weights", m.weights, nil)
	equal(m, "the Jobs", m.jobs.made, nil)
	equal(m, "the watch", m.status().Watch, nil)
}
