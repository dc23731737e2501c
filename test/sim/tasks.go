package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/reconcile"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// maxLatency bounds the time that a healthy hook or provider takes to answer.
const maxLatency = 200 * time.Millisecond

// taskRunner keeps one Canary's calls as the controller's pool does, and has them answered on the clock.
type taskRunner struct {
	*process
	key types.NamespacedName
	// app is nil for a Canary that BadCanary adds.
	app     *app
	calls   map[rollout.TaskID]*model.Timer
	results map[rollout.TaskID]rollout.Result
}

func (p *process) newTaskRunner(key types.NamespacedName) reconcile.TaskRunner {
	if p.inPlace != nil {
		return p.inPlace.newTaskRunner(p, key)
	}
	return &taskRunner{
		process: p, key: key, app: p.appNamed(key.Name),
		calls: map[rollout.TaskID]*model.Timer{}, results: map[rollout.TaskID]rollout.Result{},
	}
}

func (t *taskRunner) Results() map[rollout.TaskID]rollout.Result {
	if t.key.Name == panicking {
		panic("simulated")
	}
	return maps.Clone(t.results)
}

func (t *taskRunner) SetTasks(_ context.Context, _ *v1beta1.Canary, tasks []rollout.Task, w *snapshot.Snapshot) {
	for id, call := range t.calls {
		if !slices.ContainsFunc(tasks, func(task rollout.Task) bool { return task.ID == id }) {
			call.Stop()
			delete(t.calls, id)
			delete(t.results, id)
		}
	}
	for _, task := range tasks {
		switch {
		case t.calls[task.ID] != nil || t.dead:
		case task.Hook == rollout.LiveRead:
			t.startLiveRead(task, w.LiveRead())
		default:
			c, _ := w.ForTask(task)
			t.start(c, task)
		}
	}
}

func (t *taskRunner) start(c *v1beta1.Canary, task rollout.Task) {
	if task.Job != nil {
		t.startJobQuestion(c, task)
		return
	}
	call, latency := t.app.receive(c, task), t.Between(10*time.Millisecond, maxLatency)
	if call.hung {
		latency = t.hang()
	}
	t.calls[task.ID] = t.After(latency, func() {
		if !t.dead {
			t.results[task.ID] = t.app.answer(call)
			t.enqueue(t.key)
		}
	})
}

// hang returns how long a call to a hook that hangs takes to fail.
func (s *sim) hang() time.Duration {
	if s.onHang != nil {
		s.onHang()
		s.onHang = nil
	}
	if s.longHookTimeout {
		return max(s.hooksHangUntil-s.Now(), hookTimeout)
	}
	return hookTimeout
}

func (t *taskRunner) Announce(c *v1beta1.Canary, d rollout.Decision) {
	if t.dead || t.app == nil {
		return
	}
	for _, e := range d.Events {
		t.Logf("event", "%s", e.Message)
	}
	for _, result := range t.results {
		if len(result.Hooks) > 0 && result.Hooks[0] == (rollout.HookResult{Name: string(v1beta1.RollbackHook)}) &&
			abortable(c) {
			t.afterPass = append(t.afterPass, t.app.checkAborted)
		}
	}
}

func (t *taskRunner) Stop() { t.SetTasks(context.Background(), nil, nil, nil) }
