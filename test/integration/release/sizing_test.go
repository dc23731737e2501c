package release

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// surgeByOne makes each rolling update need room for one more pod.
func (a *app) surgeByOne() {
	a.deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
	}
}

func TestTheCanaryMakesRoomForAPromotionUnderAQuota(t *testing.T) {
	a := newApp(t)
	a.deployment.Spec.Replicas, a.analysis().StepWeights = new(int32(4)), []int32{50}
	a.surgeByOne()
	a.install()
	a.awaitParked()
	a.setQuota("pods", 6)
	traffic := a.serve()

	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitEvent("no room")
	a.awaitPrimary("2", 4)
	a.assertNoneDropped(traffic)
}

func TestADeployThatRaisesOnlyReplicasSizesProduction(t *testing.T) {
	a := newFastApp(t)
	a.install()
	a.awaitParked()

	a.deployment.Spec.Replicas = new(int32(5))
	a.applyObject(a.deployment)
	a.awaitPrimary("1", 5)
	a.awaitParked()
	a.assertRunCount(0)
}

func TestOnlyADeployThatStatesASmallerSizeShrinksProduction(t *testing.T) {
	a := newFastApp(t)
	a.deployment.Spec.Replicas = new(int32(4))
	approve := a.stayAtHalf()
	a.analysis().StepWeights = []int32{25}
	a.install()
	a.awaitParked()

	// kubectl replace, of a manifest with no replicas, which Kubernetes then takes for 1.
	a.container().Image, a.deployment.Spec.Replicas = "app:2", nil
	_, err := a.Client.AppsV1().Deployments(a.namespace).Update(t.Context(), a.deployment,
		metav1.UpdateOptions{FieldManager: "kubectl-replace"})
	assert.Must(t, err)
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.patchObject(deploymentKind, "web", "spec: {replicas: 2}", "scale") // someone gives the canary another pod
	a.awaitObject(deploymentKind, "web", fieldIs("status.availableReplicas", "2"))
	approve()
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 4)
	a.awaitEvent("keeps its 4 pods")
	a.awaitParked()

	a.container().Image, a.deployment.Spec.Replicas = "app:3", new(int32(1))
	a.applyObject(a.deployment)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitPrimary("3", 1)
}
