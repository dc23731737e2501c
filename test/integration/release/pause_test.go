package release

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// pushIntoSplit takes app:2 to 50%, and pushes app:3 behind a shut gate. around may stop the controller meanwhile.
func pushIntoSplit(a *app, around func(push func())) {
	a.stayAtHalf()
	gate := a.addSwitch(v1beta1.ConfirmRolloutHook)
	gate.Store(true)
	a.install()
	traffic := a.serve()
	a.push("2")
	a.awaitServing("1", "2")

	gate.Store(false)
	around(func() {
		a.push("3")
		a.awaitRequests(traffic, 160) // for longer than new pods and the proxy would take
	})
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.awaitParked()
	a.awaitObject(deploymentKind, "web", fieldIs("spec.paused", "null"))
	a.awaitServing("1")
	if served := a.assertNoneDropped(traffic).ByVersion(); served["3"] > 0 {
		a.t.Errorf("requests reached a version whose gate is shut: %v", served)
	}

	gate.Store(true)
	a.awaitServing("1", "3")
}

func TestAPushIntoASplitGetsNoRequest(t *testing.T) {
	pushIntoSplit(newApp(t), func(push func()) { push() })
}

func TestAPushIntoTheSplitOfADaemonSetReplacesNoPod(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.TargetRef.Kind = "DaemonSet"
	a.stayAtHalf()
	gate := a.addSwitch(v1beta1.ConfirmRolloutHook)
	gate.Store(true)
	a.apply(webDaemonSet("1"))
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	traffic := a.serve()
	a.apply(webDaemonSet("2"))
	a.awaitServing("1", "2")
	a.awaitObject(daemonSetTargetKind, "web-primary", fieldIs("spec.updateStrategy.type", "RollingUpdate"))

	gate.Store(false)
	a.apply(webDaemonSet("3"))
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.awaitObject(daemonSetTargetKind, "web", fieldIs("spec.updateStrategy.type", "RollingUpdate"))
	if served := a.assertNoneDropped(traffic).ByVersion(); served["3"] > 0 {
		t.Errorf("requests reached a version whose gate is shut: %v", served)
	}
}

func TestAUsersPauseHoldsAReleasePastTheDeadline(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"web", "web-primary"} {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			a.install()
			a.awaitParked()
			a.patchObject(deploymentKind, name, "spec: {paused: true}")
			a.push("2")
			waits := func(s v1beta1.CanaryStatus) bool {
				return containsAll(s.Message, name+" ", "kubectl rollout resume")
			}
			a.awaitStatus("word of the pause", waits)

			a.canary.Spec.ProgressDeadlineSeconds = new(int32(1))
			a.applyObject(a.canary)
			// Each edit brings a pass, and the last of these comes after that deadline.
			for since := time.Now(); time.Since(since) < 2*time.Second; {
				a.analysis().Threshold++
				a.applyObject(a.canary)
				a.awaitObject(canaryKind, "web", func(u *unstructured.Unstructured) error {
					return assert.ErrorUnless(a.status().ObservedGeneration == u.GetGeneration(),
						"the edit is not seen")
				})
			}
			a.canary.Spec.ProgressDeadlineSeconds = nil
			a.applyObject(a.canary)
			a.awaitStatus("word of the pause", waits)
			a.awaitObject(deploymentKind, name, fieldIs("spec.paused", "true"))

			a.patchObject(deploymentKind, name, "spec: {paused: false}")
			a.awaitRun(1, v1beta1.OutcomePromoted)
		})
	}
}
