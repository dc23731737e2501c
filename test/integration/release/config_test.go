package release

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func settingsWithMessage(message string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MESSAGE: %q}}", message)
}

// readSettings takes the app's environment from ConfigMap "settings".
func (a *app) readSettings() {
	a.container().EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}},
	}
}

// settingsCopy names the ConfigMap that the primary reads.
func (a *app) settingsCopy() string {
	a.t.Helper()
	return a.awaitPrimary("1", 2).Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
}

func TestASharedConfigMapChangesOnlyForTheAppThatPassed(t *testing.T) {
	web := newFastApp(t)
	api := web.neighbour("api").makeFast()
	web.addSwitch(v1beta1.RolloutHook)
	web.apply(settingsWithMessage("old"))
	for _, a := range []*app{web, api} {
		a.readSettings()
		a.install()
	}

	web.apply(settingsWithMessage("new"))
	api.awaitRun(1, v1beta1.OutcomePromoted)
	web.awaitRun(1, v1beta1.OutcomeRolledBack)
	api.awaitObject(configMapKind, api.settingsCopy(), fieldIs("data.MESSAGE", "new"))
	web.awaitObject(configMapKind, web.settingsCopy(), fieldIs("data.MESSAGE", "old"))
}

func TestThePodsOnTrialHaveTheNewestConfig(t *testing.T) {
	a := newFastApp(t)
	promote := a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.readSettings()
	a.install(settingsWithMessage("first"), a.ingressRoute("TraefikService"))
	awaitMessages := func(primary, canary string) {
		t.Helper()
		assert.Eventually(a.t, waitLimit, func() error {
			served := a.send(12).ByMessage()
			return assert.ErrorUnless(len(served) == 2 && served[primary] > 0 && served[canary] > 0,
				"served %v, want %s and %s", served, primary, canary)
		})
	}

	a.apply(settingsWithMessage("second"))
	awaitMessages("first", "second")
	a.apply(settingsWithMessage("third"))
	a.awaitRun(1, v1beta1.OutcomeWithdrawn)
	awaitMessages("first", "third")
	promote.Store(true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitObject(configMapKind, a.settingsCopy(), fieldIs("data.MESSAGE", "third"))
}

func TestTrackedConfigIsCopiedAndTheRestIsShared(t *testing.T) {
	a := newFastApp(t)
	assert.Must(t, yaml.UnmarshalStrict([]byte(`
- {name: a, configMap: {name: files}}
- {name: b, projected: {sources: [{secret: {name: login}}]}}
- {name: c, secret: {secretName: registry}}
- {name: d, configMap: {name: live}}
- {name: e, configMap: {name: extras, optional: true}}
`), &a.deployment.Spec.Template.Spec.Volumes))
	a.install(
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {text: x}, binaryData: {blob: AAE=}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: login}, type: kubernetes.io/basic-auth, stringData: `+
			`{username: me}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, stringData: `+
			`{.dockerconfigjson: "{}"}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: live, annotations: {flagger.app/config-tracking: `+
			`disabled}}, data: {level: info}}`)
	volumes := a.awaitPrimary("1", 2).Spec.Template.Spec.Volumes
	a.awaitObject(configMapKind, volumes[0].ConfigMap.Name, fieldIs("immutable", "true"), fieldIs("data", "{text: x}"),
		fieldIs("binaryData", "{blob: AAE=}"))
	a.awaitObject(secretKind, volumes[1].Projected.Sources[0].Secret.Name,
		fieldIs("immutable", "true"), fieldIs("type", "kubernetes.io/basic-auth"), fieldIs("data", "{username: bWU=}"))
	if got := []string{
		volumes[2].Secret.SecretName, volumes[3].ConfigMap.Name, volumes[4].ConfigMap.Name,
	}; fmt.Sprint(got) != "[registry live extras]" {
		t.Errorf("the primary reads %v, want the originals", got)
	}

	a.patchObject(configMapKind, "files", "binaryData: {blob: AAI=}")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(configMapKind, a.awaitPrimary("1", 2).Spec.Template.Spec.Volumes[0].ConfigMap.Name,
		fieldIs("binaryData", "{blob: AAI=}"))
	for _, revision := range a.generated(revisionKind) {
		if strings.Contains(fmt.Sprint(revision.Object), "bWU=") {
			t.Errorf("ControllerRevision %s holds a Secret's data", revision.GetName())
		}
	}
}

func TestMissingConfigHoldsAReleaseUntilItExists(t *testing.T) {
	a := newFastApp(t)
	a.install()
	a.readSettings()
	a.push("2")
	if p := a.awaitProblem("ConfigNotFound"); !strings.Contains(p.Message, "ConfigMap "+a.namespace+"/settings") {
		t.Errorf("the problem is %q, want it to name the ConfigMap", p.Message)
	}
	a.assertRunCount(0)

	a.apply(settingsWithMessage("here"))
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 2)
}

func TestALostConfigCopyIsMadeAgainOnlyFromTheSameData(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.ConfirmRolloutHook)
	a.readSettings()
	a.install(settingsWithMessage("promoted"))
	name := a.settingsCopy()
	old := a.awaitObject(configMapKind, name)
	a.deleteObject(configMapKind, name)
	a.awaitObject(configMapKind, name, uidIsNot(old.GetUID()), fieldIs("data.MESSAGE", "promoted"))

	a.apply(settingsWithMessage("unjudged"))
	a.deleteObject(configMapKind, name)
	a.awaitProblem("ConfigCopyLost")
	a.awaitNoObject(configMapKind, name)

	a.apply(settingsWithMessage("promoted"))
	a.awaitObject(configMapKind, name, fieldIs("data.MESSAGE", "promoted"))
	a.awaitProblemGone("ConfigCopyLost")
}
