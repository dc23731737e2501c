// Package pace spreads and limits the queries to each metric provider.
//
// Runs that start together, or that a restart finds overdue, are all due at once. Each is next due an
// interval after its answer, so spreading them once keeps them apart. Namespaces take turns at every limit.
package pace

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/haldane-cd/haldane/internal/fair"
)

const (
	// burst queries never wait, and the rest go at minRate a second or faster, so a few runs notice nothing.
	burst   = 20
	minRate = 20
	// headroom is the rate over the average demand. At 2, queries that come at once take half of their interval.
	headroom = 2
	// minTimeout is for intervals that are shorter than one slow query.
	minTimeout = 15 * time.Second
)

// Limits apply to each provider by itself. Zero means none.
type Limits struct {
	PerSecond float64
	InFlight  int
}

// Limiters holds a limiter for each provider that was queried recently. It must not be copied.
type Limiters struct {
	Limits

	mu       sync.Mutex
	limiters map[string]*limiter
}

type limiter struct {
	// spreader only delays. perSecond and inFlight are the Limits, and can refuse.
	spreader, perSecond *fair.Limiter
	inFlight            *fair.Semaphore
	// demand is what the users would ask for in a second, if each asked once in its period. The mutex guards both.
	demand float64
	users  int
}

// Acquire waits for the turn of a query that is made once in each period. Unless it fails, done must be
// called when the query has ended.
func (g *Limiters) Acquire(ctx context.Context, provider string, period time.Duration) (done func(), err error) {
	share, timeout := 1/period.Seconds(), max(period, minTimeout)
	l, began := g.register(provider, share), time.Now()
	unregister := func() { time.AfterFunc(period-time.Since(began), func() { g.unregister(provider, share) }) }

	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	l.spread(waiting, period/headroom)
	release, err := l.acquire(waiting)
	if err != nil {
		unregister()
		return nil, fmt.Errorf("its turn did not come within %s, as the provider is slow or has too many queries: "+
			"lengthen the intervals, or raise -provider-qps or -provider-concurrency", timeout)
	}
	return func() {
		release()
		unregister()
	}, nil
}

// spread waits in line, but only so long: those ahead may have far longer periods.
func (l *limiter) spread(ctx context.Context, atMost time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	_ = l.spreader.Wait(ctx) // out of time, it goes ahead
}

func (l *limiter) acquire(ctx context.Context) (release func(), err error) {
	if err := l.perSecond.Wait(ctx); err != nil {
		return nil, err
	}
	return l.inFlight.Acquire(ctx)
}

// count adds users, or takes them away, and sets the pace to suit.
func (l *limiter) count(users int, demand float64) {
	l.users, l.demand = l.users+users, l.demand+demand
	l.spreader.SetLimit(rate.Limit(max(headroom*l.demand, minRate)))
}

func (g *Limiters) register(provider string, share float64) *limiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.limiters[provider]
	if l == nil {
		l = &limiter{
			spreader:  fair.NewLimiter(minRate, burst),
			perSecond: fair.NewLimiter(cmp.Or(rate.Limit(g.PerSecond), rate.Inf), burst),
			inFlight:  fair.NewSemaphore(cmp.Or(g.InFlight, math.MaxInt)),
		}
		if g.limiters == nil {
			g.limiters = map[string]*limiter{}
		}
		g.limiters[provider] = l
	}
	l.count(1, share)
	return l
}

func (g *Limiters) unregister(provider string, share float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.limiters[provider]
	if l.count(-1, -share); l.users == 0 {
		delete(g.limiters, provider)
	}
}
