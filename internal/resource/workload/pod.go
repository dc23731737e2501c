package workload

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
)

// Pod is the view of one of an app's pods.
type Pod struct {
	// Workload names the Deployment, DaemonSet or StatefulSet that it belongs to, if any.
	Workload    string
	Terminating bool
	// Disrupted is true once it is being evicted or preempted, or has been.
	Disrupted bool
	// Unschedulable is true while no node has room for it.
	Unschedulable bool
	Status        rollout.PodStatus
}

// Pods is read through kube.Select, and only while an app is being released.
var Pods = &kube.Type[Pod]{
	Resource: kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod"},
	Digest:   digestPod,
}

func digestPod(u *unstructured.Unstructured) (Pod, error) {
	defer kube.DropBody(u)
	pod := Pod{Workload: workloadOf(u), Terminating: u.GetDeletionTimestamp() != nil}
	u.SetAnnotations(nil)
	u.SetOwnerReferences(nil)
	var status corev1.PodStatus
	if err := kube.Decode(u, &status, "status"); err != nil {
		return pod, err
	}
	// The containers of a workload's pod always restart, so only its node can end it.
	pod.Disrupted = status.Phase == corev1.PodFailed || status.Phase == corev1.PodSucceeded ||
		podCondition(status, corev1.DisruptionTarget).Status == corev1.ConditionTrue
	pod.Unschedulable = podCondition(status, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	pod.Status = containersOf(status, sidecarsOf(u))
	return pod, nil
}

// workloadOf goes by a ReplicaSet's name, which is its Deployment's with the hash of the template.
func workloadOf(pod *unstructured.Unstructured) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil:
		return ""
	case owner.Kind == "ReplicaSet":
		return strings.TrimSuffix(owner.Name, "-"+pod.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey])
	case owner.Kind == "DaemonSet" || owner.Kind == "StatefulSet":
		return owner.Name
	default:
		return ""
	}
}

// sidecarsOf names the init containers that keep running.
func sidecarsOf(pod *unstructured.Unstructured) (names []string) {
	for _, c := range kube.Items(kube.Field(pod.Object, "spec"), "initContainers") {
		if text(c, "restartPolicy") == string(corev1.ContainerRestartPolicyAlways) {
			names = append(names, text(c, "name"))
		}
	}
	return names
}
