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
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

var (
	canaryResource = v1beta1.SchemeGroupVersion.WithResource("canaries")
	groupResource  = v1alpha1.SchemeGroupVersion.WithResource("canarygroups")
)

// store holds every Canary and CanaryGroup, from one watch of each that all pages share. It queues nothing for them:
// each compares the present with what it last sent, so a slow page holds up no other.
type store struct {
	mu    sync.Mutex
	state cacheState
}

type cacheState struct {
	// The objects are never modified, so a new pointer means a change.
	canaries map[types.NamespacedName]*v1beta1.Canary
	groups   map[types.NamespacedName]*v1alpha1.CanaryGroup
	// groupWatch matters only to the page of a group, since the CRD and the right to list it are optional.
	canaryWatch, groupWatch watchState
	// outdated is closed when there is a newer state.
	outdated chan struct{}
}

type watchState struct {
	// synced is true once the first list is in.
	synced bool
	// err is why the watch is down.
	err string
}

func newStore() *store {
	return &store{state: cacheState{
		canaries: map[types.NamespacedName]*v1beta1.Canary{}, groups: map[types.NamespacedName]*v1alpha1.CanaryGroup{},
		outdated: make(chan struct{}),
	}}
}

func (c *store) snapshot() cacheState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state
	state.canaries, state.groups = maps.Clone(state.canaries), maps.Clone(state.groups)
	return state
}

func (c *store) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.state.outdated)
	c.state.outdated = make(chan struct{})
}

// feed keeps one kind in a store up to date.
type feed[T metav1.Object] struct {
	store *store
	// objects and state are parts of the store, and are changed only in its update.
	objects map[types.NamespacedName]T
	state   *watchState
	decode  func(*unstructured.Unstructured) T
}

func (c *store) canaryFeed() feed[*v1beta1.Canary] {
	return feed[*v1beta1.Canary]{c, c.state.canaries, &c.state.canaryWatch, decodeCanary}
}

func (c *store) groupFeed() feed[*v1alpha1.CanaryGroup] {
	return feed[*v1alpha1.CanaryGroup]{c, c.state.groups, &c.state.groupWatch, decodeGroup}
}

func (f feed[T]) put(object any) {
	if typed, ok := object.(T); ok {
		f.store.update(func() { f.objects[cache.MetaObjectToName(typed).AsNamespacedName()] = typed })
	}
}

func (f feed[T]) remove(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		f.store.update(func() { delete(f.objects, name.AsNamespacedName()) })
	}
}

func (f feed[T]) setError(err error) {
	f.store.update(func() {
		if f.state.err = ""; err != nil {
			f.state.err = err.Error()
		}
	})
}

// watch fills the store until ctx ends. It keeps trying, so it finds a CRD or a right that comes later.
func (f feed[T]) watch(ctx context.Context, client dynamic.ResourceInterface, selector string) {
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = selector
			return client.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = selector
			w, err := client.Watch(ctx, o)
			f.setError(err) // a refused connection is retried with no call to the error handler
			return w, err
		},
	}, &unstructured.Unstructured{}, 0)
	// These three fail only on an informer that has been started.
	_ = informer.SetTransform(f.transform)
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { f.setError(err) })
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: f.put, UpdateFunc: func(_, object any) { f.put(object) }, DeleteFunc: f.remove,
	})
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			f.store.update(func() { f.state.synced = true })
		}
	}()
	informer.RunWithContext(ctx)
}

func (f feed[T]) transform(object any) (any, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	u.SetManagedFields(nil)
	return f.decode(u), nil
}

// decodeCanary makes a problem of a Canary that does not fit the types, where a typed client would fail the whole list.
func decodeCanary(u *unstructured.Unstructured) *v1beta1.Canary {
	c := &v1beta1.Canary{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, c); err != nil {
		c = &v1beta1.Canary{}
		c.ObjectMeta, c.Status.Problems = unreadable(u, err)
	}
	return c
}

func decodeGroup(u *unstructured.Unstructured) *v1alpha1.CanaryGroup {
	g := &v1alpha1.CanaryGroup{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, g); err != nil {
		g = &v1alpha1.CanaryGroup{}
		g.ObjectMeta, g.Status.Problems = unreadable(u, err)
	}
	return g
}

func unreadable(u *unstructured.Unstructured, err error) (metav1.ObjectMeta, []v1beta1.Problem) {
	message := "this plugin cannot read the " + u.GetKind() + ": " + err.Error()
	return metav1.ObjectMeta{Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion()},
		[]v1beta1.Problem{{Reason: "Unreadable", Message: message, Effect: v1beta1.EffectHalt}}
}
