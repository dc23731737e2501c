package workload

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// deploymentRevisionAnnotation is raised by the Deployment's controller, also when it returns to an earlier ReplicaSet.
const deploymentRevisionAnnotation = "deployment.kubernetes.io/revision"

// TemplateGeneration returns a number that rises with each template that a whole target rolls out, or 0 if it has
// none. A Deployment's is not current until its controller has seen the spec.
func TemplateGeneration(kind string, u *unstructured.Unstructured) (generation int64, current bool) {
	key := appsv1.DeprecatedTemplateGeneration // the API server raises it in the write itself
	if kind == "Deployment" {
		key = deploymentRevisionAnnotation
		observed, _, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
		if observed < u.GetGeneration() {
			return 0, false
		}
	}
	generation, _ = strconv.ParseInt(u.GetAnnotations()[key], 10, 64)
	return generation, true
}
