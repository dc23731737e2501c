package clone

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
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
	switch applied, before := fields.Map(body, appliedSpec), fields.Map(body, beforeFlagger); {
	case !ok && len(before) > 0:
		saved.Values = before
	case !ok:
		saved.Values = fields.Map(body, "spec")
	case hash != saved.Applied && len(applied) > 0:
		saved.Values = applied
	}
	saved.Applied = hash
	return saved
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
func (a *app) savedSpec(route *kube.Object) (spec map[string]any, borrowed bool) {
	saved, borrowed := kube.ReadOriginal[map[string]any](route)
	if !borrowed || saved.Canary != a.Canary.Name {
		return nil, false
	}
	own := a.Canary.ServiceName()
	if !a.kind.HasPods() {
		own = a.Canary.Spec.TargetRef.Name
	}
	a.renameSides(saved.Values, own)
	return saved.Values, true
}

// renameSides gives a new name to every reference in a route to either side's Service. Istio's are host names.
func (a *app) renameSides(content map[string]any, to string) {
	for _, key := range []string{"name", "host", "serviceName"} {
		name, ok := content[key].(string)
		if ok && (name == a.serviceName(stableSide) || name == a.serviceName(candidateSide)) {
			content[key] = to
		}
	}
	for key := range content {
		for _, child := range append(fields.Items(content, key), fields.Map(content, key)) {
			a.renameSides(child, to)
		}
	}
}

// borrowRoute takes over a user's route of the same name. It gains no owner, so it outlives the
// Canary, and the user's spec is saved on it.
func (a *app) borrowRoute(u *unstructured.Unstructured, live *kube.Object) {
	saved := savedRoute(live)
	if saved.Canary = a.Canary.Name; live.Namespace != a.Canary.Namespace {
		saved.Namespace = a.Canary.Namespace
	}
	u.SetAnnotations(fields.Merge(u.GetAnnotations(), map[string]string{kube.OriginalAnnotation: saved.String()}))
}

// giveBackRoute restores a route that was edited or borrowed.
func (a *app) giveBackRoute(resource kube.Resource, route *kube.Object) []kube.Change {
	if a.hasEdited(route) {
		return []kube.Change{a.undoEdit(resource, route)}
	}
	saved, borrowed := a.savedSpec(route)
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
func (a *app) planEdits(in router.Input) (plan routePlan) {
	for _, edit := range a.Routers.Edits(in) {
		t, live := routeTypeOf(edit.Object), a.liveRoute(edit.Object)
		switch {
		case live == nil: // deleted during this pass, which brings another
			continue
		case kube.Owns(a.Canary, live.Meta()) || kube.Claimed(a.Canary, live.Meta()):
			plan.problems = append(plan.problems, problem.Halt("NameTaken", "%s was made for a Canary, "+
				"and would go with it: name a route of your own", t.Describe(live.Namespace, live.Name)))
		case kube.ModifiedBy(live.Meta()) == a.Canary.Name: // it was taken over whole before the Canary named it
			plan.changes = append(plan.changes, a.giveBackRoute(t.Resource, live.Meta())...)
		default:
			plan.changes = append(plan.changes, a.patchTo(t.Resource, live.Meta(), edit))
		}
		plan.pending = cmp.Or(plan.pending, live.View)
	}
	return plan
}

// hasEdited reports whether the Canary has changed an object in place.
func (a *app) hasEdited(o *kube.Object) bool {
	return o != nil && kube.EditsOf(o.Annotations)[a.Canary.Name] != nil
}

// undoEdit wants an object without the Canary's change.
func (a *app) undoEdit(r kube.Resource, live *kube.Object) kube.Change {
	return a.patchTo(r, live, router.Edit{Object: a.unedited(r, live)})
}

// retreatEdit wants an object without the part of the Canary's change that leads to the candidate.
func (a *app) retreatEdit(r kube.Resource, live *kube.Object) kube.Change {
	u := asObject(r, live)
	undo := registry.RemoveCanary(routeKindOf(u), u, kube.EditsOf(live.Annotations)[a.Canary.Name])
	return a.patchTo(r, live, router.Edit{Object: u, Undo: undo})
}

func (a *app) patchTo(r kube.Resource, live *kube.Object, edit router.Edit) kube.Change {
	annotations := kube.WithEdit(edit.Object.GetAnnotations(), a.Canary.Name, edit.Undo)
	spec := fields.MergePatch(fields.Map(live.Body(), "spec"), fields.Map(edit.Object.Object, "spec"))
	return kube.Patch(r, live, kube.PatchOf(live, annotations, spec))
}

// unedited returns a cached object as it would be without the Canary's change.
func (a *app) unedited(r kube.Resource, live *kube.Object) *unstructured.Unstructured {
	u := asObject(r, live)
	if undo := kube.EditsOf(live.Annotations)[a.Canary.Name]; undo != nil {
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
