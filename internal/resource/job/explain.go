package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/kube"
)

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
	found, err := find[corev1.Pod](ctx, api, pods, job, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(job.UID)})
	slices.SortStableFunc(found, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range found {
		if why := trouble(pod); why != "" {
			return why
		}
	}
	if len(found) == 0 && err == nil {
		var refusals []corev1.Event
		refusals, err = find[corev1.Event](ctx, api, events, job, metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.uid=" + string(job.UID)})
		if len(refusals) > 0 {
			return oneLine(slices.MaxFunc(refusals, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message)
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
		err = cmp.Or(err, kube.Decode(&items[i], &list[i]))
	}
	return list, err
}

// trouble says why a pod failed or does not start, or nothing.
func trouble(pod corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded {
		return ""
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse || c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return said("pod "+pod.Name+": "+c.Reason, c.Message)
		}
	}
	if pod.Status.Reason != "" { // such as Evicted, which is why its containers were killed
		return said("pod "+pod.Name+": "+pod.Status.Reason, pod.Status.Message)
	}
	// Sidecars are among the init containers, and are killed once the rest have ended.
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if why := containerTrouble(c); why != "" {
			return why
		}
	}
	return ""
}

func containerTrouble(c corev1.ContainerStatus) string {
	ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch waiting := c.State.Waiting; {
	case ended != nil && ended.ExitCode != 0:
		what := fmt.Sprintf("container %s exited with code %d", c.Name, ended.ExitCode)
		if ended.Reason != "" && ended.Reason != "Error" {
			what += " (" + ended.Reason + ")"
		}
		return said(what, ended.Message)
	case waiting != nil && waiting.Reason != "PodInitializing":
		return said("container "+c.Name+" has not started: "+waiting.Reason, waiting.Message)
	default:
		return ""
	}
}

func said(what, message string) string {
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
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
