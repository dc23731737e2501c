package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A request that an admission webhook holds up keeps one of the few hundred seats that the API server shares
// between its clients. So only so many of one kind may be under way, or rollbacks would queue at the server.
// A namespace's first has a limit apart, so that webhooks that hang in some namespaces leave room for the rest.

const (
	// The limits are these multiples of a unit, which grows with the burst of the rate limit.
	perNamespace, firstsPerKind, othersPerKind = 1, 4, 2
	leastUnit                                  = 16
	// stuckAfter tells a line that stands still from one that is only slow.
	stuckAfter = 250 * time.Millisecond
)

// kind is a class of requests that one admission webhook may hold up together.
type kind struct {
	resource       string
	write, hurried bool
}

type seats struct {
	unit int

	mu    sync.Mutex
	kinds map[kind]*kindSeats
}

type kindSeats struct {
	firsts, others *line
	namespaces     map[string]*namespaceSeats
}

type namespaceSeats struct {
	all, first *line
	users      int
}

// line is a semaphore that knows when it last let someone in.
type line struct {
	taken   chan struct{}
	movedAt atomic.Pointer[time.Time]
}

func newLine(size int) *line {
	l := &line{taken: make(chan struct{}, size)}
	l.movedAt.Store(new(time.Now()))
	return l
}

func newSeats(burst int) *seats {
	return &seats{unit: max(leastUnit, burst/leastUnit), kinds: map[kind]*kindSeats{}}
}

// take waits for a seat, and calls stuck if the line for it stands still. leave must be called even after an error.
func (s *seats) take(ctx context.Context, of kind, namespace string, stuck func()) (leave func(), err error) {
	k, n := s.join(of, namespace)
	var held []*line
	enter := func(l, or *line) (entered *line) {
		if entered = l.enter(ctx, or, stuck); entered != nil {
			held = append(held, entered)
		}
		return entered
	}
	if enter(n.all, nil) != nil && enter(k.others, n.first) == n.first {
		enter(k.firsts, nil)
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

func (s *seats) join(of kind, namespace string) (*kindSeats, *namespaceSeats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.kinds[of]
	if k == nil {
		k = &kindSeats{newLine(firstsPerKind * s.unit), newLine(othersPerKind * s.unit), map[string]*namespaceSeats{}}
		s.kinds[of] = k
	}
	n := k.namespaces[namespace]
	if n == nil {
		n = &namespaceSeats{all: newLine(perNamespace * s.unit), first: newLine(1)}
		k.namespaces[namespace] = n
	}
	n.users++
	return k, n
}

// enter returns l once it has room, or the other line if that has room sooner, or nil when ctx ends.
func (l *line) enter(ctx context.Context, or *line, stuck func()) *line {
	var other chan struct{}
	if or != nil {
		other = or.taken
	}
	for noticed := false; ; {
		var still <-chan time.Time
		if !noticed {
			still = time.After(max(stuckAfter-time.Since(*l.movedAt.Load()), time.Millisecond))
		}
		select {
		case l.taken <- struct{}{}:
			l.movedAt.Store(new(time.Now()))
			return l
		case other <- struct{}{}:
			return or
		case <-ctx.Done():
			return nil
		case <-still:
			if noticed = time.Since(*l.movedAt.Load()) >= stuckAfter; noticed {
				stuck()
			}
		}
	}
}
