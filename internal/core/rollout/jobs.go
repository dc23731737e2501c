package rollout

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// This file says when a hook's Job is due and what its verdict means. jobs_hear.go follows the Jobs
// themselves. A record in status.jobs authorises exactly one Job, and outlives it.

// jobHistoryLimit is how many finished Jobs are kept, for their logs.
const jobHistoryLimit = 10

// jobsBeforeTraffic reports whether the candidate is ready, and its pre-rollout Jobs have passed.
func (d *decision) jobsBeforeTraffic() bool {
	ready := d.awaitCandidate(d.candidateFloor())
	if d.Status.Run == nil {
		return false
	}
	awaited, passed := d.runJobs(v1beta1.PreRolloutHook, ready)
	if ready && awaited != "" {
		d.Status.Message = awaited
	}
	return ready && passed
}

// judgeWithJobs is judge, for a step that also runs the rollout Jobs. Rounds go on beside them, and
// the step ends on the first to pass after they have.
func (d *decision) judgeWithJobs() bool {
	judged := d.judge()
	if d.Status.Run == nil {
		return false
	}
	awaited, passed := d.runJobs(v1beta1.RolloutHook, d.exposed())
	if !d.awaited && awaited != "" {
		d.Status.Message = d.analysing() + "; " + awaited
	}
	return judged && passed
}

// runJobs takes the step's Jobs one after another, and says which it waits for. A Job gets no
// second chance, so a failure ends the run whatever the threshold.
func (d *decision) runJobs(hookType v1beta1.HookType, mayStart bool) (awaited string, passed bool) {
	run := d.Status.Run
	for _, hook := range d.canary.JobHooks(hookType) {
		i := slices.IndexFunc(d.Status.Jobs, func(j v1beta1.JobRecord) bool {
			return j.Hook == hook.Name && atStep(j, run) && j.State != v1beta1.JobCancelled
		})
		if i < 0 && !mayStart {
			return "", false
		}
		if i < 0 {
			i = d.requestJob(hook, v1beta1.JobRecord{Run: run.ID, Revision: run.Revision, Step: run.Step, Phase: v1beta1.PhaseProgressing})
		}
		switch j := d.Status.Jobs[i]; {
		case !j.State.Final():
			return d.awaitingJob(j), false
		case j.State != v1beta1.JobPassed:
			d.rollBack(fmt.Sprintf("%s check %s failed", j.Type, j.Hook), "Job "+j.Name+" "+j.Message)
			return "", false
		}
	}
	return "", true
}

func atStep(j v1beta1.JobRecord, run *v1beta1.Run) bool {
	return run != nil && j.Run == run.ID && j.Step == run.Step
}

func (d *decision) awaitingJob(j v1beta1.JobRecord) string {
	if obstacle := d.jobObstacle(j); obstacle != "" {
		return fmt.Sprintf("waiting to start Job %s: %s", j.Name, obstacle)
	}
	return "waiting for Job " + j.Name
}

// requestOutcomeJobs starts every post-rollout Job, for the run that has just ended. Nothing waits for them.
func (d *decision) requestOutcomeJobs() {
	for _, hook := range d.canary.JobHooks(v1beta1.PostRolloutHook) {
		d.requestJob(hook, v1beta1.JobRecord{Run: d.Ended.ID, Revision: d.Ended.Revision, Phase: d.Status.Phase})
	}
}

// requestJob completes a record, and returns its place.
func (d *decision) requestJob(hook v1beta1.CanaryWebhook, j v1beta1.JobRecord) int {
	j.Hook, j.Type, j.State = hook.Name, hook.Type, v1beta1.JobPending
	j.Name, j.RequestedAt, j.Since = jobName(d.canary, j), *d.after(0), *d.after(0)
	d.Status.Jobs = append(d.Status.Jobs, j)
	return len(d.Status.Jobs) - 1
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// jobName follows from the Canary alone. It has the generation, since only an edit can ask again for a Job that was cancelled.
func jobName(c *v1beta1.Canary, j v1beta1.JobRecord) string {
	const limit = 63 // it becomes the value of a label
	words := notInAName.ReplaceAllString(strings.ToLower(c.Name+"-"+j.Hook), "-")
	sum := sha256.Sum256(fmt.Appendln(nil, c.UID, c.Generation, j.Hook, j.Type, j.Revision, j.Step))
	suffix := fmt.Sprintf("-%d-%x", j.Run, sum[:4])
	return strings.TrimRight(words[:min(len(words), limit-len(suffix))], "-") + suffix
}

// tendJobs cancels the Jobs that nothing waits for any more, times the rest, and forgets the oldest.
func (d *decision) tendJobs() {
	s, finished := &d.Status, 0
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if why := d.unwanted(*j); why != "" && !j.State.Final() {
			d.settleJob(j, v1beta1.JobCancelled, "was cancelled, since "+why)
		}
		if j.State.Final() {
			finished++
		} else if id, ok := d.doubt(*j); ok {
			d.Tasks = append(d.Tasks, Task{ID: id, Job: &JobQuestion{Name: j.Name}})
		}
	}
	s.Jobs = slices.DeleteFunc(s.Jobs, func(j v1beta1.JobRecord) bool {
		stillCounts := atStep(j, s.Run) && j.State != v1beta1.JobCancelled
		if finished <= jobHistoryLimit || !j.State.Final() || stillCounts {
			return false
		}
		finished--
		return true
	})
	d.vetJobs()
}

// unwanted says why a Job's verdict no longer matters, or nothing if it does.
func (d *decision) unwanted(j v1beta1.JobRecord) string {
	run := d.Status.Run
	stillThere := slices.ContainsFunc(d.canary.JobHooks(j.Type), func(h v1beta1.CanaryWebhook) bool { return h.Name == j.Hook })
	switch {
	case d.canary.DeletionTimestamp != nil:
		return "the Canary is being deleted"
	case !stillThere && d.problem(v1beta1.EffectHalt) == nil: // a halted Canary may not have been read in full
		return "its hook was removed"
	case j.Type == v1beta1.PostRolloutHook:
		return ""
	case run == nil || run.ID != j.Run:
		return "its run has ended"
	case run.Step != j.Step || run.Steering.Skip || overridden(d.canary, run).Spec.SkipAnalysis:
		return "its step was skipped"
	default:
		return ""
	}
}

// vetJobs has the API server try the Job specs once for each edit of the Canary, so that a bad one is known at rest.
func (d *decision) vetJobs() {
	s, generation := &d.Status, d.canary.Generation
	if !d.obs.Jobs.Vettable {
		s.JobVetting = nil
		return
	}
	if s.JobVetting != nil && s.JobVetting.Generation == generation {
		return
	}
	id := TaskID(fmt.Sprintf("jobs/spec-%d", generation))
	result, ok := d.obs.Results[id]
	if !ok {
		d.Tasks = append(d.Tasks, Task{ID: id, Job: &JobQuestion{}})
		return
	}
	s.JobVetting = &v1beta1.JobVetting{Generation: generation, Rejections: map[string]string{}}
	for _, hook := range result.Hooks {
		clip(&hook.Failure, textLimit)
		s.JobVetting.Rejections[hook.Name] = hook.Failure
	}
}

// jobObstacle says why a Job that is due has not been made.
func (d *decision) jobObstacle(j v1beta1.JobRecord) string {
	if j.State != v1beta1.JobPending {
		return ""
	}
	var refusal string
	if i := slices.IndexFunc(d.obs.Problems, func(p v1beta1.Problem) bool { return strings.Contains(p.Message, j.Name) }); i >= 0 {
		refusal = d.obs.Problems[i].Message
	}
	return cmp.Or(d.obs.Jobs.Hooks[j.Hook].Obstacle, refusal)
}
