package dryrun

import (
	"cmp"
	"fmt"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

// TriggersOf returns those of a scaler, which may be nil. One with no name is named as in a Canary's problems.
func TriggersOf(scaler *unstructured.Unstructured) []kedav1.ScaleTriggers {
	var spec kedav1.ScaledObjectSpec
	if scaler == nil || kube.Decode(scaler, &spec, "spec") != nil { // which Observe reports
		return nil
	}
	for i, trigger := range spec.Triggers {
		spec.Triggers[i].Name = cmp.Or(trigger.Name, fmt.Sprintf("%d (%s)", i, trigger.Type))
	}
	return spec.Triggers
}
