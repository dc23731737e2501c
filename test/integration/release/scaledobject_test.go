package release

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// useScaledObject names a ScaledObject in the Canary, and returns its manifest, with further spec fields.
func (a *app) useScaledObject(fields string) string {
	a.canary.Spec.AutoscalerRef = &v1beta1.AutoscalerReference{
		APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Name: a.name,
	}
	a.canary.Spec.AutoscalerRef.OptionalTriggers = []string{"*"} // no KEDA runs, to see that they give data
	if !strings.Contains(fields, "triggers:") {
		fields += ", triggers: [" + prometheusTrigger(a.PrometheusURL, `sum(hits{app="web"})`) + "]"
	}
	return fmt.Sprintf(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec: {scaleTargetRef: {name: %[1]s}, %[2]s}
`, a.name, fields)
}

func prometheusTrigger(server, query string) string {
	return fmt.Sprintf(`{type: prometheus, metadata: {serverAddress: %q, threshold: "10", query: %q}}`, server, query)
}

// pausedBy wants exactly these of KEDA's annotations, given as name=value without their prefix.
func pausedBy(pauses ...string) objectCheck {
	return func(u *unstructured.Unstructured) error {
		got, want := map[string]string{}, map[string]string{}
		for key, value := range u.GetAnnotations() {
			if name, ok := strings.CutPrefix(key, "autoscaling.keda.sh/"); ok {
				got[name] = value
			}
		}
		for _, pause := range pauses {
			name, value, _ := strings.Cut(pause, "=")
			want[name] = value
		}
		return assert.ErrorUnless(maps.Equal(got, want), "ScaledObject %s has pauses %v, want %v",
			u.GetName(), got, want)
	}
}

var (
	scalerParked  = pausedBy("paused-replicas=0")
	scalerOnTrial = pausedBy("paused-scale-in=true")
	scalerRunning = pausedBy()
)

func TestScaledObjectIsResumedForARunAndPausedAfterEitherOutcome(t *testing.T) {
	a := newFastApp(t)
	promote, abort := a.addSwitch(v1beta1.ConfirmPromotionHook), a.addSwitch(v1beta1.RollbackHook)
	scalers := a.recordVersions(scaledObjectKind)
	a.deployment.Spec.Replicas = new(int32(4))
	a.install(a.useScaledObject("minReplicaCount: 1, idleReplicaCount: 0, maxReplicaCount: 9"))
	atRest := func() {
		t.Helper()
		a.awaitObject(scaledObjectKind, "web", scalerParked)
		a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "1"),
			fieldIs("spec.idleReplicaCount", "0"))
		a.awaitParked()
	}
	onTrial := func() {
		t.Helper()
		a.awaitPhase(v1beta1.PhaseWaitingPromotion)
		a.awaitObject(scaledObjectKind, "web", scalerOnTrial)
		a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "4"),
			fieldIs("spec.idleReplicaCount", "null"))
		a.awaitObject(deploymentKind, "web", fieldIs("status.readyReplicas", "2"))
	}
	atRest()

	a.push("2")
	onTrial()
	abort.Store(true)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	atRest()

	abort.Store(false)
	a.push("3")
	onTrial()
	promote.Store(true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
	atRest()
	a.awaitPrimary("3", 4)
	a.assertAlways(scalers, "web-primary", scalerRunning)
	a.assertAlways(scalers, "web", fieldIs("metadata.generation", "1"))
}

func TestDeletedScaledObjectCopyComesBackRunning(t *testing.T) {
	a := newFastApp(t)
	scalers := a.recordVersions(scaledObjectKind)
	a.install(a.useScaledObject("minReplicaCount: 2"))
	a.awaitObject(scaledObjectKind, "web", scalerParked)
	old := a.awaitObject(scaledObjectKind, "web-primary")

	a.deleteObject(scaledObjectKind, "web-primary")
	a.awaitObject(scaledObjectKind, "web-primary", uidIsNot(old.GetUID()), scalerRunning,
		fieldIs("spec.scaleTargetRef.name", "web-primary"))
	a.assertAlways(scalers, "web-primary", scalerRunning)
}

// addScaledObjectField adds spec.fromANewerKEDA to the CRD, as an upgrade of KEDA would.
func (a *app) addScaledObjectField() {
	a.t.Helper()
	crds := schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	}
	const patch = `[{"op": "add", "path": ` +
		`"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/fromANewerKEDA", "value": {"type": ` +
		`"string"}}]`
	_, err := a.dynamic.Resource(crds).Patch(a.t.Context(), "scaledobjects.keda.sh", types.JSONPatchType, []byte(patch),
		metav1.PatchOptions{})
	assert.Must(a.t, err)
}

// It is not parallel, since a change to a CRD interrupts the watches on its kind.
func TestEveryScaledObjectFieldSurvivesARelease(t *testing.T) {
	assert.Must(t, sharedOnce())
	a := newAppOn(t, shared).makeFast()
	a.addScaledObjectField()
	const common = `fromANewerKEDA: kept, pollingInterval: 7, cooldownPeriod: 70, initialCooldownPeriod: 17,
    minReplicaCount: 2, maxReplicaCount: 8,
  fallback: {behavior: static, failureThreshold: 3, replicas: 5},
  advanced: {scalingModifiers: {formula: "jobs * 2", target: "4"},
    horizontalPodAutoscalerConfig: {name: %s, behavior: {scaleDown: {stabilizationWindowSeconds: 30}}}},
  triggers: [{type: rabbitmq, name: jobs, useCachedMetrics: true, metricType: AverageValue, metadata: {queueName: web},
    authenticationRef: {name: web, kind: ClusterTriggerAuthentication}}]`
	manifest := a.useScaledObject(fmt.Sprintf(common, "own"))
	assert.Eventually(a.t, waitLimit, func() error { return a.Apply(t.Context(), a.namespace, manifest) })
	a.install()
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)

	a.awaitObject(scaledObjectKind, "web", scalerParked,
		fieldIs("spec", "{scaleTargetRef: {name: web}, "+fmt.Sprintf(common, "own")+"}"))
	a.awaitObject(scaledObjectKind, "web-primary",
		fieldIs("spec", "{scaleTargetRef: {name: web-primary}, "+fmt.Sprintf(common, "own-primary")+"}"))
	a.awaitProblem("ScalerSignalShared")
}

func TestScaledObjectEditsReachThePrimaryWithNoRelease(t *testing.T) {
	a := newFastApp(t)
	a.install(a.useScaledObject("minReplicaCount: 2, maxReplicaCount: 5, pollingInterval: 9"))

	a.apply(a.useScaledObject("minReplicaCount: 2, maxReplicaCount: 50"))
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.maxReplicaCount", "50"),
		fieldIs("spec.pollingInterval", "null"))
	a.awaitObject(scaledObjectKind, "web", scalerParked)

	a.canary.Spec.AutoscalerRef.PrimaryScalerReplicas = &v1beta1.ScalerReplicas{
		MinReplicas: new(int32(0)), MaxReplicas: new(int32(7)),
	}
	a.applyObject(a.canary)
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "0"),
		fieldIs("spec.maxReplicaCount", "7"))
	a.assertRunCount(0)
}

func TestOnlyReferencesToTheWorkloadChangeInScalerQueries(t *testing.T) {
	a := newFastApp(t)
	var source, want []string
	for _, queries := range [][2]string{
		{`sum(hits{service="web-canary"})`, `sum(hits{service="web-primary"})`},
		{`sum(rate(web_requests_total{app="web"}[1m]))`, `sum(rate(web_requests_total{app="web-primary"}[1m]))`},
		{`sum(hits{namespace="web",app="web"})`, `sum(hits{namespace="web",app="web-primary"})`},
		{`sum(hits{app="web",queue="webhooks"})`, `sum(hits{app="web-primary",queue="webhooks"})`},
		{`sum(hits{app="web-primary"})`, `sum(hits{app="web-primary"})`},
	} {
		source, want = append(source, prometheusTrigger(a.PrometheusURL, queries[0])), append(want,
			prometheusTrigger(a.PrometheusURL, queries[1]))
	}
	named := func(query string) string { return "{name: own, " + prometheusTrigger(a.PrometheusURL, query)[1:] }
	source, want = append(source, named(`hits{app="web"}`)), append(want, named(`hits{track="stable"}`))
	manifest := a.useScaledObject("triggers: [" + strings.Join(source, ", ") + "]")
	a.canary.Spec.AutoscalerRef.PrimaryScalerQueries = map[string]string{
		"own": `hits{track="stable"}`, "misspelt": "vector(1)",
	}
	a.install(manifest)

	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.triggers", "["+strings.Join(want, ", ")+"]"))
	a.awaitObject(scaledObjectKind, "web", fieldIs("spec.triggers", "["+strings.Join(source, ", ")+"]"))
	if p := a.awaitProblem("UnknownTrigger"); !strings.Contains(p.Message, "misspelt") {
		t.Errorf("the problem is %q, want it to name the entry", p.Message)
	}
}

func TestAUsersOwnPauseIsKeptAndReachesThePrimary(t *testing.T) {
	a := newFastApp(t)
	a.install(a.useScaledObject("minReplicaCount: 2"))
	a.awaitObject(scaledObjectKind, "web", scalerParked)

	a.patchObject(scaledObjectKind, "web", `metadata: {annotations: {autoscaling.keda.sh/paused-scale-in: "true"}}`)
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitObject(scaledObjectKind, "web", pausedBy("paused-replicas=0", "paused-scale-in=true"))
	a.awaitObject(scaledObjectKind, "web-primary", pausedBy("paused-scale-in=true"))

	a.patchObject(scaledObjectKind, "web", `metadata: {annotations: {autoscaling.keda.sh/paused-scale-in: null, `+
		`autoscaling.keda.sh/paused-replicas: "3"}}`)
	a.awaitObject(scaledObjectKind, "web-primary", pausedBy("paused-replicas=3"))
	a.awaitObject(scaledObjectKind, "web", pausedBy("paused-replicas=3"))

	a.patchObject(scaledObjectKind, "web", `metadata: {annotations: {autoscaling.keda.sh/paused-replicas: null}}`)
	a.awaitObject(scaledObjectKind, "web-primary", scalerRunning)
	a.awaitObject(scaledObjectKind, "web", scalerParked)
}

func TestAnAppAtZeroPodsIsReleased(t *testing.T) {
	a := newFastApp(t)
	promote := a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.deployment.Spec.Replicas = new(int32(0))
	a.install(a.useScaledObject("minReplicaCount: 0"))
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "0"))
	a.patchObject(deploymentKind, "web-primary", "spec: {replicas: 0}", "scale") // as KEDA would
	a.awaitPrimary("1", 0)

	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitObject(scaledObjectKind, "web", scalerOnTrial)
	a.awaitObject(deploymentKind, "web", fieldIs("status.readyReplicas", "1"))
	promote.Store(true)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 1)
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "0"))
}
