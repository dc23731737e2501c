package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// expectation is a write that the cache has yet to show, as in the ReplicaSet controller's expectations.
type expectation struct {
	resource schema.GroupVersionResource
	// version is that of the write. A deletion has none, and names the object instead.
	version string
	key     string
	uid     types.UID
	until   time.Time
}

// PollExpectations drops the expectations that are satisfied or have expired, and returns true if any is left.
// The cache is then older than one of our own writes, and a pass could repeat that write, or undo it.
func (a *Applier) PollExpectations(now time.Time) bool {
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
	feed := c.runningFeed(e.resource)
	if feed == nil {
		return true
	}
	objects := feed.Store()
	if e.version != "" {
		order, err := resourceversion.CompareResourceVersion(objects.LastStoreSyncResourceVersion(), e.version)
		return err != nil || order >= 0
	}
	stored, exists, _ := objects.GetByKey(e.key)
	return !exists || metaOf(stored).UID != e.uid || metaOf(stored).DeletionTimestamp != nil
}

func (a *Applier) expect(e *expectation) {
	if e != nil {
		a.expectations = append(a.expectations, *e)
	}
}
