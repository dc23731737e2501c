package dashboard

import (
	"context"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var canaryResource = v1beta1.SchemeGroupVersion.WithResource("canaries")

// fleet is every Canary, from one watch that all pages share. It queues nothing for them:
// each compares the present with what it last sent, so a slow page holds up no other.
type fleet struct {
	mu    sync.Mutex
	state fleetState
}

type fleetState struct {
	// canaries are never modified, so a new pointer means a change.
	canaries map[types.NamespacedName]*v1beta1.Canary
	// synced is true once the first list is in.
	synced bool
	// trouble is why the watch is down.
	trouble string
	// outdated is closed when there is a newer state.
	outdated chan struct{}
}

func newFleet() *fleet {
	return &fleet{state: fleetState{canaries: map[types.NamespacedName]*v1beta1.Canary{}, outdated: make(chan struct{})}}
}

func (f *fleet) snapshot() fleetState {
	f.mu.Lock()
	defer f.mu.Unlock()
	state := f.state
	state.canaries = maps.Clone(state.canaries)
	return state
}

func (f *fleet) update(change func(*fleetState)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
	close(f.state.outdated)
	f.state.outdated = make(chan struct{})
}

func (f *fleet) put(object any) {
	if c, ok := object.(*v1beta1.Canary); ok {
		f.update(func(s *fleetState) { s.canaries[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}] = c })
	}
}

func (f *fleet) remove(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		f.update(func(s *fleetState) { delete(s.canaries, name.AsNamespacedName()) })
	}
}

func (f *fleet) note(err error) {
	f.update(func(s *fleetState) {
		if s.trouble = ""; err != nil {
			s.trouble = err.Error()
		}
	})
}

// watch fills the fleet until ctx ends.
func (f *fleet) watch(ctx context.Context, client dynamic.ResourceInterface, selector string) {
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = selector
			return client.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = selector
			w, err := client.Watch(ctx, o)
			f.note(err) // a refused connection is retried with no call to the error handler
			return w, err
		},
	}, &unstructured.Unstructured{}, 0)
	// These three fail only on an informer that has been started.
	_ = informer.SetTransform(decodeCanary)
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { f.note(err) })
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: f.put, UpdateFunc: func(_, object any) { f.put(object) }, DeleteFunc: f.remove,
	})
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			f.update(func(s *fleetState) { s.synced = true })
		}
	}()
	informer.RunWithContext(ctx)
}

// decodeCanary makes a problem of a Canary that does not fit the types, where a typed client would fail the whole list.
func decodeCanary(object any) (any, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	u.SetManagedFields(nil)
	c := &v1beta1.Canary{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, c); err != nil {
		c = &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion()}}
		c.Status.Problems = []v1beta1.Problem{{Reason: "Unreadable", Message: "this plugin cannot read the Canary: " + err.Error(), Effect: v1beta1.EffectHalt}}
	}
	return c, nil
}
