package dryrun

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// maxPasses is twice what it takes to replace ten revisions of an older format.
	maxPasses = 100
	// patience is how far the clock is moved on, beyond two drains.
	patience = time.Minute
	// Flagger's writes until this long after the start are not taken for those of a rival.
	flaggerStopsIn = time.Hour
)

// Result is what the controller would do to a Canary, until it rests or a run is under way.
type Result struct {
	// Before is what its first pass would see.
	Before View
	// Status is what it would store last.
	Status v1beta1.CanaryStatus
	// Writes are in the order in which the objects were first written.
	Writes []*Write
}

// Play makes passes over a Canary, as if pods were ready and routes accepted at once. It calls no
// hook and measures nothing. What it writes is seen by later calls.
func (s *Stage) Play(name string) (Result, error) {
	before, err := s.Observe(name)
	if err != nil {
		return Result{}, err
	}
	now := time.Now()
	end := now.Add(2*before.Canary.Drain() + patience)
	reconciler := &reconcile.Reconciler{
		Cache: s.cache, Observer: s.observer, Since: now.Add(flaggerStopsIn),
		Attend: func(types.NamespacedName) reconcile.Attendant { return idle{} },
		Log:    func(types.NamespacedName) *zap.Logger { return zap.NewNop() },
	}
	for range maxPasses {
		writes := s.writes
		wakeAt, err := reconciler.Sync(s.ctx, s.key(name), now)
		if err != nil {
			s.fail(err)
		}
		result := Result{Before: before, Status: s.status(name), Writes: s.journal}
		switch {
		case s.err != nil:
			return Result{}, s.err
		case result.Status.Run != nil:
			return result, nil
		case s.writes > writes:
			now = now.Add(time.Millisecond)
		case wakeAt.IsZero() || wakeAt.After(end):
			return result, nil
		default:
			now = wakeAt
		}
	}
	return Result{}, fmt.Errorf("the rehearsal did not settle in %d passes, and was last %s: please report it", maxPasses, s.status(name).Message)
}

func (s *Stage) status(name string) v1beta1.CanaryStatus {
	reader := s.cache.Reader(types.NamespacedName{})
	defer reader.Close()
	return kube.Get(reader, snapshot.Canaries, s.Namespace, name).View.Status
}

// idle starts no task, and tells nobody.
type idle struct{}

func (idle) Results() map[rollout.TaskID]rollout.Result                             { return nil }
func (idle) Want(context.Context, *v1beta1.Canary, []rollout.Task, *snapshot.World) {}
func (idle) Announce(*v1beta1.Canary, rollout.Decision)                             {}
func (idle) Dismiss()                                                               {}
