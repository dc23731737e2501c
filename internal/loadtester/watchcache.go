package loadtester

import (
	"context"
	"math"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	// cacheWait is how long a request waits for the cache before it is refused. The controller calls a hook just after
	// it has written the status that calls for it, which a watch may not have brought yet.
	cacheWait = 3 * time.Second
	// apiTimeout limits each request to the API server but a watch.
	apiTimeout = 15 * time.Second
	// relistPeriod is the least time between two lists.
	relistPeriod = time.Second
	pageSize     = 200
)

// watchCache keeps objects up to date by a watch, so that reading them costs the API server nothing, whoever asks and
// however often. Unlike an informer it knows when it has lost the API server, and then gives an error, not old objects.
type watchCache[T any] struct {
	// what names the objects in messages.
	what     string
	client   dynamic.ResourceInterface
	selector string
	// transform returns what is kept of an object. It is given what it last kept under that name, or the zero value.
	transform func(object *unstructured.Unstructured, previous T) T

	// Only run writes what mu guards, so it reads with no lock.
	mu      sync.RWMutex
	objects map[types.NamespacedName]T
	lastErr error
}

// run keeps the cache up to date until ctx ends.
func (c *watchCache[T]) run(ctx context.Context, log *zap.Logger) {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if err := c.listAndWatch(ctx); err != nil && ctx.Err() == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.lastErr == nil {
				log.Warn("Refusing what depends on "+c.what+" until the API server gives them", zap.Error(err))
			}
			c.lastErr = err
		}
	}, relistPeriod)
}

// listAndWatch returns nil when the watch ends, as they all do. The next list shows whether something is wrong.
func (c *watchCache[T]) listAndWatch(ctx context.Context) error {
	objects, version, err := c.list(ctx)
	if err != nil {
		return err
	}
	changes, err := c.client.Watch(ctx, metav1.ListOptions{FieldSelector: c.selector, ResourceVersion: version})
	if err != nil {
		return err
	}
	defer changes.Stop()
	c.mu.Lock()
	c.objects, c.lastErr = objects, nil
	c.mu.Unlock()
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		if change.Type == watch.Error || !isObject {
			break
		}
		kept := c.transform(object, objects[keyOf(object)])
		c.mu.Lock()
		if objects[keyOf(object)] = kept; change.Type == watch.Deleted {
			delete(objects, keyOf(object))
		}
		c.mu.Unlock()
	}
	return nil
}

func (c *watchCache[T]) list(ctx context.Context) (objects map[types.NamespacedName]T, version string, err error) {
	objects = map[types.NamespacedName]T{}
	for options := (metav1.ListOptions{FieldSelector: c.selector, Limit: pageSize}); ; {
		ctx, cancel := context.WithTimeout(ctx, apiTimeout)
		page, err := c.client.List(ctx, options)
		cancel()
		if err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			key := keyOf(&page.Items[i])
			objects[key] = c.transform(&page.Items[i], c.objects[key])
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return objects, page.GetResourceVersion(), nil
		}
	}
}

func keyOf(object *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (c *watchCache[T]) get(key types.NamespacedName) (object T, found bool, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	object, found = c.objects[key]
	return object, found, c.err()
}

// each visits every object, with the cache locked. After an error, what it saw cannot be trusted.
func (c *watchCache[T]) each(visit func(T)) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, object := range c.objects {
		visit(object)
	}
	return c.err()
}

// err says why the objects cannot be trusted, or is nil. The caller holds mu.
func (c *watchCache[T]) err() error {
	switch {
	case c.lastErr != nil:
		return apiFailure("read "+c.what, c.lastErr)
	case c.objects == nil:
		return refuse(http.StatusServiceUnavailable, "the load tester has not read %s yet: try again", c.what)
	}
	return nil
}

func apiFailure(action string, err error) error {
	advice := "try again once the API server answers it"
	if apierrors.IsForbidden(err) {
		advice = "give its server's account that right"
	}
	return refuse(http.StatusServiceUnavailable, "the load tester cannot %s: %s: %v", action, advice, err)
}

// retryBriefly repeats a read of the caches until it succeeds or cacheWait is over, and returns its last result.
func retryBriefly[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	backoff := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: cacheWait / 10}
	if backoff.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		value, err = read()
		return err == nil, nil
	}) != nil {
		return read()
	}
	return value, nil
}
