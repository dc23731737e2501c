package fair

import (
	"context"
	"sync"
)

// Semaphore gives out the places of a Quota to goroutines, each for the namespace of its context.
type Semaphore struct {
	mu               sync.Mutex
	quota            *Quota
	urgent, ordinary Queue[*waiter]
}

type waiter struct {
	namespace string
	admitted  chan struct{}
}

// NewSemaphore returns a semaphore of the given size.
func NewSemaphore(size int) *Semaphore { return &Semaphore{quota: NewQuota(size)} }

// Acquire waits for a place, and returns ctx.Err() if ctx ends first. Otherwise release must be called, once.
func (s *Semaphore) Acquire(ctx context.Context) (release func(), err error) {
	return s.acquire(ctx, &s.ordinary)
}

// AcquireUrgent is Acquire, but goes ahead of its callers.
func (s *Semaphore) AcquireUrgent(ctx context.Context) (release func(), err error) {
	return s.acquire(ctx, &s.urgent)
}

func (s *Semaphore) acquire(ctx context.Context, queue *Queue[*waiter]) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &waiter{namespaceOf(ctx), make(chan struct{})}
	s.change(func() { queue.Push(w.namespace, w) })
	select {
	case <-w.admitted:
		return func() { s.change(func() { s.quota.Release(w.namespace) }) }, nil
	case <-ctx.Done():
		s.change(func() {
			if !queue.Remove(w.namespace, w) { // it was admitted meanwhile
				s.quota.Release(w.namespace)
			}
		})
		return nil, ctx.Err()
	}
}

// change makes an edit under the lock, and admits all who then may go.
func (s *Semaphore) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	for {
		w, ok := s.urgent.Pop(s.quota.PickUrgent)
		if !ok {
			if w, ok = s.ordinary.Pop(s.quota.Pick); !ok {
				return
			}
		}
		s.quota.Take(w.namespace)
		close(w.admitted)
	}
}
