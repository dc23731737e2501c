package snapshot

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// leftRoutesAnnotation is on the target's Service after a hand-back. It lists the routes that lead there,
// which a later Canary with another provider would not otherwise find before it parks the target.
const leftRoutesAnnotation = kube.Prefix + "left-routes"

type leftRoute struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
}

// noteLeftRoutes adds that list to the change that leaves the target's Service.
func (w *World) noteLeftRoutes(leave kube.Change, left []kube.Made) kube.Change {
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
	kube.Set(leave.Patch, string(text), "metadata", "annotations", leftRoutesAnnotation)
	return leave
}

func (w *World) isTargetsService(c kube.Change) bool {
	return c.Resource == service.Services.Resource && c.Name == w.canary.ServiceName()+service.CanarySuffix
}

// redirectLeftRoutes wants those of the listed routes that the Canary has no use for to lead to the app's
// own Service, which always leads to production.
func (w *World) redirectLeftRoutes() (changes []kube.Change) {
	var routes []leftRoute
	s := w.ownService(service.CanarySuffix)
	if !kube.IsLeft(s.Meta()) || json.Unmarshal([]byte(s.Annotations[leftRoutesAnnotation]), &routes) != nil {
		return nil
	}
	wanted, name := w.routesFor(routing{}), w.canary.ServiceName()
	for _, route := range routes {
		i := slices.IndexFunc(routerKinds, func(k router.Kind) bool {
			return routeTypes[k].String() == route.Resource && kube.Served(w.reader, routeTypes[k]) == nil
		})
		used := slices.ContainsFunc(wanted, func(u *unstructured.Unstructured) bool {
			return routeTypeOf(u).String() == route.Resource && u.GetName() == route.Name
		})
		if i < 0 || used {
			continue
		}
		t := routeTypes[routerKinds[i]]
		live := kube.Get(w.reader, t, w.canary.Namespace, route.Name).Meta()
		if !kube.IsLeft(live) || !kube.Owns(w.canary, live) {
			continue
		}
		spec := kube.Field(live.Body(), "spec")
		rename(spec, name, name+workload.Suffix, name+service.CanarySuffix)
		delete(kube.Field(spec, "kube"), "selector") // a Gloo Upstream picks a side by this too
		patch := kube.PatchOf(live, live.Annotations, kube.MergePatch(kube.Field(live.Body(), "spec"), spec))
		changes = append(changes, kube.Patch(t.Resource, live, patch))
	}
	return kube.Urgently(changes...)
}

// withLeftRoutes adds their redirection to a Canary's traffic. The list goes when the Canary takes over the
// Service that holds it, so that waits, and the target's drain with it.
func (w *World) withLeftRoutes(changes []kube.Change, routed bool) []kube.Change {
	redirects := w.redirectLeftRoutes()
	if allMet(redirects) {
		return changes
	}
	if changes = slices.DeleteFunc(changes, w.isTargetsService); routed {
		changes = append(changes, redirects...)
	}
	return changes
}
