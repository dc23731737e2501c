package release

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// readFromSecretsStore has the app read a Secret that the Secrets Store CSI driver makes from one of its volumes.
func (a *app) readFromSecretsStore(secret string) {
	source := corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver: "secrets-store.csi.k8s.io", VolumeAttributes: map[string]string{"secretProviderClass": secret},
	}}
	a.deployment.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "vault", VolumeSource: source}}
	a.container().EnvFrom = []corev1.EnvFromSource{{
		SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}},
	}}
}

// syncSecret does as the driver does once a pod has the volume.
func (a *app) syncSecret(name, message string) {
	a.t.Helper()
	a.apply(`{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `,
		labels: {secrets-store.csi.k8s.io/managed: "true"}}, stringData: {MESSAGE: ` + message + `}}`)
}

func TestARunStartsThePodThatBringsItsSyncedSecret(t *testing.T) {
	a := newFastApp(t)
	a.install()
	a.awaitParked()

	a.readFromSecretsStore("vault")
	a.push("2")
	assert.Eventually(a.t, waitLimit,
		func() error { return assert.ErrorUnless(len(a.livePods("app=web")) > 0, "no pod mounts the volume") })
	a.syncSecret("vault", "first")
	a.awaitRun(1, v1beta1.OutcomePromoted)

	primary := a.awaitPrimary("2", 2)
	assert.Equal(t, "the primary's Secret", primary.Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name, "vault")
	a.assertRunCount(1)
}

func TestARevisionWithACopyOfASyncedSecretStandsUntilThatRotates(t *testing.T) {
	a := newFastApp(t)
	a.readFromSecretsStore("vault")
	a.install(opaqueSecret("vault", "", "MESSAGE: first")) // with no label, it is copied
	promoted := a.status().PromotedRevision

	a.syncSecret("vault", "first")
	a.analysis().Threshold++
	a.applyObject(a.canary)
	seen := a.awaitStatus("a pass since", func(s v1beta1.CanaryStatus) bool { return s.ObservedGeneration == 2 })
	assert.Equal(t, "the revision", seen.TakenRevision, promoted)

	a.syncSecret("vault", "second")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	primary := a.awaitPrimary("1", 2)
	assert.Equal(t, "the primary's Secret", primary.Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name, "vault")
	a.assertRunCount(1)
}
