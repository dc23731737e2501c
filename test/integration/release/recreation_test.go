package release

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestACanaryThatIsMadeAgainAfterASyncKeepsThePromotedRevision(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.PreRolloutHook)
	a.install(usersTwoPortService)
	a.awaitBothOwners()
	a.rejectBeforeTraffic()
	a.awaitRecord(`"rejected"`)
	a.patchObject(canaryKind, a.name, "spec: {provider: appmesh}") // so that it hands nothing back
	a.awaitProblem("Unsupported")
	a.deleteObject(canaryKind, a.name)
	a.patchObject(canaryKind, a.name, "metadata: {finalizers: null}")
	a.awaitNoObject(canaryKind, a.name)
	a.apply(usersTwoPortService)
	a.patchObject(deploymentKind, "web", "spec: {replicas: 2}")
	a.awaitObject(deploymentKind, "web", fieldIs("status.availableReplicas", "2"))

	a.statuses = a.recordStatuses()
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseFailed)
	a.awaitParked()
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web-primary}"))
	a.assertPrimaryNeverRestarted()
}

func TestARouteThatWasLeftStillServesUnderACanaryWithAnotherProvider(t *testing.T) {
	a := newApp(t)
	a.useGateway()
	a.canary.Spec.DrainSeconds = new(int32(3))
	a.install()
	a.awaitBothOwners()
	a.deleteCanary(metav1.DeletePropagationBackground)
	a.awaitNoObject(deploymentKind, "web-primary")
	traffic := a.startLoad()

	a.canary.Spec.Provider, a.canary.Spec.Service.Hosts, a.canary.Spec.Service.GatewayRefs = "replicas", nil, nil
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.awaitParked()
	a.awaitRequests(traffic, 120) // beyond the old pods' shutdown
	a.assertOnlyServed(traffic, "1")
}

func TestAHandBackKeepsAnOldSecretOnlyIfTheNewWasRejected(t *testing.T) {
	t.Parallel()
	for name, rejected := range map[string]bool{"on trial": false, "rejected": true} {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			a.readToken()
			a.addSwitch(v1beta1.PreRolloutHook).Store(!rejected)
			a.stayAtHalf()
			a.install(secretWithMessage("first"))
			want := "second"
			if a.setKey("MESSAGE", want); rejected {
				want = "first"
				a.awaitRun(1, v1beta1.OutcomeRolledBack)
			} else {
				a.awaitPhase(v1beta1.PhaseWaitingPromotion)
			}
			a.deleteObject(canaryKind, a.name)
			a.awaitNoObject(deploymentKind, "web-primary")
			read := a.livePods("app=web")[0].Spec.Containers[0].EnvFrom[0].SecretRef.Name
			secret, err := a.Client.CoreV1().Secrets(a.namespace).Get(t.Context(), read, metav1.GetOptions{})
			assert.Must(t, err)
			assert.Equal(t, "what the target reads", string(secret.Data["MESSAGE"]), want)
			if rejected {
				a.awaitEvent("reads Secret " + read)
				a.awaitObject(secretKind, read, a.ownedBy(deploymentKind))
			}
		})
	}
}

func TestAStandingMirrorIsNeverWrittenForAGatewayThatLacksIt(t *testing.T) {
	a := newFastApp(t)
	a.useGateway()
	a.install()
	a.patchObject(canaryKind, a.name, "spec: {service: {mirror: [{backendRef: {name: shadow, port: 80}}]}}")
	assert.Contains(t, a.awaitProblem("Unsupported").Message, "remove spec.service.mirror")
	a.awaitServing("1")
}
