package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Owners says what keeps the objects of a Canary from the garbage collector. They go once the Canary
// has, and the target too if there is one here.
type Owners struct {
	Canary *v1beta1.Canary
	// Target is nil when the objects are to go with the Canary.
	Target *metav1.OwnerReference
	// TargetKind and TargetName pick out references to the target, or to an earlier one of its name.
	TargetKind, TargetName string
}

func (o Owners) isTarget(ref metav1.OwnerReference) bool {
	return ref.Kind == o.TargetKind && ref.Name == o.TargetName
}

// AddTo adds these owners to each change that writes a whole object of the Canary's. They are
// left out of the applied hash, so a target that is made anew has nothing applied again.
func (o Owners) AddTo(changes []Change) []Change {
	for i := range changes {
		verb, expand, live := changes[i].Verb, changes[i].Expand, changes[i].Live
		if verb == VerbApply || verb == VerbCreate {
			changes[i].Expand = func(ctx context.Context, u *unstructured.Unstructured) (err error) {
				if expand != nil {
					err = expand(ctx, u)
				}
				o.setOn(u, live)
				return err
			}
		}
	}
	return changes
}

func (o Owners) setOn(u *unstructured.Unstructured, live *Object) {
	if labels := u.GetLabels(); labels[sealLabel] != seal(o.Canary, u.GetName()) || labels[canaryNamespaceLabel] != "" {
		return
	}
	owners := u.GetOwnerReferences()
	// Own names no Canary that is being deleted. One that a foreground deletion has not taken off stays.
	if len(owners) == 0 && (live == nil || o.Target == nil || metav1.IsControlledBy(live, o.Canary)) {
		owners = append(owners, controllerRef(o.Canary))
	}
	if o.Target != nil {
		owners = append(owners, *o.Target)
	}
	u.SetOwnerReferences(owners)
}

// Repair wants a live object to have these owners, and no reference to an earlier Canary or target of the same name.
func (o Owners) Repair(r Resource, live *Object) Change {
	owners := slices.DeleteFunc(slices.Clone(live.OwnerReferences), func(ref metav1.OwnerReference) bool {
		return refersToCanaryName(o.Canary, ref) && ref.UID != o.Canary.UID ||
			o.isTarget(ref) && (o.Target == nil || ref.UID != o.Target.UID)
	})
	kept := len(owners)
	if !slices.ContainsFunc(owners, refersTo(o.Canary.UID)) {
		canary := controllerRef(o.Canary)
		if live.Labels[CanaryLabel] == "" { // a config copy of Flagger's, which Canaries share
			canary.Controller = nil
		}
		owners = slices.Insert(owners, 0, canary)
	}
	if o.Target != nil && !slices.ContainsFunc(owners, o.isTarget) {
		owners = append(owners, *o.Target)
	}
	if kept == len(live.OwnerReferences) && kept == len(owners) {
		return Patch(r, live, nil)
	}
	return Patch(r, live, map[string]any{"metadata": map[string]any{"ownerReferences": owners}})
}

// Leave wants an object to outlast the Canary as the target's alone, with none of our annotations nor any
// of those given. Any later Canary of that target owns it again.
func (o Owners) Leave(r Resource, live *Object, annotations map[string]string) Change {
	if IsLeft(live) {
		return Patch(r, live, nil)
	}
	labels := fields.Merge(WithoutOurs(live.Labels), map[string]string{LeftLabel: leftSeal(o.Canary, live.Name)})
	kept := WithoutOurs(live.Annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return annotations[key] != "" })
	metadata := map[string]any{
		"labels": fields.Difference(live.Labels, labels), "annotations": fields.Difference(live.Annotations, kept),
	}
	if !IsCrossNamespace(live) {
		others := slices.DeleteFunc(slices.Clone(live.OwnerReferences), func(ref metav1.OwnerReference) bool {
			return refersToCanaryName(o.Canary, ref) || o.isTarget(ref)
		})
		metadata["ownerReferences"] = append(others, *o.Target)
	}
	return Patch(r, live, map[string]any{"metadata": metadata})
}

// OwnedObject is a cached object of any type.
type OwnedObject struct {
	Resource Resource
	*Object
}

// ListOwned lists the objects that a Canary owns, in every type that is cached.
func (r *Reader) ListOwned(c *v1beta1.Canary) (made []OwnedObject) {
	key := KeyOf(c)
	for resource, o := range r.cache.indexed(key) {
		if Owns(c, o) {
			made = append(made, OwnedObject{resource, o})
			r.track(dependency{resource: resource.GroupVersionResource, key: key})
		}
	}
	// A kind that is cached in two versions has each object twice.
	slices.SortFunc(made, func(a, b OwnedObject) int {
		return cmp.Or(cmp.Compare(a.Resource.Kind, b.Resource.Kind), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.UID, b.UID), cmp.Compare(a.Resource.Version, b.Resource.Version))
	})
	return slices.CompactFunc(made, func(a, b OwnedObject) bool {
		return a.Resource.Kind == b.Resource.Kind && a.Name == b.Name && a.UID == b.UID
	})
}
