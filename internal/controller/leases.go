package controller

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
)

// leases returns what checks the claims of other controllers. A shard reads the unsharded Lease at once:
// if its last holder died with it, the wait that shows so is then over before a new Canary needs it.
func (c *Controller) leases(ctx context.Context) *shard.Leases {
	l := &shard.Leases{Read: c.readLease, Now: time.Now, Unsharded: c.opts.Shard.Unsharded}
	if c.opts.Shard.Sharded() {
		_, _ = l.Held(ctx, l.Unsharded, time.Now()) // a pass reports what goes wrong
	}
	return l
}

func (c *Controller) readLease(ctx context.Context, key string) (shard.Record, error) {
	name, err := cache.ParseObjectName(key)
	if err != nil {
		return shard.Record{}, err
	}
	u, err := c.cache.Fetch(ctx, freeze.Leases.Resource, name.Namespace, name.Name)
	if apierrors.IsNotFound(err) {
		return shard.Record{}, nil
	}
	if err != nil {
		return shard.Record{}, err
	}
	var spec coordinationv1.LeaseSpec
	err = fields.Decode(u, &spec, "spec")
	return shard.Record{
		Version: u.GetResourceVersion(), Holder: ptr.Deref(spec.HolderIdentity, ""),
		Duration: time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second,
	}, err
}
