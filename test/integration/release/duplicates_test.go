package release

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// Helm's extraEnv often repeats a variable. The API server allows that, and server-side apply does not.
func TestATemplateThatRepeatsAVariableIsClonedAndPromoted(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.SkipAnalysis = true
	repeated := []corev1.EnvVar{{Name: "MESSAGE", Value: "first"}, {Name: "MESSAGE", Value: "$(MESSAGE), then second"}}
	a.container().Env = repeated
	deployments := a.Client.AppsV1().Deployments(a.namespace)
	_, err := deployments.Create(t.Context(), a.deployment, metav1.CreateOptions{})
	assert.Must(t, err)
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	assert.Equal(t, "the clone's variables", a.awaitPrimary("1", 2).Spec.Template.Spec.Containers[0].Env, repeated)

	for i, env := range [][]corev1.EnvVar{{{Name: "OTHER", Value: "once"}}, repeated, nil} {
		a.awaitParked()
		assert.Eventually(a.t, waitLimit, func() error {
			target, err := deployments.Get(t.Context(), a.name, metav1.GetOptions{})
			assert.Must(t, err)
			target.Spec.Template.Spec.Containers[0].Env = env
			_, err = deployments.Update(t.Context(), target, metav1.UpdateOptions{})
			return err
		})
		a.awaitRun(int64(i+1), v1beta1.OutcomeSkippedAnalysis)
		assert.Equal(t, "the primary's variables", a.awaitPrimary("1", 2).Spec.Template.Spec.Containers[0].Env, env)
	}
}
