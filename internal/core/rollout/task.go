package rollout

import (
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// TaskID names one call. The result of a task with the same id is the answer to it.
type TaskID string

// The Hook of a Task that calls no webhook.
const (
	Alerts  v1beta1.HookType = v1beta1.AlertAnnouncement
	Metrics v1beta1.HookType = "metrics"
)

// Task is a slow call, to be made off the controller's workers.
type Task struct {
	ID TaskID
	// Hook is the type of webhooks to call, in list order, or Alerts, or Metrics.
	Hook v1beta1.HookType
	// Step is the one whose hooks and metrics apply, by [AtStep]. It is zero for the analysis's own alone.
	Step v1beta1.Step
	// Watch marks the metrics of a watch, which are the primary's.
	Watch bool
	// Measure asks for the metrics.
	Measure bool
	// Interim marks the metrics of a round that can fail the run, and cannot pass a step.
	Interim bool
	// Exposure says which requests the metrics are about.
	Exposure compare.Exposure
	// MayLackData is true if no data is no failure now, whatever onNoData says.
	MayLackData bool
	// MayLackEvidence is true if too few requests and no data do not hold the step either.
	MayLackEvidence bool
	// Idle is true while the candidate is kept from its traffic. Only a provider's error then has any effect.
	Idle bool
	// Phase, Revision and Images go in the hooks' payload.
	Phase    v1beta1.CanaryPhase
	Revision string
	Images   []string
	// Events is what event hooks are to be told, in order, or the one alert for Receiver.
	Events   []v1beta1.Announcement
	Receiver Receiver
	// Answered is true of an alert that is wanted only so that its result lasts.
	Answered bool
	// Look, if set, asks for evidence on the metrics that have compare, and for nothing else.
	Look *compare.Look
	// Series, if set, asks whether the built-in checks would find their series, and for nothing else.
	Series SeriesQuery
	// Job, if set, is a question for the API server about the hooks' Jobs, and the task asks nothing else.
	Job *JobQuery
}

// Queries reports whether the task is one for metric providers.
func (t Task) Queries() bool { return t.Measure || t.Look != nil || t.Series != 0 }

// Result is the answer to a Task.
type Result struct {
	// Hooks holds one entry for each hook that was called, or one for an alert that was refused.
	Hooks []HookResult
	// Checks holds one entry for each of the spec's metrics, or none if they were not measured.
	Checks []v1beta1.CheckStatus
	// Unfinished holds the places in Checks of those that were not waited for, since another had failed.
	Unfinished []int
	// Delivered lists the ids of the events that were dealt with.
	Delivered []string
	// Recorded is true once a decision with Task.Answered has been stored, so that it is not stored or reported again.
	Recorded bool
	// Look is the answer to Task.Look.
	Look *compare.Look
	// MissingSeries is the answer to Task.Series. It is empty if they were found.
	MissingSeries string
	// Job is the answer to a JobQuery about one Job.
	Job JobStatus
	// Live is the answer to a LiveRead.
	Live LiveResult
}

// HookResult is the answer of one webhook.
type HookResult struct {
	Name string
	// Failure is empty if the hook succeeded.
	Failure string
	// Reply gives the status code and the start of the body of a failure, or why there was no reply.
	Reply string
	// Broken tells a hook that could not answer from one that said no.
	Broken bool
}

// firstFailure returns the first hook that failed.
func (r Result) firstFailure() (HookResult, bool) {
	for _, h := range r.Hooks {
		if h.Failure != "" {
			return h, true
		}
	}
	return HookResult{}, false
}
