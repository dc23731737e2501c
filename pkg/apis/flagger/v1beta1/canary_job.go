package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// HookJob says where the Job of a hook comes from.
//
// +kubebuilder:validation:XValidation:rule="[has(self.spec), has(self.cronJobRef), has(self.fromRevision)].filter(set, set).size() == 1",message="set exactly one of spec, cronJobRef and fromRevision"
type HookJob struct {
	// spec is the spec of a batch/v1 Job. Its pods are confined: they get no token, Secret, ConfigMap,
	// volume claim or part of the host. It needs a controller with -job-hooks=all.
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec *runtime.RawExtension `json:"spec,omitempty"`

	// cronJobRef names a CronJob in the Canary's namespace whose jobTemplate is used.
	// The CronJob must have the label haldane.dev/job-hook=true, and may be suspended.
	CronJobRef *CronJobReference `json:"cronJobRef,omitempty"`

	// fromRevision runs another command in a pod of the revision being released: with its image, env, volumes and
	// service account. It needs a controller with -job-hooks=all, and the label haldane.dev/job-hook=true on the
	// target.
	FromRevision *RevisionJob `json:"fromRevision,omitempty"`
}

// RevisionJob says what to run in a revision's own pod.
//
// +kubebuilder:validation:XValidation:rule="has(self.command) || has(self.args)",fieldPath=".command",reason=FieldValueRequired,message="set command or args, or the Job would start the app itself"
type RevisionJob struct {
	// container names the one to run. It may be left out if the template has only one.
	Container string `json:"container,omitempty"`

	// command replaces the container's command, and its args too.
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command,omitempty"`

	// args replaces the container's args.
	// +kubebuilder:validation:MinItems=1
	Args []string `json:"args,omitempty"`

	// labels are given to the pod. It has none of the template's, by which Services would send it requests.
	Labels map[string]string `json:"labels,omitempty"`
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

// PreStartRecord keeps a pre-start Job that has passed from being run again for its revision.
type PreStartRecord struct {
	// Revision is the id of the revision.
	Revision string `json:"revision"`
	// Hooks names those that have passed.
	Hooks []string `json:"hooks"`
}

// JobVetting is what the API server said of the Job specs in a Canary, in a dry run.
type JobVetting struct {
	// Generation is that of the Canary's spec.
	Generation int64 `json:"generation"`
	// Plan is the id of status.plan, if there was one.
	Plan string `json:"plan,omitempty"`
	// Rejections maps the name of each hook whose Job is invalid to the reason.
	Rejections map[string]string `json:"rejections,omitempty"`
}

// JobHooks returns the hooks of one type that run a Job, in the order written.
func (c *Canary) JobHooks(hookType HookType) []CanaryWebhook { return c.hooks(hookType, true) }
