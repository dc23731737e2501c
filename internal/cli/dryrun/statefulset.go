package dryrun

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

func isStatefulSet(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind() == statefulset.Sets.GroupVersion().WithKind(statefulset.Sets.Kind)
}

// nameRevision gives a StatefulSet's new template the revision that Kubernetes would, under another name.
func nameRevision(u *unstructured.Unstructured) {
	if !isStatefulSet(u) {
		return
	}
	name := u.GetName() + "-" + kube.Hash(kube.Field(u.Object, "spec", "template"))[:10]
	kube.Set(u.Object, name, "status", "updateRevision")
	if kube.Field(u.Object, "status")["currentRevision"] == nil {
		kube.Set(u.Object, name, "status", "currentRevision")
	}
}

// keepsItsPods is true of a StatefulSet that has some, since a rehearsal ends before any is replaced.
func keepsItsPods(u *unstructured.Unstructured) bool {
	return isStatefulSet(u) && kube.Field(u.Object, "status")["currentRevision"] != nil
}
