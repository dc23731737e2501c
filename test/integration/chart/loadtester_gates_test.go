package chart

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// approvers has one account that may patch the Canary web, and one that may only read it.
const approvers = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: owner}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: owner}
rules: [{apiGroups: [flagger.app], resources: [canaries], resourceNames: [web], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [flagger.app], resources: [canaries], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: owner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: owner}
subjects: [{kind: ServiceAccount, name: owner}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}]
`

func check(kind string, c testCanary, status int) call {
	return call{path: "/" + kind + "/check", canary: c, status: status}
}

func TestLoadTesterOpensGatesOnlyForThoseWithTheRight(t *testing.T) {
	t.Parallel()
	const shop = "gated-shop"
	in := installTester(t, "gating")
	assert.Must(t, cluster.Apply(t.Context(), shop, approvers))
	owner, reader := tokenOf(t, shop, "owner"), tokenOf(t, shop, "reader")
	web := newCanary(t, shop, "web", in.hook("pre-rollout", "/gate/open", nil),
		in.hook("post-rollout", "/gate/close", nil), in.hook("post-rollout", "/rollback/close", nil))
	web.setStatus(t, inRun(1))
	api := newCanary(t, shop, "api", in.hook("confirm-promotion", "/gate/check", nil))

	var refused []call
	for _, open := range []string{"/gate/open", "/rollback/open"} {
		refused = append(refused,
			call{path: open, canary: web, status: 403,
				text: "kubectl -n gated-shop annotate canary web --overwrite --field-manager=haldane-cli "},
			call{path: open, canary: web, token: "made-up", status: 401, text: "does not accept this token"},
			call{
				path: open, canary: web, token: reader, status: 403, text: "reader may not patch Canary gated-shop/web",
			},
			call{path: open, canary: api, token: owner, status: 403, text: "may not patch"},
		)
	}
	in.expect(t, refused...)
	for _, kind := range []string{"gate", "rollback"} {
		in.expect(t, check(kind, web, 403), check(kind, api, 403))
		in.await(t, call{path: "/" + kind + "/open", canary: web, token: owner, status: 202}) // RBAC reads a cache
		in.expect(t, check(kind, web, 200), check(kind, api, 403))
	}

	closing := func(status int, text string) []call {
		return []call{
			{path: "/gate/close", canary: web, status: status, text: text},
			{path: "/rollback/close", canary: web, status: status, text: text},
		}
	}
	in.expect(t,
		append(closing(403, "is not due"), call{path: "/gate/close", canary: web, token: reader, status: 403})...)
	in.expect(t, check("gate", web, 200), check("rollback", web, 200))
	web.setStatus(t, announcing)
	in.expect(t, closing(202, "")...)
	in.expect(t, check("gate", web, 403), check("rollback", web, 403))

	in.expect(t, call{path: "/rollback/open", canary: web, token: owner, status: 409, text: "no run to roll back"})

	// An annotation counts once, so the hook closes what it opened.
	web.annotate(t, "gate", "open on Monday")
	in.await(t, check("gate", web, 200))
	in.expect(t, closing(202, "")...)
	in.expect(t, check("gate", web, 403))
	web.annotate(t, "gate", "open on Tuesday")
	in.await(t, check("gate", web, 200))
	web.annotate(t, "gate", "close")
	in.await(t, check("gate", web, 403))

	// A token costs the API server a request, and there is a budget for those.
	guess := call{path: "/gate/open", canary: web, token: "guess", status: 429, text: "kubectl"}
	var all sync.WaitGroup
	var limited atomic.Bool
	for range 100 {
		all.Go(func() {
			if _, err := guess.send(t.Context(), in.server); err == nil {
				limited.Store(true)
			}
		})
	}
	all.Wait()
	assert.Equal(t, "whether a flood of tokens was limited", limited.Load(), true)
	in.expect(t, check("gate", web, 403))
}

func TestLoadTesterSwitchesOutliveItsPod(t *testing.T) {
	t.Parallel()
	const shop = "lasting-shop"
	in := installTester(t, "lasting")
	assert.Must(t, cluster.Apply(t.Context(), shop, approvers))
	web := newCanary(t, shop, "web", in.hook("rollback", "/rollback/check", nil))
	web.setStatus(t, inRun(1))
	in.await(t, call{path: "/gate/open", canary: web, token: tokenOf(t, shop, "owner"), status: 202})
	web.annotate(t, "rollback", "open")
	asks := func(revision string, status int) call {
		return call{path: "/rollback/check", canary: web, revision: revision, status: status}
	}
	// A stranger who asks first, for a revision that does not exist, does not use the switch up.
	in.await(t, asks("made-up", 200))
	in.expect(t, asks("a", 200))

	in.awaitStore(t, `"rollback":{"open":true`)
	in.stopServer()
	in.helm(t, "upgrade", "logLevel=debug")
	in.startServer(t)
	in.await(t, check("gate", web, 200))
	in.expect(t, asks("a", 200))

	// The next run has the same revision, and is not rolled back.
	web.setStatus(t, inRun(2))
	in.await(t, asks("a", 403))
	in.stopServer()
	in.startServer(t)
	in.await(t, asks("a", 403))

	// If the store is lost, every switch is closed, though the annotation still says open.
	in.stopServer()
	_, err := cluster.Client.CoreV1().ConfigMaps(in.home).Patch(
		t.Context(), tester+"-switches", types.MergePatchType, []byte(`{"data": null}`), metav1.PatchOptions{})
	assert.Must(t, err)
	in.startServer(t)
	in.awaitStore(t, "{")
	in.expect(t, check("gate", web, 403), asks("a", 403))
}

// catchUp returns once the server has seen every change to the Canaries of a namespace, by making one more.
func (in *installation) catchUp(t *testing.T, namespace string) {
	t.Helper()
	last := newCanary(t, namespace, "last-"+rand.String(8), in.hook("rollout", "/gate/check", nil))
	in.await(t, call{path: "/gate/check", canary: last, status: 403, text: "Forbidden"})
}

func TestLoadTesterHearsAnnotationsThatDoNotLast(t *testing.T) {
	t.Parallel()
	const shop = "brief-shop"
	in := installFor(t, shop)
	web := newCanary(t, shop, "web", in.hook("post-rollout", "/gate/close", nil))
	briefly := func(value string) {
		t.Helper()
		web.annotate(t, "gate", value)
		web.unannotate(t, "gate")
		in.catchUp(t, shop)
	}
	web.annotate(t, "gate", "open")
	in.await(t, check("gate", web, 200))
	briefly("close")
	in.expect(t, check("gate", web, 403))

	// A value that comes back counts again, and is stored with no request for it.
	briefly("open")
	in.expect(t, check("gate", web, 200))
	web.setStatus(t, announcing)
	in.expect(t, call{path: "/gate/close", canary: web, status: 202})
	in.expect(t, check("gate", web, 403))
	briefly("open")
	in.awaitStore(t, `"open":true`)
	in.stopServer()
	in.startServer(t)
	in.expect(t, check("gate", web, 200))

	// The bound is a rate, so it holds however slowly the test runs.
	began, before := time.Now(), in.api.requests.Load()
	for i := range 20 {
		web.annotate(t, "gate", fmt.Sprint("open ", i))
		in.expect(t, check("gate", web, 200))
	}
	if cost := in.api.requests.Load() - before; cost > int64(time.Since(began).Seconds())+2 {
		t.Errorf("a flapping annotation cost %d requests in %s", cost, time.Since(began))
	}
}

func TestLoadTesterTellsCanariesOfOneNameApart(t *testing.T) {
	t.Parallel()
	const shop = "reborn-shop"
	in := installFor(t, shop)
	web := newCanary(t, shop, "web", in.hook("confirm-promotion", "/gate/check", nil))
	web.annotate(t, "gate", "open")
	in.await(t, check("gate", web, 200))
	restore := func() {
		t.Helper()
		kubectl(t, kubectl(t, "", "get", "--namespace", shop, "canary/web", "--output=json"),
			"replace", "--force", "--filename=-")
	}
	restore()
	in.catchUp(t, shop)
	in.expect(t, check("gate", web, 403))

	// While the server is down, one Canary is restored, and one that has never had a switch is annotated.
	web.annotate(t, "gate", "open again")
	api := newCanary(t, shop, "api", in.hook("confirm-promotion", "/gate/check", nil))
	in.awaitStore(t, api.stored(t))
	in.stopServer()
	restore()
	api.annotate(t, "gate", "open")
	in.startServer(t)
	in.expect(t, check("gate", web, 403), check("gate", api, 200))
}

func TestLoadTesterRollsBackOnlyTheRunUnderWay(t *testing.T) {
	t.Parallel()
	const shop = "bound-shop"
	in := installFor(t, shop)
	web := newCanary(t, shop, "web", in.hook("rollback", "/rollback/check", nil))
	for i, status := range []string{atRest, inRun(1)} { // nobody asks during either
		web.setStatus(t, status)
		web.annotate(t, "rollback", fmt.Sprint("open ", i))
		web.setStatus(t, inRun(2))
		in.catchUp(t, shop)
		in.expect(t, call{path: "/rollback/check", canary: web, revision: "a", status: 403})
	}
	// A stranger who repeats a hook cannot point the switch at another revision.
	hooked := newCanary(t, shop, "hooked", in.hook("confirm-promotion", "/rollback/open", nil))
	hooked.setStatus(t, inRun(1))
	in.expect(t, call{path: "/rollback/open", canary: hooked, revision: "made-up", status: 202})
	in.expect(t, call{path: "/rollback/check", canary: hooked, revision: "a", status: 200})

	web.annotate(t, "rollback", "open now")
	in.await(t, call{path: "/rollback/check", canary: web, revision: "a", status: 200})
}

func TestLoadTesterRunsNoTaskBehindAClosedGate(t *testing.T) {
	t.Parallel()
	const gate = "confirm-promotion"
	in := installTester(t, "behind")
	before, behind := meta{"type": "bash", "cmd": "echo before"}, meta{"type": "bash", "cmd": "echo behind"}
	web := newCanary(t, "behind-shop", "web",
		in.hook(gate, "/", before), in.hook(gate, "/gate/check", nil), in.hook(gate, "/", behind))
	web.setStatus(t, inRun(1))

	in.await(t, call{path: "/", canary: web, metadata: before, status: 200})
	in.expect(t, call{path: "/", canary: web, metadata: behind, status: 403, text: "follows a gate that is closed"})
	web.annotate(t, "gate", "open")
	in.await(t, call{path: "/", canary: web, metadata: behind, status: 200})
}
