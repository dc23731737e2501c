package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// exposedRetry replaces the back-off of a failed status write while the candidate has traffic, or a command waits.
	exposedRetry = time.Second
	// markRollbackAfter is how long a rollback goes unstored before the Canary is marked with it. Most failures pass
	// sooner.
	markRollbackAfter = 2 * time.Second
)

// statusWrites is how one Canary's status writes have gone.
type statusWrites struct {
	// storable is true if this process has written the status, and its last write was stored.
	storable bool
	// failingSince is when writes began to fail or to stall, and warned is whether an Event has said so.
	failingSince time.Time
	warned       bool
	// unanswered is the decision whose write is still under way.
	unanswered *rollout.Decision
}

// commit stores a decision's status, which authorises all else in it, and announces it.
func (p pass) commit(ctx context.Context, snap *snapshot.Snapshot, d rollout.Decision) error {
	if p.unanswered != nil {
		return kube.ErrUnanswered
	}
	if !d.Changed && !p.mustConfirm(snap, d) {
		p.failingSince, p.warned = time.Time{}, false
		p.onStored(d)
		return nil
	}
	err := p.applier.StartStatus(ctx, snapshot.Canaries.Resource, p.canary.Meta(), fields.Encode(&d.Status))
	if errors.Is(err, kube.ErrUnanswered) {
		p.unanswered = &d
	}
	p.noteWrite(d, err)
	return err
}

// mustConfirm is true if an unchanged status is to be written before it gives the candidate traffic. This process or
// an earlier one may have taken that traffic back, for a reason that it could not store.
func (p pass) mustConfirm(snap *snapshot.Snapshot, d rollout.Decision) bool {
	doubtful := !snap.Observation.Route.Written || !p.failingSince.IsZero()
	return doubtful && !p.storable && rollout.Exposed(d.Status) && !d.Intent.Frozen
}

// collectStatusResult handles the result of a write that an earlier pass left under way.
func (p pass) collectStatusResult() {
	if err := p.applier.StatusResult(); p.unanswered != nil && !errors.Is(err, kube.ErrUnanswered) {
		d := *p.unanswered
		if p.unanswered = nil; err != nil && !errors.Is(err, kube.ErrStale) {
			p.Log(p.key).Warn("The status was not stored: " + err.Error())
		}
		p.noteWrite(d, err)
	}
}

func (p pass) noteWrite(d rollout.Decision, err error) {
	if err == nil {
		p.statusWrites = statusWrites{storable: true}
		p.onStored(d)
		return
	}
	if p.recordUnstored(d, err); !errors.Is(err, kube.ErrStale) {
		p.storable, p.failingSince = false, earliest(p.failingSince, p.now)
	}
}

func (p pass) onStored(d rollout.Decision) {
	p.recordSlot(d)
	p.runner.Announce(p.canary.View, d)
}

// afterFailedCommit ends a pass whose status was not stored. Of its decision, only a retreat of traffic is carried out.
func (p pass) afterFailedCommit(
	ctx context.Context, snap *snapshot.Snapshot, d rollout.Decision, err error,
) (time.Time, error) {
	if errors.Is(err, kube.ErrStale) {
		return p.unconfirmedStart.until, err
	}
	cause := fmt.Errorf("its status cannot be stored: %w: let the controller update canaries/status", err)
	wakeAt := earliest(p.unconfirmedStart.until, p.withdrawTraffic(ctx, snap, d, p.failingSince, cause))
	switch {
	case errors.Is(err, kube.ErrUnanswered): // its answer brings a pass
		return earliest(wakeAt, d.WakeAt), nil
	case errors.Is(err, kube.ErrFlaggersCRD): // no status can say that the CRD has been replaced
		p.emitEvents(rollout.Event{Warning: true, Message: kube.ErrFlaggersCRD.Error()})
	case p.canary.Err != nil && apierrors.IsInvalid(err):
		// The API server refuses any status on a Canary that its rules cannot evaluate. Only an edit mends that,
		// and only an Event can ask for one.
		p.emitEvents(d.Events...)
		return wakeAt, nil
	}
	return wakeAt, err
}

// withdrawTraffic takes the candidate's traffic if it must go, and returns when to look again.
// since is when the run last could be judged.
func (p pass) withdrawTraffic(
	ctx context.Context, snap *snapshot.Snapshot, d rollout.Decision, since time.Time, cause error,
) time.Time {
	unstored := rollout.DecideUnstored(p.canary.View, snap.Observation, d, since, p.now)
	if !unstored.TakeBack {
		if rollout.Exposed(p.canary.View.Status) || snap.Observation.Commands.Pending != nil {
			return earliest(unstored.WakeAt, p.now.Add(exposedRetry))
		}
		return time.Time{}
	}
	if unstored.Expired {
		p.runner.SetTasks(ctx, p.canary.View, nil, snap)
	}
	var wakeAt time.Time
	changes := snap.RenderTakeBack()
	moving := !snapshot.AllMet(changes)
	if run := d.Ended; run != nil && run.Outcome == v1beta1.OutcomeRolledBack && run.Command == "" { // an abort stays
		if wakeAt = since.Add(markRollbackAfter); !p.now.Before(wakeAt) {
			changes, wakeAt = append(changes, snap.RenderUnstoredRollback(run.Reason)...), time.Time{}
		}
	}
	wakeAt = earliest(wakeAt, p.applier.Apply(p.prioritize(ctx, snap), changes, p.now))
	if moving && !p.warned {
		p.warned = true
		text := fmt.Sprintf("Taking all traffic back from the canary of %s.%s, since %v",
			p.key.Name, p.key.Namespace, cause)
		p.emitEvents(rollout.Event{Warning: true, Message: text})
	}
	return wakeAt
}

// emitEvents emits Events for which there is no new status.
func (p pass) emitEvents(events ...rollout.Event) {
	p.runner.Announce(p.canary.View, rollout.Decision{Status: p.canary.View.Status, Events: events})
}

// cacheFillGrace is what a cache has for its first list, before the time counts for which a candidate may go unjudged.
const cacheFillGrace = 15 * time.Second

var errCachesFilling = errors.New("objects that it needs cannot be listed yet, and the controller's log says which")

// waitForCaches is the pass of a Canary that needs a cache which is still filling, as behind a conversion webhook that
// is down. Nothing can be decided, so an abort or a long wait takes the traffic back, as when no status can be stored.
func (p pass) waitForCaches(ctx context.Context, reader *kube.Reader) (wakeAt time.Time) {
	c := p.canary.View
	if !rollout.Exposed(c.Status) {
		return time.Time{}
	}
	p.cachesFillingSince = cmp.Or(p.cachesFillingSince, p.now)
	snap := p.Observer.ObserveHalted(p.canary, reader, problem.Halt("Warming", "%v", errCachesFilling))
	d := rollout.Decide(c, snap.Observation, p.Options, p.now)
	if d.Ended == nil || !rollout.Aborted(*d.Ended) {
		d.Status, d.Ended = c.Status, nil
	}
	return p.withdrawTraffic(ctx, snap, d, p.cachesFillingSince.Add(cacheFillGrace), errCachesFilling)
}
