package rollout_test

import (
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
