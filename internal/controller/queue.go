package controller

import (
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/kube/worker"
)

// priorityPeriod covers the passes of a rollback, some of which only wait for a cache.
const priorityPeriod = 5 * time.Second

// lane is a Canary's priority class in the queue.
type lane int

const (
	// The first two take turns, so that no number of Canaries without traffic keeps one with traffic from its rounds.
	slowLane lane = iota
	trafficLane
	// fastLane is for the Canaries that may be rolling back, and is served first. It cannot starve the other
	// lanes from one namespace, since no namespace gets every worker.
	fastLane
)

// lanes orders the workqueue. Within a lane, namespaces take turns, and the Canaries of each go in FIFO order.
type lanes struct {
	// laneByStatus, if set, gives the lane of a Canary that is neither prioritized nor pinned.
	laneByStatus func(types.NamespacedName) lane
	// workers says which namespaces may be served now.
	workers *worker.Pool
	// changed is signalled when a Canary may have become ready to pop.
	changed     chan struct{}
	prioritized recent[types.NamespacedName]

	mu          sync.Mutex
	waiting     [fastLane + 1]fair.Queue[types.NamespacedName]
	trafficNext bool
	pinned      sets.Set[types.NamespacedName]
}

func (l *lanes) newQueue(workers int) workqueue.TypedRateLimitingInterface[types.NamespacedName] {
	l.workers, l.changed = worker.NewPool(workers, l.signal), make(chan struct{}, 1)
	l.pinned = sets.New[types.NamespacedName]()
	type key = types.NamespacedName
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](50*time.Millisecond, 30*time.Second),
		workqueue.TypedRateLimitingQueueConfig[key]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[key]{
				Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Queue: l}),
			})})
}

// prioritize gives a Canary the fast lane whenever it is added in the next moments.
func (l *lanes) prioritize(key types.NamespacedName) {
	l.prioritized.add(key, priorityPeriod, math.MaxInt)
}

// pin gives a Canary the fast lane until unpin.
func (l *lanes) pin(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pinned.Insert(key)
}

func (l *lanes) unpin(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pinned.Delete(key)
}

func (l *lanes) isPrioritized(key types.NamespacedName) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.prioritized.has(key) || l.pinned.Has(key)
}

func (l *lanes) laneOf(key types.NamespacedName) lane {
	switch {
	case l.isPrioritized(key):
		return fastLane
	case l.laneByStatus != nil:
		return l.laneByStatus(key)
	default:
		return slowLane
	}
}

// Push, Touch, Len and Pop make lanes a workqueue.Queue.
func (l *lanes) Push(key types.NamespacedName) {
	to := l.laneOf(key)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[to].Push(key.Namespace, key)
	l.signal()
}

// Touch is called when a Canary that is waiting is added again.
func (l *lanes) Touch(key types.NamespacedName) {
	if l.laneOf(key) != fastLane {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for from := range fastLane {
		if l.waiting[from].Remove(key.Namespace, key) {
			l.waiting[fastLane].Push(key.Namespace, key)
			l.signal()
		}
	}
}

func (l *lanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting[slowLane].Len() + l.waiting[trafficLane].Len() + l.waiting[fastLane].Len()
}

// Pop must follow waitForWorker. Only its caller takes workers, so a Canary that was ready still is.
func (l *lanes) Pop() types.NamespacedName {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, _ := l.next()
	if from != fastLane {
		l.trafficNext = from == slowLane && l.waiting[trafficLane].Len() > 0
	}
	key, _ := l.waiting[from].Pop(l.picker(from))
	return key
}

// waitForWorker waits until some Canary in the queue can have a worker, and reports false if ctx ends first.
func (l *lanes) waitForWorker(ctx context.Context) bool {
	for !l.ready() {
		select {
		case <-l.changed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (l *lanes) ready() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, found := l.next()
	return found
}

func (l *lanes) next() (from lane, found bool) {
	order := [...]lane{fastLane, slowLane, trafficLane}
	if l.trafficNext {
		order = [...]lane{fastLane, trafficLane, slowLane}
	}
	for _, from := range order {
		if l.waiting[from].Ready(l.picker(from)) {
			return from, true
		}
	}
	return slowLane, false
}

func (l *lanes) picker(from lane) fair.Picker {
	return func(namespaces []string) int { return l.workers.Pick(namespaces, from == fastLane) }
}

func (l *lanes) signal() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// recent counts what has lately happened to each key. The zero value is ready for use.
type recent[K comparable] struct {
	mu     sync.Mutex
	counts map[K]int
}

// add counts a key for a period, unless its count is at the limit. It reports whether it did.
func (r *recent[K]) add(key K, period time.Duration, limit int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts[key] >= limit {
		return false
	}
	if r.counts == nil {
		r.counts = map[K]int{}
	}
	r.counts[key]++
	time.AfterFunc(period, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.counts[key]--; r.counts[key] == 0 {
			delete(r.counts, key)
		}
	})
	return true
}

func (r *recent[K]) has(key K) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[key] > 0
}

// timers holds each Canary's one timer. The workqueue's delays cannot be cancelled, so a deadline that was met, or
// one of a deleted Canary, would be kept until it passed and then cost a pass.
type timers struct {
	wake func(types.NamespacedName)

	mu      sync.Mutex
	pending map[types.NamespacedName]*time.Timer
}

// set replaces a Canary's timer, with none if the time is zero. One that has fired is kept until the pass that
// it brings.
func (t *timers) set(key types.NamespacedName, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	timer, found := t.pending[key]
	switch {
	case found && at.IsZero():
		timer.Stop()
		delete(t.pending, key)
	case found:
		timer.Reset(time.Until(at))
	case !at.IsZero():
		if t.pending == nil {
			t.pending = map[types.NamespacedName]*time.Timer{}
		}
		t.pending[key] = time.AfterFunc(time.Until(at), func() { t.wake(key) })
	}
}

// stop cancels every timer.
func (t *timers) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, timer := range t.pending {
		timer.Stop()
	}
	t.pending = nil
}
