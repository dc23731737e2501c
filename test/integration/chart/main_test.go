// Package chart tests the Helm chart and the Kustomize overlays on a real control plane. No pod
// runs there, so the controller is started beside it, with the pod's arguments and account.
package chart

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const namespace = sandbox.ControllerNamespace

// cluster is shared. The tests that install into it are not parallel, and leave no role bound.
var cluster *sandbox.Sandbox

func TestMain(m *testing.M) {
	haldane.RunIfChild()
	runLoadTesterIfChild()
	setUp := func(ctx context.Context, s *sandbox.Sandbox) error {
		cluster = s
		return s.AggregateRoles(ctx)
	}
	os.Exit(sandbox.RunSuite(sandbox.Options{ControlPlaneOnly: true, Unprivileged: true}, setUp, m.Run))
}

func source(t *testing.T, dir string) string {
	t.Helper()
	path, err := haldane.Source(dir)
	assert.Must(t, err)
	return path
}

func chart(t *testing.T) string {
	t.Helper()
	return source(t, "charts/haldane")
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	out, err := haldane.Helm(t.Context(), cluster, args...)
	assert.Must(t, err)
	return out
}

func kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	cmd := cluster.KubectlCommand(t.Context(), cluster.Dir, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v: %s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// manifests holds objects by "Kind/name".
type manifests map[string]*unstructured.Unstructured

// render templates the chart, less its CRDs, as the release haldane.
func render(t *testing.T, args ...string) manifests {
	t.Helper()
	return parse(t, helm(t, append([]string{"template", "haldane", chart(t), "--set", "crd.manage=false"}, args...)...))
}

func parse(t *testing.T, text string) manifests {
	t.Helper()
	m := manifests{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		u := &unstructured.Unstructured{}
		err := decoder.Decode(&u.Object)
		if errors.Is(err, io.EOF) {
			return m
		}
		if assert.Must(t, err); u.Object != nil {
			m[u.GetKind()+"/"+u.GetName()] = u
		}
	}
}

// find returns the object under a key, or its field at path.
func find[T any](t *testing.T, m manifests, key string, path ...string) *T {
	t.Helper()
	if m[key] == nil {
		t.Fatalf("there is no %s", key)
	}
	value := new(T)
	assert.Must(t, fields.Decode(m[key], value, path...))
	return value
}

func (m manifests) deployment(t *testing.T, name string) *appsv1.Deployment {
	t.Helper()
	return find[appsv1.Deployment](t, m, "Deployment/"+name)
}
