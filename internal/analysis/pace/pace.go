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
	// burst queries never wait, and the rest go at slowest a second or faster, so a few runs notice nothing.
	burst   = 20
	slowest = 20
	// headroom is the pace over the average demand. At 2, a crowd is served within half of its interval.
	headroom = 2
	// leastPatience is for intervals that are shorter than one slow query.
	leastPatience = 15 * time.Second
)

// Limits apply to each provider by itself. Zero means none.
type Limits struct {
	PerSecond float64
	InFlight  int
}

// Gates holds a gate for each provider that was lately asked. It must not be copied.
type Gates struct {
	Limits

	mu    sync.Mutex
	gates map[string]*gate
}

type gate struct {
	// spreader only delays. ceiling and inFlight are the Limits, and can refuse.
	spreader, ceiling *fair.Limiter
	inFlight          *fair.Semaphore
	// demand is what the users would ask for in a second, if each asked once in its period. Gates.mu guards both.
	demand float64
	users  int
}

// Enter waits for the turn of a query that is made once in each period. Unless it fails, leave must be
// called when the query has ended.
func (g *Gates) Enter(ctx context.Context, provider string, period time.Duration) (leave func(), err error) {
	share, patience := 1/period.Seconds(), max(period, leastPatience)
	at, began := g.join(provider, share), time.Now()
	quit := func() { time.AfterFunc(period-time.Since(began), func() { g.quit(provider, share) }) }

	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	at.spread(waiting, period/headroom)
	release, err := at.admit(waiting)
	if err != nil {
		quit()
		return nil, fmt.Errorf("its turn did not come within %s, as the provider is slow or has too many queries: lengthen the intervals, "+
			"or raise -provider-qps or -provider-concurrency", patience)
	}
	return func() {
		release()
		quit()
	}, nil
}

// spread waits in line, but only so long: those ahead may have far longer periods.
func (at *gate) spread(ctx context.Context, atMost time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	_ = at.spreader.Wait(ctx) // out of time, it goes ahead
}

func (at *gate) admit(ctx context.Context) (release func(), err error) {
	if err := at.ceiling.Wait(ctx); err != nil {
		return nil, err
	}
	return at.inFlight.Acquire(ctx)
}

// count adds users, or takes them away, and sets the pace to suit.
func (at *gate) count(users int, demand float64) {
	at.users, at.demand = at.users+users, at.demand+demand
	at.spreader.SetLimit(rate.Limit(max(headroom*at.demand, slowest)))
}

func (g *Gates) join(provider string, share float64) *gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := g.gates[provider]
	if at == nil {
		at = &gate{
			spreader: fair.NewLimiter(slowest, burst),
			ceiling:  fair.NewLimiter(cmp.Or(rate.Limit(g.PerSecond), rate.Inf), burst),
			inFlight: fair.NewSemaphore(cmp.Or(g.InFlight, math.MaxInt)),
		}
		if g.gates == nil {
			g.gates = map[string]*gate{}
		}
		g.gates[provider] = at
	}
	at.count(1, share)
	return at
}

func (g *Gates) quit(provider string, share float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := g.gates[provider]
	if at.count(-1, -share); at.users == 0 {
		delete(g.gates, provider)
	}
}
