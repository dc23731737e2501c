package kube

import (
	"iter"
	"slices"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube/shard"
)

const keysIndex = "keys"

// Cache watches each type from the first time that it is read, and tells a Canary when
// something that it read has changed.
type Cache struct {
	// Shard may be set before anything is read. What is other shards' is then cached as tombstones.
	Shard shard.Shard
	// Guards may be set likewise. It picks the types whose updates a guard is registered for.
	Guards func(Resource) bool
	// OnUrgentUpdate may be set likewise. It is called for each Canary that depends on an object with an urgent
	// update, before that Canary is notified.
	OnUrgentUpdate func(canary types.NamespacedName)

	client       dynamic.Interface
	watcher      Watcher
	namespace    string
	notify       func(types.NamespacedName)
	dependencies dependencies
	// selectorWatches are the watches that belong to one Canary each.
	selectorWatches selectorWatches
	// absent holds the types that Probe has found not to be served.
	absent sync.Map

	mu    sync.Mutex
	feeds map[schema.GroupVersionResource]Feed
	// resources describes each type that has had a feed.
	resources []Resource
	// watched holds the types that are wanted whatever Canaries there are.
	watched []schema.GroupVersionResource
}

// NewCache returns a cache of one namespace, or of all if that is empty.
func NewCache(client dynamic.Interface, watcher Watcher, namespace string, notify func(types.NamespacedName)) *Cache {
	return &Cache{
		client: client, watcher: watcher, namespace: namespace, notify: notify,
		feeds:           map[schema.GroupVersionResource]Feed{},
		selectorWatches: selectorWatches{feeds: map[types.NamespacedName]map[selectorKey]selectorWatch{}},
		dependencies: dependencies{
			byHash:   map[dependencyHash][]unique.Handle[types.NamespacedName]{},
			byCanary: map[types.NamespacedName][]dependencyHash{},
		},
	}
}

// Watcher starts a Feed. Informers returns the one that watches an API server.
type Watcher func(Subscription) Feed

// Subscription asks for the objects of one type.
type Subscription struct {
	Resource
	Namespace string
	// Trim turns each object into its stored form, which is what Indexers are given.
	Trim     cache.TransformFunc
	Indexers cache.Indexers
	// Changed is to be called with each stored value that comes or goes, and with both forms of
	// one that changes, after the store has.
	Changed func(stored any)
	// Same reports whether an update can be ignored.
	Same func(old, current any) bool
	// Updating is to be called with each update that is not the Same, before Changed is. For a deletion, current
	// is nil.
	Updating func(old, current any)
	// Settled is to be called when the first list has been stored, or refused.
	Settled func()
	// Abandoned is to be called after each refusal. If it is true, nobody wants the type any more, and the feed
	// must stop.
	Abandoned func() bool
	// Optional has Abandoned called after the first list too, if the type is no longer served.
	Optional bool
	// Done, if not nil, is closed when the feed must stop.
	Done <-chan struct{}
}

// Feed is the stored objects of one type, kept up to date.
type Feed interface {
	Store() cache.Indexer
	// Synced is closed once the first list is stored.
	Synced() <-chan struct{}
	// Refusal is why the type cannot be listed, or nil. It matters only until Synced.
	Refusal() error
}

// cachedObject is any Cached value.
type cachedObject interface{ Meta() *Object }

func metaOf(stored any) *Object {
	return stored.(cachedObject).Meta() //nolint:forcetypeassert // a store holds only what its type trims
}

// Watch starts to cache a type, and returns a channel that is closed when that has synced.
// handle, if not nil, is called with each change. It is ignored if the type was cached already.
func Watch[V any](c *Cache, t *Type[V], handle func(*Cached[V])) <-chan struct{} {
	c.mu.Lock()
	c.watched = append(c.watched, t.GroupVersionResource)
	c.mu.Unlock()
	return feedOf(c, t, handle).Synced()
}

// All returns every cached object of a type.
func All[V any](c *Cache, t *Type[V]) []*Cached[V] {
	return typed[V](feedOf(c, t, nil).Store().List())
}

// Peek returns a cached object, or nil, and records no dependency on it.
func Peek[V any](c *Cache, t *Type[V], name types.NamespacedName) *Cached[V] {
	// A store in memory cannot fail.
	stored, _, _ := feedOf(c, t, nil).Store().GetByKey(cache.NamespacedNameAsObjectName(name).String())
	found, _ := stored.(*Cached[V])
	return found
}

// indexed yields the objects under a key, in every type that is cached.
func (c *Cache) indexed(key string) iter.Seq2[Resource, *Object] {
	return func(yield func(Resource, *Object) bool) {
		c.mu.Lock()
		resources := c.resources
		c.mu.Unlock()
		for _, resource := range resources {
			feed := c.runningFeed(resource.GroupVersionResource)
			if feed == nil {
				continue
			}
			objects, _ := feed.Store().ByIndex(keysIndex, key) // the index always exists
			for _, stored := range objects {
				if !yield(resource, metaOf(stored)) {
					return
				}
			}
		}
	}
}

// runningFeed returns nil for a type that is not watched.
func (c *Cache) runningFeed(resource schema.GroupVersionResource) Feed {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.feeds[resource]
}

// feedOf starts to watch a type, unless it is watched already.
func feedOf[V any](c *Cache, t *Type[V], handle func(*Cached[V])) Feed {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feeds[t.GroupVersionResource] == nil {
		c.feeds[t.GroupVersionResource] = c.watcher(subscribe(c, t, handle))
		if !slices.Contains(c.resources, t.Resource) {
			c.resources = append(c.resources, t.Resource)
		}
	}
	return c.feeds[t.GroupVersionResource]
}

func subscribe[V any](c *Cache, t *Type[V], handle func(*Cached[V])) Subscription {
	keys := func(object *Cached[V]) []string {
		keys := canaryKeys(object.Meta())
		for _, holder := range holders(object.Meta()) {
			keys = append(keys, holderKey(holder))
		}
		if t.Keys == nil || object.tombstoneOf != "" {
			return keys
		}
		return append(keys, t.Keys(object)...)
	}
	named := func(object *Cached[V]) dependency {
		return dependency{resource: t.GroupVersionResource, name: cache.MetaObjectToName(object).String()}
	}
	namespace := c.namespace
	if t.Global {
		namespace = ""
	}
	return Subscription{
		Resource: t.Resource, Namespace: namespace, Optional: t.Optional,
		Indexers: cache.Indexers{keysIndex: func(stored any) ([]string, error) { return keys(as[V](stored)), nil }},
		Trim: transformWith(func(u *unstructured.Unstructured) *Cached[V] {
			object := t.trimFor(c.Shard, u)
			object.guard.enabled = c.Guards != nil && c.Guards(t.Resource)
			return object
		}),
		Changed: func(stored any) {
			object := as[V](stored)
			c.notifyDependents(named(object))
			for _, key := range keys(object) {
				c.notifyDependents(dependency{resource: t.GroupVersionResource, key: key})
			}
			for _, holder := range holders(object.Meta()) { // it may be gone, and then depends on nothing
				if c.namespace == "" || c.namespace == holder.Namespace {
					c.notify(holder)
				}
			}
			if t.QueueKey != nil {
				c.notify(t.QueueKey(object))
			}
			if handle != nil {
				handle(object)
			}
		},
		Same: func(old, current any) bool {
			return t.IgnoresStatus && sameButForStatus(as[V](old).Meta(), as[V](current).Meta()) ||
				t.Same != nil && t.Same(as[V](old), as[V](current))
		},
		Updating: func(old, current any) {
			was := as[V](old)
			if c.OnUrgentUpdate != nil && t.IsUrgent != nil && (current == nil || t.IsUrgent(was, as[V](current))) {
				for _, canary := range c.dependencies.dependents(named(was)) {
					c.OnUrgentUpdate(canary)
				}
			}
		},
		Settled:   func() { c.notifyDependents(dependency{resource: t.GroupVersionResource}) },
		Abandoned: func() bool { return c.dropIfUnused(t.GroupVersionResource) },
	}
}

func transformWith[V any](trim func(*unstructured.Unstructured) *Cached[V]) cache.TransformFunc {
	return func(object any) (any, error) {
		if u, ok := object.(*unstructured.Unstructured); ok {
			return trim(u), nil
		}
		return object, nil // a transform can be given its own output
	}
}

// dropIfUnused forgets a type that cannot be listed, unless someone still waits for it.
func (c *Cache) dropIfUnused(resource schema.GroupVersionResource) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.watched, resource) || len(c.dependencies.dependents(dependency{resource: resource})) > 0 {
		return false
	}
	delete(c.feeds, resource)
	return true
}

func (c *Cache) notifyDependents(i dependency) {
	for _, canary := range c.dependencies.dependents(i) {
		c.notify(canary)
	}
}

func hasSynced(f Feed) bool {
	select {
	case <-f.Synced():
		return true
	default:
		return false
	}
}

func as[V any](stored any) *Cached[V] {
	return stored.(*Cached[V]) //nolint:forcetypeassert // a store holds only what its type trims
}

func typed[V any](stored []any) []*Cached[V] {
	list := make([]*Cached[V], len(stored))
	for i := range stored {
		list[i] = as[V](stored[i])
	}
	return list
}
