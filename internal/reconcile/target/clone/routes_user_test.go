package clone

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestABorrowedRouteIsSavedAgainWhenKubectlAppliesIt(t *testing.T) {
	routes := routeTypes[routerKinds[0]]
	record := ""
	for _, step := range []struct{ live, applied, want string }{
		{"edited", "first", "edited"},
		{"ours", "first", "edited"},
		{"second", "second", "second"},
		{"ours", "second", "second"},
	} {
		applied, err := json.Marshal(map[string]any{"spec": map[string]any{"host": step.applied}})
		assert.Must(t, err)
		annotations := map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
		if record != "" {
			annotations[kube.OriginalAnnotation] = record
		}
		u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"host": step.live}}}
		u.SetAnnotations(annotations)
		saved := savedRoute(routes.Trim(u).Meta())
		if record = saved.String(); saved.Values["host"] != step.want {
			t.Errorf("at %+v, saved %s", step, record)
		}
	}
}
