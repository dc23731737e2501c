package clone

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// routeTypes holds the cache of each kind of route. The view is why the gateway has not accepted it.
var routeTypes = func() map[router.Kind]*kube.Type[string] {
	types := map[router.Kind]*kube.Type[string]{}
	for _, kind := range registry.Kinds() {
		types[kind] = &kube.Type[string]{
			Resource: kube.Resource{GroupVersionResource: kind.GroupVersion().
				WithResource(kind.Resource), Kind: kind.Kind, Global: kind.Global},
			Digest: func(u *unstructured.Unstructured) (string, error) {
				keepSpecBeforeFlagger(u)
				keepLastApplied(u)
				return registry.Pending(kind, u), nil
			},
		}
	}
	return types
}()

// routerKinds is computed once, since every pass goes through it.
var routerKinds = registry.Kinds()

func routeKindOf(u *unstructured.Unstructured) router.Kind {
	return routerKinds[slices.IndexFunc(routerKinds,
		func(k router.Kind) bool { return k.GroupVersionKind == u.GroupVersionKind() })]
}

func routeTypeOf(u *unstructured.Unstructured) *kube.Type[string] { return routeTypes[routeKindOf(u)] }

// routeKinds returns the kinds that the Canary's router uses, and those that an earlier one did.
// Each is in one version only, or an object would be taken for a leftover of itself.
func (w *workloads) routeKinds() []router.Kind {
	var kinds []router.Kind
	if !w.Halted() { // or there may be no router
		kinds = slices.Clone(w.Routers.Kinds())
	}
	for _, kind := range routerKinds {
		earlier := slices.Contains(w.Canary.Status.Resources, routeTypes[kind].String()) &&
			!slices.ContainsFunc(kinds, kind.SameObjects)
		if earlier && kube.Served(w.Reader, routeTypes[kind]) == nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// liveRoutes yields the routes that were made or borrowed for the Canary.
func (w *workloads) liveRoutes(yield func(kube.Resource, *kube.Object) bool) {
	for _, kind := range w.routeKinds() {
		for _, route := range kube.List(w.Reader, routeTypes[kind], kube.KeyOf(w.Canary)) {
			if !yield(routeTypes[kind].Resource, route.Meta()) {
				return
			}
		}
	}
}

// routePlan is what the routers want for some traffic.
type routePlan struct {
	changes []kube.Change
	// pending is why the gateway has not accepted one of the live routes.
	pending string
	// problems name the routes that are not the Canary's to write.
	problems []v1beta1.Problem
}

// readRoutes is planRoutes for an observation, which gets its problems.
func (w *workloads) readRoutes(t routing) routePlan {
	plan := w.planRoutes(t)
	w.Report(plan.problems...)
	return plan
}

func (w *workloads) planRoutes(t routing) routePlan {
	objects := w.routeObjects(w.inputFor(t))
	if !t.atRest() {
		noteRetreats(objects, w.routeObjects(
			w.inputFor(routing{Traffic: router.Traffic{Cookies: router.Cookies{Primary: t.Cookies.Primary}}})))
	}
	plan := w.planEdits(w.inputFor(t))
	for _, u := range objects {
		kind := routeTypeOf(u)
		live := kube.Get(w.Reader, kind, u.GetNamespace(), u.GetName())
		switch {
		case live == nil || kube.Owns(w.Canary, live.Meta()) || w.leftByFlagger(live.Meta()):
			w.ownRoute(u)
		case w.hasEdited(live.Meta()): // it is saved as the user had it
			plan.changes = append(plan.changes, w.undoEdit(kind.Resource, live.Meta()))
			continue
		case kube.Claimed(w.Canary, live.Meta()):
			plan.problems = append(plan.problems, routeTaken(kind.Resource, live.Meta()))
		default:
			w.borrowRoute(u, live.Meta())
		}
		if live != nil {
			plan.pending = cmp.Or(plan.pending, live.View)
		}
		plan.changes = append(plan.changes, kube.Apply(kind.Resource, live.Meta(), u))
	}
	return plan
}

// leftByFlagger reports whether live is a cluster-scoped route that Flagger has written. It could give that no
// owner, and kept nothing to restore.
func (w *workloads) leftByFlagger(live *kube.Object) bool {
	return live.Namespace == "" && !live.FlaggerWroteAt.IsZero() && !kube.Claimed(w.Canary, live) &&
		kube.ModifiedBy(live) == ""
}

func (w *workloads) ownRoute(u *unstructured.Unstructured) {
	if u.GetNamespace() == w.Canary.Namespace && (!w.MeshInOtherCluster || !registry.OfMesh(routeKindOf(u).Group)) {
		kube.Own(w.Canary, u)
	} else {
		kube.OwnCrossNamespace(w.Canary, u)
	}
}

// routeObjects returns the routers' objects, or nothing when the spec yields no route, which checkRoutable reports.
func (w *workloads) routeObjects(in router.Input) []*unstructured.Unstructured {
	objects, _ := w.Routers.Render(in)
	for _, u := range objects {
		u.SetLabels(kube.WithoutOurs(u.GetLabels()))
		u.SetAnnotations(kube.WithoutOurs(u.GetAnnotations()))
	}
	return objects
}

func (w *workloads) inputFor(t routing) router.Input {
	c := *w.Canary
	if t.covering {
		c.Spec.Analysis.Match = nil
	}
	return w.routerInput(&c, t.Traffic)
}

// routerInput is what the routes of a version of the Canary are rendered from.
func (w *workloads) routerInput(c *v1beta1.Canary, t router.Traffic) router.Input {
	return router.Input{
		Canary: c, Traffic: t, SelectorKey: w.identity.Key, SelectorValue: w.identity.Value,
		Ports: w.namedPorts(), Settings: w.Routing, Cluster: routerCache{w},
	}
}

// namedPorts are those of the app's own Service, by which the user's routes may name them.
func (w *workloads) namedPorts() map[string]int32 {
	apex := kube.Get(w.Reader, workload.Services, w.Canary.Namespace, w.Canary.ServiceName())
	if apex == nil {
		return nil
	}
	ports := map[string]int32{}
	for _, port := range apex.View.Ports {
		ports[port.Name] = port.Port
	}
	return ports
}

// routerCache is the caches, as a router sees them.
type routerCache struct{ *workloads }

func (s routerCache) Serves(kind router.Kind) bool {
	return kube.Served(s.Reader, routeTypes[kind]) == nil
}

func (s routerCache) Get(kind router.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	t := routeTypes[kind]
	switch {
	case kind.Global:
	case s.CrossesNamespaces(namespace):
		return nil, fmt.Errorf("%s is in another namespace, which -no-cross-namespace-refs forbids",
			t.Describe(namespace, name))
	case !s.Reader.WatchesNamespace(namespace):
		return nil, fmt.Errorf("%s is hidden by the controller's -namespace flag", t.Describe(namespace, name))
	}
	live := kube.Get(s.Reader, t, namespace, name)
	switch {
	case live == nil:
		return nil, cmp.Or(kube.Served(s.Reader, t), fmt.Errorf("%s does not exist", t.Describe(namespace, name)))
	case live.Err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", t.Describe(namespace, name), live.Err)
	}
	u := s.unedited(t.Resource, live.Meta())
	if spec, borrowed := s.savedSpec(live.Meta()); borrowed {
		u.Object["spec"] = spec
	}
	if field := kind.Credentials(u); field != "" {
		if err := s.Sharing.Check(s.Canary.Namespace, kind.Kind, t.GroupResource().String(), u,
			"credentials in "+field); err != nil {
			return nil, err
		}
	}
	return u, nil
}
