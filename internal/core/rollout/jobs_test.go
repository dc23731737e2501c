package rollout_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// jobCluster makes and deletes Jobs as the records ask. A test finishes them.
type jobCluster struct {
	live map[string]rollout.JobStatus
	// made lists each Job that was made, as "<hook> <weight> <phase>".
	made []string
	// refusing keeps Jobs from being made, and blind keeps them out of the cache.
	refusing, blind bool
}

func (c *jobCluster) observe() rollout.Jobs {
	if c.blind || len(c.live) == 0 {
		return rollout.Jobs{}
	}
	return rollout.Jobs{Cached: maps.Clone(c.live)}
}

func (c *jobCluster) obey(records []v1beta1.JobRecord) {
	for _, j := range records {
		switch _, exists := c.live[j.Name]; {
		case j.State == v1beta1.JobPending && !exists && !c.refusing:
			if c.live == nil {
				c.live = map[string]rollout.JobStatus{}
			}
			c.live[j.Name] = rollout.JobStatus{State: v1beta1.JobRunning}
			c.made = append(c.made, fmt.Sprint(j.Hook, " ", j.Step.Weight, " ", j.Phase))
		case j.State == v1beta1.JobCancelled, j.State == v1beta1.JobTimedOut:
			delete(c.live, j.Name)
		}
	}
}

func (c *jobCluster) look(name string) rollout.JobStatus {
	if seen, exists := c.live[name]; exists {
		return rollout.JobStatus{State: seen.State, Detail: "the pod's word"}
	}
	return rollout.JobStatus{State: v1beta1.JobPending}
}

func jobHook(name string, hook v1beta1.HookType) func(*v1beta1.CanarySpec) {
	return func(s *v1beta1.CanarySpec) {
		s.Analysis.Webhooks = append(s.Analysis.Webhooks,
			v1beta1.CanaryWebhook{Name: name, Type: hook, Job: &v1beta1.HookJob{}})
	}
}

// untilJob returns the name of the next Job to be running.
func (m *model) untilJob() string {
	m.t.Helper()
	running := func() int {
		return slices.IndexFunc(m.status().Jobs, func(j v1beta1.JobRecord) bool {
			return j.State == v1beta1.JobRunning && m.jobs.live[j.Name].State == v1beta1.JobRunning
		})
	}
	m.until("a Job", func() bool { return running() >= 0 })
	return m.status().Jobs[running()].Name
}

func (m *model) finishJob(state v1beta1.JobState) {
	m.t.Helper()
	name := m.untilJob()
	m.jobs.live[name] = rollout.JobStatus{State: state}
}

func (m *model) jobStates() (states []v1beta1.JobState) {
	for _, j := range m.status().Jobs {
		states = append(states, j.State)
	}
	return states
}

func TestEachJobRunsOnceInItsPlace(t *testing.T) {
	m := releasing(t, jobHook("migrate", v1beta1.PreRolloutHook), jobHook("smoke", v1beta1.PreRolloutHook),
		hooks(v1beta1.PreRolloutHook),
		jobHook("load", ""), jobHook("tell", v1beta1.PostRolloutHook))
	for i, weight := range []int32{0, 0, 20, 40} {
		name := m.untilJob()
		rounds := len(m.called(v1beta1.RolloutHook))
		m.elapse(3 * interval)
		equal(m, "the weight and the Jobs so far", []int{int(m.routed), len(m.jobs.made)}, []int{int(weight), i + 1})
		equal(m, "whether rounds go on", len(m.called(v1beta1.RolloutHook)) > rounds, weight > 0)
		equal(m, "whether the pre-rollout webhook was called", len(m.called(v1beta1.PreRolloutHook)) > 0, weight > 0)
		contains(m, "the message", m.status().Message, "waiting for Job "+name)
		m.finishJob(v1beta1.JobPassed)
	}
	m.finishJob(v1beta1.JobFailed)
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "the Jobs", m.jobs.made, []string{"migrate 0 Progressing", "smoke 0 Progressing", "load 20 " +
		"Progressing", "load 40 Progressing", "tell 0 Succeeded"})
	equal(m, "Events of the last", m.said("of post-rollout hook tell failed: the pod's word"), 1)
}

func TestAJobThatDoesNotPassEndsTheRunWhateverTheThreshold(t *testing.T) {
	for name, c := range map[string]struct {
		harm   func(*model)
		state  v1beta1.JobState
		reason string
	}{
		"failed": {func(m *model) { m.finishJob(v1beta1.JobFailed) }, v1beta1.JobFailed, "failed: the pod's word"},
		"late": {func(m *model) { m.untilJob() }, v1beta1.JobTimedOut,
			"did not finish within 10m0s: the pod's word"},
		"deleted": {func(m *model) { delete(m.jobs.live, m.untilJob()) }, v1beta1.JobFailed,
			"was deleted before its result was read"},
		"not made": {func(m *model) { m.jobs.refusing = true }, v1beta1.JobTimedOut, "could not be made within 10m0s"},
	} {
		for _, hook := range []v1beta1.HookType{v1beta1.PreRolloutHook, v1beta1.RolloutHook} {
			t.Run(name+" "+string(hook), func(t *testing.T) {
				m := releasing(t, jobHook("test", hook))
				c.harm(m)
				reason := m.untilEnd(v1beta1.OutcomeRolledBack).Reason
				equal(m, "the reason", reason,
					fmt.Sprintf("%s check test failed: Job %s %s", hook, m.status().Jobs[0].Name, c.reason))
				m.assertRestsOn("v1", v1beta1.PhaseFailed)
				equal(m, "the states", m.jobStates(), []v1beta1.JobState{c.state})
				equal(m, "whether a second Job was made", len(m.jobs.made) > 1, false)
			})
		}
	}
}

func TestAStaleCacheFailsNoJob(t *testing.T) {
	m := releasing(t, jobHook("test", v1beta1.PreRolloutHook))
	name := m.untilJob()
	m.jobs.blind = true
	m.elapse(time.Minute)
	m.jobs.live[name] = rollout.JobStatus{State: v1beta1.JobPassed}
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "the Jobs made", len(m.jobs.made), 1)
}

func TestAVerdictOutlivesItsJobAndASuspension(t *testing.T) {
	m := releasing(t, jobHook("test", v1beta1.PreRolloutHook))
	m.untilJob()
	m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = true })
	m.finishJob(v1beta1.JobPassed)
	m.elapse(time.Second)
	clear(m.jobs.live)
	m.elapse(time.Hour)
	m.edit(func(s *v1beta1.CanarySpec) { s.Suspend = false })
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "the Jobs made", len(m.jobs.made), 1)
}

func TestAJobThatNothingWaitsForIsCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		act func(*model)
		why string
	}{
		"abort":        {func(m *model) { m.order(v1beta1.VerbAbort) }, "its run has ended"},
		"new revision": {func(m *model) { m.push("v3") }, "its run has ended"},
		"promote":      {func(m *model) { m.order(v1beta1.VerbPromote) }, "its step was skipped"},
		"promote-full": {func(m *model) { m.order(v1beta1.VerbPromoteFull) }, "its step was skipped"},
		"skipAnalysis": {func(m *model) { m.edit(skipAnalysis(true)) }, "its step was skipped"},
		"hook removed": {func(m *model) { m.edit(func(s *v1beta1.CanarySpec) { s.Analysis.Webhooks = nil }) },
			"its hook was removed"},
		"deletion": {func(m *model) { m.canary.DeletionTimestamp = &metav1.Time{Time: m.now} },
			"the Canary is being deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			m := releasing(t, jobHook("test", v1beta1.RolloutHook))
			job := m.untilJob()
			c.act(m)
			m.pass()
			equal(m, "the record", []string{string(m.status().Jobs[0].State), m.status().Jobs[0].Message},
				[]string{"Cancelled", "was cancelled, since " + c.why})
			equal(m, "the Job", m.jobs.live[job], rollout.JobStatus{})
		})
	}
}

func TestAPostRolloutJobFollowsAnAbortAndOutlastsTheNextRun(t *testing.T) {
	m := releasing(t, jobHook("tell", v1beta1.PostRolloutHook))
	m.untilStep(v1beta1.StepAnalyse, 20)
	m.order(v1beta1.VerbAbort)
	m.order(v1beta1.VerbPromoteFull)
	m.untilEnd(v1beta1.OutcomeSkippedAnalysis)
	m.elapse(time.Second)
	equal(m, "the Jobs", m.jobs.made, []string{"tell 0 Failed", "tell 0 Succeeded"})
	equal(m, "their states", m.jobStates(), []v1beta1.JobState{v1beta1.JobRunning, v1beta1.JobRunning})
}

func TestTenJobsAreKeptUnderValidNames(t *testing.T) {
	m := releasing(t, blueGreen(11), jobHook("Größe / "+strings.Repeat("x", 80), v1beta1.RolloutHook))
	for range 12 { // the switch is verified too
		m.finishJob(v1beta1.JobPassed)
	}
	m.assertRestsOn("v2", v1beta1.PhaseSucceeded)
	equal(m, "the names, the records and the oldest's round",
		[]int{len(m.jobs.live), len(m.status().Jobs), int(m.status().Jobs[0].Step.Iteration)}, []int{12, 10, 3})
	for name := range m.jobs.live {
		equal(m, "what is wrong with "+name, validation.IsDNS1123Label(name), nil)
	}
}
