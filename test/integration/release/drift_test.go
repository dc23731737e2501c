package release

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	driftReason    = "PrimaryDrifted"
	setMaintenance = "{spec: {containers: [{name: app, env: [{name: MAINTENANCE, value: hush}]}]}}"
	rolloutRestart = `{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2026-01-02T03:04:05Z"}}}`
)

// editPrimary patches the primary's pod template as kubectl does, and returns the template that results.
func (a *app) editPrimary(kind objectKind, manager, template string) map[string]any {
	a.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("spec: {template: " + template + "}"))
	assert.Must(a.t, err)
	u, err := a.objects(kind).Patch(a.t.Context(), a.name+"-primary", types.StrategicMergePatchType, patch,
		metav1.PatchOptions{FieldManager: manager})
	assert.Must(a.t, err)
	return podTemplateOf(u)
}

func podTemplateOf(u *unstructured.Unstructured) map[string]any {
	return fields.Map(u.Object, "spec", "template")
}

// awaitDrift returns the notice of drift once it has some text.
func (a *app) awaitDrift(text string) (notice v1beta1.Problem) {
	a.t.Helper()
	a.awaitStatus("a notice of "+text, func(s v1beta1.CanaryStatus) bool {
		return slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool {
			notice = p
			return p.Reason == driftReason && strings.Contains(p.Message, text)
		})
	})
	return notice
}

// templatesSince returns each pod template that the primary has had in a log, without repeats.
func (a *app) templatesSince(kind objectKind, log *versionLog, first map[string]any) []map[string]any {
	a.t.Helper()
	latest := a.awaitObject(kind, a.name+"-primary")
	a.awaitVersion(log, latest.GetName(), "is the latest", func(v objectVersion) bool {
		return v.GetGeneration() >= latest.GetGeneration()
	})
	templates := []map[string]any{first}
	for _, v := range log.of(latest.GetName()) {
		templates = append(templates, podTemplateOf(v.Unstructured))
	}
	return slices.CompactFunc(templates, func(x, y map[string]any) bool { return kube.Hash(x) == kube.Hash(y) })
}

func TestWhatOthersAddToThePrimaryIsReportedAndStaysUntilAPromotion(t *testing.T) {
	t.Parallel()
	kinds := map[string]objectKind{"Deployment": deploymentKind, "DaemonSet": daemonSetTargetKind}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			a.canary.Spec.TargetRef.Kind, a.analysis().Threshold = name, 1
			pass := a.addSwitch(v1beta1.PreRolloutHook)
			deploy := func(tag string) {
				a.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {
					selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [
					{name: app, image: "app:%s", ports: [{name: http, containerPort: 8080}]}]}}}}`, name, tag))
			}
			deploy("1")
			a.applyObject(a.canary)
			a.awaitPhase(v1beta1.PhaseInitialized)
			judged := podTemplateOf(a.awaitObject(kind, "web-primary"))
			fields.Items(fields.Map(judged, "spec"), "containers")[0]["image"] = "app:3"

			a.editPrimary(kind, "kubectl-set", setMaintenance)
			notice := a.awaitDrift("MAINTENANCE")
			assert.Equal(t, "the notice", notice, v1beta1.Problem{
				Reason: driftReason, Effect: v1beta1.EffectNone,
				Message: fmt.Sprintf(`%[1]s %[2]s/web-primary has more in its pod template than was promoted: `+
					`"kubectl-set" added spec.containers[app].env[MAINTENANCE]. `+
					`The next promotion removes that: to keep it, put it in %[1]s %[2]s/web`, name, a.namespace),
			})
			a.apply(`{apiVersion: apps/v1, kind: ` + name + `, metadata: {name: web-primary},
				spec: {template: {metadata: {labels: {debug: "true"}},
					spec: {volumes: [{name: dump, emptyDir: {}}]}}}}`)
			drifted := a.editPrimary(kind, "kubectl-edit", `{metadata: {annotations: {note: mine}}, spec: {
				nodeSelector: {kubernetes.io/os: linux}, tolerations: [{key: spot, operator: Exists}], containers: [
				{name: app, args: [-v], resources: {requests: {cpu: 1m}}}, {name: shell, image: "shell:1"}]}}`)
			log := a.recordVersions(kind)
			assert.Contains(t, a.awaitDrift("kubectl-edit").Message, "labels[debug]", "volumes[dump]",
				"annotations[note]", "nodeSelector", "tolerations", "[app].args", "[app].resources.requests", "[shell]")

			deploy("2")
			a.awaitRun(1, v1beta1.OutcomeRolledBack)
			assert.Equal(t, "the template after a rollback", podTemplateOf(a.awaitObject(kind, "web-primary")), drifted)

			pass.Store(true)
			deploy("3")
			a.awaitRun(2, v1beta1.OutcomePromoted)
			assert.Equal(t, "the primary's templates", a.templatesSince(kind, log, drifted),
				[]map[string]any{drifted, judged})
			a.awaitProblemGone(driftReason)
		})
	}
}

// The policy adds a container to the primary alone, and stamps each of the controller's writes differently.
func TestAPolicyAndARestartAreNoDriftAndCauseNoSecondRollout(t *testing.T) {
	a := newFastApp(t)
	var stamps atomic.Int64
	a.mutate(func(r *admissionv1.AdmissionRequest) (patch jsonPatch) {
		var d appsv1.Deployment
		if json.Unmarshal(r.Object.Raw, &d) != nil || d.Name != "web-primary" {
			return nil
		}
		if strings.Contains(r.UserInfo.Username, "haldane") {
			patch = jsonPatch{{"add", "/spec/template/metadata/labels/checked", fmt.Sprint(stamps.Add(1))}}
		}
		if len(d.Spec.Template.Spec.Containers) == 1 {
			agent := corev1.Container{Name: "agent", Image: "agent:1"}
			patch = append(patch, jsonPatchOp{"add", "/spec/template/spec/containers/-", agent})
		}
		return patch
	}, "deployments")
	a.canary.Spec.SkipAnalysis = true
	a.deployment.Spec.Template.Annotations = map[string]string{ // the target has been restarted too
		"kubectl.kubernetes.io/restartedAt": "2025-01-02T03:04:05Z",
	}
	a.install()

	a.editPrimary(deploymentKind, "Reloader", `{metadata: {annotations: {reloader.stakater.com/last-reloaded-from: x}},
		spec: {containers: [{name: app, env: [{name: STAKATER_SETTINGS_CONFIGMAP, value: x}]}]}}`)
	restarted := a.editPrimary(deploymentKind, "kubectl-rollout", rolloutRestart)
	log := a.recordVersions(deploymentKind)
	a.awaitPass()
	for i, tag := range []string{"2", "3"} {
		a.push(tag)
		a.awaitRun(int64(i+1), v1beta1.OutcomeSkippedAnalysis)
	}
	a.awaitPass()
	assert.Equal(t, "the number of templates", len(a.templatesSince(deploymentKind, log, restarted)), 3)
	assert.Equal(t, "the containers", len(a.awaitPrimary("3", 2).Spec.Template.Spec.Containers), 2)
	for _, s := range a.statuses.all() {
		assert.Equal(t, "the problems", s.Problems, nil)
	}
}

func TestARotationKeepsWhatOthersAddedToThePrimary(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Threshold = 1
	a.addSwitch(v1beta1.PreRolloutHook)
	a.readToken()
	a.install(secretWithMessage("first"), a.ingressRoute("TraefikService"))
	a.editPrimary(deploymentKind, "kubectl-set", setMaintenance)
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)

	a.setKey("MESSAGE", "second")
	a.awaitServed("second")
	a.awaitStatus("the end of the rotation", func(s v1beta1.CanaryStatus) bool { return s.Rotation == nil })
	assert.Contains(t, fmt.Sprint(a.awaitPrimary("1", 2).Spec.Template.Spec.Containers[0].Env), "MAINTENANCE")
	a.awaitDrift("MAINTENANCE")
}

func takeOverDrift(a *app) {
	a.readSettings()
	a.applyObject(a.canary)
	a.flaggerCopiesSettings("hello")
	a.flaggerInitializes(settingsWithMessage("hello"))
	a.editPrimary(deploymentKind, "kubectl-set", setMaintenance)
	assertPrimaryUnchanged := a.watchSpecs(deploymentKind, "web-primary")

	a.startOwnController()
	a.awaitTakenOver(v1beta1.PhaseInitialized)
	a.awaitDrift("MAINTENANCE")
	a.patchObject(configMapKind, "settings-primary", "data: {EXTRA: mine}")
	assert.Must(a.t, a.controller.Stop())
	seen := len(a.statuses.all())
	a.startOwnController()
	a.awaitPass()
	for _, s := range a.statuses.all()[seen:] {
		assert.Equal(a.t, "the number of problems after a restart", len(s.Problems), 1)
	}
	assertPrimaryUnchanged()
	a.assertRunCount(0)

	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	template := a.awaitPrimary("2", 2).Spec.Template
	assert.Equal(a.t, "the variables", template.Spec.Containers[0].Env, a.container().Env)
	assert.Equal(a.t, "the annotations", template.Annotations, nil)
	a.awaitObject(configMapKind, template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name,
		fieldIs("data", "{MESSAGE: hello}"), fieldIs("immutable", "true"))
	a.awaitProblemGone(driftReason)
}
