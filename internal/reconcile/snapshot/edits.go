package snapshot

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
)

// renderEdits wants the user's own routes as the router has edited them, and says why any is not accepted.
func (w *World) renderEdits(in router.Input) (changes []kube.Change, pending string) {
	edits, _ := router.Edits(w.router, in) // it fails only where routes are not rendered
	for _, edit := range edits {
		t := routeTypeOf(edit.Object)
		live := kube.Get(w.reader, t, edit.Object.GetNamespace(), edit.Object.GetName())
		switch {
		case live == nil: // deleted during this pass, which brings another
			continue
		case kube.Owns(w.canary, live.Meta()) || kube.Claimed(w.canary, live.Meta()):
			w.report(problem.Halt("NameTaken", "%s was made for a Canary, and would go with it: name a route of your own", t.Describe(live.Namespace, live.Name)))
		case kube.Borrower(live.Meta()) == w.canary.Name: // it was taken over whole before the Canary named it
			changes = append(changes, w.giveBackRoute(t.Resource, live.Meta())...)
		default:
			changes = append(changes, w.patchTo(t.Resource, live.Meta(), edit))
		}
		pending = cmp.Or(pending, live.View)
	}
	return changes, pending
}

// hasEdited reports whether the Canary has changed an object in place.
func (w *World) hasEdited(o *kube.Object) bool {
	return o != nil && kube.EditsOf(o.Annotations)[w.canary.Name] != nil
}

// undoEdit wants an object without the Canary's change.
func (w *World) undoEdit(r kube.Resource, live *kube.Object) kube.Change {
	return w.patchTo(r, live, router.Edit{Object: w.unedited(r, live)})
}

// retreatEdit wants an object without the part of the Canary's change that leads to the candidate.
func (w *World) retreatEdit(r kube.Resource, live *kube.Object) kube.Change {
	u := asObject(r, live)
	return w.patchTo(r, live, router.Edit{Object: u, Undo: registry.RemoveCanary(routeKindOf(u), u, kube.EditsOf(live.Annotations)[w.canary.Name])})
}

// checkStandingEdits warns of a route that only a hand-back puts right, since it is edited between runs too.
func (w *World) checkStandingEdits() {
	if w.wantsHandBack() {
		return
	}
	edits, _ := router.Edits(w.router, w.routerInput(w.canary, router.Traffic{})) // checkRoutable reports an error
	for _, edit := range edits {
		if u := edit.Object; edit.Undo != nil {
			w.report(problem.Notice("NoHandBack", "%s is edited between releases too, and would be left so if the Canary were deleted: set spec.revertOnDeletion to true",
				routeTypeOf(u).Describe(u.GetNamespace(), u.GetName())))
		}
	}
}

func (w *World) patchTo(r kube.Resource, live *kube.Object, edit router.Edit) kube.Change {
	annotations := kube.WithEdit(edit.Object.GetAnnotations(), w.canary.Name, edit.Undo)
	spec := kube.MergePatch(kube.Field(live.Body(), "spec"), kube.Field(edit.Object.Object, "spec"))
	return kube.Patch(r, live, kube.PatchOf(live, annotations, spec))
}

// unedited returns a cached object as it would be without the Canary's change.
func (w *World) unedited(r kube.Resource, live *kube.Object) *unstructured.Unstructured {
	u := asObject(r, live)
	if undo := kube.EditsOf(live.Annotations)[w.canary.Name]; undo != nil {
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

// routerKinds is computed once, since every pass goes through it.
var routerKinds = registry.Kinds()

func routeKindOf(u *unstructured.Unstructured) router.Kind {
	return routerKinds[slices.IndexFunc(routerKinds, func(k router.Kind) bool { return k.GroupVersionKind == u.GroupVersionKind() })]
}

func routeTypeOf(u *unstructured.Unstructured) *kube.Type[string] { return routeTypes[routeKindOf(u)] }
