package rollout_test

import (
	"maps"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var migrates = jobHook("migrate", v1beta1.PreStartHook)

func TestAPreStartJobHoldsThePodsAndASlotAndCannotBeSkipped(t *testing.T) {
	m := releasing(t, migrates, skipAnalysis(true))
	m.start.Limited, m.start.Granted = true, true
	m.untilJob()
	m.elapse(time.Minute)
	contains(m, "the answer", m.send(rollout.NewCommand(m.canary, v1beta1.VerbPromote)).Message, "cannot be skipped")
	equal(m, "the pods and the slot", []any{m.candidate.desired, m.status().HoldsSlot}, []any{int32(0), true})
	m.finishJob(v1beta1.JobPassed)
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestAPreStartJobThatHasPassedIsNotRunAgainForItsRevision(t *testing.T) {
	m := releasing(t, migrates)
	m.verdicts["errors"] = v1beta1.CheckFail
	for _, revision := range []string{"v2", "v3"} {
		m.push(revision)
		m.finishJob(v1beta1.JobPassed)
		m.assertRestsOn("v1", v1beta1.PhaseFailed)
	}
	delete(m.verdicts, "errors")
	for _, revision := range []string{"v2", "v1"} { // v1 has been in production
		m.push(revision)
		m.assertRestsOn(revision, v1beta1.PhaseSucceeded)
	}
	equal(m, "the number of Jobs", len(m.jobs.made), 2)
}

func TestTwoRevisionsNeverMigrateAtOnce(t *testing.T) {
	m := releasing(t, migrates)
	m.untilJob()
	m.push("v3")
	m.elapse(time.Minute)
	equal(m, "the Jobs", m.jobStates(), []v1beta1.JobState{v1beta1.JobRunning})
	m.finishJob(v1beta1.JobFailed) // which says nothing of v3
	m.finishJob(v1beta1.JobPassed)
	m.assertRestsOn("v3", v1beta1.PhaseSucceeded)
}

func TestARotatedSecretNeedsNoPreStartJob(t *testing.T) {
	m := initialized(t, migrates)
	m.rotate("v1b", "v1")
	m.untilEnd(v1beta1.OutcomePromoted)
	equal(m, "the Jobs", m.jobs.made, nil)
}

func TestAPreStartHookThatComesJustAfterItsWorkloadIsRun(t *testing.T) {
	m := releasing(t)
	m.untilStep(v1beta1.StepStart, 0)
	m.edit(migrates)
	m.untilJob()
	equal(m, "the pods meanwhile", m.candidate.desired, 0)
	m.finishJob(v1beta1.JobPassed)
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
}

func TestAPushInMidPromotionFindsTheTargetPaused(t *testing.T) {
	m := releasing(t, migrates, skipAnalysis(true))
	m.finishJob(v1beta1.JobPassed)
	m.untilStep(v1beta1.StepPromote, 0)
	equal(m, "the pause", m.last.Intent.Pause, true)
	m.push("v3")
	m.pass()
	equal(m, "the pause after the push", m.last.Intent.Pause, true)
}

func TestAPreStartJobThatWasMadeUnseenIsLetFinish(t *testing.T) {
	m := releasing(t, migrates)
	m.jobs.blind = true
	m.until("a Job", func() bool { return len(m.jobs.live) > 0 })
	made := maps.Clone(m.jobs.live)
	m.order(v1beta1.VerbAbort)
	m.jobs.live, m.jobs.blind = made, false // only a Job that is seen can be deleted
	m.pass()
	equal(m, "the Jobs", m.jobStates(), []v1beta1.JobState{v1beta1.JobRunning})
}
