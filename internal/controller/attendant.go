package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/controller/metrics"
	"github.com/haldane-cd/haldane/internal/controller/taskpool"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// lingerSpan is how long the alerts of a deleted Canary are still tried, from memory.
const lingerSpan = 10 * time.Minute

type taskJob = taskpool.Job[rollout.TaskID, rollout.Result]

// attendant gives one Canary's tasks to the pools, and its news to Events, the log and the metrics.
type attendant struct {
	*Controller
	key   types.NamespacedName
	tasks taskpool.Set[rollout.TaskID, rollout.Result]
	// target is the name in this Canary's series, once it has any.
	target string
	// uid is the Canary's, once it has had a pass.
	uid types.UID
	// alertJobs holds the wanted alerts, and noted those among them whose answers have been stored.
	alertJobs []taskJob
	noted     map[rollout.TaskID]bool
	providers providerWatch
}

func (c *Controller) attend(key types.NamespacedName) reconcile.Attendant {
	return &attendant{Controller: c, key: key, noted: map[rollout.TaskID]bool{}, providers: providerWatch{}}
}

func (a *attendant) Results() map[rollout.TaskID]rollout.Result {
	results := a.tasks.Results()
	for id := range results {
		if a.noted[id] {
			results[id] = rollout.Result{Noted: true}
		}
	}
	return results
}

func (a *attendant) Want(ctx context.Context, c *v1beta1.Canary, tasks []rollout.Task, w *snapshot.World) {
	a.passes.Inc()
	a.lanes.release(a.key)
	a.providers.see(w.Receivers)
	jobs := make([]taskJob, len(tasks))
	a.uid, a.alertJobs = c.UID, nil
	for i, task := range tasks {
		call := call{Controller: a.Controller, Task: task, canary: c, log: a.logFor(a.key), metricChecks: w.Checks}
		if task.Hook == rollout.LiveRead {
			call.liveRead = w.LiveRead()
		}
		if task.Hook == rollout.Alerts {
			call.provider = a.providers.of(task, a.since)
		}
		if jobs[i] = a.jobFor(call); task.Hook == rollout.Alerts {
			a.alertJobs = append(a.alertJobs, jobs[i])
		}
	}
	maps.DeleteFunc(a.noted, func(id rollout.TaskID, _ bool) bool {
		return !slices.ContainsFunc(tasks, func(t rollout.Task) bool { return t.ID == id })
	})
	a.tasks.Want(ctx, jobs, func() { a.queue.Add(a.key) })
}

func (a *attendant) jobFor(c call) taskJob {
	job := taskJob{ID: c.ID, Pool: a.checks, Run: a.heeding(c)}
	switch {
	case c.Hook == rollout.Alerts: // it waits in its address's line, perhaps for hours
		job.Outside, job.Version = true, c.provider.version()
	case c.Queries(): // they wait at their own provider's gate, so that a slow one holds up no other, and no hook
		job.Outside = true
	case c.Hook == rollout.LiveRead: // the API client bounds it, and it must wait for no hook
		job.Outside = true
	case c.Hook == v1beta1.RollbackHook || c.Job != nil:
		job.Pool = a.signals
	case c.Hook == v1beta1.EventHook || c.Hook == v1beta1.PostRolloutHook:
		job.Pool = a.announcements
	}
	return job
}

// heeding makes a call, and puts the Canary ahead of the others if the answer could end its run.
func (a *attendant) heeding(c call) func(context.Context) rollout.Result {
	return func(ctx context.Context) rollout.Result {
		result := c.run(ctx)
		if c.Alarms(c.canary, result) {
			a.lanes.hurry(a.key)
		}
		return result
	}
}

func (a *attendant) Announce(c *v1beta1.Canary, d rollout.Decision) {
	for _, e := range d.Events {
		a.events.record(c, e)
		a.logFor(a.key).Info(e.Message)
	}
	for _, task := range d.Tasks {
		if task.Answered {
			a.noted[task.ID] = true
		}
	}
	a.target = metrics.TargetName(d.Status)
	if d.Ended != nil {
		a.metrics.Ended(c, *d.Ended)
	}
}

func (a *attendant) Dismiss() {
	a.lanes.release(a.key)
	var lingering []taskJob
	if len(a.alertJobs) > 0 && a.deleted() {
		lingering = a.alertJobs
	}
	a.tasks.Want(context.Background(), lingering, nil) // they have all been started
	if len(lingering) > 0 {
		time.AfterFunc(lingerSpan, func() { a.tasks.Want(context.Background(), nil, nil) })
	}
	a.metrics.Forget(a.key.Namespace, a.target)
}

// deleted is false of a Canary that has only gone to another shard, which then sends its alerts.
func (a *attendant) deleted() bool {
	canary := kube.Peek(a.cache, snapshot.Canaries, a.key)
	return canary == nil || canary.UID != a.uid || canary.DeletionTimestamp != nil
}
