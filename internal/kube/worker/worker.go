// Package worker limits how many passes run at once, and keeps a slow API request from holding up anything else.
//
// A pass gives up its worker once a request is slow, so that other Canaries go on. A write that stalls is left
// under way, so that its own Canary does. With no Pool, as in the simulator, nothing here starts a goroutine.
package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
)

const (
	// slowAfter is how long a request keeps its worker. A wait for the rate limit does not count, so that
	// a controller with too much to do takes on no more.
	slowAfter = 50 * time.Millisecond
	// stalledAfter is how long a pass waits for a request that was made through Start.
	stalledAfter = time.Second
)

// Pool is a number of workers, shared between namespaces.
type Pool struct {
	mu      sync.Mutex
	quota   *fair.Quota
	freed   func()
	running sync.WaitGroup
}

// NewPool returns a pool of which one namespace can have size workers. A few more are kept for the others, since a
// pass may wait long for the rate limit. freed is called whenever a worker is given up.
func NewPool(size int, freed func()) *Pool {
	return &Pool{quota: fair.NewQuota(fair.WithReserve(size)), freed: freed}
}

// Pick returns the index of the namespace that gets the next worker, or -1 if none may have one now.
func (p *Pool) Pick(namespaces []string, urgent bool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if urgent {
		return p.quota.PickUrgent(namespaces)
	}
	return p.quota.Pick(namespaces)
}

// Take returns a worker for a namespace that was picked.
func (p *Pool) Take(namespace string) *Worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quota.Take(namespace)
	return &Worker{pool: p, release: sync.OnceFunc(func() {
		defer p.freed()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.quota.Release(namespace)
	})}
}

// Wait returns when every pass has ended, and every call that one left under way.
func (p *Pool) Wait() { p.running.Wait() }

// Worker is the right to make one pass.
type Worker struct {
	pool    *Pool
	release func()
	wake    func()
}

type (
	workerKey struct{}
	callKey   struct{}
)

// Go makes a pass in the background. wake is called whenever a call that the pass left under way ends.
func (w *Worker) Go(ctx context.Context, pass func(context.Context), wake func()) {
	w.wake = wake
	w.pool.running.Go(func() {
		defer w.release()
		pass(context.WithValue(ctx, workerKey{}, w))
	})
}

// TrackRequest tells the pass behind ctx, if any, that a request waits for the API server until answered is called.
func TrackRequest(ctx context.Context) (answered func()) {
	w, ok := ctx.Value(workerKey{}).(*Worker)
	if !ok {
		return func() {}
	}
	slow := time.AfterFunc(slowAfter, w.release)
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		stalled := time.AfterFunc(stalledAfter, call.stall)
		return func() { slow.Stop(); stalled.Stop() }
	}
	return func() { slow.Stop() }
}

// Call is work that may outlast the pass that began it.
type Call struct {
	// Cancel ends the work's context.
	Cancel func()

	stall func()
	done  chan struct{}
	err   error
	panic any
}

// Start does work, and returns when that is done or one of its requests has stalled.
// A panic in the work is the caller's if it comes in time, and is the Call's error otherwise.
func Start(ctx context.Context, work func(context.Context) error) *Call {
	ctx, cancel := context.WithCancel(ctx)
	stalled := make(chan struct{})
	c := &Call{Cancel: cancel, stall: sync.OnceFunc(func() { close(stalled) }), done: make(chan struct{})}
	w, ok := ctx.Value(workerKey{}).(*Worker)
	if !ok {
		defer cancel()
		c.err = work(ctx)
		close(c.done)
		return c
	}
	left := make(chan bool, 1)
	w.pool.running.Go(func() {
		if c.run(context.WithValue(ctx, callKey{}, c), work); <-left {
			w.wake()
		}
	})
	select {
	case <-stalled:
		left <- true
	case <-c.done:
		if left <- false; c.panic != nil {
			panic(c.panic)
		}
	}
	return c
}

func (c *Call) run(ctx context.Context, work func(context.Context) error) {
	defer close(c.done)
	defer c.Cancel()
	defer func() {
		if c.panic = recover(); c.panic != nil {
			c.err = fmt.Errorf("internal error: %v", c.panic)
		}
	}()
	c.err = work(ctx)
}

// Result returns the work's error, once it is done.
func (c *Call) Result() (done bool, err error) {
	select {
	case <-c.done:
		return true, c.err
	default:
		return false, nil
	}
}
