package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestConditionTimesMoveOnlyWithTheirCondition(t *testing.T) {
	m := initialized(t)
	m.elapse(time.Minute)
	m.push("v2")
	assertTimes := func(transition, update time.Time) {
		t.Helper()
		c := m.status().Conditions[0]
		equal(m, "the transition and update times", []time.Time{c.LastTransitionTime.Time, c.LastUpdateTime.Time},
			[]time.Time{transition, update})
	}
	m.untilStep(v1beta1.StepAnalyse, 40)
	assertTimes(m.pushedAt, m.pushedAt)
	m.untilStep(v1beta1.StepPromote, 0)
	assertTimes(m.pushedAt, m.now)
	m.untilEnd(v1beta1.OutcomePromoted)
	ended := m.now
	m.elapse(time.Hour)
	m.pass()
	assertTimes(ended, ended)
	equal(m, "the status's own time", m.status().LastTransitionTime.Time, ended)

	m.edit(stepWeights(50))
	m.pass()
	assertTimes(ended, ended)
	equal(m, "the observed generation", m.status().ObservedGeneration, m.canary.Generation)
}

func TestConditions(t *testing.T) {
	for name, c := range map[string]struct {
		reach func(*model)
		want  []string
	}{
		"in a run": {func(m *model) { m.untilStep(v1beta1.StepAnalyse, 20) },
			[]string{"Promoted=Unknown", "Ready=Unknown", "Reconciling=True"}},
		"succeeded": {(*model).settle, []string{"Promoted=True", "Ready=True"}},
		"failed": {func(m *model) {
			m.verdicts["errors"] = v1beta1.CheckFail
			m.settle()
		}, []string{"Promoted=False", "Ready=False", "Stalled=True"}},
		"held by a problem": {func(m *model) {
			m.problems = []v1beta1.Problem{problem.NoNewRun("Odd", "odd")}
			m.pass()
		}, []string{"Promoted=Unknown", "Ready=False", "Stalled=True"}},
		"halted at rest": {func(m *model) {
			m.problems = []v1beta1.Problem{problem.Halt("Odd", "odd")}
			m.pass()
		}, []string{"Promoted=True", "Ready=False", "Stalled=True"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t)
			conditions := func() (list []string) {
				for _, c := range m.status().Conditions {
					list = append(list, string(c.Type)+"="+string(c.Status))
					equal(m, "the reason", c.Reason, string(m.status().Phase))
					equal(m, "it has a message", c.Message != "", true)
				}
				return list
			}
			m.opts.KStatus = true
			c.reach(m)
			equal(m, "with kstatus", conditions(), c.want)
			m.opts.KStatus = false
			m.pass()
			equal(m, "without", conditions(), c.want[:1])
		})
	}
}
