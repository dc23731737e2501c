package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// DefaultJobLimit is the time that a Job has when nothing says otherwise.
const DefaultJobLimit = 10 * time.Minute

// Jobs is what is known of the hooks that run Jobs.
type Jobs struct {
	// Hooks is by the name of the hook. It is empty while a problem halts the Canary.
	Hooks map[string]JobHook
	// Live holds the Jobs in the cache, by name.
	Live map[string]JobSighting
	// Vettable is true when some hook has a Job spec of its own for the API server to try.
	Vettable bool
}

// JobHook is a hook that runs a Job.
type JobHook struct {
	// Limit is how long its Job may take to be made.
	Limit time.Duration
	// Obstacle is why it can make none.
	Obstacle string
}

// JobSighting is one look at a Job. The zero value says that nothing could be learnt.
type JobSighting struct {
	// State is Running, Passed or Failed, or Pending if there is no such Job.
	State v1beta1.JobState
	// Limit is the time that it was given.
	Limit time.Duration
	// Detail is what it, its pods or its Events say is wrong.
	Detail string
}

// JobQuestion asks for a look at one Job, past the cache. With no name it asks for a dry run of
// each Job spec in the Canary, and Result.Hooks lists those that are invalid.
type JobQuestion struct{ Name string }

// hearJobs brings the records up to date. It does so in every state of the Canary, so that a verdict
// is stored before its Job can go.
func (d *decision) hearJobs() {
	for i := range d.Status.Jobs {
		j := &d.Status.Jobs[i]
		if j.State.Final() {
			continue
		}
		live, exists := d.obs.Jobs.Live[j.Name]
		if live.State == v1beta1.JobPassed {
			d.settleJob(j, v1beta1.JobPassed, "")
			continue
		}
		if exists && j.State == v1beta1.JobPending {
			j.State, j.Since = v1beta1.JobRunning, *d.after(0)
		}
		if id, ok := d.doubt(*j); ok {
			if result, answered := d.obs.Results[id]; answered {
				d.resolve(j, result.Job)
			}
		}
	}
}

// doubt names the question to ask before a Job is held against a release. The cache may be behind,
// and does not have the pods that can say why.
func (d *decision) doubt(j v1beta1.JobRecord) (TaskID, bool) {
	var why string
	switch live, exists := d.obs.Jobs.Live[j.Name]; {
	case live.State == v1beta1.JobFailed:
		why = "failed"
	case d.outOfTime(j):
		why = "late"
	case j.State == v1beta1.JobRunning && (!exists || live.State == v1beta1.JobPending):
		why = "gone"
	default:
		return "", false
	}
	return TaskID(fmt.Sprintf("jobs/%s/%s", j.Name, why)), true
}

// resolve acts on the API server's own word about a Job.
func (d *decision) resolve(j *v1beta1.JobRecord, seen JobSighting) {
	live := d.obs.Jobs.Live[j.Name]
	switch {
	case seen.State == v1beta1.JobPassed:
		d.settleJob(j, v1beta1.JobPassed, "")
	case seen.State == v1beta1.JobFailed:
		d.settleJob(j, v1beta1.JobFailed, "failed: "+seen.Detail)
	case live.State == v1beta1.JobFailed:
		d.settleJob(j, v1beta1.JobFailed, "failed: "+live.Detail)
	case seen.State == v1beta1.JobPending && j.State == v1beta1.JobRunning:
		d.settleJob(j, v1beta1.JobFailed, "was deleted before its result was read")
	case seen.State == v1beta1.JobRunning && j.State == v1beta1.JobPending:
		j.State, j.Since = v1beta1.JobRunning, *d.after(0)
	case !d.outOfTime(*j):
	case j.State == v1beta1.JobPending:
		d.settleJob(j, v1beta1.JobTimedOut, because(fmt.Sprintf("could not be made within %s", d.jobLimit(*j)), cmp.Or(d.jobObstacle(*j), seen.Detail)))
	default:
		d.settleJob(j, v1beta1.JobTimedOut, because(fmt.Sprintf("did not finish within %s", d.jobLimit(*j)), seen.Detail))
	}
}

func because(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}

func (d *decision) jobLimit(j v1beta1.JobRecord) time.Duration {
	return cmp.Or(d.obs.Jobs.Live[j.Name].Limit, d.obs.Jobs.Hooks[j.Hook].Limit, DefaultJobLimit)
}

// outOfTime runs a Job's clock. One that exists uses its time whether or not anybody watches.
func (d *decision) outOfTime(j v1beta1.JobRecord) bool {
	since := j.Since.Time
	if j.State == v1beta1.JobPending && d.problem(v1beta1.EffectHalt) != nil {
		return false
	}
	if j.State == v1beta1.JobPending && since.Before(d.obs.WatchingSince) {
		since = d.obs.WatchingSince
	}
	return d.reached(since.Add(d.jobLimit(j)))
}

func (d *decision) settleJob(j *v1beta1.JobRecord, state v1beta1.JobState, message string) {
	clip(&message, textLimit)
	j.State, j.Message, j.Since = state, message, *d.after(0)
	switch state {
	case v1beta1.JobPassed, v1beta1.JobCancelled:
		d.event("Job %s of %s hook %s %s", j.Name, j.Type, j.Hook, cmp.Or(message, "passed"))
	default:
		d.warn("Job %s of %s hook %s %s", j.Name, j.Type, j.Hook, message)
		if j.Type == v1beta1.PostRolloutHook { // no rollback will tell of it
			d.alert(v1beta1.SeverityWarn, "A post-rollout Job did not pass.", fact("Reason", "Job "+j.Name+" "+message), fact("Webhook", j.Hook))
		}
	}
}
