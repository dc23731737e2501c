package kube

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// Reader reads the cache for one pass over one Canary. The Canary is notified of any later
// change to what the pass has read, or has looked for and not found.
type Reader struct {
	cache   *Cache
	canary  types.NamespacedName
	read    []dependencyHash
	syncing bool
	// selected lists the watches that it has read through Select.
	selected []selectorKey
	// got holds the answer to each Get, as a *Cached.
	got map[dependency]any
	// resolved is nil unless the pass resolves tombstones.
	resolved *resolvedTombstones
}

// Reader begins a pass. Close ends it.
func (c *Cache) Reader(canary types.NamespacedName) *Reader {
	return &Reader{cache: c, canary: canary, got: map[dependency]any{}}
}

// Close drops the Canary's dependencies on whatever this pass has not read.
func (r *Reader) Close() {
	r.cache.dependencies.retain(r.canary, r.read)
	r.cache.selectorWatches.retain(r.canary, r.selected)
}

// Forget makes Close drop every dependency, for a Canary that is gone.
func (r *Reader) Forget() { r.read = nil }

// Syncing reports whether a read found an informer that has not synced. What was read is then
// incomplete and must not be acted on. The Canary is notified when it has synced.
func (r *Reader) Syncing() bool { return r.syncing }

// WatchesNamespace reports whether objects in a namespace are cached.
func (r *Reader) WatchesNamespace(namespace string) bool {
	return r.cache.namespace == "" || r.cache.namespace == namespace
}

// track records a dependency. It comes before the read, so that no change can fall between the two.
func (r *Reader) track(i dependency) {
	m := i.hash()
	r.read = append(r.read, m)
	r.cache.dependencies.add(r.canary, m)
}

// Served returns why objects of a type cannot be read, or nil if they can or soon may.
func Served[V any](r *Reader, t *Type[V]) error {
	ready, err := Ready(r, t)
	r.syncing = r.syncing || !ready && err == nil
	return err
}

// Ready is Served for a type that a pass can do without. Until the informer has synced it reports
// false, and the pass goes on. The Canary is notified when it has.
func Ready[V any](r *Reader, t *Type[V]) (bool, error) {
	if hasSynced(feedOf(r.cache, t, nil)) {
		return true, nil
	}
	r.track(dependency{resource: t.GroupVersionResource})
	feed := feedOf(r.cache, t, nil) // now that it cannot be abandoned
	switch err := feed.Refusal(); {
	case hasSynced(feed):
		return true, nil
	case errors.IsNotFound(err):
		return false, fmt.Errorf("the cluster does not serve %s in %s: install its CRD", t.Kind, t.GroupVersion())
	case errors.IsForbidden(err):
		return false, fmt.Errorf("the controller may not list and watch %s: grant its role those verbs", t)
	default:
		return false, err
	}
}

// Get returns an object, or nil if there is none or its type is not Served. It gives the same one
// throughout a pass, or a patch worked out from one version could be guarded by the next.
func Get[V any](r *Reader, t *Type[V], namespace, name string) *Cached[V] {
	if Served(r, t) != nil {
		return nil
	}
	key := cache.NewObjectName(namespace, name).String()
	wanted := dependency{resource: t.GroupVersionResource, name: key}
	object, seen := r.got[wanted]
	if !seen {
		r.track(wanted)
		object, _, _ = feedOf(r.cache, t, nil).Store().GetByKey(key) // a store in memory cannot fail
		if found, ok := object.(*Cached[V]); ok {
			object = resolveTombstone(r, t, found)
		}
		r.got[wanted] = object
	}
	found, _ := object.(*Cached[V])
	return found
}

// List returns, by name, the objects under a key: one from KeyOf, or from the type's Keys.
func List[V any](r *Reader, t *Type[V], key string) []*Cached[V] {
	if Served(r, t) != nil {
		return nil
	}
	r.track(dependency{resource: t.GroupVersionResource, key: key})
	objects, _ := feedOf(r.cache, t, nil).Store().ByIndex(keysIndex, key) // the index always exists
	list := typed[V](objects)
	for i := range list {
		list[i] = resolveTombstone(r, t, list[i])
	}
	slices.SortFunc(list, func(a, b *Cached[V]) int { return cmp.Compare(a.Name, b.Name) })
	return list
}
