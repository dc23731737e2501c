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

// canaryCache holds every Canary, from one watch that all pages share. It queues nothing for them: each compares the
// present with what it last sent, so a slow page holds up no other.
type canaryCache struct {
	mu    sync.Mutex
	state cacheState
}

type cacheState struct {
	// canaries are never modified, so a new pointer means a change.
	canaries map[types.NamespacedName]*v1beta1.Canary
	// synced is true once the first list is in.
	synced bool
	// watchError is why the watch is down.
	watchError string
	// outdated is closed when there is a newer state.
	outdated chan struct{}
}

func newCanaryCache() *canaryCache {
	return &canaryCache{
		state: cacheState{canaries: map[types.NamespacedName]*v1beta1.Canary{}, outdated: make(chan struct{})},
	}
}

func (c *canaryCache) snapshot() cacheState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state
	state.canaries = maps.Clone(state.canaries)
	return state
}

func (c *canaryCache) update(change func(*cacheState)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	close(c.state.outdated)
	c.state.outdated = make(chan struct{})
}

func (c *canaryCache) put(object any) {
	if canary, ok := object.(*v1beta1.Canary); ok {
		c.update(func(s *cacheState) { s.canaries[cache.MetaObjectToName(canary).AsNamespacedName()] = canary })
	}
}

func (c *canaryCache) remove(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		c.update(func(s *cacheState) { delete(s.canaries, name.AsNamespacedName()) })
	}
}

func (c *canaryCache) setWatchError(err error) {
	c.update(func(s *cacheState) {
		if s.watchError = ""; err != nil {
			s.watchError = err.Error()
		}
	})
}

// watch fills the cache until ctx ends.
func (c *canaryCache) watch(ctx context.Context, client dynamic.ResourceInterface, selector string) {
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = selector
			return client.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = selector
			w, err := client.Watch(ctx, o)
			c.setWatchError(err) // a refused connection is retried with no call to the error handler
			return w, err
		},
	}, &unstructured.Unstructured{}, 0)
	// These three fail only on an informer that has been started.
	_ = informer.SetTransform(decodeCanary)
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { c.setWatchError(err) })
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: c.put, UpdateFunc: func(_, object any) { c.put(object) }, DeleteFunc: c.remove,
	})
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			c.update(func(s *cacheState) { s.synced = true })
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
		c = &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{
			Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion(),
		}}
		message := "this plugin cannot read the Canary: " + err.Error()
		c.Status.Problems = []v1beta1.Problem{{Reason: "Unreadable", Message: message, Effect: v1beta1.EffectHalt}}
	}
	return c, nil
}
