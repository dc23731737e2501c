package model

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube"
)

// Watches are the feeds of one process. Each delivers its own type's changes late and in order.
type Watches struct {
	// Lag draws the delay of one delivery.
	Lag func(Resource) time.Duration

	api    *API
	feeds  []*feed
	closed bool
	// downUntil is when the last outage ends.
	downUntil Instant
}

// NewWatches returns the watches of a new process.
func NewWatches(api *API, lag func(Resource) time.Duration) *Watches {
	w := &Watches{api: api, Lag: lag}
	api.Watch(func(c Change) {
		for _, f := range w.feeds {
			if c.Resource == f.resource && !f.relist.Pending() && (f.selects(c.Old) || f.selects(c.New)) && f.wanted() {
				f.deliver(func() { f.update(c) })
			}
		}
	})
	return w
}

// Close ends all deliveries.
func (w *Watches) Close() { w.closed, w.feeds = true, nil }

// Break drops every watch for a while. Each feed then lists again, up to spread later, and Never hears
// of what came and went meanwhile.
func (w *Watches) Break(lasting, spread time.Duration) {
	clock := w.api.clock
	w.downUntil = max(w.downUntil, clock.Now()+lasting)
	for _, f := range w.feeds {
		f.backAt = Never
		f.listAt(w.downUntil + clock.Between(0, spread))
	}
}

// Scoped counts the feeds that are still wanted, of those that can be stopped.
func (w *Watches) Scoped() (n int) {
	for _, f := range w.feeds {
		if f.Done != nil && f.wanted() {
			n++
		}
	}
	return n
}

type feed struct {
	kube.Subscription
	watches  *Watches
	resource Resource
	selector labels.Selector
	store    cache.Indexer
	// versions holds that of each stored object. It is nil before the first list.
	versions map[string]int
	synced   chan struct{}
	events   delayQueue
	// relist is pending while the watch is broken.
	relist *Timer
	// backAt is when it last came back, and Never while it is broken.
	backAt Instant
}

// Start is a kube.Watcher.
func (w *Watches) Start(s kube.Subscription) kube.Feed {
	selector, err := labels.Parse(s.Selector)
	utilruntime.Must(err)
	f := &feed{
		Subscription: s, watches: w, resource: Resource(s.Resource.Resource), selector: selector,
		store: cache.NewIndexer(cache.MetaNamespaceKeyFunc, s.Indexers), synced: make(chan struct{}),
	}
	w.feeds = append(slices.DeleteFunc(w.feeds, func(f *feed) bool { return !f.wanted() }), f)
	f.listAt(w.downUntil)
	return f
}

func (f *feed) wanted() bool {
	select {
	case <-f.Done:
		return false
	default:
		return !f.watches.closed
	}
}

func (f *feed) selects(o *Object) bool {
	if o == nil || o.Resource != f.resource || f.Namespace != "" && f.Namespace != Namespace {
		return false
	}
	return (f.Only == "" || f.Only == o.Name) &&
		f.selector.Matches(labelsOf(At[Fields](o.Fields, "metadata", "labels")))
}

// labelsOf shows a selector an object's labels.
type labelsOf Fields

func (l labelsOf) Has(key string) bool { return l[key] != nil }

func (l labelsOf) Get(key string) string { return At[string](l, key) }

func (l labelsOf) Lookup(key string) (string, bool) { return l.Get(key), l.Has(key) }

func (f *feed) deliver(event func()) {
	f.events.send(f.watches.api.clock, f.watches.Lag(f.resource), func() {
		if f.wanted() {
			event()
		}
	})
}

func (f *feed) listAt(at Instant) {
	api := f.watches.api
	f.relist.Stop()
	f.relist = api.clock.After(at-api.clock.Now(), func() {
		listed, version := api.List(f.selects), api.version
		f.deliver(func() {
			if f.backAt == Never && !f.relist.Pending() {
				f.backAt = api.clock.Now()
			}
			f.replace(listed, version)
		})
	})
}

// replace makes the store hold a list, as an informer does.
func (f *feed) replace(objects []*Object, version int) {
	first := f.versions == nil
	if first {
		f.versions = map[string]int{}
	}
	for _, name := range slices.Sorted(maps.Keys(f.versions)) {
		if !slices.ContainsFunc(objects, func(o *Object) bool { return o.Name == name }) {
			f.remove(name)
		}
	}
	for _, o := range objects {
		if f.versions[o.Name] != o.version {
			f.put(o)
		}
	}
	if f.store.Bookmark(strconv.Itoa(version)); first {
		close(f.synced)
		f.Settled()
	}
}

func (f *feed) update(c Change) {
	if f.selects(c.New) {
		f.put(c.New)
		return
	}
	f.remove(c.Name)
	f.store.Bookmark(strconv.Itoa(c.version))
}

func (f *feed) stored(name string) any {
	stored, _, err := f.store.GetByKey(Namespace + "/" + name)
	if stored == nil && err == nil { // its type may have no namespace
		stored, _, err = f.store.GetByKey(name)
	}
	utilruntime.Must(err)
	return stored
}

func (f *feed) remove(name string) {
	old := f.stored(name)
	utilruntime.Must(f.store.Delete(old))
	delete(f.versions, name)
	f.Changed(old)
}

func (f *feed) put(o *Object) {
	old := f.stored(o.Name)
	current, err := f.Trim(o.Served())
	utilruntime.Must(err)
	utilruntime.Must(f.store.Update(current))
	f.versions[o.Name] = o.version
	switch {
	case old == nil:
		f.Changed(current)
	case !f.Same(old, current):
		f.Changed(old)
		f.Changed(current)
	}
}

func (f *feed) Store() cache.Indexer { return f.store }

func (f *feed) Synced() <-chan struct{} { return f.synced }

func (f *feed) Refusal() error { return nil }

// BrokenUntil makes the feed a kube.Breakable.
func (f *feed) BrokenUntil(now time.Time) time.Time {
	switch f.backAt {
	case 0:
		return time.Time{}
	case Never:
		return now
	default:
		return epoch.Add(f.backAt)
	}
}
