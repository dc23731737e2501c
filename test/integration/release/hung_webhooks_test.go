package release

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// testHungWebhooksDelayNoRollback proves it by order: no hung call ends until the rollback has.
func testHungWebhooksDelayNoRollback(a *app) {
	const crowd = 50
	t := a.t
	var begun, ended atomic.Int64
	var failing atomic.Bool
	// One server for all, so that a limit on connections to a host would show.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a caller hanging up
		switch {
		case r.URL.Path == "/hang":
			begun.Add(1)
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			ended.Add(1)
		case failing.Load():
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)

	a.hookAt("check", v1beta1.RolloutHook, server.URL+"/check")
	a.addSwitch(v1beta1.ConfirmPromotionHook)
	a.install()
	others := make([]*app, crowd)
	for i := range others {
		b := a.neighbour(fmt.Sprint("hung-", i)).skipDrain()
		b.canary.Spec.Provider, b.deployment.Spec.Replicas = "kubernetes", new(int32(1))
		b.useBlueGreen(1)
		b.hookAt("hang", []v1beta1.HookType{
			v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.RolloutHook,
		}[i%3], server.URL+"/hang").Timeout = "1h"
		b.applyObject(b.deployment)
		b.applyObject(b.canary)
		others[i] = b
	}
	for _, b := range others {
		b.awaitPhase(v1beta1.PhaseInitialized)
		b.push("2")
	}
	assert.Eventually(a.t, waitLimit,
		func() error { return assert.ErrorUnless(begun.Load() >= crowd, "%d calls hang", begun.Load()) })

	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitRouted(50)
	failing.Store(true)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitRouted(0)
	a.awaitParked()
	assert.Equal(t, "hung calls begun and ended", []int64{begun.Load(), ended.Load()}, []int64{crowd, 0})
}
