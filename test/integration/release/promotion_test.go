package release

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAVersionPushedDuringAPromotionWaitsForItsOwnGate(t *testing.T) {
	a := newFastApp(t)
	a.useBlueGreen(1)
	approve := a.addSwitch(v1beta1.ConfirmRolloutHook)
	approve.Store(true)
	a.install()
	traffic := a.serve()
	a.blockPods("web-primary 2")
	a.push("2")
	a.awaitPhase(v1beta1.PhasePromoting)
	a.awaitServing("2")

	approve.Store(false)
	a.push("3")
	a.awaitServing("1")
	a.awaitObject(deploymentKind, "web", fieldIs("spec.paused", "true"), fieldIs("status.updatedReplicas", "null"))

	a.blockPods()
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.awaitPrimary("2", 2)
	if served := traffic.Stop().ByVersion(); served["3"] > 0 {
		t.Errorf("served %v before version 3 was approved", served)
	}

	approve.Store(true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitPrimary("3", 2)
}

// failPromotionOfVersion2 releases version 2, which starts everywhere but in the primary, and returns once
// the run has failed.
func (a *app) failPromotionOfVersion2() {
	a.t.Helper()
	a.apply(a.ingressRoute("TraefikService"))
	a.push("2")
	a.awaitPhase(v1beta1.PhasePromoting)
	a.awaitDeployment("web-primary", func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(d.Status.UpdatedReplicas > 0 && d.Status.UnavailableReplicas > 0,
			"the primary has %+v", d.Status)
	})
	// Which leaves the primary no pod meanwhile.
	if a.deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		a.awaitServing("2")
	} else {
		a.awaitServing("1", "2")
	}

	a.canary.Spec.ProgressDeadlineSeconds = new(int32(1))
	a.applyObject(a.canary)
	a.awaitRun(1, v1beta1.OutcomePromotionFailed)
	a.awaitPhase(v1beta1.PhaseFailed)
	a.canary.Spec.ProgressDeadlineSeconds = nil
	a.applyObject(a.canary)
}

func TestAPrimaryWhoseNewPodsFailEndsTheRunAndTakesAFix(t *testing.T) {
	t.Parallel()
	for _, strategy := range []appsv1.DeploymentStrategyType{"RollingUpdate", "Recreate"} {
		t.Run(string(strategy), func(t *testing.T) {
			a := newFastApp(t)
			a.deployment.Spec.Strategy.Type = strategy
			a.install()
			a.blockPods("web-primary 2")
			a.failPromotionOfVersion2()
			a.awaitPrimary("1", 2)
			a.awaitParked()
			a.awaitServing("1")

			a.push("3")
			a.awaitRun(2, v1beta1.OutcomePromoted)
			a.awaitPrimary("3", 2)
		})
	}
}

func TestRecreatingThePrimaryDropsNoRequest(t *testing.T) {
	a := newApp(t)
	a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	a.container().Env = []corev1.EnvVar{{Name: "STARTUP_DELAY", Value: "1s"}}
	a.install()
	traffic := a.serve()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitParked()
	a.assertNoneDropped(traffic)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 25, 50, 100, 0})
}

func TestAFixIsReleasedWhileThePrimaryHasNoHealthyPod(t *testing.T) {
	a := newFastApp(t)
	promote := a.addSwitch(v1beta1.ConfirmPromotionHook)
	promote.Store(true)
	start := a.addSwitch(v1beta1.ConfirmRolloutHook)
	start.Store(true)
	a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	a.container().Env = []corev1.EnvVar{{Name: "SHUTDOWN_DELAY", Value: "0"}}
	a.install()
	a.blockPods("web-primary 2", "web-primary 1")
	a.failPromotionOfVersion2()
	a.awaitDeployment("web-primary", func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(d.Spec.Template.Spec.Containers[0].Image == "app:1",
			"the primary is not back on the promoted revision")
	})
	a.awaitWeight(100)
	a.awaitServing("2")

	// The primary has the progress deadline in which to come back, before the fix replaces the last healthy pods.
	start.Store(false)
	promote.Store(false)
	a.push("3")
	a.awaitStatus("the wait for the primary", func(s v1beta1.CanaryStatus) bool {
		return containsAll(s.Message, "to take its traffic back")
	})
	a.patchObject(canaryKind, "web", "spec: {progressDeadlineSeconds: 1}")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.patchObject(canaryKind, "web", "spec: {progressDeadlineSeconds: null}")

	// Checks could not pass if the broken primary took the route down.
	start.Store(true)
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitServing("3")
	promote.Store(true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitPrimary("3", 2)
	a.awaitParked()
	a.awaitServing("3")
}

func TestARollbackDropsNoRequestThoughPodsStopAtOnce(t *testing.T) {
	a := newApp(t)
	a.addSwitch(v1beta1.ConfirmPromotionHook)
	abort := a.addSwitch(v1beta1.RollbackHook)
	a.container().Env = []corev1.EnvVar{{Name: "SHUTDOWN_DELAY", Value: "0"}}
	a.install()
	traffic := a.serve()
	a.push("2")
	a.awaitServing("1", "2")

	abort.Store(true)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	assert.Eventually(a.t, waitLimit, func() error {
		pods, err := a.Client.CoreV1().Pods(a.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		assert.Must(t, err)
		return assert.ErrorUnless(len(pods.Items) == 0, "the canary has %d pods", len(pods.Items))
	})
	a.awaitServing("1")
	a.assertNoneDropped(traffic)
}
