package clone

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
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkRoutable finds an edit that yields no valid route. The live routes then keep their last form, but for a retreat.
func (w *workloads) checkRoutable(memory *state, writes snapshot.Writes) {
	if w.unroutable = w.measureRoutes(memory); w.unroutable {
		return
	}
	c := w.Canary
	err := w.Routers.Routable(w.routerInput(c, router.Traffic{}))
	if c.Status.PromotedRevision == "" {
		if err != nil {
			w.Report(problem.Halt(sharing.ReasonOr("NoRoute", err), "no route can be written: %v", err))
		}
		return
	}
	if err == nil {
		err = w.trackRejection(memory, writes)
	}
	if w.unroutable = err != nil; w.unroutable {
		w.Report(problem.NoRun(sharing.ReasonOr("NoRoute", err), "the route keeps its last valid form: %v", err))
	}
}

// trackRejection returns why the API server rejects the routes of a spec, none of which it has taken yet, and remembers
// that.
func (w *workloads) trackRejection(memory *state, writes snapshot.Writes) error {
	generation := w.Canary.Generation
	if memory.routedGeneration == generation {
		return nil
	}
	changes := w.readRoutes(w.storedTraffic()).changes
	if settled(changes, writes) {
		memory.routedGeneration = generation
		return nil
	}
	for _, change := range changes {
		if err := writes.Invalid(change); err != nil {
			memory.refusal, memory.refusedGeneration = err, generation
		}
	}
	if memory.refusedGeneration == generation {
		return memory.refusal
	}
	return nil
}

// measureRoutes measures the routes, and returns true if the spec may yield none that can be stored, so that traffic
// must leave by a retreat. A route is largest when it splits, so it is measured before a run does that.
func (w *workloads) measureRoutes(memory *state) bool {
	c, source := w.Canary, w.Observation.Source.Revision
	reported := slices.ContainsFunc(c.Status.Problems,
		func(p v1beta1.Problem) bool { return p.Reason == snapshot.ReasonTooLarge })
	starting := source != c.Status.PromotedRevision && c.Status.RoutedWeight == 0
	if !reported && !starting && c.Status.PromotedRevision != "" && c.Status.ObservedGeneration == c.Generation {
		return false
	}
	measuring := routeFit{c.Generation, source}
	if memory.routeFit == measuring && len(c.Spec.RouteRefs) == 0 { // the user's routes can grow at any time
		return false
	}
	if w.SpecTooLarge() {
		return true
	}
	changes := w.readRoutes(routing{Traffic: router.Traffic{CanaryWeight: 50}}).changes
	if slices.ContainsFunc(changes, func(c kube.Change) bool { return !w.CheckRouteSize(c) }) {
		return true
	}
	memory.routeFit = measuring
	return false
}

// routeFit names the spec and the revision whose routes were last found small enough.
type routeFit struct {
	generation int64
	source     string
}

// checkUserRoutes reports what the routers cannot do with the user's objects.
func (w *workloads) checkUserRoutes() {
	for _, r := range w.Routers {
		if inspector, ok := r.(router.Inspector); ok {
			w.ReportUnsupported(inspector.Inspect(w.routerInput(w.Canary, router.Traffic{})))
		}
	}
}

// checkPermanentEdits warns of a route that only a hand-back puts right, since it is edited between runs too.
func (w *workloads) checkPermanentEdits() {
	if w.WantsHandBack() {
		return
	}
	edits, _ := w.Routers.Edits(w.routerInput(w.Canary, router.Traffic{})) // checkRoutable reports an error
	for _, edit := range edits {
		if u := edit.Object; edit.Undo != nil {
			w.Report(problem.Notice("NoHandBack", "%s is edited between releases too, and would be left so if the "+
				"Canary were deleted: set spec.revertOnDeletion to true",
				routeTypeOf(u).Describe(u.GetNamespace(), u.GetName())))
		}
	}
}

// gateways is the cache of Gateways. The view is the name of the class.
var gateways = &kube.Type[string]{
	Resource: kube.Resource{
		GroupVersionResource: schema.GroupVersion(gatewayv1.GroupVersion).WithResource("gateways"), Kind: "Gateway",
	},
	Digest: func(u *unstructured.Unstructured) (string, error) {
		defer kube.DropBody(u)
		class, _, err := unstructured.NestedString(u.Object, "spec", "gatewayClassName")
		return class, err
	},
}

// gatewayClasses is the cache of GatewayClasses. The view is the features that the class declares.
var gatewayClasses = &kube.Type[[]gatewayv1.SupportedFeature]{
	Resource: kube.Resource{GroupVersionResource: schema.GroupVersion(gatewayv1.GroupVersion).
		WithResource("gatewayclasses"), Kind: "GatewayClass", Global: true},
	Digest: func(u *unstructured.Unstructured) ([]gatewayv1.SupportedFeature, error) {
		defer kube.DropBody(u)
		var status gatewayv1.GatewayClassStatus
		err := fields.Decode(u, &status, "status")
		return status.SupportedFeatures, err
	},
}

// checkGatewayMirrors stops a route from mirroring through a gateway that says it cannot. Traefik,
// for one, accepts such a route and then fails every request on it. A gateway that declares no
// features, or that cannot be read, is trusted.
func (w *workloads) checkGatewayMirrors() {
	c := w.Canary
	abTest := rollout.StrategyOf(c, w.Observation.Route.Features) == v1beta1.StrategyAB
	inRuns := c.Spec.Analysis.Mirror && !abTest && !c.Spec.SkipAnalysis
	always := c.Spec.Service != nil && len(c.Spec.Service.Mirror) > 0 && len(c.Spec.RouteRefs) == 0
	if !inRuns && !always || !strings.HasPrefix(w.ProviderName(), "gatewayapi") {
		return
	}
	refuse, field := problem.NoRun, "spec.analysis.mirror"
	if always { // the route has that filter between runs too, so none may be written
		refuse, field = problem.Halt, "spec.service.mirror"
	}
	mirror := gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(features.SupportHTTPRouteRequestMirror)}
	for _, ref := range w.parentGateways() {
		gateway := kube.Get(w.Reader, gateways, cmp.Or(ref.Namespace, c.Namespace), ref.Name)
		if gateway == nil {
			continue
		}
		if class := kube.Get(w.Reader, gatewayClasses, "", gateway.View); class != nil && len(class.View) > 0 &&
			!slices.Contains(class.View, mirror) {
			w.Report(refuse("Unsupported", "GatewayClass %s does not support %s: remove %s", class.Name,
				mirror.Name, field))
		}
	}
}

// parentGateways lists those that the generated route, or the user's own routes, attach to.
func (w *workloads) parentGateways() []v1beta1.GatewayReference {
	parents := slices.Clone(w.Canary.Spec.Service.GatewayRefs)
	edits, _ := w.Routers.Edits(w.inputFor(routing{})) // checkRoutable reports an error
	for _, edit := range edits {
		var spec struct {
			ParentRefs []v1beta1.GatewayReference `json:"parentRefs"`
		}
		if fields.Decode(edit.Object, &spec, "spec") == nil {
			parents = append(parents, spec.ParentRefs...)
		}
	}
	return parents
}
