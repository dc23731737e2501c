package manager

import (
	"context"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/haldane-cd/haldane/internal/kube/client"
)

// lock is the Lease. Each write that holds it extends the term.
type lock struct {
	resourcelock.Interface
	term *term
}

// newIdentity names this process as a holder of the Lease.
func newIdentity() (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("naming this replica: %w", err)
	}
	return host + "_" + string(uuid.NewUUID()), nil
}

// newLock has its own client, so that a busy controller cannot starve its own renewals.
func newLock(lease types.NamespacedName, identity string, cluster *rest.Config, t *term) (lock, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout = termLength / 3
	client.CheckHealth(cluster)
	client, err := coordinationv1.NewForConfig(cluster)
	if err != nil {
		return lock{}, fmt.Errorf("making a client for the Lease: %w", err)
	}
	return lock{term: t, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: lease.Namespace, Name: lease.Name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

func (l lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.term.oust()
	}
	return record, raw, err
}

func (l lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	holds := record.HolderIdentity == l.Identity()
	switch left, begun := l.term.left(); {
	case left <= 0: // a release now could clear the next leader's hold
		return errTermOver
	case holds && begun && left > termLength-renewPeriod: // the elector has one period for polling and for renewing
		return nil
	}
	sent := l.term.now()
	err := send(ctx, record)
	if err == nil && holds {
		l.term.extend(sent)
	}
	return err
}
