package reconcile

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/reconcile/target"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/sim/model"
)

var web = model.Key{Resource: model.Canaries, Name: "web"}

// fleet is several controllers on a model of a cluster, each with caches that lag on their own.
// It fails the test if one changes an object while the claim is not its own.
type fleet struct {
	*model.Cluster
	// unlisted is a resource whose first list never comes.
	unlisted string
	// endpoints has the controllers read EndpointSlices.
	endpoints bool
	t         testing.TB
	// leases holds the last controller to have had each.
	leases map[string]*member
	// intercept may refuse a request, or act just before it.
	intercept func(*member, model.Request) error
	requests  int
	warnings  []string
	weights   []int64
}

func newFleet(t testing.TB, seed uint64) *fleet {
	t.Helper()
	f := &fleet{Cluster: model.NewCluster(&model.Clock{
		Rand: rand.New(rand.NewPCG(seed, 0)),
	}), t: t, leases: map[string]*member{}}
	f.Startup, f.Starts = time.Second, func(string, model.Version) bool { return true }
	f.ProxyLag = func() time.Duration { return 0 }
	f.EndpointLag = f.ProxyLag
	f.API.Watch(func(c model.Change) {
		if c.Key == web {
			f.weights = append(f.weights, model.At[int64](c.New.Fields, "status", "routedWeight"))
		}
	})
	f.patch(model.Key{Resource: model.ConfigMaps, Name: "web"},
		`{metadata: {namespace: shop, name: web}, data: {value: one}}`)
	f.push("app:1")
	f.patch(web,
		`{metadata: {namespace: shop, name: web}, spec: {provider: traefik, service: {port: 80}, drainSeconds: 1,
			progressDeadlineSeconds: 10,
		targetRef: {apiVersion: apps/v1, kind: Deployment, name: web},
			analysis: {interval: 5s, threshold: 1, stepWeights: [10, 20, 30]}}}`)
	return f
}

func (f *fleet) patch(key model.Key, text string) {
	var fields model.Fields
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	assert.Must(f.t, err)
	f.API.Patch("user", key, fields)
}

func (f *fleet) push(image string) {
	f.patch(model.Key{Resource: model.Deployments, Name: "web"},
		`{metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {app: web}},
		strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "`+image+
			`", envFrom: [{configMapRef: {name: web}}]}]}}}}`)
}

func (f *fleet) label(team string) { f.patch(web, `{metadata: {labels: {team: `+team+`}}}`) }

func (f *fleet) status(path ...string) string {
	return model.At[string](f.API.Fields(web), append([]string{"status"}, path...)...)
}

func (f *fleet) pass(d time.Duration) {
	over := false
	for f.After(d, func() { over = true }); !over; {
		f.Step()
	}
}

// expect lets a minute go by, and then checks the phase and the claim.
func (f *fleet) expect(phase v1beta1.CanaryPhase, claim string) {
	f.t.Helper()
	f.pass(time.Minute)
	if got := f.status("shard", "name"); f.status("phase") != string(phase) || got != claim {
		f.t.Fatalf("the Canary is %s (%s) under %q, want %s under %q", f.status("phase"), f.status("message"), got,
			phase, claim)
	}
}

func (f *fleet) readLease(_ context.Context, lease string) (shard.Record, error) {
	f.requests++
	m := f.leases[lease]
	switch {
	case m == nil:
		return shard.Record{}, nil
	case m.released:
		return shard.Record{Version: "released"}, nil
	case m.down:
		return shard.Record{Version: fmt.Sprintf("%p", m), Holder: "pod", Duration: 15 * time.Second}, nil
	default:
		return shard.Record{Version: strconv.Itoa(f.requests), Holder: "pod", Duration: 15 * time.Second}, nil
	}
}

// member is one life of one controller.
type member struct {
	*fleet
	shard.Shard
	reconciler     *Reconciler
	watches        *model.Watches
	timers         map[types.NamespacedName]*model.Timer
	down, released bool
	subscriptions  []kube.Subscription
}

func shardOf(t testing.TB, name, selector string) shard.Shard {
	t.Helper()
	parsed, err := labels.Parse(selector)
	assert.Must(t, err)
	return shard.Shard{Name: name, Selector: parsed, Lease: "lock-" + name, Unsharded: "lock"}
}

// start runs a shard, or with no name the unsharded controller.
func (f *fleet) start(name, selector string) *member {
	m := &member{fleet: f, timers: map[types.NamespacedName]*model.Timer{}}
	lag := func(model.Resource) time.Duration { return f.Between(0, 500*time.Millisecond) }
	m.watches = model.NewWatches(f.API, lag)
	if name == "" {
		f.leases["lock"] = m
	} else {
		m.Shard = shardOf(f.t, name, selector)
		f.leases[m.Lease] = m
	}
	cache := kube.NewCache(f.API.Client(kube.FieldManager, m.carry), m.watch, "", m.enqueue)
	cache.Shard = m.Shard
	tick := time.Duration(0) // the model's clock stands still during a pass
	m.reconciler = &Reconciler{
		Cache: cache, Since: f.Time(),
		Leases: &shard.Leases{Read: f.readLease, Unsharded: m.Unsharded, Now: func() time.Time {
			tick++
			return f.Time().Add(tick)
		}},
		Observer: snapshot.Observer{
			Kinds:     target.Kinds,
			Settings:  snapshot.Settings{SelectorLabels: []string{"app"}, TrackConfig: true},
			Revisions: revision.Store{API: cache},
			Endpoints: f.endpoints,
		},
		NewTaskRunner: func(key types.NamespacedName) TaskRunner { return &passer{member: m, key: key} },
		Log:           func(types.NamespacedName) *zap.Logger { return zap.NewNop() },
	}
	kube.Watch(cache, snapshot.Canaries,
		func(c *snapshot.Canary) { m.enqueue(types.NamespacedName{Namespace: c.Namespace, Name: c.Name}) })
	return m
}

func (m *member) watch(s kube.Subscription) kube.Feed {
	m.subscriptions = append(m.subscriptions, s)
	if s.Resource.Resource == m.unlisted {
		return unfilled{m.watches.Start(s)}
	}
	return m.watches.Start(s)
}

func (m *member) kill() { m.down = true; m.watches.Close() }

func (m *member) stop() { m.kill(); m.released = true }

func (m *member) enqueue(key types.NamespacedName) { m.After(time.Millisecond, func() { m.sync(key) }) }

func (m *member) sync(key types.NamespacedName) {
	if m.down {
		return
	}
	wakeAt, err := m.reconciler.Sync(context.Background(), key, m.Time())
	if err != nil {
		wakeAt = m.Time().Add(100 * time.Millisecond)
	}
	if m.timers[key].Stop(); !wakeAt.IsZero() {
		m.timers[key] = m.After(wakeAt.Sub(m.Time()), func() { m.sync(key) })
	}
}

func (m *member) carry(r model.Request, serve func() error) error {
	m.requests++
	if m.intercept != nil {
		if err := m.intercept(m, r); err != nil {
			return err
		}
	}
	if claim := m.status("shard", "name"); r.Writes() && r.Verb != "status" && claim != m.Name {
		m.t.Errorf("at %s, %q did %s on %s under the claim of %q", m.Now(), m.Name, r.Verb, r.Key, claim)
	}
	return serve()
}

// passer passes every task at once.
type passer struct {
	*member
	key     types.NamespacedName
	results map[rollout.TaskID]rollout.Result
}

func (p *passer) Results() map[rollout.TaskID]rollout.Result { return p.results }

func (p *passer) SetTasks(_ context.Context, _ *v1beta1.Canary, tasks []rollout.Task, _ *snapshot.Snapshot) {
	before := p.results
	p.results = map[rollout.TaskID]rollout.Result{}
	for _, task := range tasks {
		p.results[task.ID] = rollout.Result{Live: rollout.LiveResult{Confirmed: true}}
		if _, done := before[task.ID]; !done {
			p.enqueue(p.key)
		}
	}
}

func (p *passer) Announce(_ *v1beta1.Canary, d rollout.Decision) {
	for _, e := range d.Events {
		if e.Warning {
			p.warnings = append(p.warnings, e.Message)
		}
	}
}

func (p *passer) Stop() {}
