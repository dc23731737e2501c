package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// A Lease that is in the way is read every leasePoll for as long as a change of hands can
	// take. After that the wait is reported, and it is read every slowLeasePoll.
	leasePoll, slowLeasePoll = time.Second, 15 * time.Second
	longestHandOver          = 30 * time.Second
)

// claimState is this process's state in claiming one Canary.
type claimState struct {
	// working is true from the first pass under a claim until the Canary is given up.
	working bool
	// takenAt is when a claim was last confirmed, or zero if it is older than the process.
	takenAt time.Time
	// unconfirmed is set between the write of a claim and the check that follows it.
	unconfirmed *pendingClaim
	// waitingSince is when another controller was first found in the way, and reported is whether an Event has said so.
	waitingSince time.Time
	reported     bool
	// labeller is an applier of its own, so that a label that cannot be set is paced apart from other writes.
	labeller *kube.Applier
}

// pendingClaim is a claim that has been written.
type pendingClaim struct {
	from *v1beta1.ShardClaim
	at   time.Time
}

// claim reports whether this process may work on the Canary. If not, it makes the next move towards that, or away.
func (p pass) claim(ctx context.Context) (ours bool, wakeAt time.Time, err error) {
	if p.Leases == nil {
		return true, time.Time{}, nil
	}
	move := p.Cache.Shard.Move(p.canary.Labels, p.canary.View.Status.Shard)
	if move == shard.Work {
		p.working, err = p.confirm(ctx)
		return p.working, time.Time{}, err
	}
	if p.working { // its tasks and its series go before the claim does
		p.stop()
		*p.state = state{uid: p.uid, applier: p.Cache.Applier(), runner: p.NewTaskRunner(p.key)}
	}
	if move == shard.Take {
		wakeAt, err = p.take(ctx)
		return false, wakeAt, err
	}
	p.Log(p.key).Info("Releasing the Canary, since -shard-selector no longer selects it")
	return false, time.Time{}, p.reassign(ctx, nil)
}

// take claims the Canary, unless another controller may be working on it.
func (p pass) take(ctx context.Context) (wakeAt time.Time, err error) {
	from, poll := p.canary.View.Status.Shard, leasePoll
	if p.waitingSince.IsZero() {
		p.waitingSince = p.now
	}
	overdue := p.now.Sub(p.waitingSince) >= longestHandOver
	if overdue {
		poll = slowLeasePoll
	}
	held, err := p.Leases.Held(ctx, p.Cache.Shard.LeaseOf(from), p.now.Add(-poll))
	if held {
		if overdue && !p.reported {
			p.reported = true
			p.warn(claimConflict(p.Cache.Shard, from, err))
		}
		return p.now.Add(poll), err
	}
	// A write that timed out may have landed.
	if err = p.reassign(ctx, p.Cache.Shard.Claim()); !errors.Is(err, kube.ErrStale) {
		p.unconfirmed = &pendingClaim{from: from, at: p.Leases.Now()}
	}
	return time.Time{}, err
}

// confirm looks at the last owner's Lease once more, after the claim is stored. Whoever took that
// Lease in between has not seen the claim go, and so gets the Canary back.
func (p pass) confirm(ctx context.Context) (bool, error) {
	pending := p.unconfirmed
	if pending == nil {
		p.waitingSince, p.reported = time.Time{}, false
		return true, nil
	}
	switch held, err := p.Leases.Held(ctx, p.Cache.Shard.LeaseOf(pending.from), pending.at); {
	case err != nil:
		return false, err
	case held:
		if err = p.reassign(ctx, pending.from); err == nil {
			p.unconfirmed = nil
		}
		return false, err
	}
	p.claimState = claimState{takenAt: p.now}
	p.Log(p.key).Info("Took charge of the Canary")
	return true, nil
}

// reassign stores a claim. The watch event of that write brings the next pass.
func (p pass) reassign(ctx context.Context, to *v1beta1.ShardClaim) error {
	status := rollout.Reassigned(p.canary.View, to, p.now)
	err := p.applier.UpdateStatus(ctx, snapshot.Canaries.Resource, p.canary.Meta(), fields.Encode(&status))
	if apierrors.IsInvalid(err) { // only an edit mends that
		p.warn(fmt.Sprintf("no shard can claim or release this Canary: %v: correct that field", err))
		return nil
	}
	return err
}

func claimConflict(s shard.Shard, claim *v1beta1.ShardClaim, err error) string {
	switch {
	case err != nil:
		return fmt.Sprintf("cannot tell whether another controller has this Canary: %v: "+
			"let the controller get that Lease", err)
	case claim == nil:
		return fmt.Sprintf("shard %s waits, since a controller that is no shard holds the Lease %s: stop that one, "+
			"or give it a -shard-selector", s.Name, s.Unsharded)
	case s.Sharded():
		return fmt.Sprintf("shard %s selects this Canary, but shard %s keeps it: change the selectors so that they do "+
			"not overlap", s.Name, claim.Name)
	default:
		return fmt.Sprintf("shard %s keeps this Canary from a controller that is no shard: stop one of the two",
			claim.Name)
	}
}

// warn goes to Events and the log, since the status is not ours to write.
func (p pass) warn(message string) {
	p.runner.Announce(p.canary.View, rollout.Decision{Events: []rollout.Event{{Warning: true, Message: message}}})
}

// watchingSince is when this process took charge of the Canary, or when its watches came back from an outage.
func (p pass) watchingSince() time.Time {
	return slices.MaxFunc([]time.Time{p.Since, p.takenAt, p.Cache.BrokenUntil(p.now)}, time.Time.Compare)
}

// relabel brings the Canary's objects into this shard's cache, and reports whether that is yet to
// show. One that cannot be labelled holds nothing up, since the pass can read behind its tombstone.
func (p pass) relabel(ctx context.Context) (retryAt time.Time, behind bool) {
	if !p.Cache.Shard.Sharded() {
		return time.Time{}, false
	}
	changes := p.Cache.Relabel(p.canary.View)
	if p.labeller == nil {
		if len(changes) == 0 {
			return time.Time{}, false
		}
		p.labeller = p.Cache.Applier()
	}
	return p.labeller.Apply(ctx, changes, p.now), p.labeller.PollExpectations(p.now)
}
