package snapshot

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

// retreatAnnotation is on a route for as long as it leads to the candidate. It holds the merge
// patch that takes it back to the primary, which a later spec may be too broken to render.
const retreatAnnotation = kube.Prefix + "retreat"

// retreat is all that such a patch may change.
type retreat struct {
	Annotations map[string]any `json:"annotations,omitempty"`
	Spec        map[string]any `json:"spec,omitempty"`
}

// atRest reports whether no request is to reach the candidate.
func (t routing) atRest() bool { return t.CanaryWeight == 0 && !t.Mirror }

// noteRetreats gives each route the way back to its resting form.
func noteRetreats(routes, resting []*unstructured.Unstructured) {
	for _, u := range routes {
		i := slices.IndexFunc(resting, func(r *unstructured.Unstructured) bool {
			return r.GetKind() == u.GetKind() && r.GetNamespace() == u.GetNamespace() && r.GetName() == u.GetName()
		})
		if i < 0 {
			continue
		}
		way := retreat{
			Annotations: kube.Difference(u.GetAnnotations(), resting[i].GetAnnotations()),
			Spec:        kube.MergePatch(kube.Field(u.Object, "spec"), kube.Field(resting[i].Object, "spec")),
		}
		if len(way.Annotations)+len(way.Spec) > 0 {
			text, _ := json.Marshal(way) // it holds only JSON values
			u.SetAnnotations(kube.Merge(u.GetAnnotations(), map[string]string{retreatAnnotation: string(text)}))
		}
	}
}

// renderRetreats takes back to the primary every live route that leads to the candidate.
func (w *World) renderRetreats() (changes []kube.Change) {
	for resource, route := range w.liveRoutes() {
		if w.hasEdited(route) {
			if change := w.retreatEdit(resource, route); !change.Met() {
				changes = append(changes, change)
			}
			continue
		}
		if patch, ok := retreatPatch(route.Annotations[retreatAnnotation]); ok {
			changes = append(changes, kube.Patch(resource, route, patch))
		}
	}
	return kube.Urgently(changes...)
}

// retreatPatch reads the annotation, which the patch removes whatever it says.
func retreatPatch(text string) (patch map[string]any, ok bool) {
	var way retreat
	if json.Unmarshal([]byte(text), &way) != nil {
		return nil, false
	}
	annotations := map[string]any{}
	maps.Copy(annotations, way.Annotations)
	annotations[retreatAnnotation] = nil
	patch = map[string]any{"metadata": map[string]any{"annotations": annotations}}
	if len(way.Spec) > 0 {
		patch["spec"] = way.Spec
	}
	return patch, true
}

// isFirstWrite is true of a change to a route that someone else made, as Flagger did before a takeover.
// Such a route has no retreat, and may lead to the candidate all the same.
func isFirstWrite(c kube.Change) bool {
	return c.Verb == kube.VerbApply && c.Live != nil && c.Live.Labels[kube.CanaryLabel] == "" && kube.Borrower(c.Live) == ""
}

// checkRoutable finds an edit that yields no valid route. The live routes then keep their last form, but for a retreat.
func (w *World) checkRoutable(memory *Memory, writes Writes) {
	if w.unroutable = w.routesTooLarge(memory); w.unroutable {
		return
	}
	c := w.canary
	err := router.Routable(w.router, w.routerInput(c, router.Traffic{}))
	if c.Status.PromotedRevision == "" {
		if err != nil {
			w.report(problem.Halt(sharing.ReasonOr("NoRoute", err), "no route can be written: %v", err))
		}
		return
	}
	if err == nil {
		err = w.refusal(memory, writes)
	}
	if w.unroutable = err != nil; w.unroutable {
		w.report(problem.NoRun(sharing.ReasonOr("NoRoute", err), "the route keeps its last valid form: %v", err))
	}
}

// refusal returns why the API server rejects the routes of a spec, none of which it has taken yet.
func (w *World) refusal(memory *Memory, writes Writes) error {
	generation := w.canary.Generation
	if memory.routedGeneration == generation {
		return nil
	}
	changes, _ := w.renderRoutes(w.storedTraffic())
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

// wantedRoutes is renderRoutes, except that traffic leaves by a retreat where it cannot by a whole route.
func (w *World) wantedRoutes(t routing) []kube.Change {
	if w.unroutable && t.atRest() {
		if retreats := w.renderRetreats(); len(retreats) > 0 {
			return retreats
		}
	}
	changes, _ := w.renderRoutes(t)
	return changes
}

// readSidesAsStored finds the two sides of a halted Canary by its status, as its spec may name others or none.
func (w *World) readSidesAsStored() {
	stored := *w.canary
	kindName, name, _ := strings.Cut(stored.Status.Target, "/")
	stored.Spec.TargetRef.Name = name
	if kindName == knativeKind {
		w.readKnativeAsStored(name)
		return
	}
	if kindName == statefulset.Sets.Kind {
		w.readInPlaceAsStored(name)
		return
	}
	kind := workload.Kinds[kindName]
	if kind == nil || stored.Status.RoutedWeight == 0 && stored.DeletionTimestamp == nil {
		return
	}
	w.kind = kind
	read := func(name string) rollout.Side { return w.side(name, kind.Get(w.reader, stored.Namespace, name)) }
	obs := &w.Observation
	obs.Candidate, obs.Stable = read(name), read(kind.PrimaryName(&stored))
	if kind.Served(w.reader) != nil { // what cannot be listed may be serving
		obs.Candidate.Missing, obs.Stable.Missing = false, false
	}
	w.readCoveredEndpoints()
}

// narrowApex takes the candidate's pods out of the app's own Service, where a pool or a cover has put
// them. The primary's Service has the selector and the target ports that lead back.
func (w *World) narrowApex() (changes []kube.Change) {
	status := w.canary.Status
	if status.Pool == nil && status.Drain == nil || status.PromotedRevision == "" || status.HandingBack {
		return nil
	}
	for _, apex := range kube.List(w.reader, service.Services, kube.KeyOf(w.canary)) {
		primary := kube.Get(w.reader, service.Services, apex.Namespace, apex.Name+workload.Suffix)
		if primary != nil && kube.Owns(w.canary, primary.Meta()) && !maps.Equal(apex.View.Selector, primary.View.Selector) {
			changes = append(changes, service.LeadAs(apex, primary))
		}
	}
	return kube.Urgently(changes...)
}
