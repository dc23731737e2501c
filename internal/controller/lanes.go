package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/kube/worker"
)

// hurrySpan covers the passes of a rollback, some of which only wait for a cache.
const hurrySpan = 5 * time.Second

// lane is a Canary's standing in the queue.
type lane int

const (
	// The first two take turns, so that no number of Canaries without traffic keeps one with traffic from its rounds.
	slowLane lane = iota
	exposedLane
	// fastLane is for the Canaries that may be rolling back, and is served first. It cannot starve the other
	// lanes from one namespace, since no namespace gets every worker.
	fastLane
)

// lanes orders the workqueue. Within a lane, namespaces take turns, and the Canaries of each go as they came.
type lanes struct {
	// standing, if set, gives the lane of a Canary that is not hurried.
	standing func(types.NamespacedName) lane
	// workers says which namespaces may be served now.
	workers *worker.Pool
	// changed is signalled when a Canary may have become ready to pop.
	changed chan struct{}

	mu          sync.Mutex
	waiting     [fastLane + 1]fair.Queue[types.NamespacedName]
	exposedNext bool
	hurried     map[types.NamespacedName]int
	held        sets.Set[types.NamespacedName]
}

func (l *lanes) newQueue(workers int) workqueue.TypedRateLimitingInterface[types.NamespacedName] {
	l.workers, l.changed = worker.NewPool(workers, l.signal), make(chan struct{}, 1)
	type key = types.NamespacedName
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](50*time.Millisecond, 30*time.Second),
		workqueue.TypedRateLimitingQueueConfig[key]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[key]{Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Queue: l})})})
}

// hurry gives a Canary the fast lane whenever it is added in the next moments.
func (l *lanes) hurry(key types.NamespacedName) {
	l.count(key, 1)
	time.AfterFunc(hurrySpan, func() { l.count(key, -1) })
}

// hold gives a Canary the fast lane until release.
func (l *lanes) hold(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = sets.New[types.NamespacedName]()
	}
	l.held.Insert(key)
}

func (l *lanes) release(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held.Delete(key)
}

func (l *lanes) count(key types.NamespacedName, by int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hurried == nil {
		l.hurried = map[types.NamespacedName]int{}
	}
	if l.hurried[key] += by; l.hurried[key] == 0 {
		delete(l.hurried, key)
	}
}

func (l *lanes) hurries(key types.NamespacedName) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hurried[key] > 0 || l.held.Has(key)
}

func (l *lanes) laneOf(key types.NamespacedName) lane {
	switch {
	case l.hurries(key):
		return fastLane
	case l.standing != nil:
		return l.standing(key)
	default:
		return slowLane
	}
}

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
	return l.waiting[slowLane].Len() + l.waiting[exposedLane].Len() + l.waiting[fastLane].Len()
}

// Pop must follow await. Only its caller takes workers, so a Canary that was ready still is.
func (l *lanes) Pop() types.NamespacedName {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, _ := l.next()
	if from != fastLane {
		l.exposedNext = from == slowLane && l.waiting[exposedLane].Len() > 0
	}
	key, _ := l.waiting[from].Pop(l.picker(from))
	return key
}

// await waits until some Canary in the queue can have a worker, and reports false if ctx ends first.
func (l *lanes) await(ctx context.Context) bool {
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
	order := [...]lane{fastLane, slowLane, exposedLane}
	if l.exposedNext {
		order = [...]lane{fastLane, exposedLane, slowLane}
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
