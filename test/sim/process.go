package sim

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/reconcile/target"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const (
	// maxLag bounds the lag of a healthy watch.
	maxLag = 30 * time.Millisecond
	// queueDelay bounds how long a Canary then waits for a worker.
	queueDelay = 25 * time.Millisecond
)

var (
	errDead = errors.New("the process has been killed")
	errDown = errors.New("connection refused")
	errLost = errors.New("connection reset by peer")
)

// process is one life of the controller. A crash drops it whole.
type process struct {
	*sim
	reconciler *reconcile.Reconciler
	watches    *model.Watches
	queue      map[types.NamespacedName]*queueEntry
	dead       bool
	// requests counts those made, failures those that a fault failed, and refusals those that a policy refused.
	requests, failures, refusals int
	// unstored names the Canary of the pass under way, once that has failed to store its status.
	unstored string
	// afterPass holds checks to make when the pass under way has ended.
	afterPass []func()
}

// queueEntry is a Canary's timers in the work queue. Only the latest pass's timer is kept, so a pass that
// forgets to ask for the next is not saved by an earlier one.
type queueEntry struct {
	soon, later *model.Timer
	errors      int
}

func (s *sim) startProcess() {
	s.Logf("process", "starts")
	p := &process{sim: s, watches: model.NewWatches(s.API, s.watchLag), queue: map[types.NamespacedName]*queueEntry{}}
	if s.process = p; s.watchesDownUntil > s.Now() {
		p.watches.Break(s.watchesDownUntil-s.Now(), 0)
	}
	cache := kube.NewCache(s.API.Client(kube.FieldManager, p.roundTrip), p.watches.Start, "", p.enqueue)
	cache.Guards = func(kube.Resource) bool { return s.guard != nil }
	filledAt := s.Time().Add(max(s.watchesDownUntil-s.Now(), 0)) // a controller takes charge only then
	p.reconciler = &reconcile.Reconciler{
		Cache: cache, Since: filledAt, NewTaskRunner: p.newTaskRunner, Slots: concurrency.New(s.limit, p.enqueue),
		Observer: snapshot.Observer{
			Kinds: target.Kinds,
			Settings: snapshot.Settings{
				MetricsServer: "http://prometheus.invalid", SelectorLabels: []string{"app"},
				TrackConfig: true, JobHooks: job.All, RevertOnDeletion: true,
			},
			Revisions: revision.Store{API: cache}, Endpoints: p.inPlace == nil, ScalerReports: true,
			ReadsGroups: s.group != nil,
		},
		Log: func(types.NamespacedName) *zap.Logger { return zap.NewNop() },
	}
	kube.Watch(cache, snapshot.Canaries,
		func(c *snapshot.Canary) { p.enqueue(types.NamespacedName{Namespace: c.Namespace, Name: c.Name}) })
	kube.Watch(cache, workload.Deployments, nil)
	kube.Watch(cache, service.Services, nil)
	kube.Watch(cache, revision.Revisions, nil)
	kube.Watch(cache, freeze.Leases, nil)
	kube.Watch(cache, revision.ConfigTypes[workload.ConfigMap], nil)
	kube.Watch(cache, revision.ConfigTypes[workload.Secret], nil)
}

// crash kills the process. The pass under way runs on, but nothing that it does has any effect.
func (p *process) crash() {
	p.stop(p.Between(100*time.Millisecond, pick(p.Rand, time.Second, 5*time.Second)))
}

func (p *process) stop(downFor time.Duration) {
	p.Logf("process", "is killed")
	p.dead = true
	p.watches.Close()
	// The timer at which an alert expires would keep the simulation from ending. Nearer ones fire with no effect,
	// and recorded seeds depend on that.
	for _, t := range p.queue {
		if t.later.Pending() && t.later.At()-p.Now() > time.Hour {
			t.later.Stop()
		}
	}
	p.noteDowntimeForAll(downFor + 5*(maxLag+queueDelay))
	p.After(downFor, p.startProcess)
}

func (p *process) enqueue(key types.NamespacedName) {
	if p.queue[key] == nil {
		p.queue[key] = &queueEntry{}
	}
	if t := p.queue[key]; !t.soon.Pending() {
		t.soon = p.After(p.queueLag(), func() { p.pass(key, t) })
	}
}

func (p *process) pass(key types.NamespacedName, t *queueEntry) {
	if p.dead {
		return
	}
	p.Passes++
	t.later.Stop()
	failures, refusals := p.failures, p.refusals
	wakeAt, err := p.reconciler.Sync(context.Background(), key, p.Time())
	if err == nil && p.failures == failures {
		for _, check := range p.afterPass {
			check()
		}
	}
	p.afterPass = nil
	defer func() { p.unstored = "" }()

	delay := wakeAt.Sub(p.Time())
	if err == nil {
		t.errors = 0
	} else {
		p.Logf("process", "fails a pass over %s: %v", key.Name, err)
		if retry := 50 * time.Millisecond << min(t.errors, 9); wakeAt.IsZero() || retry < delay {
			delay = retry
		}
		if t.errors++; p.failures > failures { // passes that events bring lengthen the back-off too
			p.noteDowntimeForAll(delay)
		} else if p.refusals > refusals && p.unstored != "" {
			if p.group.noteDowntime(delay); p.appNamed(p.unstored) != nil {
				p.appNamed(p.unstored).downtime.extend(p.Now(), delay)
			}
		}
	}
	if err == nil && !wakeAt.IsZero() && key.Name == p.web.name {
		p.web.checkNoTimer(delay)
	} else if err == nil && !wakeAt.IsZero() && key == groupKey {
		p.group.checkNoTimer(delay)
	}
	if err != nil || !wakeAt.IsZero() {
		t.later = p.After(delay, func() { p.enqueue(key) })
	}
}

// roundTrip is the network between the process and the API server.
func (p *process) roundTrip(r model.Request, serve func() error) error {
	if p.dead {
		return errDead
	}
	if r.Writes() || !p.stamped { // a new process has to ask what admission does to a template
		p.requests++
	}
	if r.Verb == "status" {
		store := serve
		p.unstored, serve = r.Name, func() error {
			p.unstored = ""
			err := store()
			if err != nil {
				p.unstored = r.Name
			}
			return err
		}
	}
	if p.Now() < p.serverDownUntil {
		p.failures++
		p.noteBackoff()
		return errDown
	}
	if !r.Writes() {
		return serve()
	}
	p.Writes++
	fault := p.takeWriteFault(r)
	if fault == "" {
		return serve()
	}
	p.failures++
	if fault == CrashAfterWrite || fault == LostReply {
		_ = serve() // whatever it answers is lost
		if r.Verb == "status" {
			p.unstored = r.Name // for all that the controller knows
		}
	}
	if fault == CrashBeforeWrite || fault == CrashAfterWrite {
		p.crash()
	} else {
		p.noteBackoff()
	}
	return errLost
}
