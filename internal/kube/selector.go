package kube

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// selectorKey names a watch of some objects, which belongs to one Canary.
type selectorKey struct {
	Resource
	namespace string
}

type selectorWatch struct {
	Feed
	done chan struct{}
}

// selectorWatches holds those watches. Each ends with the first pass of its Canary that does not read it.
type selectorWatches struct {
	mu    sync.Mutex
	feeds map[types.NamespacedName]map[selectorKey]selectorWatch
}

// Select returns the objects that a label selector picks in a namespace, for a type that has too many
// to cache them all. The pass does not wait for the watch: until that has synced, ok is false, and err
// says why if it never will. The Canary is notified when it has, and of each change to a view.
func Select[V comparable](r *Reader, t *Type[V], namespace, selector string) (found []*Cached[V], ok bool, err error) {
	key := selectorKey{t.Resource, namespace}
	key.Selector = selector
	r.selected = append(r.selected, key)
	cache, canary := r.cache, r.canary
	feed := cache.selectorWatches.feed(canary, key, func(done <-chan struct{}) Feed {
		return cache.watcher(Subscription{
			Resource: key.Resource, Namespace: namespace, Done: done,
			Trim:      transformWith(t.Trim),
			Changed:   func(any) { cache.notify(canary) },
			Same:      func(old, current any) bool { return as[V](old).View == as[V](current).View },
			Updating:  func(_, _ any) {},
			Settled:   func() { cache.notify(canary) },
			Abandoned: func() bool { return false },
		})
	})
	if !hasSynced(feed) {
		return nil, false, feed.Refusal()
	}
	return typed[V](feed.Store().List()), true, nil
}

func (s *selectorWatches) feed(canary types.NamespacedName, key selectorKey, start func(<-chan struct{}) Feed) Feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if feed, ok := s.feeds[canary][key]; ok {
		return feed.Feed
	}
	if s.feeds[canary] == nil {
		s.feeds[canary] = map[selectorKey]selectorWatch{}
	}
	done := make(chan struct{})
	s.feeds[canary][key] = selectorWatch{start(done), done}
	return s.feeds[canary][key].Feed
}

// retain ends every watch of a Canary that is not in keep.
func (s *selectorWatches) retain(canary types.NamespacedName, keep []selectorKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, feed := range s.feeds[canary] {
		if !slices.Contains(keep, key) {
			close(feed.done)
			delete(s.feeds[canary], key)
		}
	}
	if len(s.feeds[canary]) == 0 {
		delete(s.feeds, canary)
	}
}
