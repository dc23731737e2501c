package release

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var addOnCRDs = sync.OnceValue(func() error {
	var kinds []sandbox.Kind
	for _, kind := range kedahttp.Kinds {
		kinds = append(kinds,
			sandbox.Kind{GroupVersionKind: kind.GroupVersion().WithKind(kind.Kind), Resource: kind.Resource.Resource})
	}
	return shared.EnsureCRDs(context.Background(), kinds)
})

// No interceptor runs here: the end-to-end test has that.
func TestThePrimaryHasItsOwnRouteInTheHTTPAddOn(t *testing.T) {
	t.Parallel()
	for i, route := range []struct{ spec, service string }{
		{`target: {service: web, port: 80}, rules: [{hosts: [%s]}], scalingMetric: {concurrency: {targetValue: 5}}`,
			"spec.target.service"},
		{`scaleTargetRef: {name: web, service: web, port: 80}, hosts: [%s]`, "spec.scaleTargetRef.service"},
	} {
		kind := kedahttp.Kinds[i]
		t.Run(kind.Kind, func(t *testing.T) {
			a := newFastApp(t)
			assert.Must(t, addOnCRDs())
			routes, healthy := objectKind(kind.GroupVersionResource), a.addSwitch(v1beta1.RolloutHook)
			a.analysis().Threshold, a.canary.Spec.RevertOnDeletion = 1, new(true)
			a.canary.Spec.Service.InterceptorRef = &v1beta1.ServiceReference{Name: "interceptor", Port: 8080}
			trigger := func(name string) string {
				return fmt.Sprintf(`{type: external-push, metadata: {scalerAddress: "scaler.invalid:9090", %s: %s}}`,
					kind.TriggerKey, name)
			}
			manifest := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {`+route.spec+`}}`,
				kind.GroupVersion(), kind.Kind, a.host())
			a.install(manifest, a.useScaledObject("minReplicaCount: 2, triggers: ["+trigger("web")+"]"))
			atRest := func() {
				t.Helper()
				a.awaitObject(routes, "web-primary", fieldIs(route.service, "web-primary"))
				a.awaitObject(routes, "web", fieldIs("metadata.generation", "1"))
				a.awaitObject(scaledObjectKind, "web-primary",
					fieldIs("spec.triggers", "["+trigger("web-primary")+","+trigger("web")+"]"))
				a.awaitObject(traefikServiceKind, "web", fieldIs("spec.weighted.services",
					"[{name: interceptor, namespace: "+a.namespace+", port: 8080, weight: 100}]"))
			}
			atRest()

			a.push("2")
			a.awaitRun(1, v1beta1.OutcomeRolledBack)
			healthy.Store(true)
			a.push("3")
			a.awaitRun(2, v1beta1.OutcomePromoted)
			atRest()
			assert.Equal(t, "the problems", len(a.status().Problems), 0)

			a.deleteObject(routes, "web")
			assert.Contains(t, a.awaitProblem(kedahttp.Reason).Message, "which is missing")
			a.apply(manifest)
			atRest()

			a.apply(a.useScaledObject("minReplicaCount: 2"))
			a.awaitNoObject(routes, "web-primary")
			a.apply(a.useScaledObject("minReplicaCount: 2, triggers: [" + trigger("web") + "]"))
			atRest()

			a.deleteObject(canaryKind, "web")
			a.awaitNoObject(canaryKind, "web")
			assert.Equal(t, "the copies that outlast the hand-back", len(a.generated(routes)), 0)
		})
	}
}
