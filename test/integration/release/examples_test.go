package release

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// Each folder keeps its Canary in canary.yaml, in a namespace that no other example uses.
func TestEveryExampleInitializes(t *testing.T) {
	t.Parallel()
	root := checkout.Path(t, "artifacts/examples")
	entries, err := os.ReadDir(root)
	assert.Must(t, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(root, entry.Name(), "canary.yaml"))
			assert.Must(t, err)
			var canary v1beta1.Canary
			assert.Must(t, yaml.UnmarshalStrict(text, &canary))

			a := newApp(t)
			assert.Must(t, errors.Join(routerCRDs(), addOnCRDs()))
			a.namespace = canary.Namespace
			a = a.neighbour(canary.Name)
			serverless := canary.Spec.Provider == router.KnativeProvider
			if serverless {
				a.startKnativeStandIn()
			}
			assert.Must(t, a.ApplyExample(t.Context(), entry.Name()))

			// Read and not watched, since with -count the Canary is there already and does not change.
			assert.Eventually(a.t, waitLimit, func() error {
				c, err := a.canaries.FlaggerV1beta1().Canaries(a.namespace).Get(t.Context(), a.name,
					metav1.GetOptions{})
				assert.Must(t, err)
				return assert.ErrorUnless(c.Status.Phase == v1beta1.PhaseInitialized && len(c.Status.Problems) == 0,
					"the Canary is %s (%s), with problems %v", c.Status.Phase, c.Status.Message, c.Status.Problems)
			})
			if !serverless && canary.Spec.TargetRef.Kind != "StatefulSet" {
				a.awaitParked()
			}
		})
	}
}
