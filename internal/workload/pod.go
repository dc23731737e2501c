package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

// Pod is the view of one of an app's pods.
type Pod struct {
	Terminating bool
	// Unschedulable is true while no node has room for it.
	Unschedulable bool
}

// Pods is read through kube.Select, and only while an app is being released.
var Pods = &kube.Type[Pod]{
	Resource: kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod"},
	Digest: func(u *unstructured.Unstructured) (Pod, error) {
		defer kube.DropBody(u)
		u.SetAnnotations(nil)
		u.SetOwnerReferences(nil)
		pod := Pod{Terminating: u.GetDeletionTimestamp() != nil}
		for _, c := range kube.Items(kube.Field(u.Object, "status"), "conditions") {
			if text(c, "type") == string(corev1.PodScheduled) && text(c, "reason") == corev1.PodReasonUnschedulable {
				pod.Unschedulable = true
			}
		}
		return pod, nil
	},
}
