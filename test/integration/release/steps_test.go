package release

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const insidersFirst = "{match: [{headers: {x-insider: {exact: 'yes'}}}], pods: 1, approve: true}"

// setSteps gives the app's manifest these steps, in YAML.
func (a *app) setSteps(steps string) {
	a.t.Helper()
	a.analysis().StepWeights, a.analysis().Steps = nil, nil
	assert.Must(a.t, yaml.UnmarshalStrict([]byte("["+steps+"]"), &a.analysis().Steps))
}

// awaitApprovalOf waits until a step, counted from 1, asks for approval.
func (a *app) awaitApprovalOf(step int32) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus("the approval of a step", func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.Steering.Hold == v1beta1.HoldStep && s.Run.Step.Index == step
	})
}

func (a *app) awaitCanarySize(pods int32) {
	a.t.Helper()
	a.awaitDeployment(a.name, func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(*d.Spec.Replicas == pods && d.Status.AvailableReplicas == pods,
			"the canary is set to %d pods and has %d, want %d", *d.Spec.Replicas, d.Status.AvailableReplicas, pods)
	})
}

// Traefik has the match in the user's IngressRoute, and the weights in TraefikServices.
func TestStepsGoFromInsidersToWeightsThatRiseAndFall(t *testing.T) {
	for name, route := range map[string]func(*app){
		"Gateway API": (*app).useGateway,
		"Traefik": func(a *app) {
			a.canary.Spec.RouteRefs = []v1beta1.RouteReference{{Kind: "IngressRoute", Name: a.name}}
			a.apply(a.ingressRoute("TraefikService"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.deployment.Spec.Replicas, a.canary.Spec.DrainSeconds = new(int32(4)), new(int32(3))
			a.checkSuccessRate()
			a.setSteps(insidersFirst + ", {weight: 50, duration: 3s}, {approve: true}, " +
				"{weight: 10, pods: 1, approve: true}")
			route(a)
			a.install()
			others := a.startLoad()

			// No insider has sent a request, which neither fails the step nor keeps it from asking.
			a.push("2")
			assert.Equal(t, "the weight that kubectl shows", a.awaitApprovalOf(1).CanaryWeight, 0)
			a.awaitServingBearers(insiderHeader, "2")
			a.awaitCanarySize(1)
			assert.Equal(t, "the share of others that saw the canary", others.Outcomes().Share("2"), 0)

			a.pluginExits(cli.ExitOK, "approve", "web")
			a.awaitApprovalOf(3)
			a.awaitServingBearers(insiderHeader, "1", "2")
			a.awaitServing("1", "2")
			a.awaitCanarySize(2)
			inRow, most := 0, 0
			for _, outcome := range others.Outcomes() {
				inRow = map[bool]int{true: inRow + 1}[outcome.Version == "2"]
				most = max(most, inRow)
			}
			assert.Equal(t, "whether the canary never had all requests", most < 12, true)

			a.pluginExits(cli.ExitOK, "approve", "web")
			a.awaitApprovalOf(4)
			a.awaitCanarySize(1)
			assert.Eventually(t, waitLimit, func() error {
				share := a.send(40).Share("2")
				return assert.ErrorUnless(share > 0 && share <= 0.2, "the canary has a share of %v, want 0.1", share)
			})

			a.pluginExits(cli.ExitOK, "approve", "web")
			a.awaitRun(1, v1beta1.OutcomePromoted)
			a.awaitParked()
			a.assertNoneDropped(others)
			assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 100, 0, 50, 10, 0})
			assert.Equal(t, "whether the second step had its duration", a.timeAtStep(2) >= 3*time.Second, true)
		})
	}
}

// timeAtStep is by the times that the controller has stored.
func (a *app) timeAtStep(index int32) time.Duration {
	all := a.statuses.all()
	since := func(reached func(v1beta1.Step) bool) time.Time {
		return all[slices.IndexFunc(all, func(s timedStatus) bool { return s.Run != nil && reached(s.Run.Step) })].
			Run.StepSince.Time
	}
	return since(func(s v1beta1.Step) bool { return s.Index > index }).
		Sub(since(func(s v1beta1.Step) bool { return s.Index == index && s.Name == v1beta1.StepAnalyse }))
}

func TestAMirrorStepIsJudgedByItsOwnMetricBeforeAnyUserIsAnswered(t *testing.T) {
	a := newFastApp(t)
	hooks := a.receiveHooks()
	// The first round may come before an error is scraped, so only a failure can end the step.
	a.setSteps("{mirror: true, duration: 1h, " +
		"webhooks: [{name: seed, type: pre-rollout, url: '" + hooks.url + "/pre-rollout'}]}, {weight: 50}")
	a.analysis().OnNoData = v1beta1.NoDataHold
	a.analysis().Steps[0].Metrics = []v1beta1.CanaryMetric{{
		Name: "errors", Interval: "5s", ThresholdRange: &v1beta1.ThresholdRange{Max: new(0.0)},
		Query: `sum(last_over_time(http_request_duration_seconds_count{namespace="{{ namespace }}", pod=~"{{ pods }}",
			status="500"}[5s])) or 0 * sum(http_request_duration_seconds_count{namespace="{{ namespace }}",
			pod=~"{{ pods }}"} > 5)`,
	}}
	a.install()
	traffic := a.serve()

	a.push("bad")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "errors")
	assert.Equal(t, "the versions that answered", traffic.Outcomes().Share("1"), 1)
	assert.Equal(t, "the calls of the step's hook", len(hooks.calls(v1beta1.PreRolloutHook)), 1)
}

func TestAPlanThatTheRouterCannotCarryStartsNoRun(t *testing.T) {
	a := newFastApp(t)
	a.install()
	a.setSteps("{weight: 10}, " + insidersFirst)
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("Unsupported").Message, "spec.analysis.steps[1].match", "spec.routeRefs")
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.assertRunCount(0)
}

func TestStepsShareOutTheReplicasOfAWorker(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.Provider, a.canary.Spec.Service, a.deployment.Spec.Replicas = "replicas", nil, new(int32(4))
	a.container().Env = []corev1.EnvVar{{Name: "SHUTDOWN_DELAY", Value: "0"}}
	a.setSteps("{weight: 50, approve: true}, {weight: 25, approve: true}")
	a.install()
	a.push("2")
	a.awaitApprovalOf(1)
	a.awaitPodShares(50, 2, 2)
	a.pluginExits(cli.ExitOK, "approve", "web")
	a.awaitApprovalOf(2)
	a.awaitPodShares(25, 3, 1)
	a.pluginExits(cli.ExitOK, "approve", "web")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 4)
}

func TestTheFirstStepOfAReplicaSplitEndsOnTime(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.Provider, a.analysis().Interval = "replicas", "1h"
	a.setSteps("{weight: 50, duration: 2s}")
	a.install(`{apiVersion: v1, kind: Service, metadata: {name: web},
  spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}}`)
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
}
