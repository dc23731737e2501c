package release

import (
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var trafficRouteKind = objectKind{Group: "kuma.io", Version: "v1alpha1", Resource: "trafficroutes"}

// Flagger gives a TrafficRoute no owner. Were it restored like a user's, it would lead to Services that are gone.
func TestFlaggersTrafficRouteGoesWithTheCanary(t *testing.T) {
	a := newApp(t).neighbour("ledger").skipDrain()
	assert.Must(t, routerCRDs())
	everywhere := *a
	everywhere.namespace = ""
	a.apply(`{apiVersion: kuma.io/v1alpha1, kind: TrafficRoute, metadata: {name: ledger}, mesh: default,
  spec: {destinations: [{match: {kuma.io/service: ledger_NAMESPACE_svc_80}}]}}`)
	everywhere.patchObject(trafficRouteKind, "ledger", `metadata: {managedFields: [{manager: flagger, operation: Update,
  apiVersion: kuma.io/v1alpha1, time: "2020-01-01T00:00:00Z", fieldsType: FieldsV1,
    fieldsV1: {"f:spec": {"f:destinations": {}}}}]}`)

	a.canary.Spec.Provider, a.canary.Spec.RevertOnDeletion, a.deployment.Spec.Replicas = "kuma", new(true),
		new(int32(1))
	a.install()
	everywhere.awaitObject(trafficRouteKind, "ledger", fieldIs("spec.sources", `[{match: {kuma.io/service: "*"}}]`))
	a.deleteObject(canaryKind, a.name)
	a.awaitPhase(v1beta1.PhaseTerminated)
	everywhere.awaitNoObject(trafficRouteKind, "ledger")
}
