package snapshot

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// routeTypes holds the cache of each kind of route. The view is why the gateway has not accepted it.
var routeTypes = func() map[router.Kind]*kube.Type[string] {
	types := map[router.Kind]*kube.Type[string]{}
	for _, kind := range registry.Kinds() {
		types[kind] = &kube.Type[string]{
			Resource: kube.Resource{GroupVersionResource: kind.GroupVersion().WithResource(kind.Resource), Kind: kind.Kind, Global: kind.Global},
			Digest: func(u *unstructured.Unstructured) (string, error) {
				keepSpecBeforeFlagger(u)
				keepLastApplied(u)
				return registry.Pending(kind, u), nil
			},
		}
	}
	return types
}()

// routeKinds returns the kinds that the Canary's router uses, and those that an earlier one did.
// Each is in one version only, or an object would be taken for a leftover of itself.
func (w *World) routeKinds() []router.Kind {
	var kinds []router.Kind
	if !w.Halted() { // or there may be no router
		kinds = slices.Clone(w.router.Kinds())
	}
	for _, kind := range routerKinds {
		earlier := slices.Contains(w.canary.Status.Resources, routeTypes[kind].String()) && !slices.ContainsFunc(kinds, kind.SameObjects)
		if earlier && kube.Served(w.reader, routeTypes[kind]) == nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// readTraffic compares the Services and routes with what the stored weight wants.
func (w *World) readTraffic(memory *Memory, writes Writes) {
	route := &w.Observation.Route
	route.Features = rollout.Features(w.router.Features())
	for _, kind := range w.router.Kinds() {
		if err := kube.Served(w.reader, routeTypes[kind]); err != nil {
			w.report(problem.Halt("RouterNotFound", "provider %s: %v, or set another spec.provider", w.provider(), err))
			return
		}
	}
	w.checkGatewayMirrors()
	w.inspectSources()
	w.checkStandingEdits()
	if w.checkRoutable(memory, writes); w.Halted() {
		return
	}
	changes, pending := w.renderRoutes(w.storedTraffic())
	inherited := slices.ContainsFunc(changes, isFirstWrite)
	changes = append(changes, w.redirectLeftRoutes()...)
	if w.target != nil || w.identity.Key != "" {
		w.front = w.readFront()
		w.report(w.front.Problems()...)
		memory.stableListing.discountOldPorts(w.Observation.Stable, w.Observation.Stable.PortsMove)
		memory.candidateListing.discountOldPorts(w.Observation.Candidate, w.canary.DeletionTimestamp != nil)
		changes, route.HandedOver = append(changes, w.front.Needed()...), w.front.HandedOver()
		route.Covered = w.front.Covered()
		w.checkSides(memory, writes)
	}
	for _, change := range changes {
		w.noteFlagger(change.Live)
	}
	changes = slices.DeleteFunc(changes, func(c kube.Change) bool { return w.isApexInAFight(c, writes) })
	switch {
	case w.canary.Status.HandingBack:
		changes, pending = w.handBackTraffic(), ""
	case w.canary.DeletionTimestamp != nil:
		changes = w.survivingRoutes(w.storedTraffic())
	}
	route.Written, route.Pending = settled(changes, writes), pending
	if w.unroutable && !w.canary.Status.HandingBack {
		route.Written = w.storedTraffic().atRest() && len(w.renderRetreats()) == 0 && !inherited
	}
}

func settled(changes []kube.Change, writes Writes) bool {
	return !slices.ContainsFunc(changes, func(c kube.Change) bool { return !writes.Settled(c) })
}

// isApexInAFight picks the one change that a run does not wait for. It carries no weight, and each
// revert would start the drain over for ever. Initialization does wait: the target is still serving.
func (w *World) isApexInAFight(c kube.Change, writes Writes) bool {
	apex := c.Resource == service.Services.Resource && c.Name == w.canary.ServiceName()
	return apex && w.canary.Status.PromotedRevision != "" && writes.Contested(c)
}

// routing is where requests are to go.
type routing struct {
	router.Traffic
	// covering sets analysis.match aside.
	covering bool
}

// storedTraffic is the route that the stored status authorises.
func (w *World) storedTraffic() routing {
	weight, mirror, cookies := rollout.RouteOf(w.canary.Status)
	return traffic(rollout.Intent{Weight: weight, Mirror: mirror, Cookies: cookies, Covering: w.canary.Status.Covering})
}

func traffic(i rollout.Intent) routing {
	return routing{router.Traffic{CanaryWeight: i.Weight, Mirror: i.Mirror, Cookies: router.Cookies(i.Cookies)}, i.Covering}
}

// renderRoutes wants the router's objects, and says why any live one is not accepted.
func (w *World) renderRoutes(t routing) (changes []kube.Change, pending string) {
	objects := w.routesFor(t)
	if !t.atRest() {
		noteRetreats(objects, w.routesFor(routing{Traffic: router.Traffic{Cookies: router.Cookies{Primary: t.Cookies.Primary}}}))
	}
	changes, pending = w.renderEdits(w.inputFor(t))
	for _, u := range objects {
		kind := routeTypeOf(u)
		live := kube.Get(w.reader, kind, u.GetNamespace(), u.GetName())
		switch {
		case live == nil || kube.Owns(w.canary, live.Meta()) || w.leftByFlagger(live.Meta()):
			w.ownRoute(u)
		case w.hasEdited(live.Meta()): // it is saved as the user had it
			changes = append(changes, w.undoEdit(kind.Resource, live.Meta()))
			continue
		case kube.Claimed(w.canary, live.Meta()):
			w.report(routeTaken(kind.Resource, live.Meta()))
		default:
			w.borrowRoute(u, live.Meta())
		}
		if live != nil {
			pending = cmp.Or(pending, live.View)
		}
		changes = append(changes, kube.Apply(kind.Resource, live.Meta(), u))
	}
	return changes, pending
}

// leftByFlagger is true of a route in no namespace that Flagger has written. It could give that no
// owner, and kept nothing to restore.
func (w *World) leftByFlagger(live *kube.Object) bool {
	return live.Namespace == "" && !live.FlaggerWroteAt.IsZero() && !kube.Claimed(w.canary, live) && kube.Borrower(live) == ""
}

func (w *World) ownRoute(u *unstructured.Unstructured) {
	if u.GetNamespace() == w.canary.Namespace && (!w.MeshApart || !registry.OfMesh(routeKindOf(u).Group)) {
		kube.Own(w.canary, u)
	} else {
		kube.OwnAfar(w.canary, u)
	}
}

// routesFor returns nothing when the spec yields no route, which checkRoutable reports.
func (w *World) routesFor(t routing) []*unstructured.Unstructured {
	objects, _ := w.router.Render(w.inputFor(t))
	for _, u := range objects {
		u.SetLabels(kube.WithoutOurs(u.GetLabels()))
		u.SetAnnotations(kube.WithoutOurs(u.GetAnnotations()))
	}
	return objects
}

func (w *World) inputFor(t routing) router.Input {
	c := *w.canary
	if t.covering {
		c.Spec.Analysis.Match = nil
	}
	return w.routerInput(&c, t.Traffic)
}

// borrowRoute takes over a user's route of the same name. It gains no owner, so it outlives the
// Canary, and the user's spec is saved on it.
func (w *World) borrowRoute(u *unstructured.Unstructured, live *kube.Object) {
	saved := savedRoute(live)
	if saved.Canary = w.canary.Name; live.Namespace != w.canary.Namespace {
		saved.Namespace = w.canary.Namespace
	}
	u.SetAnnotations(kube.Merge(u.GetAnnotations(), map[string]string{kube.OriginalAnnotation: saved.String()}))
}

// renderTraffic wants the Services and, once they may lead to the primary, the routes.
func (w *World) renderTraffic(d rollout.Decision) (changes []kube.Change) {
	if w.front != nil {
		changes = w.front.Sides(d.Status)
	}
	if !d.Intent.Routed {
		return changes
	}
	changes = append(changes, w.backedRoutes(traffic(d.Intent))...)
	if w.front == nil {
		return kube.Urgently(changes...)
	}
	changes = kube.Urgently(append(changes, w.front.Apex(d.Status)...)...)
	if w.Observation.Route.Written && !w.unroutable { // what replaces the old objects is in place
		changes = append(changes, w.pruneTraffic(changes)...)
	}
	return changes
}

// backedRoutes wants no route to a Service that has not been seen to exist. Traffic still leaves by a retreat.
func (w *World) backedRoutes(t routing) []kube.Change {
	lacksPrimary := t.CanaryWeight < 100 && w.missingService(workload.Suffix) != ""
	switch {
	case !lacksPrimary && (t.atRest() || w.missingService(service.CanarySuffix) == ""):
		return w.wantedRoutes(t)
	case t.atRest():
		return w.renderRetreats()
	default:
		return nil
	}
}

// checkSides finds a side whose Service is not yet as it is wanted. What that lists meanwhile counts for nothing.
func (w *World) checkSides(memory *Memory, writes Writes) {
	if !w.kind.HasPods() { // the copy of a Service has its own measure of being rolled out
		w.Observation.Route.Unwritten = cmp.Or(w.missingService(workload.Suffix), w.missingService(service.CanarySuffix))
		return
	}
	for _, side := range w.front.Sides(w.canary.Status) {
		// The first handover gives the target's Service no traffic, and may have to leave it as it is until then.
		spared := w.canary.Status.PromotedRevision == "" && w.isTargetsService(side) && side.Live != nil
		if spared || writes.Settled(side) {
			continue
		}
		w.Observation.Route.Unwritten = cmp.Or(w.Observation.Route.Unwritten, side.String())
		if w.isTargetsService(side) {
			memory.candidateListing.listed = false
		} else if stable := &w.Observation.Stable; stable.PortsMove && w.canary.Status.Covering {
			stable.Unlisted = stable.Available // it may list them at a port that they lack
		}
	}
}

// missingService describes the Service of a side, if the Canary needs one and it does not exist.
func (w *World) missingService(suffix string) string {
	c := w.canary
	if c.Spec.Service == nil || kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()+suffix) != nil {
		return ""
	}
	return service.Services.Describe(c.Namespace, c.ServiceName()+suffix)
}

// pruneTraffic deletes our Services and routes of an earlier name or provider, and gives back borrowed routes.
func (w *World) pruneTraffic(wanted []kube.Change) (changes []kube.Change) {
	unwanted := func(r kube.Resource, o *kube.Object) bool {
		return !slices.ContainsFunc(wanted, func(c kube.Change) bool { return c.Resource == r && c.Namespace == o.Namespace && c.Name == o.Name })
	}
	for resource, route := range w.liveRoutes() {
		switch {
		case !unwanted(resource, route):
		case kube.Owns(w.canary, route):
			changes = append(changes, kube.Delete(resource, route))
		default:
			changes = append(changes, w.giveBackRoute(resource, route)...)
		}
	}
	for _, s := range kube.List(w.reader, service.Services, kube.KeyOf(w.canary)) {
		isPrimary := w.primary != nil && s.UID == w.primary.UID
		if unwanted(service.Services.Resource, s.Meta()) && kube.Owns(w.canary, s.Meta()) && !isPrimary {
			changes = append(changes, kube.Delete(service.Services.Resource, s.Meta()))
		}
	}
	return changes
}

// liveRoutes yields the routes that were made or borrowed for the Canary.
func (w *World) liveRoutes() iter.Seq2[kube.Resource, *kube.Object] {
	return func(yield func(kube.Resource, *kube.Object) bool) {
		for _, kind := range w.routeKinds() {
			for _, route := range kube.List(w.reader, routeTypes[kind], kube.KeyOf(w.canary)) {
				if !yield(routeTypes[kind].Resource, route.Meta()) {
					return
				}
			}
		}
	}
}
