package kube

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ShardLabel names the shard that caches a generated object. The others keep a tombstone, which
// says only that it exists. The label saves memory and decides nothing.
const ShardLabel = Prefix + "shard"

var errTombstone = errors.New("it is labelled for another shard, so this one does not cache it")

// Foreign reports whether this is the stub of an object that belongs to another shard.
func (o *Object) Foreign() bool { return o.foreign }

// trimFor is Trim, but for what a shard need not keep.
func (t *Type[V]) trimFor(s shard.Shard, u *unstructured.Unstructured) *Cached[V] {
	if !s.Sharded() {
		return t.Trim(u)
	}
	if t.Stub != nil {
		if view, foreign := t.Stub(u, s); foreign {
			return &Cached[V]{Object: Object{ObjectMeta: minimalMeta(u), foreign: true}, View: view}
		}
		return t.Trim(u)
	}
	o := Object{ObjectMeta: metav1.ObjectMeta{Namespace: u.GetNamespace(), Name: u.GetName(), Labels: u.GetLabels()}}
	if owner := o.Labels[ShardLabel]; owner == "" || owner == s.Name || !isGenerated(&o, u) {
		return t.Trim(u)
	}
	return &Cached[V]{Object: Object{ObjectMeta: minimalMeta(u), Err: errTombstone, tombstoneOf: canaryKeys(&o)[0]}}
}

// isGenerated tells what was made for a Canary from what only inherits its labels, as an EndpointSlice does.
func isGenerated(o *Object, u *unstructured.Unstructured) bool {
	name := o.Labels[CanaryLabel]
	if owner := metav1.GetControllerOfNoCopy(u); owner != nil {
		return name != "" && owner.Kind == "Canary"
	}
	return name != "" && o.Labels[sealLabel] == Hash([]string{name, o.Name})
}

func minimalMeta(u *unstructured.Unstructured) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: u.GetNamespace(), Name: u.GetName(), UID: u.GetUID(), ResourceVersion: u.GetResourceVersion(),
		CreationTimestamp: u.GetCreationTimestamp(), DeletionTimestamp: u.GetDeletionTimestamp(),
	}
}

// labelShard marks an object on its way out. That leaves the label out of the applied hash, so a
// Canary that moves has nothing applied again.
func (c *Cache) labelShard(u *unstructured.Unstructured) {
	if c.Shard.Sharded() && u.GetLabels()[CanaryLabel] != "" {
		u.SetLabels(fields.Merge(u.GetLabels(), map[string]string{ShardLabel: c.Shard.Name}))
	}
}

// Relabel wants whatever was made for a Canary, in the types that are cached, to have this shard's label.
func (c *Cache) Relabel(canary *v1beta1.Canary) (changes []Change) {
	for resource, o := range c.indexed(KeyOf(canary)) {
		mislabelled := o.Labels[ShardLabel] != c.Shard.Name && o.Labels[CanaryLabel] != ""
		if o.tombstoneOf != "" || mislabelled && Owns(canary, o) {
			patch := map[string]any{}
			fields.Set(patch, c.Shard.Name, "metadata", "labels", ShardLabel)
			changes = append(changes, Patch(resource, o, patch))
		}
	}
	return changes
}

// resolvedTombstones holds the whole objects that one Canary has read in place of tombstones: another
// shard's whose name it wants, or its own that cannot be relabelled.
type resolvedTombstones struct {
	fetch func(Resource, *Object) (*unstructured.Unstructured, error)
	// kept is from the last pass, and used from this one. The values are *Cached.
	kept, used map[tombstoneKey]any
	// err is why one could not be read in this pass.
	err error
}

type tombstoneKey struct {
	resource                 schema.GroupVersionResource
	namespace, name, version string
}

// ResolveTombstones makes the pass see what it would with no sharding, at the cost of one request
// for each version of a tombstone that it meets. If that fails, the Reader counts as not synced and has
// an Err, and the applier changes no object until the next pass.
func (r *Reader) ResolveTombstones(ctx context.Context, a *Applier) {
	if !r.cache.Shard.Sharded() {
		return
	}
	fetch := func(resource Resource, o *Object) (*unstructured.Unstructured, error) {
		return a.cache.Fetch(ctx, resource, o.Namespace, o.Name)
	}
	a.resolved = resolvedTombstones{fetch: fetch, kept: a.resolved.used}
	r.resolved = &a.resolved
}

// Err returns why the object behind a tombstone could not be read.
func (r *Reader) Err() error {
	if r.resolved == nil {
		return nil
	}
	return r.resolved.err
}

// resolveTombstone returns the object that a cached value stands for.
func resolveTombstone[V any](r *Reader, t *Type[V], cached *Cached[V]) *Cached[V] {
	s := r.resolved
	if cached.tombstoneOf == "" || s == nil || s.err != nil {
		return cached
	}
	key := tombstoneKey{t.GroupVersionResource, cached.Namespace, cached.Name, cached.ResourceVersion}
	found, ok := cmp.Or(s.used[key], s.kept[key]).(*Cached[V])
	if !ok {
		u, err := s.fetch(t.Resource, cached.Meta())
		if err != nil {
			s.err, r.syncing = err, true
			return cached
		}
		found = t.Trim(u)
	}
	if s.used == nil {
		s.used = map[tombstoneKey]any{}
	}
	s.used[key] = found
	return found
}
