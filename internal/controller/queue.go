package controller

import (
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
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
	pinned      sync.Map

	mu          sync.Mutex
	waiting     [fastLane + 1]fair.Queue[types.NamespacedName]
	trafficNext bool
}

func (l *lanes) newQueue(workers int) workqueue.TypedRateLimitingInterface[types.NamespacedName] {
	l.workers, l.changed = worker.NewPool(workers, l.signal), make(chan struct{}, 1)
	type key = types.NamespacedName
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Queue: l})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Queue: ordered})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](50*time.Millisecond, 30*time.Second),
		workqueue.TypedRateLimitingQueueConfig[key]{DelayingQueue: delaying})
}

// prioritize gives a Canary the fast lane whenever it is added in the next moments.
func (l *lanes) prioritize(key types.NamespacedName) {
	l.prioritized.add(key, priorityPeriod, math.MaxInt)
}

// pin gives a Canary the fast lane until unpin.
func (l *lanes) pin(key types.NamespacedName) { l.pinned.Store(key, nil) }

func (l *lanes) unpin(key types.NamespacedName) { l.pinned.Delete(key) }

func (l *lanes) laneOf(key types.NamespacedName) lane {
	_, pinned := l.pinned.Load(key)
	switch {
	case pinned || l.prioritized.has(key):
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
