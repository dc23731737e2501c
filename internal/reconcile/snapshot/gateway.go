package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// gateways is the cache of Gateways. The view is the name of the class.
var gateways = &kube.Type[string]{
	Resource: kube.Resource{GroupVersionResource: schema.GroupVersion(gatewayv1.GroupVersion).WithResource("gateways"), Kind: "Gateway"},
	Digest: func(u *unstructured.Unstructured) (string, error) {
		defer kube.DropBody(u)
		class, _, err := unstructured.NestedString(u.Object, "spec", "gatewayClassName")
		return class, err
	},
}

// gatewayClasses is the cache of GatewayClasses. The view is the features that the class declares.
var gatewayClasses = &kube.Type[[]gatewayv1.SupportedFeature]{
	Resource: kube.Resource{GroupVersionResource: schema.GroupVersion(gatewayv1.GroupVersion).WithResource("gatewayclasses"), Kind: "GatewayClass", Global: true},
	Digest: func(u *unstructured.Unstructured) ([]gatewayv1.SupportedFeature, error) {
		defer kube.DropBody(u)
		var status gatewayv1.GatewayClassStatus
		err := kube.Decode(u, &status, "status")
		return status.SupportedFeatures, err
	},
}

// checkGatewayMirrors stops a route from mirroring through a gateway that says it cannot. Traefik,
// for one, accepts such a route and then fails every request on it. A gateway that declares no
// features, or that cannot be read, is trusted.
func (w *World) checkGatewayMirrors() {
	c := w.canary
	abTest := rollout.StrategyOf(c, w.Observation.Route.Features) == v1beta1.StrategyAB
	inRuns := c.Spec.Analysis.Mirror && !abTest && !c.Spec.SkipAnalysis
	always := c.Spec.Service != nil && len(c.Spec.Service.Mirror) > 0 && len(c.Spec.RouteRefs) == 0
	if !inRuns && !always || !strings.HasPrefix(w.provider(), "gatewayapi") {
		return
	}
	refuse, field := problem.NoRun, "spec.analysis.mirror"
	if always { // the route has that filter between runs too, so none may be written
		refuse, field = problem.Halt, "spec.service.mirror"
	}
	mirror := gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(features.SupportHTTPRouteRequestMirror)}
	for _, ref := range w.parentGateways() {
		gateway := kube.Get(w.reader, gateways, cmp.Or(ref.Namespace, c.Namespace), ref.Name)
		if gateway == nil {
			continue
		}
		if class := kube.Get(w.reader, gatewayClasses, "", gateway.View); class != nil && len(class.View) > 0 && !slices.Contains(class.View, mirror) {
			w.report(refuse("Unsupported", "GatewayClass %s does not support %s: remove %s", class.Name, mirror.Name, field))
		}
	}
}

// parentGateways lists those that the generated route, or the user's own routes, attach to.
func (w *World) parentGateways() []v1beta1.GatewayReference {
	parents := slices.Clone(w.canary.Spec.Service.GatewayRefs)
	edits, _ := router.Edits(w.router, w.inputFor(routing{})) // checkRoutable reports an error
	for _, edit := range edits {
		var spec struct {
			ParentRefs []v1beta1.GatewayReference `json:"parentRefs"`
		}
		if kube.Decode(edit.Object, &spec, "spec") == nil {
			parents = append(parents, spec.ParentRefs...)
		}
	}
	return parents
}
