package kube

import (
	"sync"

	"k8s.io/client-go/tools/cache"
)

// store is where a reflector puts the objects of one Subscription, whose callbacks it calls for each change.
type store struct {
	subscription Subscription
	objects      cache.Indexer
	synced       chan struct{}
	syncOnce     sync.Once
}

var (
	_ cache.TransformingStore      = (*store)(nil)
	_ cache.ReflectorBookmarkStore = (*store)(nil)
)

func newStore(s Subscription) *store {
	objects := cache.NewIndexer(cache.MetaNamespaceKeyFunc, s.Indexers)
	return &store{subscription: s, objects: objects, synced: make(chan struct{})}
}

func (s *store) Store() cache.Indexer { return s.objects }

func (s *store) Synced() <-chan struct{} { return s.synced }

// Transformer has the reflector trim each object of the initial list as it arrives.
func (s *store) Transformer() cache.TransformFunc { return s.subscription.transform }

func (s *store) Add(object any) error { return s.Update(object) }

func (s *store) Update(object any) error {
	current, err := s.subscription.transform(object)
	if err != nil {
		return err
	}
	old, _, _ := s.objects.Get(current) // a store in memory cannot fail
	err = s.objects.Update(current)
	s.notify(old, current)
	return err
}

func (s *store) Delete(object any) error {
	last, err := s.subscription.transform(object)
	if err != nil {
		return err
	}
	old, _, _ := s.objects.Get(last)
	err = s.objects.Delete(last)
	s.subscription.Updating(last, nil)
	if s.subscription.Changed(last); old != nil { // one that has left a selector may have other keys by now
		s.subscription.Changed(old)
	}
	return err
}

// Replace takes a whole list. No callback is called until all of it is stored.
func (s *store) Replace(list []any, version string) (err error) {
	before := map[string]any{}
	for _, old := range s.objects.List() {
		before[keyFor(old)] = old
	}
	for i := range list {
		if list[i], err = s.subscription.transform(list[i]); err != nil {
			return err
		}
	}
	if err := s.objects.Replace(list, version); err != nil {
		return err
	}
	for _, current := range list {
		key := keyFor(current)
		s.notify(before[key], current)
		delete(before, key)
	}
	for _, gone := range before {
		s.subscription.Updating(gone, nil)
		s.subscription.Changed(gone)
	}
	s.syncOnce.Do(func() {
		close(s.synced)
		s.subscription.Settled()
	})
	return nil
}

func (s *store) Bookmark(version string) error {
	s.objects.Bookmark(version)
	return nil
}

func (s *store) Resync() error { return nil }

func (s *store) notify(old, current any) {
	switch {
	case old == nil:
		s.subscription.Changed(current)
	case sameVersion(old, current) || s.subscription.Same(old, current): // a list after an outage has mostly these
	default:
		s.subscription.Updating(old, current)
		s.subscription.Changed(old)
		s.subscription.Changed(current)
	}
}

func sameVersion(old, current any) bool {
	was, ok := old.(cachedObject)
	is, _ := current.(cachedObject)
	return ok && was.Meta().ResourceVersion == is.Meta().ResourceVersion && was.Meta().UID == is.Meta().UID
}

func keyFor(stored any) string {
	key, _ := cache.MetaNamespaceKeyFunc(stored) // whatever is stored has metadata
	return key
}
