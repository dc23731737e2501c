package reconcile

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// groupState is what the process keeps about one CanaryGroup between passes.
type groupState struct {
	applier *kube.Applier
	// failingSince is when status writes began to fail, or zero if the last one did not.
	failingSince time.Time
}

// syncGroup is the pass of a CanaryGroup: observe, decide and store the status. Its members do the rest.
func (r *Reconciler) syncGroup(ctx context.Context, key types.NamespacedName, now time.Time) (time.Time, error) {
	stored, _ := r.groups.LoadOrStore(key, &groupState{applier: r.Cache.Applier()})
	s, _ := stored.(*groupState)
	if s.applier.PollExpectations(now) {
		return now.Add(ownWritePoll), nil
	}
	reader := r.Cache.Reader(key)
	defer reader.Close()
	name, _ := snapshot.GroupName(key)
	availability := r.Observer.LookForGroups(reader)
	if availability == kube.Filling {
		return time.Time{}, nil
	}
	var cached *snapshot.Group
	if availability == kube.Readable && name != "" {
		cached = kube.Get(reader, snapshot.Groups, key.Namespace, name)
	}
	if cached == nil || cached.DeletionTimestamp != nil {
		if r.groups.Delete(key); name != "" {
			reader.Forget()
		}
		r.Slots.Record(key, concurrency.Claim{})
		return time.Time{}, nil
	}
	obs, ours := r.observeGroup(reader, cached.View, now)
	if !ours {
		r.Slots.Record(key, concurrency.Claim{})
	}
	if !ours || reader.Syncing() || cached.Err != nil {
		return time.Time{}, cached.Err
	}
	d := group.Decide(cached.View, obs, r.Options, now)
	if group.Queued(&d.Status) && r.Slots.Take(key, d.Status.Release.StartedAt.Time) {
		obs.Granted = true
		d = group.Decide(cached.View, obs, r.Options, now)
	}
	return d.WakeAt, r.commitGroup(ctx, s, cached, d, now)
}

// observeGroup also reports whether this process is in charge of the group, as it is of the first member that exists.
func (r *Reconciler) observeGroup(
	reader *kube.Reader, g *v1alpha1.CanaryGroup, now time.Time,
) (obs group.Observation, ours bool) {
	obs = group.Observation{
		Canaries: map[string]*v1beta1.Canary{}, Freeze: freeze.Read(reader, g.Namespace), Limited: r.Slots != nil,
		WatchingSince: snapshot.Later(r.Since, r.Cache.BrokenUntil(now)),
	}
	for _, name := range g.Spec.Members() {
		canary := kube.Get(reader, snapshot.Canaries, g.Namespace, name)
		if canary == nil {
			continue
		}
		if obs.Canaries[name] = canary.View; canary.Foreign() {
			obs.Canaries[name] = nil
		}
		if len(obs.Canaries) == 1 && (canary.Foreign() || !r.Cache.Shard.Holds(canary.View.Status.Shard)) {
			return obs, false
		}
	}
	return obs, true
}

// commitGroup stores a decision. A start whose reply was lost keeps its slot for as long as it may take to show.
func (r *Reconciler) commitGroup(
	ctx context.Context, s *groupState, g *snapshot.Group, d group.Decision, now time.Time,
) (err error) {
	key := snapshot.GroupKey(g.Namespace, g.Name)
	if d.Changed {
		err = s.applier.UpdateStatus(ctx, snapshot.Groups.Resource, g.Meta(), fields.Encode(&d.Status))
	}
	switch {
	case errors.Is(err, kube.ErrStale):
	case err != nil:
		s.failingSince = earliest(s.failingSince, now)
		unconfirmed := d.Status.HoldsSlot && now.Sub(s.failingSince) < unconfirmedStartTimeout
		r.Slots.Record(key, concurrency.Claim{Holds: g.View.Status.HoldsSlot || unconfirmed})
	case group.Queued(&d.Status):
		r.Slots.Record(key, concurrency.Claim{WaitingSince: d.Status.Release.StartedAt.Time})
	default:
		r.Slots.Record(key, concurrency.Claim{Holds: d.Status.HoldsSlot})
	}
	if err != nil {
		return err
	}
	if s.failingSince = (time.Time{}); r.GroupEvents != nil {
		r.GroupEvents(g.View, d.Events)
	}
	return nil
}
