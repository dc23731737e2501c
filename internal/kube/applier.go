package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/client"
)

const (
	requestTimeout = 15 * time.Second
	// expectationTimeout is how long a write is waited for in the cache. It runs out only if the
	// watch is broken or the cluster's versions were reset.
	expectationTimeout = 30 * time.Second
	// staleRetry is for the conflicts that bring no watch event, such as one on a ResourceQuota.
	staleRetry = time.Second
)

// ErrStale means that a write was based on an object that has since changed. The change is on
// its way to the cache, and will bring another pass.
var ErrStale = errors.New("the object changed meanwhile")

// Applier makes the writes of one Canary, and remembers them. It is not safe for concurrent use.
type Applier struct {
	cache        *Cache
	expectations []expectation
	history      writeHistory
	// resolved is what its Canary has read in place of tombstones.
	resolved resolvedTombstones
	// pending and status are the writes that have stalled, and statusErr is the result of the last such status.
	pending   []*pendingWrite
	status    *pendingWrite
	statusErr error
}

// Applier returns a new applier, to be kept for as long as its Canary exists.
func (c *Cache) Applier() *Applier { return &Applier{cache: c} }

// expectation is a write that the cache has yet to show.
type expectation struct {
	resource schema.GroupVersionResource
	// version is that of the write. A deletion has none, and names the object instead.
	version string
	key     string
	uid     types.UID
	until   time.Time
}

// Behind reports whether the cache is older than one of our own writes. A pass that ran then
// could repeat the write, or undo it.
func (a *Applier) Behind(now time.Time) bool {
	a.collectPending(now)
	for len(a.expectations) > 0 {
		e := &a.expectations[0]
		if e.until.IsZero() {
			e.until = now.Add(expectationTimeout)
		}
		if now.Before(e.until) && !a.cache.satisfies(*e) {
			return true
		}
		a.expectations = a.expectations[1:]
	}
	a.expectations = nil
	return false
}

func (c *Cache) satisfies(e expectation) bool {
	c.mu.Lock()
	feed := c.feeds[e.resource]
	c.mu.Unlock()
	if feed == nil {
		return true
	}
	objects := feed.Store()
	if e.version != "" {
		order, err := resourceversion.CompareResourceVersion(objects.LastStoreSyncResourceVersion(), e.version)
		return err != nil || order >= 0
	}
	object, _, _ := objects.GetByKey(e.key)
	found, ok := object.(cachedObject)
	return !ok || found.Meta().UID != e.uid || found.Meta().DeletionTimestamp != nil
}

// Settled reports whether a change needs no write: it is met, or it was applied and this is what
// the server and its webhooks made of it.
func (a *Applier) Settled(c Change) bool { return c.Met() || a.history.matchLastApply(c) }

// Contested reports whether someone keeps undoing this very change.
func (a *Applier) Contested(c Change) bool { return a.history.current(c).contested() }

// Invalid returns the API server's error, if it rejected this very change as invalid.
func (a *Applier) Invalid(c Change) error {
	if e := a.history.current(c); e != nil && apierrors.IsInvalid(e.err) {
		return e.err
	}
	return nil
}

// Apply makes, in order, the changes that are not settled. One that fails or stalls does not stop
// the rest, so that nothing can hold up a rollback. It returns when to try again, or zero.
func (a *Applier) Apply(ctx context.Context, changes []Change, now time.Time) (retryAt time.Time) {
	a.cancelUnwanted(changes)
	stale, inspected := false, false
	for _, c := range changes {
		if a.Settled(c) {
			a.history.markDone(c)
			continue
		}
		if slices.ContainsFunc(a.pending, func(p *pendingWrite) bool { return p.is(c) }) {
			a.history.markInFlight(c)
			continue
		}
		if a.history.markUnmet(c, now); client.Hurried(ctx) {
			a.history.shortenBackoff(c)
		}
		if now.Before(a.history.schedule(c)) {
			continue
		}
		answered, err := a.start(ctx, c, now)
		if !answered { // the rest are for the next pass, which may have a rollback to decide first
			return now
		}
		stale = stale || errors.Is(err, ErrStale)
		inspected = inspected || c.Verb == VerbInspect && err == nil
	}
	if retryAt = a.history.expire(changes, now); inspected { // no watch event brings what it found to the status
		return now
	}
	if soon := now.Add(staleRetry); stale && (retryAt.IsZero() || soon.Before(retryAt)) {
		return soon
	}
	return retryAt
}

// Troubles lists the writes that keep failing or keep being undone.
func (a *Applier) Troubles() []Trouble { return a.history.problems() }

// Do makes one change at once, if it is not met, and leaves any retry to the caller.
func (a *Applier) Do(ctx context.Context, c Change) error {
	if c.Met() {
		return nil
	}
	_, written, err := a.cache.write(ctx, c, a.resolved.err != nil)
	a.expect(written)
	return err
}

// UpdateStatus replaces the status of an object, unless the object has changed since it was cached.
func (a *Applier) UpdateStatus(ctx context.Context, r Resource, live *Object, status map[string]any) error {
	written, err := a.cache.writeStatus(ctx, r, live, status)
	a.expect(written)
	return err
}

func (c *Cache) writeStatus(ctx context.Context, r Resource, live *Object, status map[string]any) (*expectation, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	u := r.New(live.Namespace, live.Name) // the server ignores all but the status
	u.SetResourceVersion(live.ResourceVersion)
	u.SetUID(live.UID)
	u.Object["status"] = status
	written, err := updateStatus(ctx, c.client.Resource(r.GroupVersionResource).Namespace(live.Namespace), u)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil, ErrStale
	}
	if err != nil {
		return nil, fmt.Errorf("storing the status of %s: %w", r.Describe(live.Namespace, live.Name), err)
	}
	return &expectation{resource: r.GroupVersionResource, version: written.GetResourceVersion()}, nil
}

// write touches nothing of an Applier, since it may outlast its pass. blind says that the change may be
// based on a tombstone.
func (c *Cache) write(ctx context.Context, change Change, unresolved bool) (objectVersion, *expectation, error) {
	if unresolved {
		return objectVersion{}, nil, ErrStale
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	written, err := change.send(ctx, c)
	if change.Verb != VerbCreate {
		err = redactSecret(err, change.Resource, nil)
	}
	live, resource := change.Live, change.Resource.GroupVersionResource
	vanished := apierrors.IsNotFound(err) && live != nil
	switch {
	case errors.Is(err, ErrMet):
		return objectVersion{version: live.ResourceVersion, generation: live.Generation}, nil, nil
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), vanished, errors.Is(err, ErrStale):
		return objectVersion{}, nil, ErrStale
	case err != nil:
		return objectVersion{}, nil, fmt.Errorf("cannot %s %s: %w", change.Verb, change, err)
	case change.Verb == VerbDelete:
		key := cache.NewObjectName(change.Namespace, change.Name).String()
		return objectVersion{}, &expectation{resource: resource, key: key, uid: live.UID}, nil
	default:
		result := objectVersion{version: written.GetResourceVersion(), generation: written.GetGeneration()}
		return result, &expectation{resource: resource, version: result.version}, nil
	}
}

func (a *Applier) expect(e *expectation) {
	if e != nil {
		a.expectations = append(a.expectations, *e)
	}
}

func (c Change) send(ctx context.Context, to *Cache) (*unstructured.Unstructured, error) {
	client := to.client.Resource(c.Resource.GroupVersionResource).Namespace(c.Namespace)
	switch c.Verb {
	case VerbDelete:
		return nil, client.Delete(ctx, c.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &c.Live.UID}, PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
		})
	case VerbPatch, VerbScale:
		patch, err := c.patchWithVersion(ctx)
		if err != nil {
			return nil, err
		}
		var subresources []string
		if c.Verb == VerbScale {
			subresources = []string{"scale"}
		}
		return client.Patch(ctx, c.Name, types.MergePatchType, patch, patchOptions, subresources...)
	case VerbInspect:
		return nil, c.Expand(ctx, nil)
	case VerbApply, VerbCreate:
	}
	object := c.Object.DeepCopy()
	if c.Expand != nil {
		if err := c.Expand(ctx, object); err != nil {
			return nil, err
		}
	}
	to.labelShard(object)
	if c.Verb == VerbCreate {
		created, err := client.Create(ctx, object, metav1.CreateOptions{FieldManager: FieldManager})
		return created, redactSecret(err, c.Resource, object)
	}
	if c.Replace {
		return replace(ctx, client, c.Live, object)
	}
	return apply(ctx, client, c.Live, object)
}
