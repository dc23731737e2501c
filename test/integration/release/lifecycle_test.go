package release

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var (
	traefikServiceResource = schema.GroupVersionResource{
		Group: "traefik.io", Version: "v1alpha1", Resource: "traefikservices",
	}
	httpRouteResource = schema.GroupVersionResource{
		Group: gatewayv1.GroupName, Version: "v1", Resource: "httproutes",
	}
)

// skipDrain drops the drain, for tests that send no load.
func (a *app) skipDrain() *app {
	a.canary.Spec.DrainSeconds = new(int32(0))
	return a
}

// holdAtTopWeight pushes app:2 to an installed app that has a confirm-promotion hook, and keeps it at that gate.
func (a *app) holdAtTopWeight(hooks *hookServer) v1beta1.CanaryStatus {
	a.t.Helper()
	hooks.refuse(v1beta1.ConfirmPromotionHook)
	a.push("2")
	return a.awaitPhase(v1beta1.PhaseWaitingPromotion)
}

// awaitRouted waits until the route object itself gives the canary a weight.
func (a *app) awaitRouted(want int64) {
	a.t.Helper()
	resource, backends := traefikServiceResource, func(u *unstructured.Unstructured) []map[string]any {
		return fields.Items(fields.Map(u.Object, "spec", "weighted"), "services")
	}
	if a.canary.Spec.Provider == "gatewayapi:v1" {
		resource, backends = httpRouteResource, func(u *unstructured.Unstructured) []map[string]any {
			return fields.Items(fields.Items(fields.Map(u.Object, "spec"), "rules")[0], "backendRefs")
		}
	}
	assert.Eventually(a.t, waitLimit, func() error {
		route, err := a.dynamic.Resource(resource).Namespace(a.namespace).Get(a.t.Context(), a.name,
			metav1.GetOptions{})
		if err != nil {
			return err
		}
		var weight int64
		for _, backend := range backends(route) {
			if backend["name"] == a.name+"-canary" {
				weight, _ = backend["weight"].(int64)
			}
		}
		return assert.ErrorUnless(weight == want, "the route gives the canary %d%%, want %d%%", weight, want)
	})
}

func TestBlueGreenServesTheOldVersionUntilItsSwitch(t *testing.T) {
	t.Parallel()
	for provider, weights := range map[string][]int32{"traefik": {0, 100, 0}, "kubernetes": {0}} {
		t.Run(provider, func(t *testing.T) {
			a := newApp(t)
			a.canary.Spec.Provider = provider
			a.useBlueGreen(2)
			hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook)
			a.install()
			traffic := a.serve()

			assert.Equal(t, "iterations at the gate", a.holdAtTopWeight(hooks).Iterations, 2)
			a.awaitDeployment("web", func(d *appsv1.Deployment) error {
				return assert.ErrorUnless(d.Status.AvailableReplicas == 2,
					"the canary has %d pods, want as many as the primary", d.Status.AvailableReplicas)
			})
			assert.Equal(t, "the old version's share", a.send(20).Share("1"), 1)

			hooks.approve(v1beta1.ConfirmPromotionHook)
			assert.Equal(t, "the strategy", a.awaitRun(1, v1beta1.OutcomePromoted).Strategy, v1beta1.StrategyBlueGreen)
			a.awaitPrimary("2", 2)
			a.awaitParked()
			assert.Eventually(a.t, waitLimit, func() error {
				return assert.ErrorUnless(a.send(20).Share("2") == 1, "the old version is still served")
			})
			a.assertNoneDropped(traffic)
			assert.Equal(t, "the weights", a.statuses.weights(), weights)
		})
	}
}

func TestStepWeightPromotionReturnsTrafficInSteps(t *testing.T) {
	a := newApp(t).skipDrain()
	a.analysis().StepWeights, a.analysis().StepWeight, a.analysis().MaxWeight, a.analysis().
		StepWeightPromotion = nil, 30, 50, 20
	a.install()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 30, 50, 30, 10, 0})
	a.awaitEvent("Advance web." + a.namespace + " primary weight 90")
	a.awaitRouted(0)
}

func TestSkipAnalysisPromotesWhatStartsAndTheDeadlineFailsWhatDoesNot(t *testing.T) {
	a := newApp(t).skipDrain()
	a.canary.Spec.SkipAnalysis = true
	a.analysis().Interval = "1h"
	a.install()
	a.push("bad")
	a.awaitRun(1, v1beta1.OutcomeSkippedAnalysis)
	a.awaitPrimary("bad", 2)
	a.awaitEvent("Promotion completed! Canary analysis was skipped for web." + a.namespace)

	a.canary.Spec.ProgressDeadlineSeconds = new(int32(2))
	for i, skip := range []bool{true, false} {
		a.canary.Spec.SkipAnalysis = skip
		a.applyObject(a.canary)
		a.push([]string{"broken", "broken-too"}[i])
		assert.Contains(t, a.awaitRun(int64(i)+2, v1beta1.OutcomeRolledBack).Reason, "progress deadline exceeded",
			a.namespace+"/web")
		a.awaitParked()
	}
	a.awaitPrimary("bad", 2)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0})
}

func TestSuspendFreezesARunAndANewRevisionRestartsIt(t *testing.T) {
	a := newApp(t).skipDrain()
	hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook, v1beta1.PreRolloutHook, v1beta1.PostRolloutHook)
	a.install()
	second := a.holdAtTopWeight(hooks).Revision

	a.canary.Spec.Suspend = true
	a.applyObject(a.canary)
	a.awaitEvent("skipping canary run as object is suspended")
	hooks.approve(v1beta1.ConfirmPromotionHook)
	a.awaitNeighboursRun()
	assert.Equal(t, "the phase while suspended", a.status().Phase, v1beta1.PhaseWaitingPromotion)
	a.awaitRouted(50)

	hooks.refuse(v1beta1.ConfirmPromotionHook)
	a.canary.Spec.Suspend = false
	a.applyObject(a.canary)
	hooks.awaitCalls(v1beta1.ConfirmPromotionHook, len(hooks.calls(v1beta1.ConfirmPromotionHook))+1)
	a.push("3")
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	hooks.approve(v1beta1.ConfirmPromotionHook)
	third := a.awaitRun(2, v1beta1.OutcomePromoted).Revision
	a.awaitPrimary("3", 2)
	a.awaitEvent("New revision detected! Restarting analysis for web." + a.namespace)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 25, 50, 0, 25, 50, 0})
	hooks.awaitCalls(v1beta1.PostRolloutHook, 1)
	var told []string
	for _, call := range hooks.calls(v1beta1.PreRolloutHook, v1beta1.PostRolloutHook) {
		told = append(told, call.Checksum)
	}
	assert.Equal(t, "the revisions that pre- and post-rollout were told", told, []string{second, third, third})
}

// awaitNeighboursRun releases another app. A test of what must not happen thus knows that the
// controller has been at work, for longer than a step takes.
func (a *app) awaitNeighboursRun() {
	a.t.Helper()
	b := a.neighbour("other").skipDrain()
	b.install()
	b.push("2")
	b.awaitRun(1, v1beta1.OutcomePromoted)
}

func TestDeletingACanaryInMidRunWithNoHandBackRemovesWhatItMade(t *testing.T) {
	a := newApp(t).skipDrain()
	a.canary.Spec.RevertOnDeletion = new(false)
	hooks := a.receiveHooks(v1beta1.ConfirmPromotionHook)
	a.install()
	a.holdAtTopWeight(hooks)
	assert.Must(t, a.canaries.FlaggerV1beta1().Canaries(a.namespace).Delete(t.Context(), a.name,
		metav1.DeleteOptions{}))
	assert.Eventually(a.t, waitLimit, func() error {
		left := a.inventory()
		return assert.ErrorUnless(slices.Equal(left, []string{"deployments/web"}),
			"the namespace holds %v, want only the target", left)
	})

	// The same manifests start afresh.
	a.applyObject(a.canary)
	assert.Equal(t, "the history", a.awaitPhase(v1beta1.PhaseInitialized).History, nil)
	a.awaitPrimary("2", 1)
}

// inventory lists the namespace's objects of the kinds that a Canary makes.
func (a *app) inventory() (names []string) {
	a.t.Helper()
	for _, resource := range []schema.GroupVersionResource{
		appsv1.SchemeGroupVersion.WithResource("deployments"),
		appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
		{Version: "v1", Resource: "services"}, traefikServiceResource,
	} {
		list, err := a.dynamic.Resource(resource).Namespace(a.namespace).List(a.t.Context(), metav1.ListOptions{})
		assert.Must(a.t, err)
		for _, item := range list.Items {
			names = append(names, resource.Resource+"/"+item.GetName())
		}
	}
	return names
}
