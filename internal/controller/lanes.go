package controller

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
)

// hurrySpan covers the passes of a rollback, some of which only wait for a cache.
const hurrySpan = 5 * time.Second

// lane is a Canary's standing in the queue.
type lane int

const (
	// The first two take turns, so that no number of Canaries without traffic keeps one with traffic from its rounds.
	slowLane lane = iota
	exposedLane
	// fastLane is for the Canaries that may be rolling back, and is always served first.
	fastLane
)

// lanes orders the workqueue. Within a lane, Canaries go as they came.
// The workqueue calls its Queue methods one at a time.
type lanes struct {
	// standing, if set, gives the lane of a Canary that is not hurried.
	standing    func(types.NamespacedName) lane
	waiting     [fastLane + 1][]types.NamespacedName
	exposedNext bool

	mu      sync.Mutex
	hurried map[types.NamespacedName]int
	held    sets.Set[types.NamespacedName]
}

func (l *lanes) newQueue() workqueue.TypedRateLimitingInterface[types.NamespacedName] {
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
	l.waiting[to] = append(l.waiting[to], key)
}

// Touch is called when a Canary that is waiting is added again.
func (l *lanes) Touch(key types.NamespacedName) {
	if l.laneOf(key) != fastLane {
		return
	}
	for from := range fastLane {
		if i := slices.Index(l.waiting[from], key); i >= 0 {
			l.waiting[from] = slices.Delete(l.waiting[from], i, i+1)
			l.waiting[fastLane] = append(l.waiting[fastLane], key)
		}
	}
}

func (l *lanes) Len() int {
	return len(l.waiting[slowLane]) + len(l.waiting[exposedLane]) + len(l.waiting[fastLane])
}

func (l *lanes) Pop() (key types.NamespacedName) {
	from := fastLane
	if len(l.waiting[fastLane]) == 0 {
		if from = slowLane; len(l.waiting[exposedLane]) > 0 && (l.exposedNext || len(l.waiting[slowLane]) == 0) {
			from = exposedLane
		}
		l.exposedNext = from == slowLane && len(l.waiting[exposedLane]) > 0
	}
	key, l.waiting[from] = l.waiting[from][0], l.waiting[from][1:]
	return key
}
