package rollout_test

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	windows "github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// openAtHalfPast lets runs start in the minute from half past each hour. The model begins on the hour.
func (m *model) openAtHalfPast() {
	calendar, err := windows.Parse(v1beta1.ReleaseWindows{
		Allow: []v1beta1.ReleaseWindow{{Start: "30 * * * *", Duration: "1m"}},
	})
	if m.start.Windows = &calendar; err != nil {
		m.t.Fatal(err)
	}
}

// queuedModel returns a model whose run of v2 waits for a slot.
func queuedModel(t *testing.T, edits ...func(*v1beta1.CanarySpec)) *model {
	t.Helper()
	m := releasing(t, edits...)
	m.start.Limited = true
	m.untilHold(v1beta1.HoldQueue)
	return m
}

func (m *model) assertWaits(hold v1beta1.Hold) {
	m.t.Helper()
	equal(m, "the hold", m.status().Run.Steering.Hold, hold)
	equal(m, "the phase", m.status().Phase, v1beta1.PhaseWaiting)
	equal(m, "the candidate's size", m.candidate.desired, 0)
	equal(m, "whether it is in line", rollout.Queued(m.canary, m.status()), hold == v1beta1.HoldQueue)
	equal(m, "whether it has a slot", rollout.Running(m.canary, m.status()), false)
}

func TestARunWaitsForItsWindowAndThenOutlastsIt(t *testing.T) {
	m := initialized(t, deadline(60), stepWeights(10, 20, 30, 40, 50, 60, 70, 80),
		func(s *v1beta1.CanarySpec) { s.Analysis.GateTimeout = "1m" })
	m.openAtHalfPast()
	m.pass()
	equal(m, "the timer at rest", m.last.WakeAt, time.Time{})

	m.push("v2")
	m.untilHold(v1beta1.HoldWindow)
	opens := epoch.Add(30 * time.Minute)
	equal(m, "the message", m.status().Message, "waiting for the release window that opens on Thu 1 Jan 2026 00:30 UTC")
	equal(m, "the opening and the timer", []time.Time{m.status().Run.WindowOpensAt.Time, m.last.WakeAt},
		[]time.Time{opens, opens})
	m.elapse(29 * time.Minute)
	m.assertWaits(v1beta1.HoldWindow)

	m.untilStep(v1beta1.StepStart, 0)
	equal(m, "the start", m.status().Run.Began(), opens)
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "whether the window had closed", m.now.After(opens.Add(time.Minute)), true)
	equal(m, "warnings of a long hold", m.said("has been held"), 0)
}

func TestARollbackIsNeitherHeldNorQueued(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.openAtHalfPast()
	m.start.Limited, m.verdicts["errors"] = true, v1beta1.CheckFail
	m.untilEnd(v1beta1.OutcomeRolledBack)
	equal(m, "the weight", m.routed, 0)
	m.assertRestsOn("v1", v1beta1.PhaseFailed)
	equal(m, "whether it was over before the window", m.now.Before(epoch.Add(2*time.Minute)), true)
}

func TestAnUndoIsNeitherHeldNorQueued(t *testing.T) {
	m := releasing(t)
	m.untilEnd(v1beta1.OutcomePromoted)
	m.settle()
	m.openAtHalfPast()
	m.start.Limited, m.orders.Direct = true, &rollout.DirectRevision{Revision: "v1"}
	m.order(v1beta1.VerbUndo)
	equal(m, "the primary's revision", m.stable.revision, "v1")
	equal(m, "whether it has a slot", rollout.Running(m.canary, m.status()), false)
}

func TestARunThatWaitedForSomethingElseDoesNotStartOutsideItsWindow(t *testing.T) {
	for name, test := range map[string]struct{ shut, open func(*model) }{
		"a webhook": {func(m *model) { m.refusing["confirm-rollout"] = true }, func(m *model) { clear(m.refusing) }},
		"the queue": {func(m *model) { m.start.Limited = true }, func(m *model) { m.start.Granted = true }},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, hooks(v1beta1.ConfirmRolloutHook))
			m.openAtHalfPast()
			test.shut(m)
			m.elapse(32 * time.Minute)
			equal(m, "whether the gate was asked", len(m.called(v1beta1.ConfirmRolloutHook)) > 0, true)
			m.assertWaits(v1beta1.HoldWindow)
			test.open(m)
			m.untilStep(v1beta1.StepStart, 0)
			equal(m, "the start", m.now, epoch.Add(90*time.Minute))
		})
	}
}

func TestTheWindowAndTheQueueAreEachApproved(t *testing.T) {
	m := releasing(t, manualGates(v1beta1.ManualGates{BeforeStart: true}))
	m.openAtHalfPast()
	m.start.Limited = true
	m.untilHold(v1beta1.HoldWindow)
	m.order(v1beta1.VerbApprove)
	m.assertWaits(v1beta1.HoldQueue)
	m.order(v1beta1.VerbApprove)
	equal(m, "the approvals", []int{m.said("outside its release windows"), m.said("ahead of the queue")}, []int{1, 1})
	equal(m, "whether it counts towards the limit", rollout.Running(m.canary, m.status()), true)
	m.untilEnd(v1beta1.OutcomePromoted)
}

func TestAQueuedRunIsSilentAndHasNoDeadline(t *testing.T) {
	m := queuedModel(t, deadline(60), hooks(v1beta1.ConfirmRolloutHook),
		func(s *v1beta1.CanarySpec) { s.Analysis.GateTimeout = "1m" })
	queued := m.status().DeepCopy()
	m.elapse(24 * time.Hour)
	m.pass()
	m.assertWaits(v1beta1.HoldQueue)
	equal(m, "the status", m.status(), queued)
	equal(m, "the timer", m.last.WakeAt, time.Time{})

	m.start.Granted = true
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the calls of the gate", len(m.called(v1beta1.ConfirmRolloutHook)), 1)
}

func TestARunThatIsHeldLeavesTheLine(t *testing.T) {
	for name, hold := range map[string]func(*model){
		"a freeze":   func(m *model) { m.orders.Freeze = &v1beta1.Freeze{} },
		"a pause":    func(m *model) { m.order(v1beta1.VerbPause) },
		"a gate":     func(m *model) { m.edit(manualGates(v1beta1.ManualGates{BeforeStart: true})) },
		"suspension": func(m *model) { m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = true }) },
		"a halt":     func(m *model) { m.problems = []v1beta1.Problem{{Effect: v1beta1.EffectHalt, Message: "no"}} },
		"an abort":   func(m *model) { m.order(v1beta1.VerbAbort) },
	} {
		t.Run(name, func(t *testing.T) {
			m := queuedModel(t)
			hold(m)
			m.start.Granted = true
			m.pass()
			equal(m, "whether it is in line, or has a slot",
				rollout.Queued(m.canary, m.status()) || rollout.Running(m.canary, m.status()), false)
		})
	}
}

func TestASlotIsHeldWhileThereArePodsAndIsNotHandedDown(t *testing.T) {
	for _, ending := range []string{"promotion", "rollback", "a newer revision"} {
		t.Run(ending, func(t *testing.T) {
			m := queuedModel(t)
			m.start.Granted = true
			m.untilStep(v1beta1.StepAnalyse, 20)
			m.start.Granted = false
			switch ending {
			case "rollback":
				m.verdicts["errors"] = v1beta1.CheckFail
			case "a newer revision":
				m.push("v3")
			}
			m.until("the slot to be freed", func() bool { return !rollout.Running(m.canary, m.status()) })
			equal(m, "the candidate's size", m.candidate.desired, 0)
			equal(m, "whether it is in line", rollout.Queued(m.canary, m.status()), ending == "a newer revision")
		})
	}
}

func TestPodsThatWillNotGoLoseTheirSlotAtTheDeadline(t *testing.T) {
	m := queuedModel(t, deadline(60))
	m.start.Granted = true
	m.untilEnd(v1beta1.OutcomePromoted)
	obs := m.observe()
	obs.Candidate.Pods = 1
	held := rollout.Decide(m.canary, obs, m.opts, m.now)
	equal(m, "whether the slot is held", held.Status.HoldsSlot, true)
	equal(m, "the wait", held.WakeAt.Sub(m.now), 65*time.Second)
	equal(m, "whether it is held after that", rollout.Decide(m.canary, obs, m.opts, held.WakeAt).Status.HoldsSlot,
		false)
}

func TestOnlyABrokenPrimaryLetsARunPastTheQueue(t *testing.T) {
	scaled := func(m *model, desired, available int32) {
		m.stable.limits, m.start.StableScalesToZero = &rollout.Limits{Max: 20}, true
		m.stable.desired, m.stable.available = desired, available
	}
	const never = time.Hour
	for name, test := range map[string]struct {
		change func(*model)
		waits  time.Duration
	}{
		"no pod is ready":      {func(m *model) { m.stable.crash() }, 0},
		"one of four is":       {func(m *model) { m.stable.available = 1 }, 0},
		"two of four are":      {func(m *model) { m.stable.available = 2 }, never},
		"it is growing":        {func(m *model) { scaled(m, 20, 2) }, never},
		"it is scaled to zero": {func(m *model) { scaled(m, 0, 0) }, never},
		"it wakes":             {func(m *model) { scaled(m, 1, 0); m.stable.mend(m.now) }, never},
		"it fails to wake":     {func(m *model) { scaled(m, 1, 0) }, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			m := queuedModel(t)
			test.change(m)
			from, waited := m.now, never
			if m.run(from.Add(never), func() bool { return m.candidate.desired > 0 }) {
				waited = m.now.Sub(from)
			}
			equal(m, "the wait", waited, test.waits)
		})
	}
}
