package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// FieldManager owns the fields that Apply sets.
const FieldManager = "sandbox"

// Apply applies each document of a YAML stream in order, as the administrator: server-side, taking over
// conflicting fields and refusing unknown ones. An object that names no namespace goes into the given one,
// which is created if need be. After a CRD, Apply waits until its kind is served. Errors wrap the API server's.
func (s *Sandbox) Apply(ctx context.Context, namespace, manifests string) error {
	objects, err := parseManifests(manifests)
	if err != nil {
		return err
	}
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	_, err = s.Client.CoreV1().Namespaces().Create(ctx, wanted, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", namespace, err)
	}
	for _, object := range objects {
		err := s.applier.apply(ctx, namespace, object)
		if err == nil && object.GetKind() == crdKind {
			err = s.programs.await(ctx, s.serves(object))
		}
		if err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func parseManifests(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err == nil && string(document) != "null" {
			object := &unstructured.Unstructured{}
			err = object.UnmarshalJSON(document)
			objects = append(objects, object)
		}
		if err != nil {
			return nil, fmt.Errorf("YAML document %d: %w", n, err)
		}
	}
}

type applier struct {
	discovery discovery.DiscoveryInterface
	dynamic   dynamic.Interface
}

func newApplier(config *rest.Config) (*applier, error) {
	disco, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	return &applier{discovery: disco, dynamic: client}, err
}

func (a *applier) apply(ctx context.Context, namespace string, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	resource, err := a.resource(kind)
	if err != nil {
		return err
	}
	if !resource.Namespaced {
		namespace = ""
	} else if object.GetNamespace() != "" {
		namespace = object.GetNamespace()
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = a.dynamic.Resource(kind.GroupVersion().WithResource(resource.Name)).Namespace(namespace).Patch(
		ctx, object.GetName(), types.ApplyPatchType, body,
		metav1.PatchOptions{
			FieldManager: FieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict,
		})
	return err
}

// resource asks each time, since CRDs come and go and one group's list is small.
func (a *applier) resource(kind schema.GroupVersionKind) (metav1.APIResource, error) {
	list, err := a.discovery.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	if err == nil {
		for _, resource := range list.APIResources {
			if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
				return resource, nil
			}
		}
	}
	return metav1.APIResource{}, fmt.Errorf("%s serves no kind %s: check the spelling, or apply its CRD first",
		kind.GroupVersion(), kind.Kind)
}
