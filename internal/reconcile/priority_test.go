package reconcile

import (
	"context"
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// patchSpy shows each patch's context to a test.
type patchSpy struct {
	dynamic.NamespaceableResourceInterface
	api  dynamic.Interface
	seen func(context.Context)
}

func (s patchSpy) Resource(r schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	s.NamespaceableResourceInterface = s.api.Resource(r)
	return s
}

func (s patchSpy) Namespace(string) dynamic.ResourceInterface { return s }

func (s patchSpy) Patch(
	ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, sub ...string,
) (*unstructured.Unstructured, error) {
	s.seen(ctx)
	return s.NamespaceableResourceInterface.Patch(ctx, name, kind, data, options, sub...)
}

// A conflict or a refusal leaves the traffic to a later pass, which has to get through the queue.
func TestTakingTrafficBackHasPriorityUntilItIsDone(t *testing.T) {
	conflict := apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("changed"))
	const invalid = "{spec: {targetRef: {name: other}}}"
	for name, c := range map[string]struct {
		panics                  bool
		edit                    string
		statusErr, routeErr     error
		statusTries, routeTries int
	}{
		"a panic":                             {panics: true},
		"a panic, and a status conflict":      {panics: true, statusErr: conflict, statusTries: 2},
		"a panic, and a refused route":        {panics: true, routeErr: errors.New("refused"), routeTries: 6},
		"a panic, and no status":              {panics: true, statusErr: errors.New("refused"), statusTries: 1000},
		"a halting edit, and a refused route": {edit: invalid, routeErr: errors.New("refused"), routeTries: 6},
	} {
		t.Run(name, func(t *testing.T) {
			f, m := exposedFleet(t)
			m.kill()
			m = f.start("", "")
			var prioritizedAt time.Time
			m.reconciler.Prioritize = func(types.NamespacedName) { prioritizedAt = f.Time() }
			spy := patchSpy{api: f.API.Client(kube.FieldManager, m.carry), seen: func(ctx context.Context) {
				if !client.HasPriority(ctx) {
					t.Error("the route's patch waits at the ordinary rate limit")
				}
				if !prioritizedAt.Equal(f.Time()) {
					t.Error("the pass that patches the route does not ask for the fast lane")
				}
			}}
			m.reconciler.Cache = kube.NewCache(spy, m.watch, "", m.enqueue)
			kube.Watch(m.reconciler.Cache, snapshot.Canaries, func(c *snapshot.Canary) {
				m.enqueue(types.NamespacedName{Namespace: c.Namespace, Name: c.Name})
			})
			f.intercept = func(_ *member, r model.Request) error {
				switch {
				case c.panics:
					c.panics = false
					panic("planted")
				case r.Verb == "status" && c.statusTries > 0:
					if c.statusTries--; f.routesToCanary() && !prioritizedAt.Equal(f.Time()) {
						t.Error("the pass whose status fails does not ask for the fast lane")
					}
					return c.statusErr
				case r.Resource == model.TraefikServices && c.routeTries > 0:
					c.routeTries--
					return c.routeErr
				}
				return nil
			}
			if c.edit != "" {
				f.patch(web, c.edit)
			}
			f.expectTraffic(20*time.Second, false)
			done := prioritizedAt
			if f.label("any"); c.statusTries == 0 {
				if f.pass(10 * time.Second); !prioritizedAt.Equal(done) {
					t.Error("a halted Canary with no traffic still asks for the fast lane")
				}
			}
		})
	}
}
