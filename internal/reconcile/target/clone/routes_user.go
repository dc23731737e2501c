package clone

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// flaggersOriginal holds the spec of a route that Flagger took over, unless kubectl had recorded it.
	flaggersOriginal = "flagger.kubernetes.io/original-configuration"
	// These are fields that only the cache has.
	beforeFlagger = "specBeforeFlagger"
	appliedHash   = "appliedHash"
	appliedSpec   = "appliedSpec"
)

// keepSpecBeforeFlagger caches what a user's route was before Flagger overwrote it, where that is on record.
func keepSpecBeforeFlagger(u *unstructured.Unstructured) {
	annotations := u.GetAnnotations()
	// Flagger's fields become ours in a write of their own, after which the one that borrows the route may fail.
	inherited := annotations[flaggersOriginal] != "" && !fields.LastSet(u, fields.IsHaldane, "spec").IsZero()
	if annotations[kube.OriginalAnnotation] != "" || fields.LastSet(u, fields.IsFlagger, "spec").IsZero() &&
		!inherited {
		return
	}
	var applied, spec map[string]any
	if utiljson.Unmarshal([]byte(annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil {
		u.Object[beforeFlagger] = applied["spec"]
	} else if utiljson.Unmarshal([]byte(annotations[flaggersOriginal]), &spec) == nil {
		u.Object[beforeFlagger] = spec
	}
}

// keepLastApplied caches a hash of what kubectl last applied to a route, and for a borrowed one the spec too.
func keepLastApplied(u *unstructured.Unstructured) {
	annotations := u.GetAnnotations()
	var applied map[string]any
	if utiljson.Unmarshal([]byte(annotations[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return
	}
	if u.Object[appliedHash] = kube.Hash(applied["spec"]); annotations[kube.OriginalAnnotation] != "" {
		u.Object[appliedSpec] = applied["spec"]
	}
}

// savedRoute returns the user's spec of a route: as it was first found, or as kubectl has applied it since.
func savedRoute(live *kube.Object) kube.Original[map[string]any] {
	body := live.Body()
	hash, _ := body[appliedHash].(string)
	saved, ok := kube.ReadOriginal[map[string]any](live)
	if spec := fields.Map(body, appliedSpec); !ok {
		saved.Values = usersSpec(live)
	} else if hash != saved.Applied && len(spec) > 0 {
		saved.Values = spec
	}
	saved.Applied = hash
	return saved
}

// usersSpec returns the spec to save when a route is borrowed.
func usersSpec(live *kube.Object) map[string]any {
	body := live.Body()
	if spec := fields.Map(body, beforeFlagger); len(spec) > 0 {
		return spec
	}
	return fields.Map(body, "spec")
}

// routeTaken is the problem with a route that was made for another Canary. An Ingress is named after
// the user's, and every other route after the Service.
func routeTaken(r kube.Resource, live *kube.Object) v1beta1.Problem {
	remedy := "set another spec.service.name"
	if r.Group == networkingv1.GroupName {
		remedy = "an Ingress can serve one Canary, so move this app's paths to an Ingress of their own"
	}
	return problem.Halt("NameTaken", "%s is another Canary's: %s", r.Describe(live.Namespace, live.Name), remedy)
}

// savedSpec returns what a borrowed route is to have back. One that was taken over from Flagger may
// have been saved with the Services of the two sides as its backends, so those become the app's own.
func (w *workloads) savedSpec(route *kube.Object) (spec map[string]any, borrowed bool) {
	saved, borrowed := kube.ReadOriginal[map[string]any](route)
	if !borrowed || saved.Canary != w.Canary.Name {
		return nil, false
	}
	name := w.Canary.ServiceName()
	own := name
	if !w.kind.HasPods() {
		own = w.Canary.Spec.TargetRef.Name
	}
	renameBackends(saved.Values, own, name+workload.Suffix, name+service.CanarySuffix)
	return saved.Values, true
}

// renameBackends gives a new name to every reference in fields that has one of the old ones. Istio's are host names.
func renameBackends(content map[string]any, to string, from ...string) {
	for _, key := range []string{"name", "host", "serviceName"} {
		if name, ok := content[key].(string); ok && slices.Contains(from, name) {
			content[key] = to
		}
	}
	for key := range content {
		for _, child := range append(fields.Items(content, key), fields.Map(content, key)) {
			renameBackends(child, to, from...)
		}
	}
}

// borrowRoute takes over a user's route of the same name. It gains no owner, so it outlives the
// Canary, and the user's spec is saved on it.
func (w *workloads) borrowRoute(u *unstructured.Unstructured, live *kube.Object) {
	saved := savedRoute(live)
	if saved.Canary = w.Canary.Name; live.Namespace != w.Canary.Namespace {
		saved.Namespace = w.Canary.Namespace
	}
	u.SetAnnotations(fields.Merge(u.GetAnnotations(), map[string]string{kube.OriginalAnnotation: saved.String()}))
}

// giveBackRoute restores a route that was edited or borrowed.
func (w *workloads) giveBackRoute(resource kube.Resource, route *kube.Object) []kube.Change {
	if w.hasEdited(route) {
		return []kube.Change{w.undoEdit(resource, route)}
	}
	saved, borrowed := w.savedSpec(route)
	if !borrowed {
		return nil
	}
	annotations := maps.Clone(route.Annotations)
	maps.DeleteFunc(annotations,
		func(key, _ string) bool { return kube.IsOurs(key) || router.FluxAnnotations()[key] != "" })
	spec := fields.MergePatch(fields.Map(route.Body(), "spec"), saved)
	return []kube.Change{kube.Patch(resource, route, kube.PatchOf(route, annotations, spec))}
}

// planEdits wants the user's own routes as the routers have edited them.
func (w *workloads) planEdits(in router.Input) (plan routePlan) {
	edits, _ := w.Routers.Edits(in) // it fails only where routes are not rendered
	for _, edit := range edits {
		t := routeTypeOf(edit.Object)
		live := kube.Get(w.Reader, t, edit.Object.GetNamespace(), edit.Object.GetName())
		switch {
		case live == nil: // deleted during this pass, which brings another
			continue
		case kube.Owns(w.Canary, live.Meta()) || kube.Claimed(w.Canary, live.Meta()):
			plan.problems = append(plan.problems, problem.Halt("NameTaken", "%s was made for a Canary, "+
				"and would go with it: name a route of your own", t.Describe(live.Namespace, live.Name)))
		case kube.ModifiedBy(live.Meta()) == w.Canary.Name: // it was taken over whole before the Canary named it
			plan.changes = append(plan.changes, w.giveBackRoute(t.Resource, live.Meta())...)
		default:
			plan.changes = append(plan.changes, w.patchTo(t.Resource, live.Meta(), edit))
		}
		plan.pending = cmp.Or(plan.pending, live.View)
	}
	return plan
}

// hasEdited reports whether the Canary has changed an object in place.
func (w *workloads) hasEdited(o *kube.Object) bool {
	return o != nil && kube.EditsOf(o.Annotations)[w.Canary.Name] != nil
}

// undoEdit wants an object without the Canary's change.
func (w *workloads) undoEdit(r kube.Resource, live *kube.Object) kube.Change {
	return w.patchTo(r, live, router.Edit{Object: w.unedited(r, live)})
}

// retreatEdit wants an object without the part of the Canary's change that leads to the candidate.
func (w *workloads) retreatEdit(r kube.Resource, live *kube.Object) kube.Change {
	u := asObject(r, live)
	return w.patchTo(r, live, router.Edit{
		Object: u, Undo: registry.RemoveCanary(routeKindOf(u), u, kube.EditsOf(live.Annotations)[w.Canary.Name]),
	})
}

func (w *workloads) patchTo(r kube.Resource, live *kube.Object, edit router.Edit) kube.Change {
	annotations := kube.WithEdit(edit.Object.GetAnnotations(), w.Canary.Name, edit.Undo)
	spec := fields.MergePatch(fields.Map(live.Body(), "spec"), fields.Map(edit.Object.Object, "spec"))
	return kube.Patch(r, live, kube.PatchOf(live, annotations, spec))
}

// unedited returns a cached object as it would be without the Canary's change.
func (w *workloads) unedited(r kube.Resource, live *kube.Object) *unstructured.Unstructured {
	u := asObject(r, live)
	if undo := kube.EditsOf(live.Annotations)[w.Canary.Name]; undo != nil {
		registry.Restore(routeKindOf(u), u, undo)
	}
	return u
}

func asObject(r kube.Resource, live *kube.Object) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: live.Body()}
	u.SetGroupVersionKind(r.GroupVersion().WithKind(r.Kind))
	u.SetNamespace(live.Namespace)
	u.SetName(live.Name)
	u.SetLabels(live.Labels)
	u.SetAnnotations(live.Annotations)
	u.SetOwnerReferences(live.OwnerReferences)
	return u
}
