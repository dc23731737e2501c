// Package job builds and reads the Jobs that hooks run: where a template may come from, what is added to it,
// and how to tell why one failed. When one runs, and what its verdict means, is for rollout to decide.
package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// ConsentLabel is true on a CronJob that may be run by the Canaries of its namespace.
	ConsentLabel = kube.Prefix + "job-hook"
	// PodLabel names the Canary on the pods of its Jobs, for NetworkPolicies to select.
	PodLabel = kube.Prefix + "job-of"

	requestedAnnotation = kube.Prefix + "requested-at"
	limitAnnotation     = kube.Prefix + "time-limit"
	// ttlAnnotation holds the template's ttlSecondsAfterFinished until the verdict is stored.
	ttlAnnotation = kube.Prefix + "ttl-seconds"
)

// Allowance is which hooks may run Jobs. It is a flag.Value, and the zero value allows none.
type Allowance string

// The allowances. Each includes the one before it.
const (
	None     Allowance = "none"
	CronJobs Allowance = "cronjobs"
	All      Allowance = "all"
)

// Any reports whether some hooks may run Jobs.
func (a Allowance) Any() bool { return a == CronJobs || a == All }

func (a *Allowance) String() string { return string(*a) }

// Set refuses a word that is no allowance.
func (a *Allowance) Set(text string) error {
	if !slices.Contains([]Allowance{None, CronJobs, All}, Allowance(text)) {
		return fmt.Errorf("choose %s, %s or %s", None, CronJobs, All)
	}
	*a = Allowance(text)
	return nil
}

// View is what is read from a Job.
type View struct {
	rollout.JobStatus
	RequestedAt time.Time
	// PendingTTL is the ttlSecondsAfterFinished that it is yet to be given, or nil.
	PendingTTL *int64
}

// Live is a cached Job.
type Live = kube.Cached[View]

// Jobs is the cache of the Jobs that Haldane made.
var Jobs = &kube.Type[View]{
	Resource: kube.Resource{
		GroupVersionResource: batchv1.SchemeGroupVersion.WithResource("jobs"), Kind: "Job", Selector: kube.CanaryLabel,
	},
	Digest: digest,
}

// SourceCronJobs is the cache of the CronJobs that have ConsentLabel. Its body keeps the jobTemplate alone.
var SourceCronJobs = &kube.Type[struct{}]{
	Resource: kube.Resource{
		GroupVersionResource: batchv1.SchemeGroupVersion.WithResource("cronjobs"), Kind: "CronJob",
		Selector: ConsentLabel + "=true",
	},
	Digest: func(u *unstructured.Unstructured) (struct{}, error) {
		u.Object["spec"] = map[string]any{"jobTemplate": fields.Map(u.Object, "spec", "jobTemplate")}
		return struct{}{}, nil
	},
}

func digest(u *unstructured.Unstructured) (v View, err error) {
	defer kube.DropBody(u)
	// If an annotation cannot be read, the hook's own limit applies, and the Job is pruned.
	annotations := u.GetAnnotations()
	v.RequestedAt, _ = time.Parse(time.RFC3339Nano, annotations[requestedAnnotation])
	v.Limit, _ = time.ParseDuration(annotations[limitAnnotation])
	if ttl, err := strconv.ParseInt(annotations[ttlAnnotation], 10, 32); err == nil &&
		fields.Map(u.Object, "spec")["ttlSecondsAfterFinished"] == nil {
		v.PendingTTL = &ttl
	}
	var status batchv1.JobStatus
	err = fields.Decode(u, &status, "status")
	if v.State, v.Detail = stateOf(status); v.State == v1beta1.JobRunning && u.GetDeletionTimestamp() != nil {
		v.State = v1beta1.JobPending
	}
	return v, err
}

// stateOf takes FailureTarget as a failure, since Failed waits for the last pod to stop and a rollback should not.
func stateOf(status batchv1.JobStatus) (state v1beta1.JobState, detail string) {
	for _, c := range status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return v1beta1.JobPassed, ""
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			return v1beta1.JobFailed, cmp.Or(c.Message, c.Reason, "it gives no reason")
		}
	}
	return v1beta1.JobRunning, ""
}
