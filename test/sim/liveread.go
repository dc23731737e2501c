package sim

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// startLiveRead has the controller's own code make the read that comes before a promotion.
func (t *taskRunner) startLiveRead(task rollout.Task, read snapshot.LiveRead) {
	t.calls[task.ID] = t.After(maxLag/2, func() {
		if t.dead {
			return
		}
		t.requests++
		live := read.Answer(context.Background(), liveAPI{t.API, t.Now() < t.serverDownUntil})
		t.Logf("read", "of %s: confirmed %t %s%s", t.key.Name, live.Confirmed, live.Changed, live.Failure)
		t.results[task.ID] = rollout.Result{Live: live}
		t.enqueue(t.key)
	})
}

// liveAPI changes nothing in the simulator, since a live read makes its requests at once.
type liveAPI struct {
	api  *model.API
	down bool
}

func (l liveAPI) Fetch(_ context.Context, r kube.Resource, _, name string) (*unstructured.Unstructured, error) {
	if l.down {
		return nil, errDown
	}
	found := l.api.Get(model.Key{Resource: model.Resource(r.Resource), Name: name})
	if found == nil {
		return nil, apierrors.NewNotFound(r.GroupResource(), name)
	}
	return found.Served(), nil
}

func (l liveAPI) Find(
	_ context.Context, r kube.Resource, _ string, options metav1.ListOptions,
) ([]unstructured.Unstructured, error) {
	if l.down {
		return nil, errDown
	}
	return l.api.Select(model.Resource(r.Resource), options.LabelSelector), nil
}
