package release

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const kib = 1 << 10

// assertLintRefuses fails the test unless lint finds the app's manifests too large, for a reason.
func (a *app) assertLintRefuses(reason string) {
	a.t.Helper()
	assert.Contains(a.t, a.inspect("lint", a.save(a.deployment, a.canary)), "TooLarge", reason, "exit 1")
}

func testLargestTemplate(a *app) {
	// Short entries cost the most in managedFields.
	a.deployment.Spec.Template.Annotations = map[string]string{}
	for i := range 2000 {
		a.deployment.Spec.Template.Annotations[fmt.Sprint("k", i)] = "v"
	}
	a.container().Env = []corev1.EnvVar{{Name: "PADDING", Value: "x"}}
	a.install()
	stored := workload.Template(fields.Map(a.awaitObject(deploymentKind, "web").Object, "spec", "template")).Normal()
	room := 384*kib - len(asJSON(a.t, stored))

	a.container().Env[0].Value = strings.Repeat("x", 1+room+1)
	a.push("2")
	assert.Contains(a.t, a.awaitProblem("TooLarge").Message, "spec.template is 385 KiB, and the limit is 384 KiB")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.assertRunCount(0)

	a.container().Env[0].Value = strings.Repeat("x", 1+room)
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitPrimary("2", 2)

	a.container().Env[0].Value += strings.Repeat("x", kib) // a manifest lacks the API server's defaults
	a.assertLintRefuses("the limit is 384 KiB")
}

func TestTooManyImagesOrConfigMapsAreRefused(t *testing.T) {
	a := newFastApp(t)
	a.install()
	pod := &a.deployment.Spec.Template.Spec
	pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: strings.Repeat("x", 16*kib)})
	a.push("2")
	assert.Contains(t, a.awaitProblem("TooLarge").Message, "images come to 17 KiB, and the limit is 16 KiB")
	a.assertRunCount(0)

	pod.Containers = pod.Containers[:1]
	lint := func(count int) string {
		manifests := []any{a.deployment, a.canary}
		a.container().EnvFrom = nil
		for i := range count {
			ref := corev1.LocalObjectReference{Name: fmt.Sprint("settings-", i)}
			a.container().EnvFrom = append(a.container().EnvFrom,
				corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: ref}})
			manifests = append(manifests, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+ref.Name+"}}")
		}
		return a.inspect("lint", a.save(manifests...))
	}
	assert.Contains(t, lint(256), "exit 0")
	assert.Contains(t, lint(257), "reads 257 tracked ConfigMaps and Secrets, and the limit is 256", "exit 1")
}

// padSpec makes the Canary's spec so many bytes, in the metadata of its first webhook.
func (a *app) padSpec(size int) error {
	spec := a.liveCanary().Spec
	spec.Analysis.Webhooks[0].Metadata = map[string]string{"padding": ""}
	padding := map[string]string{"padding": strings.Repeat("x", size-len(asJSON(a.t, spec)))}
	a.analysis().Webhooks[0].Metadata = padding
	patch, err := json.Marshal(jsonPatch{{"add", "/spec/analysis/webhooks/0/metadata", padding}})
	assert.Must(a.t, err)
	_, err = a.objects(canaryKind).Patch(a.t.Context(), a.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

func TestTheLargestCanaryIsServedAndOneThatGrowsInMidRunGivesUpItsTraffic(t *testing.T) {
	a := newFastApp(t)
	a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Interval = "1h" // each round writes the status, with which a large patch would keep conflicting
	a.install(a.ingressRoute("TraefikService"))
	assert.Must(t, a.padSpec(256*kib))
	a.push("2")
	a.awaitRound(1, 50)

	assert.Must(t, a.padSpec(256*kib+1))
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeWithdrawn).Reason, "is 257 KiB, and the limit is 256 KiB")
	a.awaitServing("1")
	a.awaitParked()
	a.assertLintRefuses("the limit is 256 KiB")

	assert.Must(t, a.padSpec(256*kib))
	a.awaitRound(2, 50)
	a.awaitServing("1", "2")
	// The largest that etcd takes leaves the status no room to grow.
	c := a.liveCanary()
	c.ManagedFields = nil // the API server drops them to make an object fit
	size := 1536*kib - (len(asJSON(a.t, c)) - len(asJSON(a.t, c.Spec)))
	for err := a.padSpec(size); err != nil; err = a.padSpec(size) {
		assert.Contains(t, err.Error(), "too large")
		if size -= 128; size < 1520*kib {
			t.Fatalf("the API server takes no large Canary: %v", err)
		}
	}
	a.awaitRouted(0)
	a.awaitServing("1")

	assert.Must(t, a.padSpec(256*kib))
	a.push("3")
	a.awaitStatus("a run of version 3", func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.Images[0] == "app:3"
	})
	a.pluginExits(cli.ExitOK, "promote", "web", "--full")
	a.awaitPrimary("3", 2)
}

func TestARouteTooLargeToTakeBackIsRefusedBeforeItSplits(t *testing.T) {
	a := newFastApp(t)
	a.useGateway()
	route := func(rules int) string {
		var headers []string
		for i := range rules {
			headers = append(headers, fmt.Sprintf("{name: h%d, value: %s}", i, strings.Repeat("x", 4000)))
		}
		rule := "{backendRefs: [{name: web, port: 80}], matches: [{headers: [" + strings.Join(headers, ", ") + "]}]}"
		return "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, " +
			"spec: {rules: [" + rule + ", " + rule + "]}}"
	}
	a.apply(route(16))
	a.applyObject(a.deployment)
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("TooLarge").Message, "HTTPRoute "+a.namespace+"/web", "the limit is 120 KiB")

	a.apply(route(15))
	a.awaitPhase(v1beta1.PhaseInitialized)
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
}
