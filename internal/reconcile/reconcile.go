// Package reconcile takes one Canary through one pass: observe, decide, store the status,
// render and apply. It has no goroutine and no clock of its own, so a simulator can drive it.
// group.go has the shorter pass of a CanaryGroup.
package reconcile

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// ownWritePoll backs up the watch event that ends a wait for our own write.
const ownWritePoll = 100 * time.Millisecond

// Reconciler makes passes. Passes over different Canaries may run at once.
type Reconciler struct {
	Cache    *kube.Cache
	Observer snapshot.Observer
	Options  rollout.Options
	// Slots limits how many runs are under way. With none, any number may be.
	Slots *concurrency.Queue
	// Since is when this process took charge.
	Since time.Time
	// Leases tells whether the claims of shards still stand. If it is nil, as in a dry run, they are ignored.
	Leases *shard.Leases
	// NewTaskRunner returns the TaskRunner of a Canary that is seen for the first time.
	NewTaskRunner func(types.NamespacedName) TaskRunner
	Log           func(types.NamespacedName) *zap.Logger
	// Prioritize, if set, is called by each pass that has traffic to take back. A conflict or a failed write
	// leaves that to the passes that follow, so those should go first in the queue.
	Prioritize func(types.NamespacedName)
	// GroupEvents, if set, is given the Events of each decision about a CanaryGroup that has been stored.
	GroupEvents func(*v1alpha1.CanaryGroup, []rollout.Event)

	mu     sync.Mutex
	states map[types.NamespacedName]*state
	// groups holds a *groupState by key.
	groups sync.Map
	// counted tells Slots, before the first pass, of what an earlier process left.
	counted sync.Once
}

// TaskRunner does for one Canary whatever is not a write to the cluster's objects.
type TaskRunner interface {
	// Results returns those of the wanted tasks that have finished.
	Results() map[rollout.TaskID]rollout.Result
	// SetTasks starts each task that is new, and cancels all others. A finished task must bring another pass.
	SetTasks(ctx context.Context, c *v1beta1.Canary, tasks []rollout.Task, snap *snapshot.Snapshot)
	// Announce makes known the Events and the outcome of a decision that has been stored.
	Announce(c *v1beta1.Canary, d rollout.Decision)
	// Stop ends the TaskRunner's work, when its Canary is gone.
	Stop()
}

// Sync makes a pass over a Canary or a group, and returns when that next needs one if nothing changes, or zero.
// After an error it is to be tried again, with back-off.
func (r *Reconciler) Sync(ctx context.Context, key types.NamespacedName, now time.Time) (wakeAt time.Time, err error) {
	r.counted.Do(r.countSlots)
	if _, isGroup := snapshot.GroupName(key); isGroup {
		return r.syncGroup(ctx, key, now)
	}
	if r.pollOwnWrites(key, now) {
		return now.Add(ownWritePoll), nil
	}
	reader := r.Cache.Reader(key)
	defer reader.Close()
	canary := kube.Get(reader, snapshot.Canaries, key.Namespace, key.Name)
	s := r.stateOf(key, canary)
	if s == nil {
		reader.Forget()
		r.Slots.Record(key, concurrency.Claim{})
		if canary == nil && !reader.Syncing() {
			err = reader.ReleaseHolds(ctx)
		}
		return time.Time{}, err
	}
	p := pass{Reconciler: r, state: s, key: key, canary: canary, now: now}
	p.collectStatusResult()
	if ours, wakeAt, err := p.claim(ctx); !ours {
		p.recordStored()
		return wakeAt, err
	}
	if now.Before(s.quarantinedUntil) && canary.Generation == s.quarantinedGeneration {
		return p.quarantined(ctx, reader)
	}
	relabelAt, behind := p.relabel(ctx)
	if behind {
		return now.Add(ownWritePoll), nil
	}
	reader.ResolveTombstones(ctx, s.applier)
	defer func() { // a panic stays with its Canary, whose status says so and whose traffic is taken back
		if cause := recover(); cause != nil {
			r.Log(key).Error("Recovered from a panic", zap.Any("panic", cause))
			s.quarantinedUntil, s.quarantinedGeneration = now.Add(quarantine), canary.Generation
			s.panicked = fmt.Sprint(cause)
			wakeAt, err = p.quarantined(ctx, reader)
		}
	}()
	wakeAt, err = p.run(ctx, reader)
	return earliest(wakeAt, relabelAt), err
}

// pollOwnWrites checks off the Canary's writes that the caches now show, and reports whether any are left.
// It must come before anything is read, or the cache could catch up in between.
func (r *Reconciler) pollOwnWrites(key types.NamespacedName, now time.Time) (behind bool) {
	r.mu.Lock()
	s := r.states[key]
	r.mu.Unlock()
	return s != nil && (s.applier.PollExpectations(now) || s.labeller != nil && s.labeller.PollExpectations(now))
}
