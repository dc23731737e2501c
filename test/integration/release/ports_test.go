package release

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// listenOn gives the app one port in its Deployment and its Canary, which names it by target.
func (a *app) listenOn(name string, number int32, target intstr.IntOrString) {
	a.container().Ports = []corev1.ContainerPort{{Name: name, ContainerPort: number}}
	a.canary.Spec.Service.TargetPort = &target
}

func targetsPort(target string) objectCheck {
	return fieldIs("spec.ports", "[{name: http, port: 80, protocol: TCP, targetPort: "+target+"}]")
}

func TestADeployThatMovesThePortFailsNoRequest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		provider string
		from, to intstr.IntOrString
	}{
		"to another number":         {"traefik", intstr.FromInt32(9898), intstr.FromInt32(8080)},
		"to another name":           {"gatewayapi:v1", intstr.FromString("old"), intstr.FromString("new")},
		"with only the app Service": {"kubernetes", intstr.FromInt32(9898), intstr.FromInt32(8080)},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			switch a.canary.Spec.Provider, a.analysis().StepWeights = c.provider, []int32{50}; c.provider {
			case "kubernetes":
				a.useBlueGreen(2)
			case "gatewayapi:v1":
				a.useGateway()
			}
			healthy := a.addSwitch(v1beta1.RolloutHook)
			a.listenOn("old", 9898, c.from)
			a.install()
			traffic := a.serve()

			a.listenOn("new", 8080, c.to)
			a.applyObject(a.canary) // a sync may apply this one first
			a.awaitProblem("PortPending")
			a.push("2")
			a.awaitRun(1, v1beta1.OutcomeRolledBack)
			a.awaitObject(serviceKind, "web-canary", targetsPort(c.to.String()))
			a.awaitObject(serviceKind, "web-primary", targetsPort(c.from.String()))

			healthy.Store(true)
			a.push("3")
			a.awaitRun(2, v1beta1.OutcomePromoted)
			a.awaitParked()
			a.awaitServing("3")
			a.awaitObject(serviceKind, "web", targetsPort(c.to.String()),
				fieldIs("spec.selector", "{app: web-primary}"))
			a.assertNoneDropped(traffic)
		})
	}
}

func TestAPortThatMovesInTheUsersServiceFollowsItsRevisionThroughAHandBack(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: ` +
		`[{name: http, port: 80, targetPort: %d}]}}`
	a := newApp(t)
	a.analysis().StepWeights = []int32{50}
	a.addSwitch(v1beta1.RolloutHook)
	a.canary.Spec.Service.TargetPort = nil // only the Service says where it listens
	a.container().Ports = []corev1.ContainerPort{{ContainerPort: 9898}}
	a.install(fmt.Sprintf(service, 9898))
	traffic := a.serve()

	a.container().Ports[0].ContainerPort = 8080
	a.apply(fmt.Sprintf(service, 8080))
	a.push("2")
	a.awaitServing("1", "2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()
	a.awaitObject(serviceKind, "web", targetsPort("9898"))
	a.assertNoneDropped(traffic)

	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	a.awaitObject(serviceKind, "web", targetsPort("9898"), fieldIs("spec.selector", "{app: web}"))
}

func TestATargetPortThatThePrimaryAnswersOnAppliesAtOnce(t *testing.T) {
	a := newFastApp(t)
	a.listenOn("http", 8080, intstr.FromInt32(80)) // a mistake
	a.install()
	for _, target := range []intstr.IntOrString{intstr.FromInt32(8080), intstr.FromString("http")} {
		a.listenOn("http", 8080, target)
		a.applyObject(a.canary)
		a.awaitObject(serviceKind, "web-primary", targetsPort(target.String()))
	}
	a.assertRunCount(0)
}

func TestOneServiceForBothSidesNeedsAPortThatBothHave(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.Provider = "replicas"
	a.listenOn("http", 9898, intstr.FromInt32(9898))
	approve := a.stayAtHalf()
	a.install()

	a.listenOn("other", 8080, intstr.FromInt32(8080))
	a.applyObject(a.canary)
	a.push("2")
	assert.Contains(t, a.awaitProblem("PortMoved").Message, "the same name")

	a.listenOn("http", 8080, intstr.FromInt32(8080))
	a.push("3")
	a.awaitWeight(50)
	a.awaitObject(serviceKind, "web", targetsPort("http"))
	approve()
	a.awaitPhase(v1beta1.PhaseSucceeded)
	a.awaitObject(serviceKind, "web", targetsPort("8080"))
}

func TestNoTrafficGoesToACanaryServiceWhosePortCannotBeWritten(t *testing.T) {
	a := newApp(t)
	a.stayAtHalf()
	a.listenOn("old", 9898, intstr.FromInt32(9898))
	policy := a.blockWrites("services", false)
	a.install()
	traffic := a.serve()

	policy.on.Store(true)
	a.listenOn("new", 8080, intstr.FromInt32(8080))
	a.applyObject(a.canary)
	a.push("2")
	a.awaitStatus("word of the write", func(s v1beta1.CanaryStatus) bool {
		return containsAll(s.Message, "web-canary to be written: cannot apply")
	})
	policy.on.Store(false)
	a.awaitServing("1", "2")
	a.assertNoneDropped(traffic)
}

const h2c = ", appProtocol: kubernetes.io/h2c"

func speaks(protocol string) objectCheck {
	return fieldIs("spec.ports", "[{name: http, port: 80, protocol: TCP, targetPort: http"+protocol+"}]")
}

func TestANewAppProtocolReachesThePrimaryOnlyWithItsRevision(t *testing.T) {
	a := newFastApp(t)
	approve := a.stayAtHalf()
	a.install(`{apiVersion: v1, kind: Service, metadata: {name: web},
		spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}}`)

	a.canary.Spec.Service.AppProtocol = "kubernetes.io/h2c"
	a.applyObject(a.canary)
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitObject(serviceKind, "web-canary", speaks(h2c))
	a.awaitObject(serviceKind, "web-primary", speaks(""))
	a.awaitObject(serviceKind, "web", speaks(""))

	approve()
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(serviceKind, "web-primary", speaks(h2c))
	a.awaitObject(serviceKind, "web", speaks(h2c))

	a.canary.Spec.Service.AppProtocol = ""
	a.applyObject(a.canary)
	a.push("3")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitObject(serviceKind, "web-primary", speaks(""))
	a.awaitObject(serviceKind, "web", speaks(""))
}

func TestAnAppProtocolThatADeployAlsoGivesTheUsersServiceWaitsForItsRevision(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web},
		spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http%s}]}}`
	a := newFastApp(t)
	approve := a.stayAtHalf()
	a.install(fmt.Sprintf(service, ""))

	a.canary.Spec.Service.AppProtocol = "kubernetes.io/h2c"
	a.applyObject(a.canary)
	a.awaitProblem("PortPending")
	a.apply(fmt.Sprintf(service, h2c))
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitObject(serviceKind, "web", speaks(""))

	approve()
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(serviceKind, "web", speaks(h2c))
}

func TestLaterEditsToThePortOfTheUsersServiceAreKept(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [%s]}}`
	const edited = "{name: grpc, port: 80, protocol: TCP, targetPort: http" + h2c + "}"
	a := newFastApp(t)
	a.install(fmt.Sprintf(service, "{name: http, port: 80, targetPort: http}"))

	a.apply(fmt.Sprintf(service, edited))
	a.awaitObject(serviceKind, "web", fieldIs("spec.selector", "{app: web-primary}"))
	a.canary.Spec.Service.AppProtocol = "kubernetes.io/h2c"
	a.applyObject(a.canary)
	a.awaitProblem("PortPending")
	a.awaitObject(serviceKind, "web", fieldIs("spec.ports", "["+edited+"]"))

	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	a.awaitObject(serviceKind, "web", fieldIs("spec.ports", "["+edited+"]"), fieldIs("spec.selector", "{app: web}"))
}
