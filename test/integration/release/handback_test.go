package release

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const routeToHandBack = `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: ` + sandbox.GatewayName + `, namespace: ` + sandbox.GatewayNamespace + `}]
  hostnames: [web.NAMESPACE.example]
  rules: [{backendRefs: [{name: web, port: 80}]}]
`

// installForHandBack installs an app that has a Service and config of its own, and returns once it can be deleted.
func (a *app) installForHandBack(manifests ...string) {
	a.t.Helper()
	a.readSettings()
	a.install(append(manifests, usersTwoPortService, settingsWithMessage("promoted"))...)
	a.awaitObject(canaryKind, a.name, fieldIs("metadata.finalizers", "[finalizer.flagger.app]"))
}

// pushRejectedConfig changes both the image and the config.
func (a *app) pushRejectedConfig() {
	a.t.Helper()
	a.apply(settingsWithMessage("rejected"))
	a.push("2")
}

// assertHandedBack waits for the Canary and all that it made to go, and checks that the target
// has the first revision, config included, behind the user's Service.
func (a *app) assertHandedBack() {
	a.t.Helper()
	a.awaitNoObject(canaryKind, a.name)
	a.awaitNoObject(deploymentKind, "web-primary")
	assert.Eventually(a.t, waitLimit, func() error {
		left := append(a.generated(revisionKind), a.generated(configMapKind)...)
		return assert.ErrorUnless(len(left) == 0, "left behind: %v", left)
	})
	a.awaitObject(deploymentKind, "web", runsImage("app:1"), fieldIs("status.readyReplicas", "2"))
	target, err := a.Client.AppsV1().Deployments(a.namespace).Get(a.t.Context(), "web", metav1.GetOptions{})
	assert.Must(a.t, err)
	assert.Equal(a.t, "our mark on the target", target.Annotations["haldane.dev/restored"], "")
	a.awaitObject(configMapKind, target.Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name,
		fieldIs("data.MESSAGE", "promoted"))
	a.awaitObject(configMapKind, "settings", fieldIs("data.MESSAGE", "rejected"))
	a.awaitUsersService()
}

func (a *app) awaitUsersService() {
	a.t.Helper()
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web}"), fieldIs("metadata.annotations", "null"))
}

func TestHandBackAfterAFailedReleaseDropsNoRequestOnTheUsersService(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.Provider = "kubernetes"
	a.useBlueGreen(1)
	a.addSwitch(v1beta1.RolloutHook)
	a.installForHandBack(a.useScaledObject("minReplicaCount: 1"))
	traffic := a.serve()
	a.pushRejectedConfig()
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitObject(scaledObjectKind, "web", scalerParked)

	a.deleteObject(canaryKind, "web")
	a.assertHandedBack()
	a.awaitObject(scaledObjectKind, "web", fieldIs("metadata.annotations", "null"))
	a.awaitNoObject(scaledObjectKind, "web-primary")
	a.awaitServing("1")
	outcomes := a.assertNoneDropped(traffic)
	assert.Equal(t, "the replies with the promoted config", outcomes.ByMessage(),
		map[string]int{"promoted": len(outcomes)})
}

func TestHandBackInMidRunDropsNoRequestOnTheUsersRoute(t *testing.T) {
	a := newApp(t)
	a.useGateway()
	a.analysis().StepWeights = []int32{50}
	a.container().Env = []corev1.EnvVar{{Name: "SHUTDOWN_DELAY", Value: "0"}}
	a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.apply(routeToHandBack)
	route := a.awaitObject(gatewayRouteKind, "web")
	a.installForHandBack(a.useHPA(1, 5))
	traffic := a.serve()
	a.pushRejectedConfig()
	a.awaitServing("1", "2")

	a.deleteObject(canaryKind, "web")
	a.assertHandedBack()
	a.awaitObject(hpaKind, "web", fieldIs("spec.minReplicas", "1"), fieldIs("metadata.annotations", "null"))
	restored := a.awaitObject(gatewayRouteKind, "web", fieldIs("metadata.annotations", "null"))
	assert.Equal(t, "the route", restored.Object["spec"], route.Object["spec"])
	a.awaitServing("1")
	a.assertNoneDropped(traffic)
}

func TestHandBackOutlastsAForegroundDeletion(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.installForHandBack()
	a.pushRejectedConfig()
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()
	assert.Must(t, a.objects(canaryKind).Delete(t.Context(), "web",
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	a.assertHandedBack()
}

func TestHandBackWithNoTargetStillRestoresTheUsersService(t *testing.T) {
	a := newFastApp(t)
	a.installForHandBack()
	a.deleteObject(deploymentKind, "web")
	a.awaitProblem("TargetNotFound")
	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	a.awaitUsersService()
}

func TestAHaltedCanaryWithNoTargetStillRestoresTheUsersObjects(t *testing.T) {
	a := newFastApp(t)
	a.installForHandBack(a.useScaledObject("minReplicaCount: 1"))
	a.awaitObject(scaledObjectKind, "web", scalerParked)
	a.patchObject(canaryKind, a.name, "spec: {provider: appmesh}")
	a.awaitProblem("Unsupported")
	a.deleteObject(deploymentKind, "web")
	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	a.awaitUsersService()
	a.awaitObject(scaledObjectKind, "web", fieldIs("metadata.annotations", "null"))
}

func testHandBackHoldsUpNoNamespace(a *app) {
	a.installForHandBack(a.useScaledObject("minReplicaCount: 1"))
	a.assertHoldsUpNoNamespace()
}

func TestHandBackCanBeSwitchedOnWhileSuspendedAndOffWhileStuck(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.RevertOnDeletion = new(false)
	a.install()
	a.awaitParked()
	a.canary.Spec.RevertOnDeletion = new(true)
	a.setSuspended(true)
	a.awaitObject(canaryKind, "web", fieldIs("metadata.finalizers", "[finalizer.flagger.app]"))
	a.blockPods("web 1")
	a.deleteObject(canaryKind, "web")
	a.awaitObject(deploymentKind, "web", fieldIs("status.replicas", "2"))
	assert.Contains(t, a.awaitPhase(v1beta1.PhaseTerminating).Message, "set spec.revertOnDeletion to false")
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web-primary}"))

	a.patchObject(canaryKind, "web", "spec: {revertOnDeletion: false}")
	a.awaitNoObject(canaryKind, "web")
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(len(a.inventory()) == 1, "the namespace holds %v, want only the target",
			a.inventory())
	})
}
