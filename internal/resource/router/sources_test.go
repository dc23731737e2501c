package router

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// objects is a Cluster that serves every kind.
type objects []*unstructured.Unstructured

func (objects) Serves(Kind) bool { return true }

func (all objects) Get(kind Kind, namespace, name string) (*unstructured.Unstructured, error) {
	for _, u := range all {
		if u.GroupVersionKind().GroupKind() == kind.GroupKind() && u.GetNamespace() == namespace && u.GetName() == name {
			u = u.DeepCopy()
			u.SetGroupVersionKind(kind.GroupVersionKind)
			return u, nil
		}
	}
	return nil, fmt.Errorf("%s %s/%s does not exist", kind.Kind, namespace, name)
}

// parseObjects reads YAML documents.
func parseObjects(t *testing.T, text string) (all objects) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		u := &unstructured.Unstructured{}
		if err := utilyaml.Unmarshal([]byte(document), &u.Object); err != nil {
			t.Fatal(err)
		}
		all = append(all, u)
	}
	return all
}

// inputOf gives a router the user's objects in testdata/sources.
func inputOf(t *testing.T, c *v1beta1.Canary, traffic Traffic) Input {
	t.Helper()
	files, _ := filepath.Glob("testdata/sources/*.yaml") // the pattern is valid
	var all objects
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parseObjects(t, string(data))...)
	}
	return Input{
		Canary: c, Traffic: traffic, SelectorKey: "app", SelectorValue: "web",
		Settings: Settings{AnnotationsPrefix: DefaultAnnotationsPrefix}, Cluster: all,
	}
}
