package controller

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// feed is filled by hand, and tells its subscriber what an informer would.
type feed struct {
	kube.Subscription
	store  cache.Indexer
	synced chan struct{}
}

func (f *feed) Store() cache.Indexer    { return f.store }
func (f *feed) Synced() <-chan struct{} { return f.synced }
func (*feed) Refusal() error            { return nil }

// idle is a controller with no workers, so its queue can be read.
type idle struct {
	*Controller
	t     *testing.T
	feeds map[string]*feed
}

func newIdle(t *testing.T) idle {
	t.Helper()
	c := idle{&Controller{standbyQueue: workqueue.NewTyped[types.NamespacedName]()}, t, map[string]*feed{}}
	c.queue = c.lanes.newQueue(1)
	t.Cleanup(c.queue.ShutDown)
	t.Cleanup(c.standbyQueue.ShutDown)
	c.cache = kube.NewCache(nil, func(s kube.Subscription) kube.Feed {
		f := &feed{s, cache.NewIndexer(cache.MetaNamespaceKeyFunc, s.Indexers), make(chan struct{})}
		close(f.synced)
		c.feeds[s.Kind] = f
		return f
	}, "", c.enqueue)
	c.cache.OnUrgentUpdate = c.onUrgentUpdate
	kube.Watch(c.cache, snapshot.Canaries, c.canaryChanged)
	kube.Watch(c.cache, workload.Deployments, nil)
	return c
}

func (c idle) put(kind, name, fields string) {
	c.t.Helper()
	f, u := c.feeds[kind], &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{kind: "+kind+", metadata: {namespace: shop, name: "+name+"}, "+fields+"}"),
		u); err != nil {
		c.t.Fatal(err)
	}
	stored, _ := f.Trim(u)
	old, existed, _ := f.store.Get(stored)
	assert.Must(c.t, f.store.Add(stored))
	if existed {
		f.Updating(old, stored)
		f.Changed(old)
	}
	f.Changed(stored)
}

func (c idle) target(name, image, available string) {
	c.t.Helper()
	c.put("Deployment", name,
		"spec: {template: {spec: {containers: [{image: "+image+"}]}}}, status: {availableReplicas: "+available+"}")
}

// drain returns the order of the queue. Each Canary reads the Deployment of its name.
func (c idle) drain() (names string) {
	for c.queue.Len() > 0 {
		key, _ := c.queue.Get()
		kube.Get(c.cache.Reader(key), workload.Deployments, key.Namespace, key.Name)
		names += key.Name
		c.queue.Done(key)
	}
	return names
}

const (
	resting = "status: {phase: Succeeded}"
	exposed = "status: {phase: Progressing, routedWeight: 10, drain: {}}"
)

func TestBadNewsOfATargetWithTrafficGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.working.Store(true)
		for name, status := range map[string]string{"a": resting, "b": exposed, "c": exposed, "d": exposed} {
			c.put("Canary", name, status)
			c.target(name, "one", "1")
		}
		c.drain()
		c.target("a", "two", "1")
		c.target("b", "one", "2")
		c.target("c", "two", "1")
		c.target("d", "one", "0")
		if order := c.drain(); order != "cdab" {
			t.Errorf("the order is %s: a new image in mid-run and a lost last pod should go first", order)
		}
	})
}

func TestAnEditOrALostTargetGoesFirstWhileTheCanaryHasTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.working.Store(true)
		for name, status := range map[string]string{"a": resting, "b": exposed, "c": exposed, "d": exposed} {
			c.put("Canary", name, status)
			c.target(name, "one", "1")
		}
		c.drain()
		c.put("Canary", "a, generation: 2", resting)
		c.put("Canary", "b, labels: {team: any}", exposed)
		c.put("Canary", "c, generation: 2", exposed)
		targets := c.feeds["Deployment"]
		deleted, _, _ := targets.store.GetByKey("shop/d")
		targets.Updating(deleted, nil)
		targets.Changed(deleted)
		if order := c.drain(); order != "cdab" {
			t.Errorf("the order is %s: an edit of the spec and a deleted target should go first", order)
		}
	})
}

// goesFirst reports whether change puts a Canary ahead of one that was waiting already.
func (c idle) goesFirst(change func()) bool {
	c.enqueue(types.NamespacedName{Namespace: "shop", Name: "_"})
	change()
	return !strings.HasPrefix(c.drain(), "_")
}

// generation puts a Canary that has traffic, and whose status has seen the given generation.
func (c idle) generation(name string, generation, observed int) {
	c.t.Helper()
	c.put("Canary", fmt.Sprintf("%s, generation: %d", name, generation),
		fmt.Sprintf("status: {routedWeight: 10, drain: {}, observedGeneration: %d}", observed))
}

func TestOurOwnStatusWritesDoNotGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.working.Store(true)
		if c.goesFirst(func() { c.generation("a", 1, 1); c.generation("a", 1, 1) }) {
			t.Error("the status write of a round goes first")
		}
		if !c.goesFirst(func() { c.generation("a", 2, 1) }) {
			t.Error("an edit does not go first")
		}
		time.Sleep(2 * priorityPeriod)
		if c.goesFirst(func() { c.generation("a", 2, 2) }) {
			t.Error("the status write that answers an edit goes first")
		}
	})
}

func TestANamespaceCannotFillTheFastLaneWithEdits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.working.Store(true)
		first := 0
		for i := range 200 {
			if c.goesFirst(func() { c.generation(fmt.Sprint("web", i), 2, 1) }) {
				first++
			}
		}
		assert.Equal(t, "how many of 200 edits go first", first, maxUrgentEdits)
		if !c.goesFirst(func() { c.generation("a, deletionTimestamp: '2000-01-01T00:00:00Z'", 2, 1) }) {
			t.Error("a deletion does not go first after many edits")
		}
		other := &snapshot.Canary{View: &v1beta1.Canary{Status: v1beta1.CanaryStatus{RoutedWeight: 10}}}
		other.Namespace, other.Name, other.Generation = "other", "b", 2
		assert.Must(t, c.feeds["Canary"].store.Add(other))
		if !c.goesFirst(func() { c.canaryChanged(other) }) {
			t.Error("another namespace's edit does not go first")
		}
	})
}

func TestNoCanaryKeepsTheFastLane(t *testing.T) {
	key := types.NamespacedName{Namespace: "shop", Name: "a"}
	for name, again := range map[string]func(c idle, n int){
		"edits":                   func(c idle, n int) { c.generation("a", n+2, n+1) },
		"a refused route's tries": func(c idle, _ int) { c.prioritizeRollback(key); c.enqueue(key) },
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newIdle(t)
			c.working.Store(true)
			seconds, first := int(allowancePeriod/time.Second), 0
			for n := range seconds {
				if c.goesFirst(func() { again(c, n) }) {
					first++
				}
				time.Sleep(time.Second)
			}
			if first < 10 || first > seconds/5 {
				t.Errorf("with %s every second, %d of %d passes go first", name, first, seconds)
			}
			if time.Sleep(time.Second); !c.goesFirst(func() { again(c, seconds) }) {
				t.Errorf("after %s, the Canary never goes first again", name)
			}
		})
	}
}

func TestANewLeaderPutsFirstWhatIsUnderWayNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.put("Canary", "a", resting)
		c.put("Canary", "b", exposed)
		c.put("Canary", "b", resting)
		c.put("Canary", "c", exposed)
		c.working.Store(true)
		c.prioritizeActiveRuns()
		again := func() string {
			<-time.After(2 * priorityPeriod)
			c.put("Canary", "a", resting)
			c.put("Canary", "c", exposed)
			return c.drain()
		}
		first, whileWarming := c.drain(), again()
		c.lanes.unpin(types.NamespacedName{Namespace: "shop", Name: "c"})
		if after := again(); first != "cab" || whileWarming != "ca" || after != "ac" {
			t.Errorf("the order is %s at first, %s until a whole pass, and %s after it", first, whileWarming, after)
		}
	})
}

func TestRunsWithTrafficTakeTurnsWithTheRestAndGoFirstWhenOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdle(t)
		c.working.Store(true)
		c.lanes.laneByStatus = c.laneByStatus
		since := time.Now().UTC().Format(metav1.RFC3339Micro)
		order := func() string {
			for _, name := range []string{"a", "b", "c"} {
				c.put("Canary", name, resting)
			}
			c.put("Canary", "x", exposed)
			c.put("Canary", "z", "status: {routedWeight: 10, drain: {}, run: {waitingSince: '"+since+"'}}")
			return c.drain()
		}
		early := order()
		<-time.After(time.Hour)
		if late := order(); early != "axbzc" || late != "zaxbc" {
			t.Errorf("the order is %s before the progress deadline, and %s after it", early, late)
		}
	})
}
