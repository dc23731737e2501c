package kube

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

var patchOptions = metav1.PatchOptions{FieldManager: FieldManager}

// apply is server-side apply, made to work on the objects on which it alone does not.
func apply(
	ctx context.Context, client dynamic.ResourceInterface, live *Object, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	switch {
	case live == nil:
		// The cache may not have seen an object that someone else has just made. The server ignores
		// a version when it creates, and no stored object has this one, so this can only create.
		wanted.SetResourceVersion("1")
	case live.needsUpgrade:
		if err := upgradeManagedFields(ctx, client, live.Name); err != nil {
			return nil, err
		}
	}
	written, err := client.Apply(ctx, wanted.GetName(), wanted,
		metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	// A pod template may repeat a variable or a port, with a meaning, and apply refuses that. The error has no
	// reason of its own.
	if err != nil && strings.Contains(err.Error(), "duplicate entries for key") {
		return replace(ctx, client, live, wanted)
	}
	return written, err
}

// upgradeManagedFields lets our apply remove the fields that we or Flagger wrote in another way.
func upgradeManagedFields(ctx context.Context, client dynamic.ResourceInterface, name string) error {
	u, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	managed, err := fields.Upgrade(u)
	if err != nil {
		return err
	}
	metadata := map[string]any{"resourceVersion": u.GetResourceVersion(), "managedFields": managed}
	_, err = client.Patch(ctx, name, types.MergePatchType, JSON(map[string]any{"metadata": metadata}), patchOptions)
	return err
}

// replace stands in for an apply. In one write, it gives each wanted field of the spec exactly its wanted value,
// whoever manages its parts.
func replace(
	ctx context.Context, client dynamic.ResourceInterface, live *Object, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if live == nil {
		wanted.SetResourceVersion("")
		return client.Create(ctx, wanted, metav1.CreateOptions{FieldManager: FieldManager})
	}
	u, err := client.Get(ctx, live.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	difference := fields.MergePatch(u.Object, replaced(u, wanted).Object)
	fields.Set(difference, u.GetResourceVersion(), "metadata", "resourceVersion")
	return client.Patch(ctx, live.Name, types.MergePatchType, JSON(difference), patchOptions)
}

// replaced keeps what an apply would of the rest: the size, and the fields, metadata and owners that others set.
func replaced(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	setBy := func(chosen func(string) bool, path ...string) bool {
		return !fields.LastSet(live, chosen, path...).IsZero()
	}
	u := live.DeepCopy()
	u.Object["spec"] = wanted.Object["spec"]
	spec := fields.Map(u.Object, "spec")
	for key, value := range fields.Map(live.Object, "spec") {
		if key == "replicas" || spec[key] == nil && setBy(fields.IsUser, "spec", key) {
			spec[key] = value
		}
	}
	for _, part := range []string{"labels", "annotations"} {
		entries := fields.Map(u.Object, "metadata", part)
		for key := range entries {
			if setBy(fields.IsHaldane, "metadata", part, key) && !setBy(fields.IsUser, "metadata", part, key) {
				delete(entries, key)
			}
		}
	}
	u.SetLabels(fields.Merge(u.GetLabels(), wanted.GetLabels()))
	u.SetAnnotations(fields.Merge(u.GetAnnotations(), wanted.GetAnnotations()))
	owners := wanted.GetOwnerReferences()
	for _, owner := range live.GetOwnerReferences() {
		same := func(o metav1.OwnerReference) bool { return o.Kind == owner.Kind && o.Name == owner.Name }
		if !ptr.Deref(owner.Controller, false) && !slices.ContainsFunc(owners, same) {
			owners = append(owners, owner)
		}
	}
	u.SetOwnerReferences(owners)
	return u
}
