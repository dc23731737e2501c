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

// alertsAfterDeletion is how long the alerts of a deleted Canary are still tried, from memory.
const alertsAfterDeletion = 10 * time.Minute

type taskJob = taskpool.Job[rollout.TaskID, rollout.Result]

// canaryRunner gives one Canary's tasks to the pools, and its news to Events, the log and the metrics.
type canaryRunner struct {
	*Controller
	key   types.NamespacedName
	tasks taskpool.Set[rollout.TaskID, rollout.Result]
	// target is the name in this Canary's series, once it has any.
	target string
	// uid is the Canary's, once it has had a pass.
	uid types.UID
	// alertJobs holds the wanted alerts, and noted those among them whose answers have been stored.
	alertJobs []taskJob
	stored    map[rollout.TaskID]bool
	providers alertProviders
}

func (c *Controller) newRunner(key types.NamespacedName) reconcile.Attendant {
	return &canaryRunner{Controller: c, key: key, stored: map[rollout.TaskID]bool{}, providers: alertProviders{}}
}

func (a *canaryRunner) Results() map[rollout.TaskID]rollout.Result {
	results := a.tasks.Results()
	for id := range results {
		if a.stored[id] {
			results[id] = rollout.Result{Noted: true}
		}
	}
	return results
}

func (a *canaryRunner) Want(ctx context.Context, c *v1beta1.Canary, tasks []rollout.Task, w *snapshot.World) {
	a.passes.Inc()
	a.lanes.unpin(a.key)
	a.providers.update(w.Receivers)
	jobs := make([]taskJob, len(tasks))
	a.uid, a.alertJobs = c.UID, nil
	for i, task := range tasks {
		call := taskCall{Controller: a.Controller, Task: task, canary: c, log: a.logFor(a.key), metricChecks: w.Checks}
		if task.Hook == rollout.LiveRead {
			call.liveRead = w.LiveRead()
		}
		if task.Hook == rollout.Alerts {
			call.provider = a.providers.forTask(task, a.startedAt)
		}
		if jobs[i] = a.jobFor(call); task.Hook == rollout.Alerts {
			a.alertJobs = append(a.alertJobs, jobs[i])
		}
	}
	maps.DeleteFunc(a.stored, func(id rollout.TaskID, _ bool) bool {
		return !slices.ContainsFunc(tasks, func(t rollout.Task) bool { return t.ID == id })
	})
	a.tasks.Sync(ctx, jobs, func() { a.queue.Add(a.key) })
}

func (a *canaryRunner) jobFor(c taskCall) taskJob {
	job := taskJob{ID: c.ID, Pool: a.checkPool, Run: a.runAndPrioritize(c)}
	switch {
	case c.Hook == rollout.Alerts: // it waits in its address's line, perhaps for hours
		job.Unpooled, job.Version = true, c.provider.version()
	case c.Queries(): // they wait at their own provider's gate, so that a slow one holds up no other, and no hook
		job.Unpooled = true
	case c.Hook == rollout.LiveRead: // the API client bounds it, and it must wait for no hook
		job.Unpooled = true
	case c.Hook == v1beta1.RollbackHook || c.Job != nil:
		job.Pool = a.rollbackPool
	case c.Hook == v1beta1.EventHook || c.Hook == v1beta1.PostRolloutHook:
		job.Pool = a.notificationPool
	}
	return job
}

// runAndPrioritize makes a call, and puts the Canary ahead of the others if the answer could end its run.
func (a *canaryRunner) runAndPrioritize(c taskCall) func(context.Context) rollout.Result {
	return func(ctx context.Context) rollout.Result {
		result := c.run(ctx)
		if c.Alarms(c.canary, result) {
			a.lanes.prioritize(a.key)
		}
		return result
	}
}

func (a *canaryRunner) Announce(c *v1beta1.Canary, d rollout.Decision) {
	for _, e := range d.Events {
		a.events.record(c, e)
		a.logFor(a.key).Info(e.Message)
	}
	for _, task := range d.Tasks {
		if task.Answered {
			a.stored[task.ID] = true
		}
	}
	a.target = metrics.TargetName(d.Status)
	if d.Ended != nil {
		a.metrics.Ended(c, *d.Ended)
	}
}

func (a *canaryRunner) Dismiss() {
	a.lanes.unpin(a.key)
	var lingering []taskJob
	if len(a.alertJobs) > 0 && a.deleted() {
		lingering = a.alertJobs
	}
	a.tasks.Sync(context.Background(), lingering, nil) // they have all been started
	if len(lingering) > 0 {
		time.AfterFunc(alertsAfterDeletion, func() { a.tasks.Sync(context.Background(), nil, nil) })
	}
	a.metrics.Forget(a.key.Namespace, a.target)
}

// deleted is false of a Canary that has only gone to another shard, which then sends its alerts.
func (a *canaryRunner) deleted() bool {
	canary := kube.Peek(a.cache, snapshot.Canaries, a.key)
	return canary == nil || canary.UID != a.uid || canary.DeletionTimestamp != nil
}
