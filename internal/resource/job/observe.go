package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// API is the API server itself, with no cache. A *kube.Cache is one.
type API interface {
	Fetch(ctx context.Context, r kube.Resource, namespace, name string) (*unstructured.Unstructured, error)
	Find(
		ctx context.Context, r kube.Resource, namespace string, options metav1.ListOptions,
	) ([]unstructured.Unstructured, error)
	Try(ctx context.Context, r kube.Resource, u *unstructured.Unstructured) error
}

// Inspect reads the state of a Job or, with no name, dry-runs the hooks' own Job specs. It changes nothing.
func Inspect(ctx context.Context, api API, c *v1beta1.Canary, q rollout.JobQuery) rollout.Result {
	if q.Name == "" {
		return rollout.Result{Hooks: dryRunHooks(ctx, api, c)}
	}
	return rollout.Result{Job: observe(ctx, api, c, q.Name)}
}

func observe(ctx context.Context, api API, c *v1beta1.Canary, name string) rollout.JobStatus {
	u, err := api.Fetch(ctx, Jobs.Resource, c.Namespace, name)
	if apierrors.IsNotFound(err) {
		return rollout.JobStatus{State: v1beta1.JobPending}
	}
	if err != nil {
		return rollout.JobStatus{Detail: err.Error()}
	}
	live := Jobs.Trim(u)
	seen := live.View.JobStatus
	switch {
	case !kube.Owns(c, live.Meta()):
		return rollout.JobStatus{
			State: v1beta1.JobPending, Detail: "a Job of that name exists, and is not this Canary's",
		}
	case seen.State == v1beta1.JobFailed, seen.State == v1beta1.JobRunning:
		seen.Detail = explain(ctx, api, live)
	}
	return seen
}

// dryRunHooks returns the hooks whose own Job spec is invalid. Any other refusal, such as a quota's, may be
// gone by the time of a run with no edit to say so, and so is left for the run to find.
func dryRunHooks(ctx context.Context, api API, c *v1beta1.Canary) (rejected []rollout.HookResult) {
	for _, hook := range c.AllWebhooks() {
		if hook.Job == nil || hook.Job.Spec == nil {
			continue
		}
		template, err := Inline(hook)
		if err != nil { // it is reported as it is
			continue
		}
		// With none of our variables, the server's messages number the variables as the author does.
		job := template.Job(c, v1beta1.JobRecord{Name: "haldane-dry-run"}, nil)
		if invalid := invalidFields(api.Try(ctx, Jobs.Resource, job)); invalid != "" {
			rejected = append(rejected, rollout.HookResult{Name: hook.Name, Failure: invalid})
		}
	}
	return rejected
}

func invalidFields(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return ""
	}
	var invalid []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.HasPrefix(cause.Field, "spec.") {
			invalid = append(invalid, "job."+cause.Field+": "+cause.Message)
		}
	}
	return strings.Join(slices.Compact(invalid), "; ")
}

const (
	// listLimit bounds what is read about a Job with very many pods.
	listLimit = 100
	// tailLimit is how much of a container's message is kept. A log ends with what went wrong.
	tailLimit = 600
)

var (
	pods   = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod"}
	events = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("events"), Kind: "Event"}
)

// explain says what is wrong with a Job that has failed or is late: by its pods, or if it has none, by its Events.
func explain(ctx context.Context, api API, job *Live) string {
	found, err := find[corev1.Pod](ctx, api, pods, job,
		metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(job.UID)})
	slices.SortStableFunc(found,
		func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range found {
		if why := podFailure(pod); why != "" {
			return why
		}
	}
	if len(found) == 0 && err == nil {
		var refusals []corev1.Event
		refusals, err = find[corev1.Event](ctx, api, events, job,
			metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.uid=" + string(job.UID)})
		if len(refusals) > 0 {
			byTime := func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }
			return oneLine(slices.MaxFunc(refusals, byTime).Message)
		}
	}
	if err != nil {
		return strings.TrimSpace(fmt.Sprintf("%s (%v)", job.View.Detail, err))
	}
	return job.View.Detail
}

func find[T any](ctx context.Context, api API, r kube.Resource, job *Live, options metav1.ListOptions) ([]T, error) {
	options.Limit = listLimit
	items, err := api.Find(ctx, r, job.Namespace, options)
	list := make([]T, len(items))
	for i := range items {
		err = cmp.Or(err, fields.Decode(&items[i], &list[i]))
	}
	return list, err
}

// podFailure says why a pod failed or does not start, or nothing.
func podFailure(pod corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded {
		return ""
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse ||
			c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return withMessage("pod "+pod.Name+": "+c.Reason, c.Message)
		}
	}
	if pod.Status.Reason != "" { // such as Evicted, which is why its containers were killed
		return withMessage("pod "+pod.Name+": "+pod.Status.Reason, pod.Status.Message)
	}
	// Sidecars are among the init containers, and are killed once the rest have ended.
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if why := containerFailure(c); why != "" {
			return why
		}
	}
	return ""
}

func containerFailure(c corev1.ContainerStatus) string {
	ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch waiting := c.State.Waiting; {
	case ended != nil && ended.ExitCode != 0:
		what := fmt.Sprintf("container %s exited with code %d", c.Name, ended.ExitCode)
		if ended.Reason != "" && ended.Reason != "Error" {
			what += " (" + ended.Reason + ")"
		}
		return withMessage(what, ended.Message)
	case waiting != nil && waiting.Reason != "PodInitializing":
		return withMessage("container "+c.Name+" has not started: "+waiting.Reason, waiting.Message)
	default:
		return ""
	}
}

func withMessage(what, message string) string {
	if message = oneLine(message); len(message) > tailLimit {
		message = "..." + strings.ToValidUTF8(message[len(message)-tailLimit:], "")
	}
	if message == "" {
		return what
	}
	return what + ": " + message
}

// oneLine leaves out the control characters with which a log could drive a terminal.
func oneLine(text string) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isGap), " ")
}
