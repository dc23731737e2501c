package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

const (
	// quarantine is how long a Canary is halted after a panic.
	quarantine          = time.Minute
	exposedStoreTimeout = 2 * time.Second
)

// pass is one reconciliation of one Canary.
type pass struct {
	*Reconciler
	*state
	key    types.NamespacedName
	canary *snapshot.Canary
	now    time.Time
}

func (p pass) run(ctx context.Context, reader *kube.Reader) (time.Time, error) {
	snap := p.Observer.Observe(p.canary,
		snapshot.Pass{Reader: reader, Memory: &p.memory, Writes: p.applier, Now: p.now})
	if reader.Syncing() {
		return p.waitForCaches(ctx, reader), reader.Err()
	}
	p.cachesFillingSince = time.Time{}
	revisions := snap.Target()
	if status, ok := revisions.RenamedStatus(); ok { // storing that is the whole of this pass
		d := rollout.Decision{Status: status, Changed: true}
		if failure := p.commit(ctx, snap, d); failure != nil {
			return p.afterFailedCommit(ctx, snap, d, failure)
		}
		return p.now, nil
	}
	var storeErr error
	if plan := revisions.Recovery(); plan != nil {
		if storeErr = p.storeRevision(ctx, snap, plan, rollout.Exposed(p.canary.View.Status)); storeErr == nil {
			return p.now, nil
		}
	}
	reported := p.problems()
	obs := snap.Observation
	obs.Problems, obs.Results = slices.Concat(obs.Problems, reported), p.runner.Results()
	obs.WatchingSince, obs.UnstoredSince = p.watchingSince(), p.failingSince

	d := p.decide(obs)
	if obs.UnstoredRollback = snap.UnstoredRollback(); obs.UnstoredRollback != "" && d.Ended == nil {
		d = p.decide(obs) // only now, since a process that still has the answers tells the whole story
	}
	writing := p.prioritizeIfTakingBack(ctx, snap, d)
	if err := p.commit(writing, snap, d); err != nil {
		return p.afterFailedCommit(ctx, snap, d, err)
	}
	p.runner.SetTasks(ctx, snap.Canary, d.Tasks, snap)
	changes := append(snap.Render(d), snap.RenderJobs(d)...)
	if !d.Changed { // or the status has just outdated its guard
		changes = slices.Concat(changes, snap.ClearUnstoredRollback(), snap.RenderGateForArgoCD(d))
	}
	retryAt := p.applier.Apply(writing, changes, p.now)
	exposed := rollout.Exposed(d.Status) || d.TakesTrafficBack() && !snap.Observation.Route.Written
	switch replace := revisions.Replacement(d, changes); {
	case storeErr != nil:
	case d.Intent.StoreRevision && exposed && p.now.Before(p.storeRetryAt):
		retryAt = earliest(retryAt, p.storeRetryAt)
	case d.Intent.StoreRevision:
		storeErr = p.storeRevision(ctx, snap, revisions.StoreRevision, exposed)
	case replace != nil:
		storeErr = p.storeRevision(ctx, snap, replace, exposed)
	default:
		p.storeErr = nil
	}
	if !slices.Equal(reported, p.problems()) {
		retryAt = p.now.Add(ownWritePoll) // to put them in the status
	}
	return earliest(d.WakeAt, p.unconfirmedStart.until, retryAt), cmp.Or(reader.Err(), storeErr)
}

func (p pass) prioritizeIfTakingBack(ctx context.Context, snap *snapshot.Snapshot, d rollout.Decision) context.Context {
	if d.TakesTrafficBack() {
		return p.prioritize(ctx, snap)
	}
	return ctx
}

// prioritize gives a rollback's priority to this pass's writes and, while traffic has yet to leave, to the next passes.
func (p pass) prioritize(ctx context.Context, snap *snapshot.Snapshot) context.Context {
	if p.Prioritize != nil && (rollout.Exposed(p.canary.View.Status) || !snapshot.AllMet(snap.RenderTakeBack())) {
		p.Prioritize(p.key)
	}
	return client.WithPriority(ctx)
}

// storeRevision makes the writes that plan returns, in order, stopping at the first that fails. They cannot be
// left under way, so they get little time while the candidate may have traffic to lose.
func (p pass) storeRevision(ctx context.Context, snap *snapshot.Snapshot, plan snapshot.Planner, exposed bool) error {
	if exposed {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, exposedStoreTimeout)
		defer cancel()
	}
	changes, err := plan(ctx)
	changes = snap.Owners().AddTo(changes) // so that no later write has to
	for i := 0; err == nil && i < len(changes); i++ {
		if err = p.applier.Do(ctx, changes[i]); err != nil {
			for _, deletion := range snap.Target().MakeRoom(changes[i], err, p.now) {
				_ = p.applier.Do(ctx, deletion) // the quota is still reported, and the next attempt tries again
			}
		}
	}
	if p.storeErr = err; errors.Is(err, kube.ErrStale) {
		p.storeErr = nil
	}
	if ctx.Err() != nil { // the passes that judge the candidate must not each wait that long
		p.storeRetryAt = p.now.Add(10 * exposedStoreTimeout)
	}
	return err
}

// quarantined is the pass of a Canary that has lately panicked. It reads and writes only what a retreat needs.
func (p pass) quarantined(ctx context.Context, reader *kube.Reader) (wakeAt time.Time, err error) {
	defer func() {
		if r := recover(); r != nil {
			wakeAt, err = p.quarantinedUntil, fmt.Errorf("reporting a panic: %v", r)
		}
	}()
	snap := p.Observer.ObserveHalted(p.canary, reader, problem.Halt("InternalError",
		"Haldane failed on this Canary (%s), and tries again every minute: please report it, with the controller's log",
		p.panicked))
	obs := snap.Observation
	obs.WatchingSince = p.watchingSince()
	d := p.decide(obs)
	writing := p.prioritizeIfTakingBack(ctx, snap, d)
	if err = p.commit(writing, snap, d); err != nil {
		wakeAt, err = p.afterFailedCommit(ctx, snap, d, err)
	} else if d.Intent.TakeBack {
		wakeAt = p.applier.Apply(writing, snap.Render(d), p.now)
	}
	return earliest(wakeAt, p.quarantinedUntil), err
}

// earliest returns the first of some times, where zero is never.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}
