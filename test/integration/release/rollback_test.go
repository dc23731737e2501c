package release

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// stubMetric gives the app a metric that passes until the returned switch is on.
// Its server never answers the query "hang".
func (a *app) stubMetric() (failing *atomic.Bool) {
	failing = &atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value := 0
		if r.FormValue("query") == "hang" {
			a.hang(r)
		} else if failing.Load() {
			value = 100
		}
		_, _ = fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"value":[1,"%d"]}]}}`,
			value)
	}))
	a.t.Cleanup(server.Close)
	a.canary.Spec.MetricsServer = server.URL
	a.analysis().Metrics = append(a.analysis().Metrics,
		v1beta1.CanaryMetric{Name: "errors", Query: "errors", Threshold: 1})
	return failing
}

// hang returns when the caller hangs up, or the test ends.
func (a *app) hang(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice
	select {
	case <-r.Context().Done():
	case <-a.t.Context().Done():
	}
}

// addHangingHook adds a hook whose calls hang for an hour, and counts them.
func (a *app) addHangingHook(hook v1beta1.HookType) (calls *atomic.Int64) {
	calls = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case a.status().RoutedWeight > 0:
			calls.Add(1)
			a.hang(r)
		case hook == v1beta1.RollbackHook:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	a.t.Cleanup(server.Close)
	a.hookAt("hang", hook, server.URL).Timeout = "1h"
	return calls
}

func (a *app) awaitCount(what string, count *atomic.Int64, least int64) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(count.Load() >= least, "%d %s, want %d", count.Load(), what, least)
	})
}

// awaitServedBy waits until a version answers some of 20 requests through the proxy, or else all of them.
func (a *app) awaitServedBy(version string, all bool) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		served := a.send(20).ByVersion()
		return assert.ErrorUnless(served[version] == 20 || !all && served[version] > 0,
			"the versions that serve are %v", served)
	})
}

// Each hook hangs for longer than a test may wait, so a rollback proves that it was not waited for.
func TestAFailingMetricRollsBackWhileAHookHangs(t *testing.T) {
	t.Parallel()
	for _, hook := range []v1beta1.HookType{
		v1beta1.ConfirmTrafficIncreaseHook, v1beta1.ConfirmPromotionHook, v1beta1.RolloutHook, v1beta1.RollbackHook,
	} {
		t.Run(string(hook), func(t *testing.T) {
			a := newFastApp(t)
			failing, calls := a.stubMetric(), a.addHangingHook(hook)
			a.addHangingHook(v1beta1.EventHook)
			a.analysis().Webhooks[1].Name = "events"
			a.addSwitch(v1beta1.ConfirmPromotionHook)
			a.install(a.ingressRoute("TraefikService"))
			a.push("2")
			a.awaitCount("calls hang", calls, 1)
			a.awaitServedBy("2", false)
			failing.Store(true)
			assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "errors 100.00 > 1")
			a.awaitServedBy("1", true)
			assert.Equal(t, "the calls that hung", calls.Load(), 1)
		})
	}
}

func TestAHungRollbackHookHidesNoLaterOne(t *testing.T) {
	a := newFastApp(t)
	calls := a.addHangingHook(v1beta1.RollbackHook)
	hooks := a.receiveHooks(v1beta1.RollbackHook, v1beta1.ConfirmPromotionHook)
	hooks.refuse(v1beta1.ConfirmPromotionHook)
	a.install()
	a.push("2")
	a.awaitCount("calls hang", calls, 1)
	// It says no, and must be asked again.
	hooks.awaitCalls(v1beta1.RollbackHook, len(hooks.calls(v1beta1.RollbackHook))+1)
	hooks.approve(v1beta1.RollbackHook)
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "manual webhook invoked: rollback")
}

func TestAHungQueryHidesNoFailure(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Metrics = []v1beta1.CanaryMetric{{Name: "slow", Query: "hang"}}
	a.stubMetric().Store(true)
	a.install()
	a.push("2")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "errors 100.00 > 1")
	assert.Contains(t, a.status().Checks[0].Message, "had not answered when another check failed")
}

func TestTheStatusTellsAFailingGateFromOneThatSaysNo(t *testing.T) {
	a := newFastApp(t)
	var code atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "reply to "+r.URL.Path+strings.Repeat(".", 2000), int(code.Load()))
	}))
	defer server.Close()
	a.hookAt("gate", v1beta1.ConfirmRolloutHook, server.URL+"/a-secret-in-the-path")
	a.install()
	awaitMessage := func(text string) {
		t.Helper()
		s := a.awaitStatus(text, func(s v1beta1.CanaryStatus) bool { return strings.Contains(s.Message, text) })
		assert.Equal(t, "a secret in the status", strings.Contains(asJSON(t, s), "a-secret"), false)
		assert.Equal(t, "a reply that is cut short", len(s.Run.Replies[0].Reply) < 600, true)
	}
	code.Store(http.StatusForbidden)
	a.push("2")
	awaitMessage("webhook gate said no: status 403: reply to ")
	for _, failure := range []int64{http.StatusUnauthorized, http.StatusInternalServerError} {
		code.Store(failure)
		awaitMessage(fmt.Sprintf("webhook gate is failing: status %d: reply to ", failure))
	}
	a.awaitEvent("The confirm-rollout webhook gate is failing: status 401")
	server.Close()
	awaitMessage("connection refused")
}

// writeBlocker is an admission webhook that hangs on the controller's writes, or fails them, while it is on.
type writeBlocker struct {
	on  atomic.Bool
	met atomic.Int64
}

// blockWrites puts a writeBlocker before a resource. It spares the objects whose JSON has any of the given texts.
func (a *app) blockWrites(resource string, hangs bool, spared ...string) *writeBlocker {
	o := &writeBlocker{}
	a.mutate(func(r *admissionv1.AdmissionRequest) jsonPatch {
		ours := bytes.Contains(r.Options.Raw, []byte(`"fieldManager":"`+kube.FieldManager+`"`))
		isSpared := func(text string) bool { return bytes.Contains(r.Object.Raw, []byte(text)) }
		if !o.on.Load() || !ours || slices.ContainsFunc(spared, isSpared) {
			return nil
		}
		for o.met.Add(1); hangs && o.on.Load() && a.t.Context().Err() == nil; {
			<-time.After(50 * time.Millisecond)
		}
		if !o.on.Load() {
			return nil
		}
		return jsonPatch{{"test", "/kind", "Refused"}}
	}, resource)
	return o
}

// assertFasterThan fails the test if something takes as long as the hang that it must not wait for.
func (a *app) assertFasterThan(limit time.Duration, what string, await func()) {
	a.t.Helper()
	began := time.Now()
	await()
	if took := time.Since(began); took > limit {
		a.t.Errorf("%s took %s", what, took)
	} else {
		a.t.Logf("%s took %s", what, took)
	}
}

func TestACanarysOwnHungWriteDelaysNoRollback(t *testing.T) {
	a := newApp(t).skipDrain()
	a.deployment.Spec.Replicas, a.analysis().Threshold = new(int32(4)), 4
	failing, gate := a.stubMetric(), a.addSwitch(v1beta1.ConfirmTrafficIncreaseHook)
	hung := a.blockWrites("deployments/*", true)
	a.analysis().Interval = "2s" // time to hang the write for the next step's pods
	a.install()
	gate.Store(true)
	a.push("2")
	a.awaitWeight(25)
	hung.on.Store(true)
	a.awaitCount("writes hang", &hung.met, 1)
	failing.Store(true)
	// The API server gives up on the webhook after 10 s, and four rounds would wait for it in turn.
	a.assertFasterThan(25*time.Second, "the rollback", func() { a.awaitRouted(0) })
	hung.on.Store(false)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitParked()
}

func TestRollbacksWaitForNoOutage(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{ProxyThrottle: 500 * time.Millisecond})
	var running sync.WaitGroup
	for name, test := range map[string]func(*app){
		"hung writes":    testHungWritesDelayNoOtherRollback,
		"refused status": func(a *app) { testTrafficLeavesWithNoStatus(a, false) },
		"hung status":    func(a *app) { testTrafficLeavesWithNoStatus(a, true) },
	} {
		running.Go(func() {
			own := *c // each has a controller of its own
			t.Run(name, func(t *testing.T) { test(newAppOn(t, &own).makeFast()) })
		})
	}
	running.Wait()
	t.Run("API server", c.testAnAbortIsHeardSoonAfterAnOutage)
}

// exposeAtAGate takes an installed app to 50% of app:2, where its closed confirm-promotion gate keeps it.
func (a *app) exposeAtAGate() {
	a.t.Helper()
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitRouted(50)
}

func testHungWritesDelayNoOtherRollback(a *app) {
	// With a worker held by each for the webhook's 10 s, one pass over them all would take over a minute.
	const crowd = 100
	a.runController(a.t, "-namespace", a.namespace)
	late := a.neighbour("late").makeFast()
	late.analysis().GateTimeout = "1h"
	failing := a.stubMetric()
	for _, b := range []*app{a, late} {
		b.addSwitch(v1beta1.ConfirmPromotionHook)
		b.install()
		b.exposeAtAGate()
	}
	hung := a.blockWrites("deployments", true)
	hung.on.Store(true)
	var manifests []string
	for i := range crowd {
		manifests = append(manifests, strings.ReplaceAll(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {
  replicas: 0, selector: {matchLabels: {app: NAME}},
  template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: NAME}, spec: {provider: replicas,
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME},
  analysis: {interval: 1m, threshold: 2, stepWeight: 50}}}`,
			"NAME", fmt.Sprint("hung-", i)))
	}
	a.apply(manifests...)
	a.awaitCount("writes hang", &hung.met, 16)

	failing.Store(true)
	late.analysis().GateTimeout = "3s"
	late.applyObject(late.canary)
	a.assertFasterThan(25*time.Second, "the rollbacks", func() {
		a.awaitRouted(0)
		late.awaitRouted(0)
	})
	assert.Contains(a.t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "threshold reached")
	assert.Contains(a.t, late.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "no promotion approval within 3s")
	assert.Must(a.t, a.controller.Stop()) // or it would make them all their primaries
}

func testTrafficLeavesWithNoStatus(a *app, hangs bool) {
	t := a.t
	a.runController(t, "-namespace", a.namespace)
	// One app can store every status but that of its rollback. The other, which is healthy, can store none.
	healthy := a.neighbour("healthy").makeFast()
	failing, blocked := a.stubMetric(), a.blockWrites("canaries/status", hangs, "webhook spared said no")
	healthy.stubMetric()
	for b, gate := range map[*app]string{a: "spared", healthy: "gate"} {
		b.addSwitch(v1beta1.ConfirmPromotionHook)
		b.analysis().Webhooks[0].Name, b.analysis().Threshold = gate, 1
		b.install(b.ingressRoute("TraefikService"))
		b.exposeAtAGate()
	}
	a.awaitServedBy("2", false)

	blocked.on.Store(true)
	failing.Store(true)
	a.awaitServedBy("1", true)
	for _, b := range []*app{a, healthy} {
		b.awaitRouted(0)
		b.awaitEvent("since its status cannot be stored")
		assert.Equal(t, "the stored weight", b.liveCanary().Status.RoutedWeight, 50)
	}
	awaitMark := func(want bool) {
		assert.Eventually(a.t, waitLimit, func() error {
			mark, marked := a.liveCanary().Annotations["haldane.dev/rolled-back"]
			return assert.ErrorUnless(marked == want, "the Canary is marked with %q", mark)
		})
	}
	awaitMark(true)

	routes := a.recordVersions(traefikServiceKind)
	a.controller.Kill()
	failing.Store(false)
	met := blocked.met.Load()
	a.runController(t, "-namespace", a.namespace)
	a.awaitCount("status writes", &blocked.met, met+2)
	for _, b := range []*app{a, healthy} {
		assert.Equal(t, "writes to the route since the restart", len(routes.of(b.name)), 0)
		assert.Equal(t, "the canary's pods", len(b.livePods("app="+b.name)), 1)
	}

	blocked.on.Store(false)
	healthy.awaitRouted(50)
	assert.Equal(t, "the run that goes on", healthy.status().Run.ID, 1)
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "errors 100.00 > 1")
	a.awaitParked()
	awaitMark(false)
	for _, route := range routes.of(a.name) {
		assert.Equal(t, "a weight for the run that failed", route.GetAnnotations()["haldane.dev/retreat"], "")
	}
}

func (c *cluster) testAnAbortIsHeardSoonAfterAnOutage(t *testing.T) {
	apps := map[string]*app{}
	for _, flag := range []string{"-enable-leader-election=false", "-enable-leader-election"} {
		own := *c
		a := newAppOn(t, &own).makeFast()
		a.runController(t, "-namespace", a.namespace, flag)
		a.addSwitch(v1beta1.ConfirmPromotionHook)
		a.install()
		a.exposeAtAGate()
		apps[flag] = a
	}
	// By the end of a leader's term, client-go's back-off has come to 6.4 s or more, and the next is twice that.
	// A watch sits out both, since a new API server makes it list again.
	c.KillAPIServer()
	leader := apps["-enable-leader-election"]
	assert.Eventually(leader.t, waitLimit, func() error {
		ended := strings.Contains(leader.controller.Output(), "until the Lease can be read")
		return assert.ErrorUnless(ended, "the term has not ended")
	})
	assert.Must(t, c.StartAPIServer(t.Context()))

	leader.assertFasterThan(12*time.Second, "the aborts", func() {
		for _, a := range apps {
			live := a.liveCanary()
			_, err := a.sendCommand(v1beta1.Command{
				UID: live.UID, Verb: v1beta1.VerbAbort, Run: live.Status.Run.ID, Revision: live.Status.Run.Revision,
			})
			assert.Must(t, err)
		}
		for _, a := range apps {
			a.awaitRouted(0)
		}
	})
}
