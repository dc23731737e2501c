package release

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var daemonSetTargetKind = objectKind{Group: "apps", Version: "v1", Resource: "daemonsets"}

func webDaemonSet(tag string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:%s", ports: [{name: http, containerPort: 8080}]}]}
`, tag)
}

// On the sandbox's one node, a rolling update leaves the primary with no pod.
func TestADaemonSetIsPromotedRolledBackAndHandedBack(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.TargetRef.Kind, a.canary.Spec.RevertOnDeletion, a.analysis().
		StepWeights = "DaemonSet", new(true), []int32{50}
	healthy := a.addSwitch(v1beta1.RolloutHook)
	awaitParked := func() {
		t.Helper()
		a.awaitObject(daemonSetTargetKind, "web",
			fieldIs("spec.template.spec.nodeSelector", `{flagger.app/scale-to-zero: "true"}`))
		assert.Eventually(a.t, waitLimit,
			func() error { return assert.ErrorUnless(len(a.livePods("app=web")) == 0, "the target has pods") })
	}
	a.apply(webDaemonSet("1"))
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	awaitParked()
	traffic := a.serve()

	healthy.Store(true)
	a.apply(webDaemonSet("2"))
	a.awaitRun(1, v1beta1.OutcomePromoted)
	awaitParked()
	a.awaitObject(daemonSetTargetKind, "web-primary", fieldIs("spec.template.spec.nodeSelector", "null"))

	healthy.Store(false)
	a.apply(webDaemonSet("3"))
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	awaitParked()
	a.awaitServing("2")
	a.assertNoneDropped(traffic)
	a.assertRunCount(2)

	traffic = a.startLoad()
	a.deleteCanary(metav1.DeletePropagationForeground)
	a.awaitNoObject(daemonSetTargetKind, "web-primary")
	a.assertOnlyServed(traffic, "2")
	a.awaitObject(daemonSetTargetKind, "web", fieldIs("spec.template.spec.nodeSelector", "null"),
		fieldIs("status.numberReady", "1"), runsImage("app:2"))
}

func runsImage(image string) objectCheck {
	return func(u *unstructured.Unstructured) error {
		containers, _, _ := unstructured.NestedSlice(u.Object, "spec", "template", "spec", "containers")
		return assert.ErrorUnless(strings.Contains(fmt.Sprint(containers), "image:"+image+" "), "%s runs %v, want %s",
			u.GetName(), containers, image)
	}
}

func TestAHandBackLeavesTheServiceThatTheUsersRouteNames(t *testing.T) {
	a := newApp(t)
	a.neighbour("v1").push("1")
	a.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: v1}, ports: [{port: 80, `+
		`targetPort: http}]}}`,
		strings.Replace(routeToHandBack, "name: web, port", "name: web-primary, port", 1))
	a.canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	a.canary.Spec.Provider, a.canary.Spec.RouteRefs = "gatewayapi:v1", []v1beta1.RouteReference{
		{Kind: "HTTPRoute", Name: "web"},
	}
	a.applyObject(a.skipDrain().canary)
	a.awaitObject(canaryKind, a.name, fieldIs("status.phase", "Initialized"),
		fieldIs("metadata.finalizers", "[finalizer.flagger.app]"))
	traffic := a.startLoad()

	a.deleteObject(canaryKind, a.name)
	a.awaitNoObject(serviceKind, "web-canary")
	a.awaitObject(serviceKind, "web-primary", a.ownedBy(serviceKind))
	a.assertOnlyServed(traffic, "1")
}

func TestAHandBackToAServiceNeedsNoCopyOfIt(t *testing.T) {
	a := newFastApp(t)
	a.neighbour("v1").push("1")
	a.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: v1}, ports: [{port: 80, ` +
		`targetPort: http}]}}`)
	a.canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	a.useGateway()
	policy := a.blockWrites("services", false, `"name":"web"`, `"name":"web-primary"`)
	a.applyObject(a.canary)
	a.awaitObject(canaryKind, a.name, fieldIs("status.phase", "Initialized"),
		fieldIs("metadata.finalizers", "[finalizer.flagger.app]"))
	a.awaitServing("1")

	policy.on.Store(true)
	a.deleteObject(serviceKind, "web-canary")
	a.deleteObject(canaryKind, a.name)
	a.awaitNoObject(canaryKind, a.name)
	a.awaitServing("1")
}

func TestAServiceIsPromotedRolledBackAndHandedBack(t *testing.T) {
	a := newFastApp(t)
	for _, tag := range []string{"1", "2", "3"} {
		a.neighbour("v" + tag).push(tag)
	}
	selectVersion := func(tag string) {
		t.Helper()
		a.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: v` +
			tag + `}, ports: [{name: http, port: 80, targetPort: http}]}}`)
	}
	a.canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	a.canary.Spec.Service.Name, a.canary.Spec.RevertOnDeletion = "front", new(true)
	a.useGateway()
	promote, abort := a.addSwitch(v1beta1.ConfirmPromotionHook), a.addSwitch(v1beta1.RollbackHook)
	selectVersion("1")
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.awaitServing("1")

	// The copy must follow a revision that replaces another in mid-run.
	selectVersion("3")
	a.awaitServing("1", "3")
	selectVersion("2")
	a.awaitServing("1", "2")
	promote.Store(true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitObject(serviceKind, "front-primary", fieldIs("spec.selector", "{app: v2}"),
		fieldIs("spec.type", "ClusterIP"))

	promote.Store(false)
	selectVersion("3")
	a.awaitServing("2", "3") // or the proxy could still have the split to come, when it seems to have left it
	abort.Store(true)
	a.awaitRun(3, v1beta1.OutcomeRolledBack)
	a.awaitServing("2")

	a.patchObject(canaryKind, "web", "spec: {drainSeconds: 5}")
	traffic := a.startLoad()
	a.deleteCanary(metav1.DeletePropagationForeground)
	a.awaitNoObject(serviceKind, "front-primary")
	a.awaitNoObject(serviceKind, "front-canary")
	a.assertOnlyServed(traffic, "2")
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: v2}"), fieldIs("spec.type", "NodePort"),
		fieldIs("metadata.annotations", "null"))
}
