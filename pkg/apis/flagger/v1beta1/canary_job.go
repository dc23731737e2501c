package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// HookJob says where the Job of a hook comes from.
//
// +kubebuilder:validation:XValidation:rule="has(self.spec) != has(self.cronJobRef)",message="set exactly one of spec and cronJobRef"
type HookJob struct {
	// spec is the spec of a batch/v1 Job. Its pods are confined: they get no token, Secret, ConfigMap,
	// volume claim or part of the host. It needs a controller with -job-hooks=all.
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec *runtime.RawExtension `json:"spec,omitempty"`

	// cronJobRef names a CronJob in the Canary's namespace whose jobTemplate is used.
	// The CronJob must have the label haldane.dev/job-hook=true, and may be suspended.
	CronJobRef *CronJobReference `json:"cronJobRef,omitempty"`
}

// CronJobReference names a CronJob in the Canary's namespace.
type CronJobReference struct {
	// name is the CronJob's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=52
	Name string `json:"name"`
}

// JobState is how far the Job of a hook has come.
type JobState string

// The states of a Job. Haldane deletes one that is TimedOut or Cancelled.
const (
	JobPending   JobState = "Pending"
	JobRunning   JobState = "Running"
	JobPassed    JobState = "Passed"
	JobFailed    JobState = "Failed"
	JobTimedOut  JobState = "TimedOut"
	JobCancelled JobState = "Cancelled"
)

// Final reports whether a Job in this state can have no other.
func (s JobState) Final() bool { return s != JobPending && s != JobRunning }

// JobRecord is the one Job of a hook for one step of one run. It is stored before the Job is made.
type JobRecord struct {
	// Name is the Job's.
	Name string `json:"name"`
	// Hook is the name of the hook.
	Hook string `json:"hook"`
	// Type is the type of the hook.
	Type HookType `json:"type"`
	// Run is the id of the run.
	Run int64 `json:"run"`
	// Revision is the id of the run's revision.
	Revision string `json:"revision"`
	// Step is the one that waits for the Job. None waits for a post-rollout Job.
	// +optional
	Step Step `json:"step,omitzero"`
	// Phase is the phase that the Job is told.
	Phase CanaryPhase `json:"phase"`
	// State is Pending, Running, Passed, Failed, TimedOut or Cancelled.
	State JobState `json:"state"`
	// Message says why the Job did not pass.
	Message string `json:"message,omitempty"`
	// RequestedAt is when the Job fell due.
	RequestedAt metav1.MicroTime `json:"requestedAt"`
	// Since is when it entered its state. The time limit counts from it.
	Since metav1.MicroTime `json:"since"`
}

// JobVetting is what the API server said of the Job specs in a Canary, in a dry run.
type JobVetting struct {
	// Generation is that of the Canary's spec.
	Generation int64 `json:"generation"`
	// Rejections maps the name of each hook whose Job is invalid to the reason.
	Rejections map[string]string `json:"rejections,omitempty"`
}

// JobHooks returns the hooks of one type that run a Job, in the order written.
func (c *Canary) JobHooks(hookType HookType) []CanaryWebhook { return c.hooks(hookType, true) }
