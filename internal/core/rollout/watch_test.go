package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func watch(length v1beta1.Duration) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) { s.Analysis.Watch = length }
}

// watching returns a model whose watch of v2 has just begun, and lasts a minute.
func watching(t *testing.T) *model {
	t.Helper()
	m := releasing(t, watch("1m"))
	m.untilEnd(v1beta1.OutcomePromoted)
	return m
}

func TestHowAWatchEnds(t *testing.T) {
	verdict := func(result v1beta1.CheckResult) func(*model) {
		return func(m *model) { m.verdicts["errors"] = result }
	}
	for name, c := range map[string]struct {
		meanwhile func(*model)
		want      v1beta1.WatchState
		promoted  string
		phase     v1beta1.CanaryPhase
	}{
		"it passes":        {func(*model) {}, v1beta1.WatchPassed, "v2", v1beta1.PhaseSucceeded},
		"it fails":         {verdict(v1beta1.CheckFail), v1beta1.WatchUndone, "v1", v1beta1.PhaseFailed},
		"no data":          {verdict(v1beta1.CheckNoData), v1beta1.WatchInconclusive, "v2", v1beta1.PhaseSucceeded},
		"a provider fails": {verdict(v1beta1.CheckError), v1beta1.WatchInconclusive, "v2", v1beta1.PhaseSucceeded},
		"no data is to fail": {func(m *model) {
			m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.OnNoData = v1beta1.NoDataFail })
			m.verdicts["errors"] = v1beta1.CheckNoData
		}, v1beta1.WatchUndone, "v1", v1beta1.PhaseFailed},
		"its last round is the first to fail": {func(m *model) {
			m.elapse(55 * time.Second)
			m.verdicts["errors"] = v1beta1.CheckFail
		}, v1beta1.WatchUndone, "v1", v1beta1.PhaseFailed},
		"no controller runs for a day": {func(m *model) {
			m.now, m.verdicts["errors"] = m.now.Add(24*time.Hour), v1beta1.CheckFail
		}, v1beta1.WatchInconclusive, "v2", v1beta1.PhaseSucceeded},
		"promote": {func(m *model) { m.order(v1beta1.VerbPromote) }, v1beta1.WatchEnded, "v2", v1beta1.PhaseSucceeded},
		"an edit": {func(m *model) { m.edit(watch("")) }, v1beta1.WatchEnded, "v2", v1beta1.PhaseSucceeded},
		"nothing to go back to": {func(m *model) {
			m.orders.Direct, m.verdicts["errors"] = &rollout.DirectRevision{Obstacle: "it is gone"}, v1beta1.CheckFail
		}, v1beta1.WatchFailed, "v2", v1beta1.PhaseFailed},
		"the undo does not start": {func(m *model) {
			m.stable.failsOn, m.verdicts["errors"] = "v1", v1beta1.CheckFail
		}, v1beta1.WatchFailed, "v2", v1beta1.PhaseFailed},
	} {
		t.Run(name, func(t *testing.T) {
			m := watching(t)
			c.meanwhile(m)
			m.assertRestsOn(c.promoted, c.phase)
			equal(m, "the watch", m.status().Watch.State, c.want)
			equal(m, "the history's word on it", m.status().History[0].Watch, c.want)
		})
	}
}

func TestAWatchRefusesAnAbortAndNamesUndo(t *testing.T) {
	m := watching(t)
	contains(m, "the answer", m.send(rollout.NewCommand(m.canary, v1beta1.VerbAbort)).Message, "use undo")
}

func TestOnlyAnAnalysedPromotionIsWatched(t *testing.T) {
	m := releasing(t, watch("1m"))
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.order(v1beta1.VerbPromoteFull)
	m.untilEnd(v1beta1.OutcomeSkippedAnalysis)
	equal(m, "the watch", m.status().Watch, nil)
}

// rotate gives the target a revision that differs from some others only in Secret data.
func (m *model) rotate(revision string, resembles ...string) {
	m.push(revision)
	m.source.Resembles, m.config.SecretsOnly = resembles, true
}

func TestAWatchOutlastsTheRunOfARotatedSecret(t *testing.T) {
	m := watching(t)
	until := m.status().Watch.Until
	m.rotate("v2b", "v2")
	m.untilEnd(v1beta1.OutcomePromoted)
	w := m.status().Watch
	equal(m, "the watch", []any{w.State, w.Revision, w.Fallback, w.Until.Before(&until)},
		[]any{v1beta1.WatchRunning, "v2b", "v1", false})
	m.verdicts["errors"], m.config.SecretsOnly = v1beta1.CheckFail, false
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
}

func TestAWatchGetsBackTheTimeThatARotatedSecretsPromotionTook(t *testing.T) {
	m := releasing(t, watch("30m"))
	m.untilEnd(v1beta1.OutcomePromoted)
	m.elapse(29 * time.Minute)
	m.rotate("v2b", "v2")
	m.until("its promotion", func() bool { return rollout.Promoting(m.status().Run) })
	m.stable.readyAt, m.verdicts["errors"] = m.now.Add(3*time.Minute), v1beta1.CheckFail
	m.until("the end of the watch", func() bool { return m.status().Watch.State != v1beta1.WatchRunning })
	equal(m, "the watch", m.status().Watch.State, v1beta1.WatchUndoing)
}

func TestAWatchGoesOnWhileTheRunOfARotatedSecretIsHeld(t *testing.T) {
	for verdict, want := range map[v1beta1.CheckResult]v1beta1.WatchState{
		v1beta1.CheckPass: v1beta1.WatchPassed, v1beta1.CheckFail: v1beta1.WatchUndoing,
	} {
		m := watching(t)
		m.edit(manualGates(v1beta1.ManualGates{BeforeStart: true}))
		m.rotate("v2b", "v2")
		m.untilHold(v1beta1.HoldStart)
		m.verdicts["errors"] = verdict
		m.until("the end of the watch", func() bool { return m.status().Watch.State != v1beta1.WatchRunning })
		equal(m, "the watch", m.status().Watch.State, want)
		equal(m, "whether the run goes on", m.status().Run != nil, want == v1beta1.WatchPassed)
		equal(m, "the last revision tried", m.status().TakenRevision, "v2b")
	}
}

func TestAWatchHoldsNoFailureOfTheRevisionBeforeAgainstItsOwn(t *testing.T) {
	m := watching(t)
	m.elapse(interval)
	last := m.calls[len(m.calls)-1]
	equal(m, "the task", []bool{last.Watch, last.Exposure.AfterFailure}, []bool{true, true})
}

func TestARevisionThatFailedItsWatchWaitsForApprovalWhateverItsImages(t *testing.T) {
	m := watching(t)
	m.verdicts["errors"] = v1beta1.CheckFail
	m.settle()
	m.push("v3")
	m.untilEnd(v1beta1.OutcomeRolledBack)
	m.push("v2")
	m.untilHold(v1beta1.HoldUndone)
	contains(m, "the message", m.status().Message, "this revision was undone")
}
