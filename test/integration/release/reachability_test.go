package release

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/node"
)

var quotaKind = objectKind{Version: "v1", Resource: "resourcequotas"}

// setQuota returns once the quota is enforced.
func (a *app) setQuota(resource string, limit int) {
	a.t.Helper()
	a.apply(fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {%s: '%d'}}}",
		resource, limit))
	a.awaitObject(quotaKind, "team", fieldIs("status.hard", fmt.Sprintf("{%s: '%d'}", resource, limit)),
		func(u *unstructured.Unstructured) error {
			used, _, _ := unstructured.NestedStringMap(u.Object, "status", "used")
			return assert.ErrorUnless(used[resource] != "", "the quota has not counted %s", resource)
		})
}

// stayAtHalf makes runs go to 50% and wait there until the returned function is called.
func (a *app) stayAtHalf() (approve func()) {
	a.analysis().StepWeights = []int32{50}
	gate := a.addSwitch(v1beta1.ConfirmPromotionHook)
	return func() { gate.Store(true) }
}

// evictPrimary evicts every pod of the primary, and keeps new ones from becoming ready until blockPods says otherwise.
func (a *app) evictPrimary() {
	a.t.Helper()
	a.Node.Behave(a.namespace,
		func(pod *corev1.Pod, b *node.Behaviour) { b.NeverReady = pod.Labels["app"] == a.name+"-primary" })
	for _, pod := range a.livePods("app=" + a.name + "-primary") {
		assert.Must(a.t, a.Client.CoreV1().Pods(a.namespace).EvictV1(a.t.Context(),
			&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}}))
	}
}

// awaitRequests waits until the load has made so many more requests.
func (a *app) awaitRequests(traffic *load.Generator, n int) {
	a.t.Helper()
	want := len(traffic.Outcomes()) + n
	assert.Eventually(a.t, waitLimit,
		func() error { return assert.ErrorUnless(len(traffic.Outcomes()) >= want, "the load has stopped") })
}

func TestNoRouteLeadsToAServiceThatAQuotaRefuses(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.RouteRefs = []v1beta1.RouteReference{{Kind: "IngressRoute", Name: "web"}}
	a.applyObject(a.deployment)
	a.apply(usersTwoPortService, a.ingressRoute("Service"))
	a.setQuota("services", 1)
	traffic := a.startLoad()

	a.applyObject(a.canary)
	a.awaitPrimary("1", 2)
	a.awaitRequests(traffic, 320) // for longer than a handover and the proxy would take
	assert.Contains(t, a.status().Message, "web-primary", "exceeded quota: team")
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web}"))

	a.setQuota("services", 3)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.awaitParked()
	a.awaitServing("1")
	a.assertNoneDropped(traffic)
}

func TestTrafficLeavesACanaryServiceThatCannotBeMadeAgain(t *testing.T) {
	a := newApp(t)
	approve := a.stayAtHalf()
	a.install()
	a.serve()
	a.push("2")
	a.awaitServing("1", "2")

	a.setQuota("services", 2)
	a.deleteObject(serviceKind, "web-canary")
	a.awaitRouted(0)
	a.awaitServing("1")
	a.setQuota("services", 3)
	a.awaitRouted(50)
	approve()
	a.awaitRun(1, v1beta1.OutcomePromoted)
}

func TestTheCanaryCoversForAPrimaryThatLosesEveryPod(t *testing.T) {
	a := newApp(t)
	approve := a.stayAtHalf()
	a.install()
	traffic := a.serve()
	a.push("2")
	a.awaitServing("1", "2")

	a.evictPrimary()
	a.awaitServing("2")
	covered := time.Now()
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web}"))
	a.awaitRequests(traffic, 160) // by when the old pods have stopped

	a.blockPods()
	a.awaitServing("1", "2")
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web-primary}"))
	approve()
	a.awaitRun(1, v1beta1.OutcomePromoted)
	outcomes := traffic.Stop()
	if dropped := outcomes.Since(covered).Dropped(); len(dropped) > 0 {
		t.Errorf("once the canary covered, dropped %v", dropped)
	}
	t.Logf("%d requests were dropped before the proxy took the new route", len(outcomes.Dropped()))
}

func TestEntriesOfStoppedPodsDoNotPassForNewOnes(t *testing.T) {
	a := newApp(t)
	a.analysis().StepWeights = []int32{50}
	a.container().Env = []corev1.EnvVar{{Name: "SHUTDOWN_DELAY", Value: "0"}}
	a.install()
	traffic := a.serve()

	// For longer than proxies are given, the canary's Service still lists the pods that were just parked.
	healthy := a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 4
	a.applyObject(a.canary)
	a.push("2")
	a.awaitServing("1", "2")
	a.Node.LagEndpoints(a.namespace, 8*time.Second)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()

	healthy.Store(true)
	a.analysis().Interval = "1h"
	a.applyObject(a.canary)
	a.push("3")
	a.awaitServing("1", "3")
	a.assertNoneDropped(traffic)
}
