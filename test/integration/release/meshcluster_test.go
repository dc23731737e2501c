package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var httpProxyKind = objectKind{Group: "projectcontour.io", Version: "v1", Resource: "httpproxies"}

// The Canary's own cluster has no node, so the target is a Service, and has no CRD of Contour's.
// The mesh's is the shared one, whose garbage collector would delete a route with an unknown owner.
func TestRoutesCanBeInAnotherCluster(t *testing.T) {
	t.Parallel()
	assert.Must(t, sharedOnce())
	assert.Must(t, routerCRDs())
	home := privateCluster(t, sandbox.Options{ControlPlaneOnly: true})
	assertAMeshThatCannotBeUsedStopsTheController(t, home)
	home.runController(t, "-kubeconfig-service-mesh", shared.ControllerKubeconfig)
	a := newAppOn(t, home).skipDrain()
	mesh := &app{cluster: shared, t: t, namespace: a.namespace, dynamic: dynamic.NewForConfigOrDie(shared.Config)}
	assert.Must(t,
		shared.Apply(t.Context(), "", `{apiVersion: v1, kind: Namespace, metadata: {name: `+a.namespace+`}}`))
	proxies := mesh.recordVersions(httpProxyKind)

	push := func(tag string) {
		t.Helper()
		a.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: v` + tag +
			`}, ports: [{port: 80}]}}`)
	}
	a.canary.Spec.TargetRef = v1beta1.LocalObjectReference{APIVersion: "v1", Kind: "Service", Name: "web"}
	a.canary.Spec.Provider, a.canary.Spec.RevertOnDeletion = "contour", new(true)
	healthy := a.addSwitch(v1beta1.RolloutHook)
	healthy.Store(true)
	push("1")
	a.applyObject(a.canary)
	a.awaitPhase(v1beta1.PhaseInitialized)

	// Contour's verdict is read from there too.
	const verdict = `status: {conditions: [{type: Valid, status: "%s", reason: A, message: no root includes it, ` +
		`lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
	mesh.patchObject(httpProxyKind, "web", fmt.Sprintf(verdict, "False"), "status")
	push("2")
	a.awaitStatus("a hold",
		func(s v1beta1.CanaryStatus) bool { return strings.HasSuffix(s.Message, "no root includes it") })
	mesh.patchObject(httpProxyKind, "web", fmt.Sprintf(verdict, "True"), "status")
	a.awaitRun(1, v1beta1.OutcomePromoted)

	healthy.Store(false)
	push("3")
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	mesh.awaitVersion(proxies, "web", "was left to the target",
		func(v objectVersion) bool { return v.GetLabels()["haldane.dev/left-for"] != "" })

	mesh.assertAlways(proxies, "web", fieldIs("metadata.ownerReferences", "null"))
	var weights []any
	for _, v := range proxies.of("web") {
		if weight := canaryWeightIn(v.Unstructured); len(weights) == 0 || weight != weights[len(weights)-1] {
			weights = append(weights, weight)
		}
	}
	assert.Equal(t, "the canary's weights", fmt.Sprint(weights), "[0 25 50 0 25 0]")
}

func canaryWeightIn(proxy *unstructured.Unstructured) any {
	return fields.Items(fields.Items(fields.Map(proxy.Object, "spec"), "routes")[0], "services")[1]["weight"]
}

func assertAMeshThatCannotBeUsedStopsTheController(t *testing.T, home *cluster) {
	t.Helper()
	untrusting := filepath.Join(t.TempDir(), "kubeconfig") // it lacks the API server's certificate authority
	assert.Must(t, os.WriteFile(untrusting, []byte(`{current-context: a, contexts: [{name: a, context: {cluster: a}}],
  clusters: [{name: a, cluster: {server: "`+shared.Config.Host+`"}}]}`), 0o600))
	controller, err := haldane.Launch(home.Sandbox, "-kubeconfig-service-mesh", untrusting)
	assert.Must(t, err)
	err = controller.Wait()
	assert.Must(t, assert.ErrorUnless(err != nil && strings.Contains(err.Error(),
		"-kubeconfig-service-mesh cannot be reached"), "the controller ended with %v", err))
}
