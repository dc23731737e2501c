package router

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// FluxAnnotations returns, in a new map, the annotations that keep Flux from undoing changes to an object.
func FluxAnnotations() map[string]string {
	return map[string]string{
		"kustomize.toolkit.fluxcd.io/reconcile": "disabled",
		"helm.toolkit.fluxcd.io/driftDetection": "disabled",
	}
}

// backend is the Service of one side, and its percentage of the traffic.
type backend struct {
	service string
	weight  int32
}

// backends returns the primary, then the canary.
func backends(c *v1beta1.Canary, canaryWeight int32) []backend {
	weight := min(max(canaryWeight, 0), 100)
	return []backend{
		{service: primaryService(c), weight: 100 - weight},
		{service: canaryService(c), weight: weight},
	}
}

func primaryService(c *v1beta1.Canary) string {
	return c.ServiceName() + "-primary"
}

func canaryService(c *v1beta1.Canary) string {
	return c.ServiceName() + "-canary"
}

// newObject makes an object that has no metadata of the user's.
func newObject(kind Kind, namespace, name string, spec map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(kind.GroupVersionKind)
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetAnnotations(FluxAnnotations())
	return object
}

// apexObject makes a router's one object, named after the apex Service and carrying its metadata.
func apexObject[Spec any](in Input, kind Kind, spec Spec) ([]*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, fmt.Errorf("encoding %s %s/%s: %w", kind.Kind, in.Canary.Namespace, in.Canary.ServiceName(), err)
	}
	object := newObject(kind, in.Canary.Namespace, in.Canary.ServiceName(), content)

	labels, annotations := map[string]string{}, map[string]string{}
	if apex := in.Canary.Spec.Service.Apex; apex != nil {
		maps.Copy(labels, apex.Labels)
		maps.Copy(annotations, apex.Annotations)
		if in.SelectorKey != "" {
			labels[in.SelectorKey] = in.Canary.ServiceName()
		}
	}
	maps.Copy(annotations, FluxAnnotations())
	object.SetAnnotations(annotations)
	if len(labels) > 0 {
		object.SetLabels(labels)
	}
	return []*unstructured.Unstructured{object}, nil
}
