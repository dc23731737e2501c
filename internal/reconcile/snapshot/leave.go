package snapshot

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// A hand-back leaves to the target the Services and routes of ours that clients use. The rest goes with the Canary.

// routesToLeave finds them by name too, since one that has been left has no label to be listed by.
func (w *World) routesToLeave() (routes []kube.Made) {
	if w.target == nil || w.Halted() {
		return nil
	}
	var kinds []string
	add := func(r kube.Resource, live *kube.Object) {
		if live != nil && live.DeletionTimestamp == nil && kube.Owns(w.canary, live) && !holds(routes, live) {
			routes, kinds = append(routes, kube.Made{Resource: r, Object: live}), append(kinds, r.Kind)
		}
	}
	for _, u := range w.routesFor(routing{}) {
		add(routeTypeOf(u).Resource, kube.Get(w.reader, routeTypeOf(u), u.GetNamespace(), u.GetName()).Meta())
	}
	for resource, route := range w.liveRoutes() {
		add(resource, route)
	}
	return slices.DeleteFunc(routes, func(m kube.Made) bool { return !registry.OutlastsCanary(m.Resource.Kind, kinds) })
}

func holds(objects []kube.Made, o *kube.Object) bool {
	return slices.ContainsFunc(objects, func(m kube.Made) bool { return m.UID == o.UID })
}

// leadRoutesToTarget wants our routes to send every request to the target's Service. It is the one that
// they have always reached the target by, so its scaler's queries count those requests. An interceptor
// stays in the way, and a target that is itself a Service is named directly.
func (w *World) leadRoutesToTarget() (changes []kube.Change) {
	c, left := *w.canary, w.routesToLeave()
	c.Spec.Analysis.Match, c.Spec.Analysis.SessionAffinity = nil, nil
	t := router.Traffic{CanaryWeight: 100}
	if !w.kind.HasPods() || router.ThroughInterceptor(w.router, &c) {
		t.CanaryWeight = 0
	}
	objects, _ := w.router.Render(w.routerInput(&c, t)) // with none, the retreats below lead to the primary's Service
	for _, u := range objects {
		live := kube.Get(w.reader, routeTypeOf(u), u.GetNamespace(), u.GetName()).Meta()
		if live == nil || kube.IsLeft(live) || !holds(left, live) {
			continue
		}
		if name := c.ServiceName(); !w.kind.HasPods() {
			rename(kube.Field(u.Object, "spec"), c.Spec.TargetRef.Name, name+workload.Suffix, name+service.CanarySuffix)
		}
		u.SetLabels(kube.WithoutOurs(u.GetLabels()))
		u.SetAnnotations(kube.WithoutOurs(u.GetAnnotations()))
		w.ownRoute(u)
		changes = append(changes, kube.Apply(routeTypeOf(u).Resource, live, u))
	}
	for _, retreat := range w.renderRetreats() {
		led := slices.ContainsFunc(changes, func(c kube.Change) bool { return c.Live.UID == retreat.Live.UID })
		if !led && kube.Owns(w.canary, retreat.Live) {
			changes = append(changes, retreat)
		}
	}
	return changes
}

// ownService returns the Canary's Service with a suffix, or nil.
func (w *World) ownService(suffix string) *service.Service {
	c := w.canary
	if c.Spec.Service == nil {
		return nil
	}
	s := kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()+suffix)
	if s != nil && kube.Owns(c, s.Meta()) {
		return s
	}
	return nil
}

// leadPrimaryServiceTo wants the primary's Service to select other pods, for whatever still names it.
func (w *World) leadPrimaryServiceTo(selector map[string]string) []kube.Change {
	s := w.ownService(workload.Suffix)
	if s == nil {
		return nil
	}
	var patch map[string]any
	if changed := kube.Difference(s.View.Selector, selector); len(changed) > 0 {
		patch = map[string]any{"spec": map[string]any{"selector": changed}}
	}
	return []kube.Change{kube.Patch(service.Services.Resource, s.Meta(), patch)}
}

// servicesToLeave returns those of the Canary's Services that have one of the suffixes.
func (w *World) servicesToLeave(suffixes ...string) (services []kube.Made) {
	for _, suffix := range suffixes {
		if s := w.ownService(suffix); s != nil {
			services = append(services, kube.Made{Resource: service.Services.Resource, Object: s.Meta()})
		}
	}
	return services
}

// toLeave returns all that stays after a hand-back. Anyone may have named the app's Service or the
// primary's, and our routes name the target's.
func (w *World) toLeave() []kube.Made {
	routes := w.routesToLeave()
	switch {
	case w.target == nil:
		return nil
	case !w.kind.HasPods() && len(routes) > 0 && len(w.canary.Spec.RouteRefs) == 0:
		return routes
	case !w.kind.HasPods(): // the user's own routes name the primary
		return append(routes, w.servicesToLeave(workload.Suffix)...)
	case len(routes) == 0:
		return w.servicesToLeave("", workload.Suffix)
	default:
		return append(routes, w.servicesToLeave("", workload.Suffix, service.CanarySuffix)...)
	}
}

// renderDeparture gives some objects to the target alone, and the rest to the Canary alone, with which
// the garbage collector takes them. Routes are deleted first, or they would outlast their Services for a moment.
func (w *World) renderDeparture(left []kube.Made) (changes []kube.Change) {
	owners := w.owners()
	if owners.Target == nil {
		left = nil
	}
	for _, m := range left {
		changes = append(changes, w.noteLeftRoutes(owners.Leave(m.Resource, m.Object, router.FluxAnnotations()), left))
	}
	for resource, route := range w.liveRoutes() {
		if kube.Owns(w.canary, route) && !holds(left, route) {
			changes = append(changes, kube.Delete(resource, route))
		}
	}
	owners.Target = nil
	return append(changes, slices.DeleteFunc(w.renderShelter(owners, changes), func(c kube.Change) bool {
		read := w.targetReads(workload.ConfigName{Kind: workload.ConfigKind(c.Resource.Kind), Name: c.Name})
		return holds(left, c.Live) || read && w.wantsHandBack()
	})...)
}

// awaitsPrimary picks the change that would take the primary's Service, as a hand-back left it, off
// the target's pods while a new Canary's primary has too few.
func (w *World) awaitsPrimary(c kube.Change, intent rollout.Intent) bool {
	isPrimarys := c.Resource == service.Services.Resource && c.Name == w.canary.ServiceName()+workload.Suffix
	return isPrimarys && kube.IsLeft(c.Live) && !intent.Routed &&
		w.Observation.Stable.Available < max(intent.StableFloor, 1)
}
