package release

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

func TestUndoTakesBackTheLastPushAndKeepsRotatedSecrets(t *testing.T) {
	a := newFastApp(t)
	a.readSettings()
	a.readToken()
	a.install(settingsWithMessage("old"), secretWithMessage("first"))
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web"), "no revision was promoted before")
	a.deployTogether(func() {
		a.apply(settingsWithMessage("new"))
		a.push("2")
	})
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.setKey("MESSAGE", "second")
	a.pluginExits(cli.ExitOK, "wait", "web")
	assert.Equal(t, "the runs when wait returns from a change to config alone", len(a.liveCanary().Status.History), 2)

	changes := []string{"from app:2 to app:1", "ConfigMap settings goes back", "Secret token keeps the data"}
	assert.Contains(t, a.pluginExits(cli.ExitOK, "undo", "web", "--dry-run"), changes...)
	assert.Equal(t, "the commands after a dry run", len(a.liveCanary().Status.Commands), 0)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web", "--to-revision=4444444444"), "is not stored")
	undo := a.plugin("undo", "web")
	assert.Contains(t, undo.errOut, changes...)
	assert.Contains(t, undo.out, changes...)
	a.awaitRun(3, v1beta1.OutcomeSkippedAnalysis)
	a.awaitProduction("1", message("second"))
	a.awaitObject(configMapKind, a.settingsCopy(), fieldIs("data.MESSAGE", "old"))
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web"), "another would bring it back")

	a.setKey("MESSAGE", "third")
	a.awaitProduction("1", message("third"))
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "wait", "web"), "taken out of production")
	a.assertRunCount(3)
}

func TestUndoAndConfigOnlyPromotionChangeSecretDataWhenAsked(t *testing.T) {
	a := newFastApp(t)
	a.readToken()
	a.install(secretWithMessage("first"))
	first := "--to-revision=" + a.status().PromotedRevision
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "promote", "web", "--config-only"), "already has")
	a.push("3")
	pushed := "--to-revision=" + a.awaitRun(1, v1beta1.OutcomePromoted).Revision
	a.setKey("MESSAGE", "second")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web", pushed), "only in Secret data", "--restore-secrets")

	assert.Contains(t, a.pluginExits(cli.ExitOK, "undo", "web", first, "--restore-secrets"),
		"warning:", "older data of Secret token")
	a.awaitRun(3, v1beta1.OutcomeSkippedAnalysis)
	a.awaitProduction("1", message("first"))

	a.deployment.Spec.Template.Annotations = map[string]string{"restarted": "yes"}
	a.push("3")
	a.awaitHold(4, v1beta1.HoldUndone)
	a.pluginExits(cli.ExitOK, "promote", "web", "--config-only")
	a.awaitRun(5, v1beta1.OutcomeSkippedAnalysis)
	a.awaitProduction("1", message("second"))
	a.awaitHold(6, v1beta1.HoldUndone)

	a.deployment.Spec.Template.Annotations = nil
	a.push("1")
	a.pluginExits(cli.ExitOK, "wait", "web")
	a.assertRunCount(6)
}

func TestUndoOfARecreatingPrimaryWorksWhileARunIsHeldAndDropsNothing(t *testing.T) {
	a := newApp(t)
	a.canary.Spec.DrainSeconds, a.analysis().StepWeights = new(int32(3)), []int32{50}
	a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	a.container().Env = []corev1.EnvVar{{Name: "STARTUP_DELAY", Value: "1s"}}
	a.install()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.patchObject(canaryKind, "web", "spec: {analysis: {interval: 1h}}")
	traffic := a.serve()
	a.push("3")
	a.awaitRound(2, 50)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web"), "run 2 is under way")

	a.pluginExits(cli.ExitOK, "pause", "web")
	assert.Contains(t, a.pluginExits(cli.ExitOK, "undo", "web"), "run 2, which was paused, is withdrawn")
	a.awaitRun(3, v1beta1.OutcomeSkippedAnalysis)
	a.awaitPrimary("1", 2)
	a.awaitObject(deploymentKind, "web-primary", fieldIs("spec.strategy", "{type: Recreate}"))
	a.awaitParked()
	a.awaitServing("1")
	a.assertNoneDropped(traffic)
	a.assertRunCount(3)
}

func TestRevertingARejectedVersionMakesTheCanaryHealthy(t *testing.T) {
	a := newFastApp(t)
	pass := a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.install()
	revert := func(tag string, run int64, want v1beta1.CanaryPhase) {
		t.Helper()
		pass.Store(false)
		a.push("bad")
		a.awaitRun(run, v1beta1.OutcomeRolledBack)
		a.push(tag)
		a.pluginExits(cli.ExitOK, "wait", "web")
		s := a.awaitPhase(want)
		assert.Equal(t, "the Promoted condition", s.Conditions[0].Status, metav1.ConditionTrue)
		release := pluginJSON[view.Release](a, "status", "web")
		assert.Equal(t, "the revision shown", release.Revision, s.PromotedRevision)
		assert.Equal(t, "the last outcome", release.History[0].Outcome, v1beta1.OutcomeRolledBack)
	}
	revert("1", 1, v1beta1.PhaseInitialized)
	pass.Store(true)
	a.push("2")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	revert("2", 3, v1beta1.PhaseSucceeded)
}

func TestUndoAcrossAMovedPortDropsNothingOrIsRefused(t *testing.T) {
	a := newApp(t)
	a.analysis().StepWeights = []int32{50}
	release := func(tag, name string, port int32) {
		a.deployTogether(func() {
			a.listenOn(name, port, intstr.FromInt32(port))
			a.patchObject(canaryKind, "web", fmt.Sprintf("spec: {service: {targetPort: %d}}", port))
			a.push(tag)
		})
	}
	a.listenOn("old", 9797, intstr.FromInt32(9797))
	a.canary.Spec.DrainSeconds = new(int32(0))
	a.install()
	release("2", "http", 9898)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "undo", "web"), "listens on another port", "promote --full")

	release("3", "http", 8080)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	traffic := a.serve()
	a.pluginExits(cli.ExitOK, "undo", "web")
	a.awaitRun(3, v1beta1.OutcomeSkippedAnalysis)
	a.awaitObject(serviceKind, "web-primary", targetsPort("9898"))
	a.awaitServing("2")
	a.assertNoneDropped(traffic)
}

// On the sandbox's one node, a DaemonSet's rolling update stops every pod.
func TestUndoOfADaemonSetDropsNothing(t *testing.T) {
	a := newFastApp(t)
	a.canary.Spec.TargetRef.Kind = "DaemonSet"
	a.Node.Behave(a.namespace, func(_ *corev1.Pod, b *node.Behaviour) { b.StartupDelay = time.Second })
	manifest := func(tag string) string { return webDaemonSet(tag) + "  minReadySeconds: 2\n" }
	a.apply(manifest("1"))
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.apply(manifest("2"))
	a.awaitRun(1, v1beta1.OutcomePromoted)

	traffic := a.serve()
	a.pluginExits(cli.ExitOK, "undo", "web")
	a.awaitRun(2, v1beta1.OutcomeSkippedAnalysis)
	a.awaitServing("1")
	a.awaitObject(daemonSetTargetKind, "web-primary", fieldIs("spec.updateStrategy.rollingUpdate.maxSurge", "0"))
	a.assertNoneDropped(traffic)
}
