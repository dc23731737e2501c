package clone

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/service"
)

// routing is where requests are to go.
type routing struct {
	router.Traffic
	// covering sets analysis.match aside.
	covering bool
}

// atRest reports whether no request is to reach the candidate.
func (t routing) atRest() bool { return t.CanaryWeight == 0 && !t.Mirror }

func traffic(i rollout.Intent) routing {
	return routing{
		router.Traffic{CanaryWeight: i.Weight, Mirror: i.Mirror, Cookies: router.Cookies(i.Cookies)}, i.Covering,
	}
}

// storedTraffic is the route that the stored status authorises.
func (w *workloads) storedTraffic() routing {
	weight, mirror, cookies := rollout.RouteOf(w.Canary.Status)
	return traffic(rollout.Intent{Weight: weight, Mirror: mirror, Cookies: cookies, Covering: w.Canary.Status.Covering})
}

// readTraffic compares the Services and routes with what the stored weight wants.
func (w *workloads) readTraffic(memory *state, writes snapshot.Writes) {
	route := &w.Observation.Route
	route.Features = rollout.Features(w.Routers.Features())
	for _, kind := range w.Routers.Kinds() {
		if err := kube.Served(w.Reader, routeTypes[kind]); err != nil {
			w.Report(problem.Halt("RouterNotFound", "provider %s: %v, or set another spec.provider",
				w.ProviderName(), err))
			return
		}
	}
	w.checkGatewayMirrors()
	w.checkUserRoutes()
	w.checkPermanentEdits()
	if w.checkRoutable(memory, writes); w.Halted() {
		return
	}
	plan := w.readRoutes(w.storedTraffic())
	changes, pending := plan.changes, plan.pending
	inherited := slices.ContainsFunc(changes, isFirstWrite)
	changes = append(changes, w.redirectLeftRoutes()...)
	if w.target != nil || w.identity.Key != "" {
		w.services = w.readServices()
		w.Report(w.services.Problems()...)
		memory.listings[stableSide].discountOldPorts(w.Observation.Stable, w.Observation.Stable.PortsMove)
		memory.listings[candidateSide].discountOldPorts(w.Observation.Candidate, w.Canary.DeletionTimestamp != nil)
		changes, route.HandedOver = append(changes, w.services.Needed()...), w.services.HandedOver()
		route.Covered = w.services.Covered()
		w.checkSideServices(memory, writes)
	}
	for _, change := range changes {
		w.NoteFlagger(change.Live)
	}
	changes = slices.DeleteFunc(changes, func(c kube.Change) bool { return w.isContestedApex(c, writes) })
	switch {
	case w.Canary.Status.HandingBack:
		changes, pending = w.handBackTraffic(), ""
	case w.Canary.DeletionTimestamp != nil:
		changes = w.routesWhileDeleting(w.storedTraffic())
	}
	route.Written, route.Pending = settled(changes, writes), pending
	if w.unroutable && !w.Canary.Status.HandingBack {
		route.Written = w.storedTraffic().atRest() && len(w.renderRetreats()) == 0 && !inherited
	}
}

func settled(changes []kube.Change, writes snapshot.Writes) bool {
	return !slices.ContainsFunc(changes, func(c kube.Change) bool { return !writes.Settled(c) })
}

// isContestedApex picks the one change that a run does not wait for: that of the app's own Service, while someone keeps
// reverting it. It carries no weight, and each revert would start the drain over for ever. Initialization does wait:
// the target is still serving.
func (w *workloads) isContestedApex(c kube.Change, writes snapshot.Writes) bool {
	apex := c.Resource == service.Services.Resource && c.Name == w.Canary.ServiceName()
	return apex && w.Canary.Status.PromotedRevision != "" && writes.Contested(c)
}

// checkSideServices finds a side whose Service is not yet as it is wanted. What that lists meanwhile counts for
// nothing.
func (w *workloads) checkSideServices(memory *state, writes snapshot.Writes) {
	if !w.kind.HasPods() { // the copy of a Service has its own measure of being rolled out
		w.Observation.Route.Unwritten = cmp.Or(w.missingService(stableSide), w.missingService(candidateSide))
		return
	}
	for _, side := range w.services.Sides(w.Canary.Status) {
		// The first handover gives the target's Service no traffic, and may have to leave it as it is until then.
		spared := w.Canary.Status.PromotedRevision == "" && w.isTargetsService(side) && side.Live != nil
		if spared || writes.Settled(side) {
			continue
		}
		w.Observation.Route.Unwritten = cmp.Or(w.Observation.Route.Unwritten, side.String())
		if w.isTargetsService(side) {
			memory.listings[candidateSide].listed = false
		} else if stable := &w.Observation.Stable; stable.PortsMove && w.Canary.Status.Covering {
			stable.Unlisted = stable.Available // it may list them at a port that they lack
		}
	}
}

// missingService describes the Service of a side, if the Canary needs one and it does not exist.
func (w *workloads) missingService(side int) string {
	c := w.Canary
	if c.Spec.Service == nil || kube.Get(w.Reader, service.Services, c.Namespace, w.serviceName(side)) != nil {
		return ""
	}
	return service.Services.Describe(c.Namespace, w.serviceName(side))
}

// renderTraffic wants the Services and, once they may lead to the primary, the routes.
func (w *workloads) renderTraffic(d rollout.Decision) (changes []kube.Change) {
	if w.services != nil {
		changes = w.services.Sides(d.Status)
	}
	if !d.Intent.Routed {
		return changes
	}
	changes = append(changes, w.routesWithBackends(traffic(d.Intent))...)
	if w.services == nil {
		return kube.Urgently(changes...)
	}
	changes = kube.Urgently(append(changes, w.services.Apex(d.Status)...)...)
	if w.Observation.Route.Written && !w.unroutable { // what replaces the old objects is in place
		changes = append(changes, w.pruneTraffic(changes)...)
	}
	return changes
}

// routesWithBackends wants no route to a Service that has not been seen to exist. Traffic still leaves by a retreat.
func (w *workloads) routesWithBackends(t routing) []kube.Change {
	lacksPrimary := t.CanaryWeight < 100 && w.missingService(stableSide) != ""
	switch {
	case !lacksPrimary && (t.atRest() || w.missingService(candidateSide) == ""):
		return w.wantedRoutes(t)
	case t.atRest():
		return w.renderRetreats()
	default:
		return nil
	}
}

// wantedRoutes is planRoutes, except that traffic leaves by a retreat where it cannot by a whole route.
func (w *workloads) wantedRoutes(t routing) []kube.Change {
	if w.unroutable && t.atRest() {
		if retreats := w.renderRetreats(); len(retreats) > 0 {
			return retreats
		}
	}
	return w.planRoutes(t).changes
}

// pruneTraffic deletes our Services and routes of an earlier name or provider, and gives back borrowed routes.
func (w *workloads) pruneTraffic(wanted []kube.Change) (changes []kube.Change) {
	for resource, route := range w.liveRoutes {
		switch {
		case snapshot.Wants(wanted, resource, route):
		case kube.Owns(w.Canary, route):
			changes = append(changes, kube.Delete(resource, route))
		default:
			changes = append(changes, w.giveBackRoute(resource, route)...)
		}
	}
	return append(changes, w.PruneServices(wanted, w.primary.Meta())...)
}
