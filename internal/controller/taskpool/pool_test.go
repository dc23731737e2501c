package taskpool_test

import (
	"context"
	"maps"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/haldane-cd/haldane/internal/controller/taskpool"
	"github.com/haldane-cd/haldane/internal/fair"
)

// owner has jobs that give their own id once released, or "cancelled".
type owner struct {
	taskpool.Set[string, string]
	version       string
	pool          *taskpool.Pool
	outside       bool
	release       chan struct{}
	started, done atomic.Int32
}

func newOwner(p *taskpool.Pool) *owner { return &owner{pool: p, release: make(chan struct{})} }

// want returns when every job has ended or is blocked.
func (o *owner) want(ctx context.Context, ids ...string) {
	var jobs []taskpool.Job[string, string]
	for _, id := range ids {
		jobs = append(jobs, taskpool.Job[string, string]{ID: id, Pool: o.pool, Unpooled: o.outside, Version: o.version,
			Run: func(ctx context.Context) string {
				o.started.Add(1)
				select {
				case <-o.release:
					return id
				case <-ctx.Done():
					return "cancelled"
				}
			}})
	}
	o.Sync(ctx, jobs, func() { o.done.Add(1) })
	synctest.Wait()
}

func (o *owner) assert(t *testing.T, started, done int32, results ...string) {
	t.Helper()
	synctest.Wait()
	want := map[string]string{}
	for _, id := range results {
		want[id] = id
	}
	if o.started.Load() != started || o.done.Load() != done || !maps.Equal(o.Results(), want) {
		t.Fatalf("%d started and %d done with results %v, want %d, %d and %v", o.started.Load(), o.done.Load(),
			o.Results(), started, done, want)
	}
}

func TestJobsOutsideLeaveRoomForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := taskpool.New(1)
		waiting, other := newOwner(p), newOwner(p)
		waiting.outside = true
		waiting.want(t.Context(), "a", "b")
		other.want(t.Context(), "c")
		waiting.assert(t, 2, 0)
		other.assert(t, 1, 0)
	})
}

func TestAJobRunsOnceAndItsResultLastsWhileItIsWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOwner(taskpool.New(2))
		o.want(t.Context(), "a")
		o.want(t.Context(), "a")
		o.assert(t, 1, 0)
		close(o.release)
		o.want(t.Context(), "a")
		o.assert(t, 1, 1, "a")
		o.want(t.Context(), "b")
		o.assert(t, 2, 2, "b")
		o.want(t.Context(), "a")
		o.assert(t, 3, 3, "a")
	})
}

func TestACancelledJobLeavesNoResultForItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOwner(taskpool.New(2))
		o.want(t.Context(), "a")
		o.Sync(t.Context(), nil, nil)
		o.want(t.Context(), "a")
		o.assert(t, 2, 0)
		close(o.release)
		o.assert(t, 2, 1, "a")
	})
}

func TestOwnersShareThePoolsSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := taskpool.New(2)
		first, second := newOwner(p), newOwner(p)
		first.want(t.Context(), "a", "b")
		second.want(t.Context(), "never")
		second.want(t.Context(), "c")
		close(second.release)
		second.assert(t, 0, 0)
		first.want(t.Context(), "a")
		second.assert(t, 1, 1, "c")
	})
}

func TestShutdownEndsRunningAndQueuedJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		o := newOwner(taskpool.New(1))
		o.want(ctx, "a", "b")
		cancel()
		o.pool.Wait()
		if results := o.Results(); len(results) > 0 || o.done.Load() > 0 {
			t.Errorf("got results %v, want none", results)
		}
	})
}

func TestHungJobsLeaveRoomForAnotherNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := taskpool.New(8)
		busy, quiet := newOwner(p), newOwner(p)
		busy.want(fair.WithNamespace(t.Context(), "busy"), "a", "b", "c", "d", "e", "f", "g", "h", "i")
		busy.assert(t, 7, 0)
		quiet.want(fair.WithNamespace(t.Context(), "quiet"), "a")
		quiet.assert(t, 1, 0)
	})
}

func TestAnotherVersionRestartsOnlyAJobThatHasNoResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOwner(taskpool.New(2))
		o.want(t.Context(), "a")
		o.assert(t, 1, 0)
		o.version = "2"
		o.want(t.Context(), "a")
		o.assert(t, 2, 0)
		close(o.release)
		o.assert(t, 2, 1, "a")
		o.version = "3"
		o.want(t.Context(), "a")
		o.assert(t, 2, 1, "a")
	})
}
