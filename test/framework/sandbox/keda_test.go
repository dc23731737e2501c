//go:build keda

package sandbox

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestKEDAMakesAnHPAAndHonoursAPause(t *testing.T) {
	f := ownFixture(t, Options{KEDA: true})
	scaledObject := func(annotations string) string {
		return fmt.Sprintf(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web, annotations: {%s}}
spec:
  scaleTargetRef: {name: web}
  minReplicaCount: 2
  pollingInterval: 1
  triggers:
  - {type: prometheus, metadata: {serverAddress: %q, query: "vector(1)", threshold: "10"}}
`, annotations, f.PrometheusURL)
	}
	await := func(wantHPAs int, wantPods int32) {
		t.Helper()
		assert.Eventually(t, time.Minute, func() error {
			hpas, err := f.Client.AutoscalingV2().HorizontalPodAutoscalers(f.namespace).List(t.Context(),
				metav1.ListOptions{})
			assert.Must(t, err)
			web, err := f.Client.AppsV1().Deployments(f.namespace).Get(t.Context(), "web", metav1.GetOptions{})
			assert.Must(t, err)
			return assert.ErrorUnless(len(hpas.Items) == wantHPAs && web.Status.ReadyReplicas == wantPods,
				"got %d HPAs and %d ready pods, want %d and %d", len(hpas.Items), web.Status.ReadyReplicas,
				wantHPAs, wantPods)
		})
	}

	f.apply(app("web", "1", 1), scaledObject(""))
	await(1, 2)
	f.apply(scaledObject(`autoscaling.keda.sh/paused-replicas: "0"`))
	await(0, 0)
	f.apply(scaledObject(""))
	await(1, 2)
	assert.Must(t, f.Stop())
}
