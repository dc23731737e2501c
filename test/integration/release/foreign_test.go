package release

import (
	"errors"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// foreignManifests holds someone else's object of each kind. Each takes a name and labels.
var foreignManifests = map[objectKind]string{
	serviceKind: `{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {%s}}, spec: {selector: {app: other}, ` +
		`ports: [{port: 1}]}}`,
	configMapKind: `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {%s}}, data: {MESSAGE: planted}}`,
	secretKind:    `{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {%s}}, stringData: {key: theirs}}`,
	hpaKind: `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s, labels: {%s}},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}, maxReplicas: 3}}`,
	traefikServiceKind: `{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: %s, labels: {%s}},
  spec: {weighted: {services: [{name: other, port: 1}]}}}`,
	deploymentKind: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, labels: {%s}},
    spec: {replicas: 0, selector: {matchLabels: {app: other}},
  template: {metadata: {labels: {app: other}}, spec: {containers: [{name: app, image: "other:1"}]}}}}`,
}

const ourLabelOnWeb = "haldane.dev/canary: web"

func (a *app) createForeignObjects(kind objectKind, name, labels string) {
	a.t.Helper()
	a.apply(fmt.Sprintf(foreignManifests[kind], name, labels))
}

func (a *app) assertNeverWritten(kind objectKind, name string) {
	a.t.Helper()
	a.awaitObject(kind, name, fieldIs("metadata.ownerReferences", "null"))
	assert.Equal(a.t, "writes to "+name, a.requestsWhere(func(r sandbox.Request) bool {
		return r.Namespace == a.namespace && r.Resource == kind.Resource && r.Name == name && r.IsWrite() &&
			r.Code < 300
	}), []sandbox.Request{})
}

func TestAForeignObjectUnderThePrimarysNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, kind := range []objectKind{deploymentKind, serviceKind, hpaKind} {
		for variant, labels := range map[string]string{"plain": "", "with our label": ourLabelOnWeb} {
			t.Run(kind.Resource+" "+variant, func(t *testing.T) {
				a := newFastApp(t)
				a.createForeignObjects(kind, "web-primary", labels)
				a.applyObject(a.deployment)
				a.apply(a.useHPA(1, 3))
				a.applyObject(a.canary)
				assert.Contains(t, a.awaitProblem("NameTaken").Message, "/web-primary exists and is not this Canary's")
				a.awaitEvent("is not this Canary's")
				a.assertNeverWritten(kind, "web-primary")
			})
		}
	}
}

func TestOurLabelOnAForeignObjectDoesNotGetItPruned(t *testing.T) {
	a := newFastApp(t)
	for kind := range foreignManifests {
		a.createForeignObjects(kind, "theirs", ourLabelOnWeb)
	}
	a.install(a.useHPA(1, 3))
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitParked()
	for kind := range foreignManifests {
		a.assertNeverWritten(kind, "theirs")
	}
}

func TestAConfigMapPlantedUnderACopysNameNeverReachesThePrimary(t *testing.T) {
	a := newFastApp(t)
	// A copy's name depends on no namespace, so a twin shows what it will be.
	twin := newAppOn(t, a.cluster).makeFast()
	twin.readSettings()
	twin.install(settingsWithMessage("new"))
	name := twin.settingsCopy()

	a.readSettings()
	a.install(settingsWithMessage("old"))
	a.createForeignObjects(configMapKind, name, ourLabelOnWeb)
	a.apply(settingsWithMessage("new"))
	assert.Contains(t, a.awaitProblem("NameTaken").Message, "ConfigMap "+a.namespace+"/"+name, "delete it")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.assertRunCount(0)
	a.assertNeverWritten(configMapKind, name)

	a.deleteObject(configMapKind, name)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(configMapKind, a.settingsCopy(), fieldIs("metadata.name", name), fieldIs("data.MESSAGE", "new"))
}

// The cache can be older than an object that someone has just made, as when one deploy brings
// the app's Service together with its Canary.
func TestAnObjectThatTheCacheHasNotSeenIsNotOverwritten(t *testing.T) {
	a := newApp(t)
	a.createForeignObjects(serviceKind, "theirs", "")
	applier := kube.NewCache(a.dynamic, nil, "", nil).Applier()
	apply := func(name string) error {
		u := service.Services.New(a.namespace, name)
		assert.Must(t, unstructured.SetNestedField(u.Object, []any{map[string]any{"port": int64(1)}}, "spec", "ports"))
		fields.Set(u.Object, "web-primary", "spec", "selector", "app")
		return applier.Do(t.Context(), kube.Apply(service.Services.Resource, nil, u))
	}
	assert.Must(t, apply("ours"))
	if err := apply("theirs"); !errors.Is(err, kube.ErrStale) {
		t.Errorf("the write returned %v, want %v", err, kube.ErrStale)
	}
	a.awaitObject(serviceKind, "theirs", fieldIs("spec.selector", "{app: other}"))
}
