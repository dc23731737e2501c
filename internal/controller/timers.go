package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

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
