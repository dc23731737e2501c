package clone

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
)

// renderEdits wants the user's own routes as the router has edited them, and says why any is not accepted.
func (w *workloads) renderEdits(in router.Input) (changes []kube.Change, pending string) {
	edits, _ := w.Routers.Edits(in) // it fails only where routes are not rendered
	for _, edit := range edits {
		t := routeTypeOf(edit.Object)
		live := kube.Get(w.Reader, t, edit.Object.GetNamespace(), edit.Object.GetName())
		switch {
		case live == nil: // deleted during this pass, which brings another
			continue
		case kube.Owns(w.Canary, live.Meta()) || kube.Claimed(w.Canary, live.Meta()):
			w.Report(problem.Halt("NameTaken", "%s was made for a Canary, and would go with it: name a route of your own", t.Describe(live.Namespace, live.Name)))
		case kube.Borrower(live.Meta()) == w.Canary.Name: // it was taken over whole before the Canary named it
			changes = append(changes, w.giveBackRoute(t.Resource, live.Meta())...)
		default:
			changes = append(changes, w.patchTo(t.Resource, live.Meta(), edit))
		}
		pending = cmp.Or(pending, live.View)
	}
	return changes, pending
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
	return w.patchTo(r, live, router.Edit{Object: u, Undo: routeKindOf(u).Retreat(u, kube.EditsOf(live.Annotations)[w.Canary.Name])})
}

func (w *workloads) patchTo(r kube.Resource, live *kube.Object, edit router.Edit) kube.Change {
	annotations := kube.WithEdit(edit.Object.GetAnnotations(), w.Canary.Name, edit.Undo)
	spec := kube.MergePatch(kube.Field(live.Body(), "spec"), kube.Field(edit.Object.Object, "spec"))
	return kube.Patch(r, live, kube.PatchOf(live, annotations, spec))
}

// unedited returns a cached object as it would be without the Canary's change.
func (w *workloads) unedited(r kube.Resource, live *kube.Object) *unstructured.Unstructured {
	u := asObject(r, live)
	if undo := kube.EditsOf(live.Annotations)[w.Canary.Name]; undo != nil {
		routeKindOf(u).Restore(u, undo)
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
