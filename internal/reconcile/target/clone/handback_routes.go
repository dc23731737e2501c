package clone

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// A hand-back leaves to the target the Services and routes of ours that clients use. The rest goes with the Canary.

// routesToLeave finds them by name too, since one that has been left has no label to be listed by.
func (w *workloads) routesToLeave() (routes []kube.OwnedObject) {
	if w.target == nil || w.Halted() {
		return nil
	}
	var kinds []string
	add := func(r kube.Resource, live *kube.Object) {
		if live != nil && live.DeletionTimestamp == nil && kube.Owns(w.Canary, live) &&
			!snapshot.Includes(routes, live) {
			routes, kinds = append(routes, kube.OwnedObject{Resource: r, Object: live}), append(kinds, r.Kind)
		}
	}
	for _, u := range w.routeObjects(w.inputFor(routing{})) {
		add(routeTypeOf(u).Resource, kube.Get(w.Reader, routeTypeOf(u), u.GetNamespace(), u.GetName()).Meta())
	}
	for resource, route := range w.liveRoutes {
		add(resource, route)
	}
	return slices.DeleteFunc(routes,
		func(m kube.OwnedObject) bool { return !registry.OutlastsCanary(m.Resource.Kind, kinds) })
}

// leadRoutesToTarget wants our routes to send every request to the target's Service. It is the one that
// they have always reached the target by, so its scaler's queries count those requests. An interceptor
// stays in the way, and a target that is itself a Service is named directly.
func (w *workloads) leadRoutesToTarget() (changes []kube.Change) {
	c, left := *w.Canary, w.routesToLeave()
	c.Spec.Analysis.Match, c.Spec.Analysis.SessionAffinity = nil, nil
	t := router.Traffic{CanaryWeight: 100}
	if !w.kind.HasPods() || w.Routers.ThroughInterceptor(&c) {
		t.CanaryWeight = 0
	}
	// With none, the retreats below lead to the primary's Service.
	for _, u := range w.routeObjects(w.routerInput(&c, t)) {
		live := kube.Get(w.Reader, routeTypeOf(u), u.GetNamespace(), u.GetName()).Meta()
		if live == nil || kube.IsLeft(live) || !snapshot.Includes(left, live) {
			continue
		}
		if name := c.ServiceName(); !w.kind.HasPods() {
			renameBackends(fields.Map(u.Object, "spec"), c.Spec.TargetRef.Name, name+workload.Suffix,
				name+service.CanarySuffix)
		}
		w.ownRoute(u)
		changes = append(changes, kube.Apply(routeTypeOf(u).Resource, live, u))
	}
	for _, retreat := range w.renderRetreats() {
		led := slices.ContainsFunc(changes, func(c kube.Change) bool { return c.Live.UID == retreat.Live.UID })
		if !led && kube.Owns(w.Canary, retreat.Live) {
			changes = append(changes, retreat)
		}
	}
	return changes
}

// objectsToLeave returns all that stays after a hand-back. Anyone may have named the app's Service or the
// primary's, and our routes name the target's.
func (w *workloads) objectsToLeave() []kube.OwnedObject {
	routes := w.routesToLeave()
	switch {
	case w.target == nil:
		return nil
	case !w.kind.HasPods() && len(routes) > 0 && len(w.Canary.Spec.RouteRefs) == 0:
		return routes
	case !w.kind.HasPods(): // the user's own routes name the primary
		return append(routes, w.OwnServices(workload.Suffix)...)
	case len(routes) == 0:
		return w.OwnServices("", workload.Suffix)
	default:
		return append(routes, w.OwnServices("", workload.Suffix, service.CanarySuffix)...)
	}
}

// renderDeparture deletes the routes that are not left, or they would outlast their Services for a moment. The config
// copies that a target reads after its hand-back are not given to the Canary.
func (w *workloads) renderDeparture(left []kube.OwnedObject) []kube.Change {
	if w.Owners().Target == nil {
		left = nil
	}
	var deletions []kube.Change
	for resource, route := range w.liveRoutes {
		if kube.Owns(w.Canary, route) && !snapshot.Includes(left, route) {
			deletions = append(deletions, kube.Delete(resource, route))
		}
	}
	changes := w.RenderDeparture(left, deletions...)
	for i, change := range changes {
		if change.Live != nil && snapshot.Includes(left, change.Live) {
			changes[i] = w.noteLeftRoutes(change, left)
		}
	}
	return slices.DeleteFunc(changes, func(c kube.Change) bool {
		read := w.targetReads(workload.ConfigName{Kind: workload.ConfigKind(c.Resource.Kind), Name: c.Name})
		return read && w.WantsHandBack()
	})
}

// awaitsPrimary reports whether c is the change that would take the primary's Service, as a hand-back left it, off
// the target's pods while a new Canary's primary has too few.
func (w *workloads) awaitsPrimary(c kube.Change, intent rollout.Intent) bool {
	isPrimarys := c.Resource == service.Services.Resource && c.Name == w.serviceName(stableSide)
	return isPrimarys && kube.IsLeft(c.Live) && !intent.Routed &&
		w.Observation.Stable.Available < max(intent.StableFloor, 1)
}

// leftRoutesAnnotation is on the target's Service after a hand-back. It lists the routes that lead there,
// which a later Canary with another provider would not otherwise find before it parks the target.
const leftRoutesAnnotation = kube.Prefix + "left-routes"

type leftRoute struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
}

// noteLeftRoutes adds that list to the change that leaves the target's Service.
func (w *workloads) noteLeftRoutes(leave kube.Change, left []kube.OwnedObject) kube.Change {
	if leave.Met() || !w.isTargetsService(leave) {
		return leave
	}
	var routes []leftRoute
	for _, m := range left {
		if m.Resource != service.Services.Resource {
			routes = append(routes, leftRoute{m.Resource.String(), m.Name})
		}
	}
	text, _ := json.Marshal(routes) // it holds only strings
	fields.Set(leave.Patch, string(text), "metadata", "annotations", leftRoutesAnnotation)
	return leave
}

func (w *workloads) isTargetsService(c kube.Change) bool {
	return c.Resource == service.Services.Resource && c.Name == w.serviceName(candidateSide)
}

// redirectLeftRoutes wants those of the listed routes that the Canary has no use for to lead to the app's
// own Service, which always leads to production.
func (w *workloads) redirectLeftRoutes() (changes []kube.Change) {
	var routes []leftRoute
	s := w.OwnService(service.CanarySuffix)
	if !kube.IsLeft(s.Meta()) || json.Unmarshal([]byte(s.Annotations[leftRoutesAnnotation]), &routes) != nil {
		return nil
	}
	wanted, name := w.routeObjects(w.inputFor(routing{})), w.Canary.ServiceName()
	for _, route := range routes {
		i := slices.IndexFunc(routerKinds, func(k router.Kind) bool {
			return routeTypes[k].String() == route.Resource && kube.Served(w.Reader, routeTypes[k]) == nil
		})
		used := slices.ContainsFunc(wanted, func(u *unstructured.Unstructured) bool {
			return routeTypeOf(u).String() == route.Resource && u.GetName() == route.Name
		})
		if i < 0 || used {
			continue
		}
		t := routeTypes[routerKinds[i]]
		live := kube.Get(w.Reader, t, w.Canary.Namespace, route.Name).Meta()
		if !kube.IsLeft(live) || !kube.Owns(w.Canary, live) {
			continue
		}
		spec := fields.Map(live.Body(), "spec")
		renameBackends(spec, name, name+workload.Suffix, name+service.CanarySuffix)
		delete(fields.Map(spec, "kube"), "selector") // a Gloo Upstream picks a side by this too
		patch := kube.PatchOf(live, live.Annotations, fields.MergePatch(fields.Map(live.Body(), "spec"), spec))
		changes = append(changes, kube.Patch(t.Resource, live, patch))
	}
	return kube.Urgently(changes...)
}

// withLeftRoutes adds their redirection to a Canary's traffic. The list goes when the Canary takes over the
// Service that holds it, so that waits, and the target's drain with it.
func (w *workloads) withLeftRoutes(changes []kube.Change, routed bool) []kube.Change {
	redirects := w.redirectLeftRoutes()
	if snapshot.AllMet(redirects) {
		return changes
	}
	if changes = slices.DeleteFunc(changes, w.isTargetsService); routed {
		changes = append(changes, redirects...)
	}
	return changes
}
