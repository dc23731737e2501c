// Package api_test checks the CRDs and the generated clients against a real API server.
package api_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// cluster is shared by every test that leaves the CRDs alone.
var cluster *sandbox.Sandbox

func TestMain(m *testing.M) {
	setUp := func(_ context.Context, s *sandbox.Sandbox) error {
		cluster = s
		return nil
	}
	os.Exit(sandbox.RunSuite(sandbox.Options{ControlPlaneOnly: true}, setUp, m.Run))
}

// space is a namespace that one test has to itself. A CanaryPolicy is in none, so a stored one needs a name of its own.
type space struct {
	name   string
	client dynamic.Interface
}

func newSpace(t *testing.T, s *sandbox.Sandbox) space {
	t.Helper()
	namespace, err := s.NewNamespace(t.Context())
	assert.Must(t, err)
	return space{name: namespace, client: dynamic.NewForConfigOrDie(s.Config)}
}

func (s space) resource(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if object.GetKind() == v1alpha1.CanaryPolicyKind {
		return s.client.Resource(resource)
	}
	return s.client.Resource(resource).Namespace(s.name)
}

// create refuses unknown fields, as kubectl does.
func (s space) create(t *testing.T, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	t.Helper()
	return s.resource(object).Create(t.Context(), object,
		metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
}

// try returns the server's verdict on a new object, and stores nothing.
func (s space) try(t *testing.T, object *unstructured.Unstructured) error {
	t.Helper()
	_, err := s.resource(object).Create(t.Context(), object,
		metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}})
	return err
}

// tryApply is try by server-side apply, as Flux and Argo CD do it.
func (s space) tryApply(t *testing.T, object *unstructured.Unstructured) error {
	t.Helper()
	_, err := s.resource(object).Apply(t.Context(), object.GetName(), object,
		metav1.ApplyOptions{FieldManager: "gitops", DryRun: []string{metav1.DryRunAll}})
	return err
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	assert.Must(t, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

// everyField returns the documents of testdata/every-field.yaml.
func everyField(t *testing.T) []*unstructured.Unstructured {
	t.Helper()
	text, err := os.ReadFile("testdata/every-field.yaml")
	assert.Must(t, err)
	var objects []*unstructured.Unstructured
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		objects = append(objects, &unstructured.Unstructured{Object: parse(t, document)})
	}
	return objects
}
