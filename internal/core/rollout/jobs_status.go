package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// DefaultJobLimit is the time that a Job has when nothing says otherwise.
const DefaultJobLimit = 10 * time.Minute

// relistTime is how long the watch of Jobs may take to come back after the others.
const relistTime = 10 * time.Second

// Jobs is what is known of the hooks that run Jobs.
type Jobs struct {
	// Hooks is by the name of the hook. It is empty while a problem halts the Canary.
	Hooks map[string]JobHook
	// Cached holds the Jobs in the cache, by name.
	Cached map[string]JobStatus
	// HasOwnSpecs is true when some hook has a Job spec of its own for the API server to try.
	HasOwnSpecs bool
}

// JobHook is a hook that runs a Job.
type JobHook struct {
	// Limit is how long its Job may take to be made.
	Limit time.Duration
	// Obstacle is why it can make none.
	Obstacle string
}

// JobStatus is one reading of a Job. The zero value says that nothing could be learnt.
type JobStatus struct {
	// State is Running, Passed or Failed, or Pending if there is no such Job.
	State v1beta1.JobState
	// Limit is the time that it was given.
	Limit time.Duration
	// Detail is what it, its pods or its Events say is wrong.
	Detail string
}

// JobQuery asks for a live read of one Job, past the cache. With no name it asks for a dry run of
// each Job spec in the Canary, and Result.Hooks lists those that are invalid.
type JobQuery struct{ Name string }

// syncJobs brings the records up to date. It does so in every state of the Canary, so that a verdict
// is stored before its Job can go.
func syncJobs(s state, out *effects) []v1beta1.JobRecord {
	jobs := slices.Clone(s.status.Jobs)
	for i, j := range jobs {
		if s.cancelledTooLate(j) {
			j.State, j.Message = v1beta1.JobRunning, ""
		}
		if !j.State.Final() {
			jobs[i] = syncJob(s, out, j)
		}
	}
	return jobs
}

// cancelledTooLate is true of a pre-start Job that turns out to have been made, and would have been let finish.
func (s state) cancelledTooLate(j v1beta1.JobRecord) bool {
	cached, exists := s.obs.Jobs.Cached[j.Name]
	late := j.Type == v1beta1.PreStartHook && j.State == v1beta1.JobCancelled && exists
	j.State = v1beta1.JobRunning
	return late && cached.State != v1beta1.JobPending && s.whyJobIsObsolete(j) == ""
}

func syncJob(s state, out *effects, j v1beta1.JobRecord) v1beta1.JobRecord {
	cached, exists := s.obs.Jobs.Cached[j.Name]
	if cached.State == v1beta1.JobPassed {
		return finishJob(s, out, j, v1beta1.JobPassed, "")
	}
	if exists && j.State == v1beta1.JobPending {
		j.State, j.Since = v1beta1.JobRunning, *s.after(0)
	}
	out.requeueAt(s.jobDeadline(j))
	result, answered := s.obs.Results[s.jobQueryID(j)]
	switch live := result.Job; {
	case !answered:
	case live.State == v1beta1.JobPassed:
		return finishJob(s, out, j, v1beta1.JobPassed, "")
	case live.State == v1beta1.JobFailed:
		return finishJob(s, out, j, v1beta1.JobFailed, "failed: "+live.Detail)
	case cached.State == v1beta1.JobFailed:
		return finishJob(s, out, j, v1beta1.JobFailed, "failed: "+cached.Detail)
	case live.State == v1beta1.JobPending && j.State == v1beta1.JobRunning:
		return finishJob(s, out, j, v1beta1.JobFailed, "was deleted before its result was read")
	case live.State == v1beta1.JobRunning && j.State == v1beta1.JobPending:
		j.State, j.Since = v1beta1.JobRunning, *s.after(0)
	case !s.jobTimedOut(j):
	// It may have passed during an outage of the API server, and would be run again. The cache is about to tell.
	case j.Type == v1beta1.PreStartHook && live.State == "" && !out.waitUntil(s.obs.WatchingSince.Add(relistTime)):
	case j.State == v1beta1.JobPending:
		why := because("could not be made within "+s.jobLimit(j).String(), cmp.Or(s.jobObstacle(j), live.Detail))
		return finishJob(s, out, j, v1beta1.JobTimedOut, why)
	default:
		why := because("did not finish within "+s.jobLimit(j).String(), live.Detail)
		return finishJob(s, out, j, v1beta1.JobTimedOut, why)
	}
	return j
}

// jobQueryID names the live read to make before a Job is held against a release, or is empty if none is needed.
// The cache may be behind, and does not have the pods that can say why.
func (s state) jobQueryID(j v1beta1.JobRecord) TaskID {
	switch cached, exists := s.obs.Jobs.Cached[j.Name]; {
	case cached.State == v1beta1.JobFailed:
		return TaskID("jobs/" + j.Name + "/failed")
	case s.jobTimedOut(j):
		return TaskID("jobs/" + j.Name + "/late")
	case j.State == v1beta1.JobRunning && (!exists || cached.State == v1beta1.JobPending):
		return TaskID("jobs/" + j.Name + "/gone")
	default:
		return ""
	}
}

func (s state) jobLimit(j v1beta1.JobRecord) time.Duration {
	return cmp.Or(s.obs.Jobs.Cached[j.Name].Limit, s.obs.Jobs.Hooks[j.Hook].Limit, DefaultJobLimit)
}

// jobDeadline is zero if a Job's clock does not run. One that exists uses its time whether or not anybody watches.
func (s state) jobDeadline(j v1beta1.JobRecord) time.Time {
	switch {
	case s.obs.Jobs.Cached[j.Name].State == v1beta1.JobFailed, j.State == v1beta1.JobPending && s.halted():
		return time.Time{}
	case j.State == v1beta1.JobPending:
		return latest(j.Since.Time, s.obs.WatchingSince).Add(s.jobLimit(j))
	default:
		return j.Since.Add(s.jobLimit(j))
	}
}

func (s state) jobTimedOut(j v1beta1.JobRecord) bool {
	deadline := s.jobDeadline(j)
	return !deadline.IsZero() && s.passed(deadline)
}

func finishJob(s state, out *effects, j v1beta1.JobRecord, final v1beta1.JobState, message string) v1beta1.JobRecord {
	Truncate(&message, textLimit)
	j.State, j.Message, j.Since = final, message, *s.after(0)
	failed := final != v1beta1.JobPassed && final != v1beta1.JobCancelled
	text := fmt.Sprintf("Job %s of %s hook %s %s", j.Name, j.Type, j.Hook, cmp.Or(message, "passed"))
	// A post-rollout Job that fails causes no rollback, so it needs an alert of its own.
	out.emit(Event{Warning: failed, Message: text})
	if failed && j.Type == v1beta1.PostRolloutHook {
		out.alert(v1beta1.SeverityWarn, "A post-rollout Job did not pass.",
			fact("Reason", "Job "+j.Name+" "+message), fact("Webhook", j.Hook))
	}
	return j
}
