package reconcile

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A slot is taken before the status that starts a run is written, and given up only by a pass
// over that same Canary. No pass runs behind its own writes, so no stale cache can hand a slot out twice.

// unconfirmedStartTimeout is how long a write whose reply was lost may take to show in the cache.
const unconfirmedStartTimeout = 30 * time.Second

// unconfirmedStart is a start that may or may not have been stored. It keeps its slot, and is not tried
// again, until the Canary is seen to have moved on from the version that guarded the write.
type unconfirmedStart struct {
	version string
	until   time.Time
}

func (r *Reconciler) countSlots() {
	if r.Slots == nil {
		return
	}
	claims := map[types.NamespacedName]concurrency.Claim{}
	for _, c := range kube.All(r.Cache, snapshot.Canaries) {
		claims[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}] = claimOf(c.View, &c.View.Status)
		if status := c.View.Status; status.Group != nil &&
			(status.Group.RollingBack || status.Run != nil && status.Run.Group != nil) {
			// Groups may not be readable yet.
			claims[snapshot.GroupKey(c.Namespace, status.Group.Name)] = concurrency.Claim{Holds: true, Assumed: true}
		}
	}
	r.Slots.Restore(claims)
}

func claimOf(c *v1beta1.Canary, status *v1beta1.CanaryStatus) concurrency.Claim {
	if rollout.Queued(c, status) {
		return concurrency.Claim{WaitingSince: status.Run.StartedAt.Time}
	}
	return concurrency.Claim{Holds: rollout.Running(c, status)}
}

// decide is rollout.Decide, made anew if the run lacks only a slot and can have one.
func (p pass) decide(obs rollout.Observation) rollout.Decision {
	if p.unconfirmedStart.version != p.canary.ResourceVersion || !p.now.Before(p.unconfirmedStart.until) {
		if !p.unconfirmedStart.until.IsZero() {
			p.recordStored()
		}
		p.unconfirmedStart = unconfirmedStart{}
	}
	obs.Start.Limited = p.Slots != nil
	d := rollout.Decide(p.canary.View, obs, p.Options, p.now)
	if since := claimOf(p.canary.View, &d.Status).WaitingSince; p.Slots != nil && !since.IsZero() &&
		p.unconfirmedStart.until.IsZero() && p.Slots.Take(p.key, since) {
		obs.Start.Granted = true
		return rollout.Decide(p.canary.View, obs, p.Options, p.now)
	}
	return d
}

// recordStored leaves the Canary only the slot that its cached status holds, and no place in line.
// That is also for one that another controller has, which could never take up an offer here.
func (p pass) recordStored() {
	p.Slots.Record(p.key, concurrency.Claim{Holds: rollout.Running(p.canary.View, &p.canary.View.Status)})
}

// recordSlot follows a decision whose status is the stored one.
func (p pass) recordSlot(d rollout.Decision) {
	if d.Changed { // its guard held, so no earlier write did
		p.unconfirmedStart = unconfirmedStart{}
	}
	if p.unconfirmedStart.until.IsZero() {
		p.Slots.Record(p.key, claimOf(p.canary.View, &d.Status))
	}
}

// recordUnstored follows a status that could not be written. Its Canary leaves the line until its
// next pass, so that one which can never store a status keeps no slot from the others.
func (p pass) recordUnstored(d rollout.Decision, err error) {
	if p.Slots == nil || errors.Is(err, kube.ErrStale) || !p.unconfirmedStart.until.IsZero() {
		return
	}
	c := p.canary.View
	holds, starts := rollout.Running(c, &c.Status), rollout.Running(c, &d.Status)
	if starts && !holds {
		p.unconfirmedStart = unconfirmedStart{p.canary.ResourceVersion, p.now.Add(unconfirmedStartTimeout)}
	}
	p.Slots.Record(p.key, concurrency.Claim{Holds: holds || starts})
}
