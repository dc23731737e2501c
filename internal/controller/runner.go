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

// canaryRunner runs one Canary's tasks in the pools, and reports its decisions as Events, logs and metrics.
type canaryRunner struct {
	*Controller
	key   types.NamespacedName
	tasks taskpool.Set[rollout.TaskID, rollout.Result]
	// target is the name in this Canary's series, once it has any.
	target string
	// uid is the Canary's, once it has had a pass.
	uid types.UID
	// alertJobs holds the wanted alerts, and stored those among them whose results are in the status.
	alertJobs []taskJob
	stored    map[rollout.TaskID]bool
	providers alertProviders
}

func (c *Controller) newRunner(key types.NamespacedName) reconcile.TaskRunner {
	return &canaryRunner{Controller: c, key: key, stored: map[rollout.TaskID]bool{}, providers: alertProviders{}}
}

func (r *canaryRunner) Results() map[rollout.TaskID]rollout.Result {
	results := r.tasks.Results()
	for id := range results {
		if r.stored[id] {
			results[id] = rollout.Result{Recorded: true}
		}
	}
	return results
}

func (r *canaryRunner) SetTasks(ctx context.Context, c *v1beta1.Canary, tasks []rollout.Task, w *snapshot.Snapshot) {
	r.passes.Inc()
	r.lanes.unpin(r.key)
	r.providers.update(w.Receivers)
	jobs := make([]taskJob, len(tasks))
	r.uid, r.alertJobs = c.UID, nil
	for i, task := range tasks {
		call := taskCall{Controller: r.Controller, Task: task, log: r.logFor(r.key)}
		call.canary, call.metricChecks = w.ForTask(task)
		if task.Hook == rollout.LiveRead {
			call.liveRead = w.LiveRead()
		}
		if task.Hook == rollout.Alerts {
			call.provider = r.providers.forTask(task, r.startedAt)
		}
		if jobs[i] = r.jobFor(call); task.Hook == rollout.Alerts {
			r.alertJobs = append(r.alertJobs, jobs[i])
		}
	}
	maps.DeleteFunc(r.stored, func(id rollout.TaskID, _ bool) bool {
		return !slices.ContainsFunc(tasks, func(t rollout.Task) bool { return t.ID == id })
	})
	r.tasks.Sync(ctx, jobs, func() { r.queue.Add(r.key) })
}

func (r *canaryRunner) jobFor(c taskCall) taskJob {
	job := taskJob{ID: c.ID, Pool: r.checkPool, Run: func(ctx context.Context) rollout.Result {
		result := c.run(ctx)
		if c.IsUrgent(c.canary, result) { // it could end the run
			r.lanes.prioritize(r.key)
		}
		return result
	}}
	switch {
	case c.Hook == rollout.Alerts: // it waits in its address's queue, perhaps for hours
		job.Unpooled, job.Version = true, c.provider.version()
	case c.Queries(): // they wait at their own provider's limit, so that a slow one holds up no other, and no hook
		job.Unpooled = true
	case c.Hook == rollout.LiveRead: // the API client bounds it, and it must wait for no hook
		job.Unpooled = true
	case c.Hook == v1beta1.RollbackHook || c.Job != nil:
		job.Pool = r.rollbackPool
	case c.Hook == v1beta1.EventHook || c.Hook == v1beta1.PostRolloutHook:
		job.Pool = r.notificationPool
	}
	return job
}

func (r *canaryRunner) Announce(c *v1beta1.Canary, d rollout.Decision) {
	for _, e := range d.Events {
		r.events.record(c, e)
		r.logFor(r.key).Info(e.Message)
	}
	for _, task := range d.Tasks {
		if task.Answered {
			r.stored[task.ID] = true
		}
	}
	r.target = metrics.TargetName(d.Status)
	if d.Ended != nil {
		r.metrics.Ended(c, *d.Ended, d.Status.Watch)
	}
}

func (r *canaryRunner) Stop() {
	r.lanes.unpin(r.key)
	var remaining []taskJob
	if len(r.alertJobs) > 0 && r.deleted() {
		remaining = r.alertJobs
	}
	r.tasks.Sync(context.Background(), remaining, nil) // they have all been started
	if len(remaining) > 0 {
		time.AfterFunc(alertsAfterDeletion, func() { r.tasks.Sync(context.Background(), nil, nil) })
	}
	r.metrics.Forget(r.key.Namespace, r.target)
}

// deleted is false of a Canary that has only gone to another shard, which then sends its alerts.
func (r *canaryRunner) deleted() bool {
	canary := kube.Peek(r.cache, snapshot.Canaries, r.key)
	return canary == nil || canary.UID != r.uid || canary.DeletionTimestamp != nil
}
