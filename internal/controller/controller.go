// Package controller is the control loop: it watches, queues Canaries, and takes each through one pass
// of observe, decide, render and apply.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/haldane-cd/haldane/internal/analysis/pace"
	"github.com/haldane-cd/haldane/internal/config"
	"github.com/haldane-cd/haldane/internal/controller/guard"
	"github.com/haldane-cd/haldane/internal/controller/metrics"
	"github.com/haldane-cd/haldane/internal/controller/taskpool"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/reconcile/target"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/notify"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/remote/webhook"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// A job is a goroutine that waits on the network, so the pools are wide: they bound memory
	// and sockets, and a Canary has at most three jobs in each. Namespaces share them as a fair.Quota.
	// config.Options.Queries bounds the queries, and notify the alerts.
	poolSize = 1024
	// stuckAfter is how long one pass may take before the process counts as unhealthy.
	stuckAfter = 5 * time.Minute
)

// Controller releases Canaries.
type Controller struct {
	opts    config.Options
	log     *zap.Logger
	cache   *kube.Cache
	queue   workqueue.TypedRateLimitingInterface[types.NamespacedName]
	lanes   lanes
	timers  timers
	events  *eventRecorder
	metrics *metrics.Recorder
	passes  prometheus.Counter
	clients *httpclient.Clients
	alerts  *notify.Sender
	hooks   *webhook.Client
	// identity is for the metric providers that ask as the controller.
	identity    *provider.Identity
	queryLimits *pace.Limiters
	// Notifications have a pool of their own, so that dead receivers cannot starve verdicts.
	// So have the calls that can only end a run: rollback hooks, and questions about Jobs.
	checkPool, notificationPool, rollbackPool *taskpool.Pool

	// urgentEdits and rollbackPasses count what has lately been given the fast lane, by namespace and by Canary.
	urgentEdits    recent[string]
	rollbackPasses recent[types.NamespacedName]

	// standbyQueue is the queue of a standby.
	standbyQueue workqueue.TypedInterface[types.NamespacedName]

	synced []<-chan struct{}
	// startedAt is when Run began to work.
	startedAt time.Time
	// working is false on a standby.
	working atomic.Bool
	// passStarts holds the time at which each pass under way began, by Canary.
	passStarts sync.Map
}

// New starts filling the caches, which work until ctx ends. Nothing is written before Run.
func New(
	ctx context.Context, api *rest.Config, opts config.Options, log *zap.Logger, registry prometheus.Registerer,
) (*Controller, error) {
	client, err := connectAll(ctx, api, opts)
	if err != nil {
		return nil, err
	}
	events, err := newEventRecorder(ctx, api, log)
	if err != nil {
		return nil, err
	}
	clients := httpclient.NewClients(opts.AllowedHosts.
		Trust(opts.MetricsServer, opts.EventWebhook, opts.Notifier.Address).TrustProxies(opts.Notifier.Proxy))
	c := &Controller{
		opts: opts, log: log, events: events, clients: clients, hooks: webhook.NewClient(clients),
		alerts:      notify.NewSender(clients),
		queryLimits: &pace.Limiters{Limits: opts.Queries},
		checkPool:   taskpool.New(poolSize), notificationPool: taskpool.New(poolSize),
		rollbackPool: taskpool.New(poolSize),
		standbyQueue: workqueue.NewTyped[types.NamespacedName](),
	}
	c.queue = c.lanes.newQueue(opts.Workers)
	c.timers.wake, c.lanes.laneByStatus = c.queue.Add, c.laneByStatus
	if c.identity, err = provider.NewIdentity(api); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, c.queue.ShutDown)
	c.cache = kube.NewCache(client, client.watch, opts.Namespace, c.enqueue)
	c.cache.Shard, c.cache.OnUrgentUpdate = opts.Shard, c.onUrgentUpdate
	if opts.Guard.Enabled() {
		c.cache.Guards = guard.Covers(opts.MeshInOtherCluster)
	}
	c.metrics = metrics.Register(registry, opts.Version, opts.Provider, c.managed)
	c.passes = metrics.RegisterLoop(registry, c.backlog)
	c.watch()
	return c, nil
}

// watch starts the informers that nearly every Canary needs. The rest start when one first does.
func (c *Controller) watch() {
	c.synced = []<-chan struct{}{
		kube.Watch(c.cache, snapshot.Canaries, c.canaryChanged),
		kube.Watch(c.cache, snapshot.MetricTemplates, nil),
		kube.Watch(c.cache, snapshot.AlertProviders, nil),
		kube.Watch(c.cache, workload.Deployments, nil),
		kube.Watch(c.cache, service.Services, nil),
		kube.Watch(c.cache, revision.Revisions, nil),
		kube.Watch(c.cache, freeze.Leases, nil),
	}
	if c.opts.TrackConfig {
		for _, t := range revision.ConfigTypes {
			c.synced = append(c.synced, kube.Watch(c.cache, t, nil))
		}
	}
}

// Run works on Canaries until ctx ends, and returns once nothing more will be written. It may be called once.
func (c *Controller) Run(ctx context.Context) {
	defer context.AfterFunc(ctx, c.queue.ShutDown)()
	c.standbyQueue.ShutDown()
	for _, synced := range c.synced {
		select {
		case <-synced:
		case <-ctx.Done():
			return
		}
	}
	c.startedAt = time.Now()
	reconciler := &reconcile.Reconciler{
		Cache:    c.cache,
		Observer: c.observer(),
		Slots:    concurrency.New(c.opts.MaxReleases, c.enqueue),
		Leases:   c.leases(ctx),
		Options: rollout.Options{
			KStatus: c.opts.KStatus, EventReceiver: c.opts.EventWebhook != "",
			AlertReceiver: c.opts.Notifier.Type != "",
		},
		Since: c.startedAt, NewTaskRunner: c.newRunner, Log: c.logFor, Prioritize: c.prioritizeRollback,
		GroupEvents: c.recordGroupEvents,
	}
	c.working.Store(true)
	defer c.working.Store(false)
	c.prioritizeActiveRuns()
	c.queue.Add(snapshot.GroupKey(c.opts.Namespace, ""))
	c.log.Info("Watching Canaries")
	c.dispatch(ctx, reconciler)
	c.timers.stop()
	c.checkPool.Wait()
	c.notificationPool.Wait()
	c.rollbackPool.Wait()
}

func (c *Controller) observer() snapshot.Observer {
	return snapshot.Observer{
		Kinds: target.Kinds, Settings: c.opts.Settings, Endpoints: true, ScalerReports: true, ReadsGroups: true,
		Revisions: revision.Store{API: c.cache, Inherit: c.opts.Inherit},
	}
}

// dispatch gives each Canary in the queue a worker, and returns once ctx and every pass have ended.
func (c *Controller) dispatch(ctx context.Context, reconciler *reconcile.Reconciler) {
	workers := c.lanes.workers
	defer workers.Wait()
	for c.lanes.waitForWorker(ctx) {
		key, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		// The pass's requests, and the tasks that it starts, all count against its namespace's share.
		workers.Take(key.Namespace).Go(fair.WithNamespace(ctx, key.Namespace),
			func(ctx context.Context) { c.work(ctx, reconciler, key) }, func() { c.queue.Add(key) })
	}
}

func (c *Controller) work(ctx context.Context, reconciler *reconcile.Reconciler, key types.NamespacedName) {
	began := time.Now()
	c.passStarts.Store(key, began)
	wakeAt, err := reconciler.Sync(ctx, key, began)
	c.passStarts.Delete(key)
	switch {
	case err == nil || ctx.Err() != nil:
		c.queue.Forget(key)
	case errors.Is(err, kube.ErrStale):
		c.logFor(key).Debug("Starting over on newer objects", zap.Error(err))
		c.queue.AddRateLimited(key)
	default:
		c.logFor(key).Warn("Pass failed, and will be tried again", zap.Error(err))
		c.queue.AddRateLimited(key)
	}
	c.timers.set(key, wakeAt)
	c.queue.Done(key)
}

// Ready returns an error until the caches are full.
func (c *Controller) Ready() error {
	for _, synced := range c.synced {
		select {
		case <-synced:
		default:
			return errors.New("the caches are not full yet; if this lasts, the log says what cannot be listed")
		}
	}
	return nil
}

// Healthy returns an error if a pass is stuck.
func (c *Controller) Healthy() error {
	for _, value := range c.passStarts.Range {
		if began, _ := value.(time.Time); time.Since(began) > stuckAfter {
			return fmt.Errorf("a pass has been running since %s", began.Format(time.RFC3339))
		}
	}
	return nil
}

// backlog is how many Canaries wait for a worker. A standby has queued them all, but works on none.
func (c *Controller) backlog() int {
	if !c.working.Load() {
		return 0
	}
	return c.queue.Len()
}

// managed returns the Canaries that this process works on. A standby has none.
func (c *Controller) managed() (canaries []*v1beta1.Canary) {
	if !c.working.Load() {
		return nil
	}
	for _, cached := range kube.All(c.cache, snapshot.Canaries) {
		if !cached.Foreign() && c.opts.Shard.Holds(cached.View.Status.Shard) {
			canaries = append(canaries, cached.View)
		}
	}
	return canaries
}

// logFor returns the logger for a group, or for a Canary under the key that searches made for Flagger use.
func (c *Controller) logFor(key types.NamespacedName) *zap.Logger {
	if name, isGroup := snapshot.GroupName(key); isGroup {
		return c.log.With(zap.String("group", name+"."+key.Namespace))
	}
	return c.log.With(zap.String("canary", key.Name+"."+key.Namespace))
}
