package release

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// awaitRestarts waits until the status has counted so many restarts on each side.
func (a *app) awaitRestarts(canary, primary int32) {
	a.t.Helper()
	a.awaitStatus("the restarts to be counted", func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.PodHealth != nil &&
			s.Run.PodHealth.Canary.Restarts == canary && s.Run.PodHealth.Primary.Restarts == primary
	})
}

// killForMemory restarts a container in the pods that run a tag, one at a time, so many times in all.
func (a *app) killForMemory(tag, container string, times int) {
	a.t.Helper()
	var names []string
	for _, pod := range a.livePods("") {
		if pod.Spec.Containers[0].Image == "app:"+tag {
			names = append(names, pod.Name)
		}
	}
	for i := range times {
		assert.Must(a.t, a.Node.Restart(a.namespace, names[i%len(names)], container, "OOMKilled", 137))
	}
}

// assertRolledBackForRestarts takes a run of app:2 that waits at its promotion gate.
func (a *app) assertRolledBackForRestarts(container string, approve func()) {
	a.t.Helper()
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.killForMemory("1", container, 1)
	a.awaitRestarts(0, 1)
	a.killForMemory("2", container, 9)
	approve()
	reason := a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason
	for _, part := range []string{"had 9 restarts", "primary 1 restart", "container " + container, "137 (OOMKilled)"} {
		assert.Must(a.t, assert.ErrorUnless(strings.Contains(reason, part), "the reason is %q, want it to have %q",
			reason, part))
	}
}

func TestPodsThatKeepCrashingAreRolledBack(t *testing.T) {
	t.Parallel()
	t.Run("the sidecar of a Deployment", func(t *testing.T) {
		a := newFastApp(t)
		approve := a.stayAtHalf()
		a.deployment.Spec.Template.Spec.InitContainers = []corev1.Container{
			{Name: "proxy", Image: "proxy:1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
		}
		a.install()
		a.push("2")
		a.assertRolledBackForRestarts("proxy", approve)
	})
	t.Run("a StatefulSet", func(t *testing.T) {
		a := newStatefulApp(t, "replicas: 2")
		approve := a.stayAtHalf()
		a.install()
		a.push("2")
		a.assertRolledBackForRestarts("app", approve)
	})
}
