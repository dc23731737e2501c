package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/haldane-cd/haldane/internal/kube/client"
)

const (
	// A standby takes a Lease that it has seen unchanged for leaseDuration. The leader stops
	// termLength after its last renewal, which leaves the difference for requests under way.
	leaseDuration = 15 * time.Second
	termLength    = 12 * time.Second
	renewPeriod   = 2 * time.Second
	// pollPeriod, which the elector stretches by up to 2.2, bounds a takeover after a clean stop.
	pollPeriod = 500 * time.Millisecond
)

// replica is what a process does before and during its term. Both return when ctx ends.
type replica interface {
	StandBy(ctx context.Context)
	Run(ctx context.Context)
}

// lead runs a replica while this process holds the Lease. On a clean stop the Lease is released
// only once nothing more can be sent, so that the next leader overlaps with no write of ours.
func lead(ctx context.Context, l termLock, r replica, log *zap.Logger) error {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: leaseDuration, RenewDeadline: termLength, RetryPeriod: pollPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { stopWaiting() },
			OnStoppedLeading: func() {}, // the term has run out before the elector gives up
		},
	})
	if err != nil {
		return err
	}
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(campaign)
	}()
	defer func() { l.term.fence(); resign(); <-resigned }()

	log.Info("Standing by", zap.String("lease", l.Describe()))
	if r.StandBy(waiting); ctx.Err() != nil {
		return nil
	}
	log.Info("Leading", zap.String("lease", l.Describe()))
	working, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		l.term.waitForEnd(working)
		stop()
	}()
	if r.Run(working); ctx.Err() == nil {
		return fmt.Errorf("%w %s", errLost, l.Describe())
	}
	return nil
}

var (
	errLost = errors.New("lost the Lease")
	// errOutage ends a term after which nobody else has led. To exit would leave the next one to the kubelet's
	// back-off, which grows for as long as the API server is away, and then to the end of this process's own Lease.
	errOutage = errors.New("the Lease could not be renewed in time")
)

// stillHeld waits until the Lease can be read, and reports whether it names this process.
func stillHeld(ctx context.Context, l termLock, log *zap.Logger) (held bool) {
	warn := rate.Sometimes{Interval: 30 * time.Second}
	_ = wait.PollUntilContextCancel(ctx, pollPeriod, true, func(ctx context.Context) (bool, error) {
		record, _, err := l.Interface.Get(ctx)
		if err != nil && !apierrors.IsNotFound(err) {
			warn.Do(func() { log.Warn("Stopped working until the Lease can be read again", zap.Error(err)) })
			return false, nil
		}
		held = err == nil && record.HolderIdentity == l.Identity()
		return true, nil
	}) // it fails only when ctx ends
	return held
}

// termLock is client-go's lock on the Lease. Each write that holds it extends the term.
type termLock struct {
	resourcelock.Interface
	term *term
}

// newLock has its own client, so that a busy controller cannot starve its own renewals.
func newLock(lease types.NamespacedName, identity string, cluster *rest.Config, t *term) (termLock, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout = termLength / 3
	client.DetectDeadConnections(cluster)
	client, err := coordinationv1.NewForConfig(cluster)
	if err != nil {
		return termLock{}, fmt.Errorf("making a client for the Lease: %w", err)
	}
	return termLock{term: t, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: lease.Namespace, Name: lease.Name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

func (l termLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.term.markLost()
	}
	return record, raw, err
}

func (l termLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l termLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l termLock) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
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
