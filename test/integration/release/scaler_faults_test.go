package release

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func (a *app) awaitMessageWith(parts ...string) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus(fmt.Sprintf("a message with %q", parts), func(s v1beta1.CanaryStatus) bool {
		for _, part := range parts {
			if !strings.Contains(s.Message, part) {
				return false
			}
		}
		return true
	})
}

// lockScaler has a policy refuse every update of a scaler, until the returned function is called.
func (a *app) lockScaler(kind objectKind, name string) (unlock func()) {
	a.t.Helper()
	a.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules:
    - {apiGroups: [keda.sh, autoscaling], apiVersions: ["*"], operations: [UPDATE],
      resources: [scaledobjects, horizontalpodautoscalers], resourceNames: [%[2]s]}
  validations: [{expression: "false", message: scalers are locked}]
`, a.namespace, name), fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, a.namespace))
	assert.Eventually(a.t, waitLimit, func() error {
		patch := []byte(`{"metadata": {"labels": {"a": "b"}}}`)
		dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := a.objects(kind).Patch(a.t.Context(), name, types.MergePatchType, patch, dryRun)
		return assert.ErrorUnless(err != nil && strings.Contains(err.Error(), "locked"), "an update gives %v", err)
	})
	return func() {
		bindings := a.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
		assert.Must(a.t, bindings.Delete(a.t.Context(), a.namespace, metav1.DeleteOptions{}))
	}
}

func TestTheHandoverWaitsForThePrimarysScaler(t *testing.T) {
	a := newFastApp(t)
	const hpas = "count/horizontalpodautoscalers.autoscaling"
	a.applyObject(a.deployment)
	a.apply(a.useHPA(2, 9),
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: scalers}, spec: {hard: {`+hpas+`: "1"}}}`)
	quotas := a.Client.CoreV1().ResourceQuotas(a.namespace)
	assert.Eventually(a.t, waitLimit, func() error {
		quota, err := quotas.Get(t.Context(), "scalers", metav1.GetOptions{})
		return assert.ErrorUnless(err == nil && len(quota.Status.Used) > 0, "the quota is not in force: %v", err)
	})
	a.applyObject(a.canary)

	waiting := a.awaitMessageWith("HorizontalPodAutoscaler "+a.namespace+"/web-primary", "exceeded quota")
	assert.Equal(t, "the phase", waiting.Phase, v1beta1.PhaseInitializing)
	assert.Equal(t, "the drain", waiting.Drain, nil)
	a.awaitObject(deploymentKind, "web", fieldIs("spec.replicas", "2"))

	assert.Must(t, quotas.Delete(t.Context(), "scalers", metav1.DeleteOptions{}))
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.awaitObject(hpaKind, "web-primary")
}

func TestTheCanaryGetsNoTrafficWhileAScalerCannotBeHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind   objectKind
		locked string
	}{
		"the pause stays":              {scaledObjectKind, "web"},
		"the canary's floor is unset":  {hpaKind, "web"},
		"the primary's floor is unset": {hpaKind, "web-primary"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newFastApp(t)
			a.deployment.Spec.Replicas = new(int32(4))
			if c.kind == hpaKind {
				a.install(a.useHPA(1, 9))
				a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "1"))
			} else {
				a.install(a.useScaledObject("minReplicaCount: 1"))
				a.awaitObject(scaledObjectKind, "web", scalerParked)
			}
			a.awaitParked()
			unlock := a.lockScaler(c.kind, c.locked)

			a.push("2")
			a.awaitDeployment("web", func(d *appsv1.Deployment) error {
				return assert.ErrorUnless(d.Status.AvailableReplicas > 0, "no pod is ready")
			})
			a.awaitMessageWith("waiting for", "/"+c.locked+" to keep", "scalers are locked")
			assert.Equal(t, "the weights", a.statuses.weights(), []int32{0})

			unlock()
			a.awaitRun(1, v1beta1.OutcomePromoted)
		})
	}
}

// The sandbox has no metrics API, so every metric gives nothing.
func TestThePrimaryKeepsItsSizeWhileItsHPAsMetricGivesNothing(t *testing.T) {
	a := newFastApp(t)
	const perPod = `metrics: [{type: Pods, pods: {metric: {name: requests},
		target: {type: AverageValue, averageValue: "10"}}}]`
	a.install(strings.Replace(a.useHPA(1, 9), hpaRules, perPod, 1))

	assert.Contains(t, a.awaitProblem("ScalerNoData").Message, "no data from metric requests", "2 or more pods")
	a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "2"))

	a.canary.Spec.AutoscalerRef.OptionalTriggers = []string{"requests"}
	a.applyObject(a.canary)
	a.awaitObject(hpaKind, "web-primary", fieldIs("spec.minReplicas", "1"))
}

func TestTheCopyIsOneThatKEDATakesAndReads(t *testing.T) {
	a := newFastApp(t)
	manifest := a.useScaledObject(`minReplicaCount: 2,
		triggers: [{type: cpu, metricType: Utilization, metadata: {value: "70"}}]`)
	a.canary.Spec.AutoscalerRef.PrimaryScalerReplicas = &v1beta1.ScalerReplicas{MinReplicas: new(int32(0))}
	a.install(manifest)
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.minReplicaCount", "1"))
	assert.Contains(t, a.awaitProblem("ScalerBounds").Message, "cpu and memory")

	const triggers = `[{name: stats, type: metrics-api,
		metadata: {url: "http://%s/load", valueLocation: load, targetValue: "5"}},
		{name: jobs, type: rabbitmq, metadata: {queueName: jobs}}]`
	a.apply(a.useScaledObject("minReplicaCount: 2, triggers: " + fmt.Sprintf(triggers, "stats")))
	a.canary.Spec.AutoscalerRef.PrimaryScalerQueries = map[string]string{
		"stats": "http://stable-stats/load", "jobs": "other",
	}
	a.applyObject(a.canary)
	a.awaitObject(scaledObjectKind, "web-primary", fieldIs("spec.triggers", fmt.Sprintf(triggers, "stable-stats")))
	assert.Contains(t, a.awaitProblem("ScalerQueryIgnored").Message, `"jobs"`, "rabbitmq")
}
