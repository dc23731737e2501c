package release

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const (
	fluxManager = "kustomize-controller"
	helmManager = "helm-controller"
	argoManager = "argocd-controller"

	// gitSyncPeriod is shorter than the default drain, so that a fight interrupts every drain.
	gitSyncPeriod = 2 * time.Second
)

// gitSync stands in for Flux or Argo CD. It keeps applying one manifest, server-side and with force.
type gitSync struct {
	app     *app
	kind    objectKind
	manager string

	mu       sync.Mutex
	manifest *unstructured.Unstructured
	// replace sends the manifest as a whole object, as Argo CD's Replace=true does.
	replace bool
	// ignored holds JSON pointers at which the live value is applied, as under an ignore rule.
	ignored []string
	syncs   int
	err     error
}

// keepInGit applies a manifest now, and again every gitSyncPeriod until the test ends.
func (a *app) keepInGit(manager string, kind objectKind, manifest string) *gitSync {
	a.t.Helper()
	g := &gitSync{app: a, kind: kind, manager: manager}
	g.commit(manifest)
	var running sync.WaitGroup
	a.t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := a.t.Context(); ctx.Err() == nil; {
			select {
			case <-time.After(gitSyncPeriod):
				g.change(func() {})
			case <-ctx.Done():
			}
		}
	})
	return g
}

// deploymentManifest is the app's Deployment with an image tag. Unlike push, it keeps replicas.
func (a *app) deploymentManifest(tag string) string {
	a.t.Helper()
	a.container().Image = "app:" + tag
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(a.deployment)
	assert.Must(a.t, err)
	delete(fields, "status")
	text, err := yaml.Marshal(fields)
	assert.Must(a.t, err)
	return string(text)
}

func (g *gitSync) commit(manifest string) {
	g.app.t.Helper()
	u := &unstructured.Unstructured{}
	assert.Must(g.app.t, yaml.Unmarshal([]byte(manifest), u))
	g.change(func() { g.manifest = u })
	g.count()
}

// change edits the stand-in's settings, and syncs.
func (g *gitSync) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	switch err := g.sync(g.app.t.Context()); {
	case err == nil:
		g.syncs++
	case !apierrors.IsConflict(err):
		g.err = err
	}
}

func (g *gitSync) sync(ctx context.Context) error {
	objects, u := g.app.objects(g.kind), g.manifest.DeepCopy()
	if g.replace || len(g.ignored) > 0 {
		live, err := objects.Get(ctx, u.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		u.SetResourceVersion(live.GetResourceVersion())
		for _, pointer := range g.ignored {
			path := strings.Split(pointer, "/")[1:]
			value, _, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
			fields.Map(u.Object, path[:len(path)-1]...)[path[len(path)-1]] = value
		}
	}
	var err error
	if g.replace {
		_, err = objects.Update(ctx, u, metav1.UpdateOptions{FieldManager: g.manager})
	} else {
		_, err = objects.Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: g.manager, Force: true})
	}
	return err
}

// count returns how many syncs there have been, and fails the test if one has failed.
func (g *gitSync) count() int {
	g.app.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	assert.Must(g.app.t, g.err)
	return g.syncs
}

func (g *gitSync) awaitSyncs(more int) {
	g.app.t.Helper()
	want := g.count() + more
	assert.Eventually(g.app.t, waitLimit,
		func() error { return assert.ErrorUnless(g.count() >= want, "the stand-in has stopped") })
}

// awaitConflict waits until the status names the field and the stand-in, and returns the message.
func (g *gitSync) awaitConflict(pointer string) (message string) {
	g.app.t.Helper()
	assert.Eventually(g.app.t, waitLimit, func() error {
		problems := g.app.status().Problems
		for _, p := range problems {
			if message = p.Message; p.Reason == "Reverted" && strings.Contains(message, pointer) &&
				strings.Contains(message, fmt.Sprintf("%q", g.manager)) {
				return nil
			}
		}
		return fmt.Errorf("no problem names %s and %s: %v", pointer, g.manager, problems)
	})
	return message
}

// applyIgnoreRule gives the stand-in the ignore rule that a message spells out.
func (g *gitSync) applyIgnoreRule(message string) {
	_, paths, _ := strings.Cut(message, "[")
	paths, _, _ = strings.Cut(paths, "]")
	g.change(func() { g.ignored = strings.Split(paths, ", ") })
}

// writesSince lists the controller's writes in the app's namespace, Events aside.
func (g *gitSync) writesSince(since time.Time) []sandbox.Request {
	return g.app.requestsWhere(func(r sandbox.Request) bool {
		return r.Namespace == g.app.namespace && r.IsWrite() && r.Resource != "events" && r.Time.After(since)
	})
}

// assertNoHotLoop watches a fight for three syncs. Each may cost a repair, which can lose a race
// with a status update and be sent again, and one may be pending from before.
func (g *gitSync) assertNoHotLoop() {
	g.app.t.Helper()
	before, since := g.count(), time.Now()
	g.awaitSyncs(3)
	writes := g.writesSince(since)
	syncs, stored := g.count()-before, 0
	for _, r := range writes {
		if r.Code < 300 {
			stored++
		}
	}
	g.app.t.Logf("%d syncs brought %d writes, of which %d were stored", syncs, len(writes), stored)
	if stored > syncs+2 || len(writes) > 4*(syncs+2) {
		g.app.t.Errorf("too many writes: %v", writes)
	}
}

// awaitNoWrites waits for three syncs in a row that bring no write.
func (g *gitSync) awaitNoWrites() {
	g.app.t.Helper()
	assert.Eventually(g.app.t, waitLimit, func() error {
		since := time.Now()
		g.awaitSyncs(3)
		writes := g.writesSince(since)
		return assert.ErrorUnless(len(writes) == 0, "the controller still writes: %v", writes)
	})
}
