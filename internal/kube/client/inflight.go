package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A request that an admission webhook holds up keeps one of the few hundred seats that API Priority and Fairness
// shares between clients. So only so many of one class may be in flight, or rollbacks would queue at the server.
// A namespace's first request has a separate limit, so that webhooks that hang in some namespaces leave room for
// the rest.

const (
	// The limits are these multiples of a unit, which grows with the burst of the rate limit.
	perNamespace, firstsPerClass, othersPerClass = 1, 4, 2
	minUnit                                      = 16
	// stuckAfter tells a semaphore that is stuck from one that is only slow.
	stuckAfter = 250 * time.Millisecond
)

// requestClass is the requests that one admission webhook may hold up together.
type requestClass struct {
	resource        string
	write, priority bool
}

// inFlightLimiter limits the requests that the API server has yet to answer.
type inFlightLimiter struct {
	unit int

	mu      sync.Mutex
	classes map[requestClass]*classLimits
}

type classLimits struct {
	firsts, others *semaphore
	namespaces     map[string]*namespaceLimits
}

type namespaceLimits struct {
	all, first *semaphore
	users      int
}

// semaphore knows when it was last acquired.
type semaphore struct {
	taken      chan struct{}
	acquiredAt atomic.Pointer[time.Time]
}

func newSemaphore(size int) *semaphore {
	l := &semaphore{taken: make(chan struct{}, size)}
	l.acquiredAt.Store(new(time.Now()))
	return l
}

func newInFlightLimiter(burst int) *inFlightLimiter {
	return &inFlightLimiter{unit: max(minUnit, burst/minUnit), classes: map[requestClass]*classLimits{}}
}

// acquire waits until a request may be sent, and calls stuck if none is let through for a while.
// release must be called even after an error.
func (s *inFlightLimiter) acquire(
	ctx context.Context, of requestClass, namespace string, stuck func(),
) (release func(), err error) {
	k, n := s.register(of, namespace)
	var held []*semaphore
	acquire := func(l, or *semaphore) (acquired *semaphore) {
		if acquired = l.acquire(ctx, or, stuck); acquired != nil {
			held = append(held, acquired)
		}
		return acquired
	}
	if acquire(n.all, nil) != nil && acquire(k.others, n.first) == n.first {
		acquire(k.firsts, nil)
	}
	return func() {
		for _, l := range held {
			<-l.taken
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if n.users--; n.users == 0 {
			delete(k.namespaces, namespace)
		}
	}, ctx.Err()
}

func (s *inFlightLimiter) register(of requestClass, namespace string) (*classLimits, *namespaceLimits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.classes[of]
	if k == nil {
		k = &classLimits{
			newSemaphore(firstsPerClass * s.unit), newSemaphore(othersPerClass * s.unit), map[string]*namespaceLimits{},
		}
		s.classes[of] = k
	}
	n := k.namespaces[namespace]
	if n == nil {
		n = &namespaceLimits{all: newSemaphore(perNamespace * s.unit), first: newSemaphore(1)}
		k.namespaces[namespace] = n
	}
	n.users++
	return k, n
}

// acquire returns l once it has room, or the other semaphore if that has room sooner, or nil when ctx ends.
func (l *semaphore) acquire(ctx context.Context, or *semaphore, stuck func()) *semaphore {
	var other chan struct{}
	if or != nil {
		other = or.taken
	}
	for noticed := false; ; {
		var check <-chan time.Time
		if !noticed {
			check = time.After(max(stuckAfter-time.Since(*l.acquiredAt.Load()), time.Millisecond))
		}
		select {
		case l.taken <- struct{}{}:
			l.acquiredAt.Store(new(time.Now()))
			return l
		case other <- struct{}{}:
			return or
		case <-ctx.Done():
			return nil
		case <-check:
			if noticed = time.Since(*l.acquiredAt.Load()) >= stuckAfter; noticed {
				stuck()
			}
		}
	}
}
