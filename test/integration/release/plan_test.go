package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/plan"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// snapshot holds every object of the kinds that the controller writes, by "kind name".
type snapshot map[string]unstructured.Unstructured

func (a *app) snapshot() snapshot {
	a.t.Helper()
	s := snapshot{}
	for _, kind := range []objectKind{
		deploymentKind, serviceKind, revisionKind, configMapKind, secretKind, scaledObjectKind, traefikServiceKind,
	} {
		list, err := a.objects(kind).List(a.t.Context(), metav1.ListOptions{})
		assert.Must(a.t, err)
		for _, u := range list.Items {
			if u.GetName() != "kube-root-ca.crt" {
				s[u.GetKind()+" "+u.GetName()] = u
			}
		}
	}
	return s
}

// assertMatchesPlan waits until the cluster differs from a snapshot in just the objects that a plan names, and as
// it says.
func (a *app) assertMatchesPlan(before snapshot, p plan.Plan) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		after, planned := a.snapshot(), map[string]bool{}
		for _, c := range p.Changes {
			name := c.Kind + " " + c.Name
			planned[name] = true
			if err := matchesPlan(c, before[name], after[name]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if changed := withoutControllerFields(before[name]) != withoutControllerFields(
				after[name]); changed != planned[name] {
				return fmt.Errorf("%s has changed: %t; the plan says %t", name, changed, planned[name])
			}
		}
		return nil
	})
}

// withoutControllerFields leaves out what the cluster's own controllers write.
func withoutControllerFields(u unstructured.Unstructured) string {
	if u.Object == nil {
		return ""
	}
	annotations := u.GetAnnotations()
	delete(annotations, "deployment.kubernetes.io/revision")
	return kube.Hash([]any{
		u.Object["spec"], fields.Merge(u.GetLabels()), fields.Merge(annotations), u.GetOwnerReferences(),
	})
}

func matchesPlan(c plan.Change, before, after unstructured.Unstructured) error {
	specChanged := kube.Hash(before.Object["spec"]) != kube.Hash(after.Object["spec"])
	switch {
	case c.Object != nil:
		return assert.ErrorUnless(fields.Contains(after.Object["spec"], c.Object.Object["spec"]),
			"it has %v, and the plan %v", after.Object["spec"], c.Object.Object["spec"])
	case c.Verb == plan.Mark || c.Verb == plan.Modify:
		planned := slices.ContainsFunc(c.Fields, func(f plan.Field) bool { return strings.HasPrefix(f.Path, "spec.") })
		return assert.ErrorUnless(specChanged == planned, "its spec went from %v to %v, and the plan has %v",
			before.Object["spec"], after.Object["spec"], c.Fields)
	default:
		return nil
	}
}

func TestAPlanForetellsInitializationAndARelease(t *testing.T) {
	a := newFastApp(t)
	a.readSettings()
	a.container().EnvFrom = append(a.container().EnvFrom, corev1.EnvFromSource{
		SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "key"}},
	})
	a.applyObject(a.deployment)
	a.apply(a.useScaledObject("minReplicaCount: 2"), settingsWithMessage("hello"),
		opaqueSecret("key", "", "KEY: opensesame"),
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, "+
			"targetPort: http}]}}")
	a.awaitObject(deploymentKind, a.name, fieldIs("status.availableReplicas", "2"))
	file, reader, before := a.save(a.canary), a.asReader(`"*"`), a.snapshot()

	text := a.inspect("plan", "-f", file, "--objects", reader)
	assert.Contains(t, text, "/web: initialized", "+ Deployment web-primary", "+ Secret key-primary-",
		`spec.selector.app: "web" → "web-primary"`, "spec.replicas: 2 → 0",
		`target:  sum(hits{app="web"})`, `primary: sum(hits{app="web-primary"})`, "exit 0")
	report := inspectJSON[plan.Report](a, "plan", "-f", file, reader)
	if all := text + asJSON(t, report); strings.Contains(all, "opensesame") || strings.Contains(all, "b3BlbnNlc2FtZQ") {
		t.Errorf("the plan shows a Secret's data:\n%s", all)
	}
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.assertMatchesPlan(before, report.Canaries[0])
	assert.Contains(t, a.inspect("plan", reader), "/web: unchanged", "exit 0")

	a.deployment.Spec.Replicas = nil
	assert.Contains(t, a.inspect("plan", "-f", a.save(a.deployment), reader), "/web: unchanged")
	a.container().Image = "app:2"
	assert.Contains(t, a.inspect("plan", "-f", a.save(a.deployment), reader),
		"A release of app:2 would start (canary, by 50%)", "exit 0")
	a.canary.Spec.AutoscalerRef.Name = "lost"
	assert.Contains(t, a.inspect("plan", "-f", a.save(a.canary), reader), "/web: blocked", "/lost not found", "exit 1")

	assert.Contains(t, a.inspect("plan", "--controller-args=-mesh-provider=gatewayapi:v1 "+
		"-kubeconfig-service-mesh=/mesh"), "not planned", "is not read from here")

	noSecrets := a.asReader("canaries, deployments, services, controllerrevisions, configmaps, scaledobjects, " +
		"traefikservices")
	assert.Contains(t, a.inspect("plan", noSecrets), "/web: not planned", "you may not get Secret "+a.namespace+"/key",
		"exit 2")
	assert.Contains(t, a.inspect("plan", "-A", reader), "you may not list Canaries in all namespaces", "exit 2")
	assert.Contains(t, a.inspect("plan", "web", "--as=nobody"), "you may not get Canary", "exit 2")
}

func planPredictsTakeover(a *app) {
	const flaggers = `sum(hits{app="web"})`
	a.readSettings()
	a.flaggerInitializes(a.useScaledObject("minReplicaCount: 2"), settingsWithMessage("hello"),
		strings.Replace(settingsWithMessage("hello"), "settings", "settings-primary", 1))
	a.flaggerCopiesSettings("hello")
	a.flaggerCreates(scaledObjectKind,
		`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web-primary},
		spec: {scaleTargetRef: {name: web-primary}, minReplicaCount: 2, pollingInterval: 7, triggers: [%s]}}`,
		prometheusTrigger(a.PrometheusURL, flaggers))
	reader, before := a.asReader(`"*"`), a.snapshot()

	assert.Contains(a.t, a.inspect("plan", reader), "/web: taken over from Flagger", "spec.pollingInterval: 7 → (none)",
		"the primary keeps Flagger's query",
		"0 primaries would restart, and 0 releases would start", "exit 0")
	p := inspectJSON[plan.Report](a, "plan", reader).Canaries[0]
	a.container().Image, a.deployment.Spec.Replicas = "app:2", nil
	assert.Contains(a.t, a.inspect("plan", "-f", a.save(a.deployment), reader), "taken over",
		"0 primaries would restart, and 1 release would start")

	a.startOwnController()
	a.awaitTakenOver(p.Phase)
	a.assertMatchesPlan(before, p)
}
