package release

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

// readToken adds Secret "token" to the app's environment.
func (a *app) readToken() {
	a.container().EnvFrom = append(a.container().EnvFrom, corev1.EnvFromSource{
		SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "token"}},
	})
}

// setKey changes one key of Secret "token".
func (a *app) setKey(key, value string) {
	a.t.Helper()
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	a.patchObject(secretKind, "token", fmt.Sprintf("data: {%s: %q}", key, encoded))
}

// awaitProduction waits until the primary has rolled out a tag with this data of Secret "token",
// and no rotation is under way.
func (a *app) awaitProduction(tag string, want map[string]string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		envs := a.awaitPrimary(tag, 2).Spec.Template.Spec.Containers[0].EnvFrom
		name := envs[len(envs)-1].SecretRef.Name
		secret, err := a.Client.CoreV1().Secrets(a.namespace).Get(a.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		got := map[string]string{}
		for key, value := range secret.Data {
			got[key] = string(value)
		}
		rotation := a.liveCanary().Status.Rotation
		return assert.ErrorUnless(fmt.Sprint(got) == fmt.Sprint(want) && (rotation == nil || rotation.Failure != ""),
			"production has %v with rotation %+v, want %v", got, rotation, want)
	})
}

func message(text string) map[string]string { return map[string]string{"MESSAGE": text} }

// deployTogether makes several changes one revision.
func (a *app) deployTogether(changes func()) {
	a.t.Helper()
	a.setSuspended(true)
	changes()
	a.setSuspended(false)
}

func TestARotationAfterARejectionGivesProductionOnlyTheChangedKeys(t *testing.T) {
	a := newFastApp(t)
	pass := a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.readToken()
	a.install(`{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {MESSAGE: first, MODE: old}}`)
	a.deployTogether(func() {
		a.setKey("MODE", "rejected")
		a.push("bad")
	})
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()
	assert.Contains(t, a.status().Message, "production lacks its changes to Secret token")

	traffic := a.serve()
	for _, password := range []string{"second", "first"} {
		a.setKey("MESSAGE", password)
		a.awaitProduction("1", map[string]string{"MESSAGE": password, "MODE": "old"})
		a.awaitServed(password)
	}
	if served := a.assertNoneDropped(traffic).ByVersion(); served["bad"] > 0 {
		t.Errorf("served %v after the rejection", served)
	}
	a.assertRunCount(1)
	assert.Equal(t, "the phase", a.status().Phase, v1beta1.PhaseFailed)
	a.setKey("MESSAGE", "third")
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "wait", "web"), "was rolled back")

	pass.Store(true)
	a.pluginExits(cli.ExitOK, "retry", "web")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitProduction("bad", map[string]string{"MESSAGE": "third", "MODE": "rejected"})
}

func TestARotationThatIsNotReadyIsTakenBackAndARecreatingPrimaryDropsNothing(t *testing.T) {
	a := newFastApp(t)
	a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	a.analysis().ManualGates = &v1beta1.ManualGates{BeforeStart: true}
	a.readToken()
	a.container().Env = []corev1.EnvVar{{Name: "STARTUP_DELAY", Value: "1s"}}
	a.install(secretWithMessage("first"))
	a.Node.Behave(a.namespace, func(_ *corev1.Pod, b *node.Behaviour) { b.NeverReady = b.Message == "wrong" })
	traffic := a.serve()
	a.push("2")
	a.awaitHold(1, v1beta1.HoldStart)
	a.pluginExits(cli.ExitOK, "abort", "web")
	promoted := a.liveCanary().Status.PromotedRevision

	a.patchObject(canaryKind, "web", "spec: {progressDeadlineSeconds: 4}")
	a.setKey("MESSAGE", "wrong")
	assert.Contains(t, a.awaitProblem("RotationFailed").Message, "web-primary did not become ready with Secret token")
	a.patchObject(canaryKind, "web", "spec: {progressDeadlineSeconds: null}")
	a.awaitProduction("1", message("first"))
	assert.Equal(t, "the promoted revision", a.liveCanary().Status.PromotedRevision, promoted)

	a.setKey("MESSAGE", "right")
	a.awaitProduction("1", message("right"))
	a.awaitProblemGone("RotationFailed")
	a.awaitObject(deploymentKind, "web-primary", fieldIs("spec.strategy", "{type: Recreate}"))
	a.assertNoneDropped(traffic)
	a.assertRunCount(1)
}

func TestAChangedConfigMapOrAMendedSecretStartsARunAfterARejection(t *testing.T) {
	a := newFastApp(t)
	pass := a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.readSettings()
	a.readToken()
	a.install(settingsWithMessage("old"), secretWithMessage("first"))

	a.setKey("MODE", "typo")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.setKey("MESSAGE", "second")
	a.awaitProduction("1", message("second"))
	a.setKey("MODE", "another typo")
	a.awaitRun(2, v1beta1.OutcomeRolledBack)

	a.push("2")
	a.awaitRun(3, v1beta1.OutcomeRolledBack)
	pass.Store(true)
	a.apply(settingsWithMessage("the fix"))
	a.awaitRun(4, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 2)
}

func TestASecretThatTheRejectedTemplateDroppedStillRotates(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.readToken()
	a.install(secretWithMessage("first"))
	a.container().EnvFrom = nil
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)

	a.setKey("MESSAGE", "second")
	a.awaitProduction("1", message("second"))
	a.assertRunCount(1)
}

// awaitEndOfDeploy waits until a change to a Secret no longer counts as part of a run's deploy.
func (a *app) awaitEndOfDeploy(run *v1beta1.Run) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(time.Since(run.StartedAt.Time) > 10*time.Second, "run %d is too young", run.ID)
	})
}

func TestARotationIsNotHeldByAFreeze(t *testing.T) {
	a := newFastApp(t)
	a.readToken()
	a.install(secretWithMessage("first"))
	a.pluginExits(cli.ExitOK, "freeze")
	a.setKey("MESSAGE", "second")
	a.awaitRun(1, v1beta1.OutcomePromoted)

	a.push("2")
	a.awaitHold(2, v1beta1.HoldFreeze)
	a.setKey("MODE", "late part of the deploy")
	a.awaitEndOfDeploy(a.awaitHold(3, v1beta1.HoldFreeze).Run)
	a.setKey("MESSAGE", "third")
	a.awaitProduction("1", message("third"))

	a.pluginExits(cli.ExitOK, "approve", "web")
	a.awaitRun(3, v1beta1.OutcomePromoted)
	a.awaitProduction("2", map[string]string{"MESSAGE": "third", "MODE": "late part of the deploy"})
}

func TestARotationReachesBothSidesOfARunThatWaitsForApproval(t *testing.T) {
	a := newFastApp(t)
	a.analysis().ManualGates = &v1beta1.ManualGates{BeforePromotion: true}
	a.readToken()
	a.install(secretWithMessage("first"), a.ingressRoute("TraefikService"))
	a.push("2")
	a.awaitEndOfDeploy(a.awaitHold(1, v1beta1.HoldPromotion).Run)

	a.setKey("MESSAGE", "second")
	a.awaitHold(2, v1beta1.HoldPromotion)
	a.awaitProduction("1", message("second"))
	a.awaitServed("second")
	a.awaitServing("1", "2")
}

// changeInEveryRun makes a change each time that a run has traffic and has taken up the last, until it has made three.
func (a *app) changeInEveryRun(change func(n string)) {
	a.t.Helper()
	var seen []string
	assert.Eventually(a.t, waitLimit, func() error {
		s := a.liveCanary().Status
		done := len(seen) >= 3
		if s.Run != nil && s.Run.Weight > 0 && !slices.Contains(seen, s.Run.Revision) && !done {
			seen = append(seen, s.Run.Revision)
			change(strconv.Itoa(len(seen)))
		}
		return assert.ErrorUnless(done, "after %d changes the Canary is %s: %s", len(seen), s.Phase, s.Message)
	})
}

func TestAPushIsReleasedThoughASecretRotatesInEveryRun(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Interval = "1h"
	a.readToken()
	a.install(secretWithMessage("first"))
	a.push("2")
	waiting := a.startPlugin("wait", "web")
	a.changeInEveryRun(func(n string) { a.setKey("MESSAGE", n) })

	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeWithdrawn).Reason, "Secret token")
	a.awaitEvent("Secret token changes more often than a run")
	a.patchObject(canaryKind, "web", "spec: {analysis: {interval: 1s}}")
	a.awaitRun(3, v1beta1.OutcomePromoted)
	assert.Equal(t, "the exit code of wait", <-waiting.code, cli.ExitOK)
	a.awaitPrimary("2", 2)
}

func TestAConfigMapThatChangesInEveryRunIsNamed(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Interval = "1h"
	a.readSettings()
	a.install(settingsWithMessage("first"))
	a.push("2")
	a.changeInEveryRun(func(n string) { a.apply(settingsWithMessage(n)) })
	assert.Contains(t, a.awaitProblem("ConfigKeepsChanging").Message, "ConfigMap settings", "config-tracking: disabled")

	a.patchObject(configMapKind, "settings", "metadata: {annotations: {flagger.app/config-tracking: disabled}}")
	a.patchObject(canaryKind, "web", "spec: {analysis: {interval: 1s}}")
	a.awaitPhase(v1beta1.PhaseSucceeded)
	a.awaitProblemGone("ConfigKeepsChanging")
}

func TestACanaryDeletedInARotationThatFailsIsHandedBackWithTheDataThatWorked(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.readToken()
	a.install(secretWithMessage("first"), a.ingressRoute("TraefikService"))
	a.Node.Behave(a.namespace, func(_ *corev1.Pod, b *node.Behaviour) { b.NeverReady = b.Message == "wrong" })
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.setKey("MESSAGE", "wrong")
	a.awaitStatus("a rotation", func(s v1beta1.CanaryStatus) bool {
		return s.Rotation != nil && s.Rotation.Fallback != ""
	})

	a.deleteObject(canaryKind, "web")
	a.patchObject(canaryKind, "web", "spec: {progressDeadlineSeconds: 2}")
	a.awaitNoObject(canaryKind, "web")
	a.awaitServing("1")
	a.awaitServed("first")
}

func TestARotationInMidRunReachesProductionThoughTheRunFails(t *testing.T) {
	a := newFastApp(t)
	// A long run that never waits.
	a.analysis().StepWeights, a.analysis().StepWeight, a.analysis().MaxWeight = nil, 1, 100
	failing := a.stubMetric()
	a.readToken()
	a.install(secretWithMessage("first"))
	a.push("2")
	a.awaitEndOfDeploy(a.awaitWeight(1).Run)

	a.setKey("MESSAGE", "second")
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	failing.Store(true)
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	a.awaitProduction("1", message("second"))
}

func TestACorrectionOfTheDeploysOwnSecretKeyStaysOutOfProduction(t *testing.T) {
	a := newFastApp(t)
	a.stayAtHalf()
	failing := a.stubMetric()
	a.readToken()
	a.install(secretWithMessage("first"))
	a.setSuspended(true) // so that the two edits are one deploy
	a.setKey("MESSAGE", "for 2")
	a.push("2")
	a.setSuspended(false)
	a.awaitEndOfDeploy(a.awaitWeight(50).Run)

	a.setKey("MESSAGE", "corrected for 2")
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	failing.Store(true)
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	a.awaitProduction("1", message("first"))
	for _, s := range a.statuses.all() {
		assert.Equal(t, "whether a rotation began", s.Rotation != nil, false)
	}
}

func TestARollbackDoesNotWaitForARotationThatHangs(t *testing.T) {
	a := newApp(t).skipDrain()
	a.stayAtHalf()
	failing := a.stubMetric()
	a.analysis().Threshold = 5
	a.readToken()
	policy := a.blockWrites("secrets", true)
	a.install(secretWithMessage("first"))
	a.exposeAtAGate()
	a.awaitEndOfDeploy(a.status().Run)

	policy.on.Store(true)
	a.setKey("MESSAGE", "second")
	a.awaitCount("writes hang", &policy.met, 1)
	failing.Store(true)
	// Each of the five rounds would otherwise wait for the webhook's 10 s, twice.
	a.assertFasterThan(45*time.Second, "the rollback", func() { a.awaitRun(1, v1beta1.OutcomeRolledBack) })
}
