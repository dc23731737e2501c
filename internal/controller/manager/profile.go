package manager

import (
	"context"
	"io"

	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/config/rbac"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// Profile is what a command line makes of the controller, for tools that must agree with it.
type Profile struct {
	snapshot.Settings
	Scope rbac.Scope
	Shard shard.Shard
}

// ProfileOf reads the controller's arguments, or Flagger's.
func ProfileOf(args []string) (Profile, error) {
	c, err := parse(args, func(string) string { return "" }, io.Discard)
	c.MeshApart = c.meshKubeconfig != ""
	return Profile{Settings: c.Settings, Scope: c.scope(), Shard: c.Shard}, err
}

func (c config) scope() rbac.Scope {
	return rbac.Scope{
		Namespace: c.Namespace, TrackConfig: c.TrackConfig, JobHooks: c.JobHooks.Any(),
		Lease: c.lease(), Sharded: c.Shard.Sharded(), MeshApart: c.meshKubeconfig != "",
	}
}

// CheckCRDs returns the error with which the controller would refuse a cluster's CRDs.
func CheckCRDs(ctx context.Context, cluster *rest.Config, namespace string) error {
	return checkCluster(ctx, cluster, namespace, false)
}
