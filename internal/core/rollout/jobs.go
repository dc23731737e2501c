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

// This file says when a hook's Job is due and what its verdict means. jobs_status.go follows the Jobs
// themselves. A record in status.jobs authorises exactly one Job, and outlives it.

// jobHistoryLimit is how many finished Jobs are kept, for their logs.
const jobHistoryLimit = 10

// stepJobs is how far a step's Jobs have come. They run one after another.
type stepJobs struct {
	passed     bool
	waitingFor string
	// start is the Job to make now.
	start *v1beta1.JobRecord
	// failure ends the run whatever the threshold, since a Job gets no second chance.
	failure *ending
}

func (s state) stepJobs(hookType v1beta1.HookType, mayStart bool) stepJobs {
	run := s.status.Run
	for _, hook := range s.canary.JobHooks(hookType) {
		if s.preStarted(hook) {
			continue
		}
		i := slices.IndexFunc(s.status.Jobs,
			func(j v1beta1.JobRecord) bool { return j.Hook == hook.Name && countsFor(j, run) })
		if i < 0 && !mayStart {
			return stepJobs{}
		}
		if i < 0 {
			j := s.newJob(hook, v1beta1.JobRecord{
				Run: run.ID, Revision: run.Revision, Step: run.Step, Phase: v1beta1.PhaseProgressing,
			})
			return stepJobs{start: &j, waitingFor: s.describeJob(j)}
		}
		if j := s.status.Jobs[i]; !j.State.Final() {
			return stepJobs{waitingFor: s.describeJob(j)}
		} else if j.State != v1beta1.JobPassed {
			return stepJobs{failure: rolledBack(fmt.Sprintf("%s check %s failed", j.Type, j.Hook),
				"Job "+j.Name+" "+j.Message)}
		}
	}
	return stepJobs{passed: true}
}

func (r *runner) runJobs(hookType v1beta1.HookType, mayStart bool) (jobs stepJobs) {
	if r.ending != nil {
		return jobs
	}
	if jobs = r.stepJobs(hookType, mayStart); jobs.start != nil {
		r.status.Jobs = append(r.status.Jobs, *jobs.start)
	}
	r.ending = jobs.failure
	return jobs
}

// countsFor reports whether a Job's verdict is one that the run's current step needs.
func countsFor(j v1beta1.JobRecord, run *v1beta1.Run) bool {
	return run != nil && j.Run == run.ID && j.Step == run.Step && j.State != v1beta1.JobCancelled
}

func (s state) describeJob(j v1beta1.JobRecord) string {
	if obstacle := s.jobObstacle(j); obstacle != "" {
		return fmt.Sprintf("waiting to start Job %s: %s", j.Name, obstacle)
	}
	return "waiting for Job " + j.Name
}

// newJob completes a record.
func (s state) newJob(hook v1beta1.CanaryWebhook, j v1beta1.JobRecord) v1beta1.JobRecord {
	j.Hook, j.Type, j.State = hook.Name, hook.Type, v1beta1.JobPending
	j.Name, j.RequestedAt, j.Since = jobName(s.canary, j), *s.after(0), *s.after(0)
	return j
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// jobName follows from the Canary alone. It has the generation, since only an edit can repeat a cancelled Job.
func jobName(c *v1beta1.Canary, j v1beta1.JobRecord) string {
	const limit = 63 // it becomes the value of a label
	words := notInAName.ReplaceAllString(strings.ToLower(c.Name+"-"+j.Hook), "-")
	sum := sha256.Sum256(fmt.Appendln(nil, c.UID, c.Generation, j.Hook, j.Type, j.Revision, j.Step))
	suffix := fmt.Sprintf("-%d-%x", j.Run, sum[:4])
	return strings.TrimRight(words[:min(len(words), limit-len(suffix))], "-") + suffix
}

// pruneJobs cancels the Jobs that nothing waits for any more, times the rest, and drops the oldest records.
func pruneJobs(s state, out *effects) []v1beta1.JobRecord {
	jobs, finished := slices.Clone(s.status.Jobs), 0
	for i, j := range jobs {
		if why := s.whyJobIsObsolete(j); why != "" && !j.State.Final() {
			jobs[i] = finishJob(s, out, j, v1beta1.JobCancelled, "was cancelled, since "+why)
		}
		if jobs[i].State.Final() {
			finished++
			continue
		}
		out.requeueAt(s.jobDeadline(j))
		if id := s.jobQueryID(j); id != "" {
			out.request(Task{ID: id, Job: &JobQuery{Name: j.Name}})
		}
	}
	return slices.DeleteFunc(jobs, func(j v1beta1.JobRecord) bool {
		if finished <= jobHistoryLimit || !j.State.Final() || countsFor(j, s.status.Run) {
			return false
		}
		finished--
		return true
	})
}

// whyJobIsObsolete says why a Job's verdict no longer matters, or nothing if it does.
func (s state) whyJobIsObsolete(j v1beta1.JobRecord) string {
	run, isItsHook := s.status.Run, func(h v1beta1.CanaryWebhook) bool { return h.Name == j.Hook }
	switch {
	case s.deleted():
		return "the Canary is being deleted"
	// A halted Canary may not have been read in full.
	case !slices.ContainsFunc(AtStep(s.canary, j.Step).JobHooks(j.Type), isItsHook) && !s.halted():
		return "its hook was removed"
	case j.Type == v1beta1.PostRolloutHook, j.Type == v1beta1.PreStartHook && j.State == v1beta1.JobRunning:
		return ""
	case run == nil || run.ID != j.Run:
		return "its run has ended"
	case j.Type == v1beta1.PreStartHook:
		return ""
	case run.Step != j.Step || run.Steering.Skip || s.skipsAnalysis():
		return "its step was skipped"
	default:
		return ""
	}
}

// validateJobs has the API server try the Job specs after each edit, so that a bad one is known before a run.
func validateJobs(s state, out *effects) *v1beta1.JobVetting {
	last, generation := s.status.JobVetting, s.canary.Generation
	if !s.obs.Jobs.HasOwnSpecs {
		return nil
	}
	if last != nil && last.Generation == generation && last.Plan == s.obs.Plan.ID() {
		return last
	}
	result, ok := out.call(Task{ID: TaskID("jobs/spec-" + s.specVersion()), Job: &JobQuery{}})
	if !ok {
		return last
	}
	rejections := map[string]string{}
	for _, hook := range result.Hooks {
		Truncate(&hook.Failure, textLimit)
		rejections[hook.Name] = hook.Failure
	}
	return &v1beta1.JobVetting{Generation: generation, Plan: s.obs.Plan.ID(), Rejections: rejections}
}

// jobObstacle says why a Job that is due has not been made.
func (s state) jobObstacle(j v1beta1.JobRecord) string {
	if j.State != v1beta1.JobPending {
		return ""
	}
	obstacle := s.obs.Jobs.Hooks[j.Hook].Obstacle
	for _, p := range s.obs.Problems {
		if strings.Contains(p.Message, j.Name) {
			return cmp.Or(obstacle, p.Message)
		}
	}
	return obstacle
}
