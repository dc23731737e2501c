package sim

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/freeze"
	"github.com/haldane-cd/haldane/internal/job"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/revision"
	"github.com/haldane-cd/haldane/internal/service"
	"github.com/haldane-cd/haldane/internal/slots"
	"github.com/haldane-cd/haldane/internal/workload"
	"github.com/haldane-cd/haldane/internal/world"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const (
	// maxLag bounds the lag of a healthy watch.
	maxLag = 30 * time.Millisecond
	// queueDelay is how long a Canary waits for a worker.
	queueDelay = 25 * time.Millisecond
)

var (
	errDead = errors.New("the process has been killed")
	errLost = errors.New("connection reset by peer")
)

// process is one life of the controller. A crash drops it whole.
type process struct {
	*sim
	reconciler *reconcile.Reconciler
	watches    *model.Watches
	queue      map[types.NamespacedName]*turn
	dead       bool
	// requests counts those made, and failures those that a fault struck.
	requests, failures int
	// afterPass holds checks to make when the pass under way has ended.
	afterPass []func()
}

// turn is a Canary's place in the queue. Only the latest pass's timer is kept, so a pass that
// forgets to ask for the next is not saved by an earlier one.
type turn struct {
	soon, later *model.Timer
	errors      int
}

func (s *sim) startProcess() {
	s.Logf("process", "starts")
	p := &process{sim: s, watches: model.NewWatches(s.API, s.watchLag), queue: map[types.NamespacedName]*turn{}}
	s.process = p
	cache := kube.NewCache(s.API.Client(kube.FieldManager, p.carry), p.watches.Start, "", p.enqueue)
	p.reconciler = &reconcile.Reconciler{
		Cache: cache, Since: s.Time(), Attend: p.attend, Slots: slots.New(s.limit, p.enqueue),
		Observer: world.Observer{
			Settings:  world.Settings{MetricsServer: "http://prometheus.invalid", SelectorLabels: []string{"app"}, TrackConfig: true, JobHooks: job.All},
			Revisions: revision.Store{API: cache}, Endpoints: p.inPlace == nil,
		},
		Log: func(types.NamespacedName) *zap.Logger { return zap.NewNop() },
	}
	kube.Watch(cache, world.Canaries, func(c *world.Canary) { p.enqueue(types.NamespacedName{Namespace: c.Namespace, Name: c.Name}) })
	kube.Watch(cache, workload.Deployments, nil)
	kube.Watch(cache, service.Services, nil)
	kube.Watch(cache, revision.Revisions, nil)
	kube.Watch(cache, freeze.Leases, nil)
	kube.Watch(cache, revision.ConfigTypes[workload.ConfigMap], nil)
}

// crash kills the process. The pass under way runs on, but nothing that it does has any effect.
func (p *process) crash() {
	downFor := p.Between(100*time.Millisecond, pick(p.Rand, time.Second, 5*time.Second))
	p.Logf("process", "is killed")
	p.dead = true
	p.watches.Close()
	p.distract(downFor + 5*(maxLag+queueDelay))
	p.After(downFor, p.startProcess)
}

func (p *process) enqueue(key types.NamespacedName) {
	if p.queue[key] == nil {
		p.queue[key] = &turn{}
	}
	if t := p.queue[key]; !t.soon.Pending() {
		t.soon = p.After(p.Between(time.Millisecond, queueDelay), func() { p.pass(key, t) })
	}
}

func (p *process) pass(key types.NamespacedName, t *turn) {
	if p.dead {
		return
	}
	p.Passes++
	t.later.Stop()
	failures := p.failures
	wakeAt, err := p.reconciler.Sync(context.Background(), key, p.Time())
	if err == nil && p.failures == failures {
		for _, check := range p.afterPass {
			check()
		}
	}
	p.afterPass = nil

	delay := wakeAt.Sub(p.Time())
	if err == nil {
		t.errors = 0
	} else {
		p.Logf("process", "fails a pass over %s: %v", key.Name, err)
		if retry := 50 * time.Millisecond << min(t.errors, 9); wakeAt.IsZero() || retry < delay {
			delay = retry
		}
		if t.errors++; p.failures > failures { // passes that events bring lengthen the back-off too
			p.distract(delay)
		}
	}
	if err != nil || !wakeAt.IsZero() {
		t.later = p.After(delay, func() { p.enqueue(key) })
	}
}

// carry is the network between the process and the API server.
func (p *process) carry(r model.Request, serve func() error) error {
	if p.dead {
		return errDead
	}
	p.requests++
	if !r.Writes() {
		return serve()
	}
	p.Writes++
	fault := p.springTrap(r)
	if fault == "" {
		return serve()
	}
	p.failures++
	if fault == CrashAfterWrite || fault == LostReply {
		_ = serve() // whatever it answers is lost
	}
	if fault == CrashBeforeWrite || fault == CrashAfterWrite {
		p.crash()
	} else {
		p.distractForRetry()
	}
	return errLost
}
