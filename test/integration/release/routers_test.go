package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The rollbacks here are under load, and drop no request although the proxy applies routes late.
func TestPromotesAGoodVersionAndRollsBackABadOne(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*app){"traefik": func(*app) {}, "gatewayapi": (*app).useGateway} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			prepare(a)
			a.checkSuccessRate()
			a.install()
			traffic := a.serve()

			a.push("2")
			a.awaitRun(1, v1beta1.OutcomePromoted)
			a.awaitPrimary("2", 2)
			a.awaitParked()
			if got, want := a.statuses.weights(), []int32{0, 25, 50, 0}; !slices.Equal(got, want) {
				t.Errorf("weights were %v, want %v", got, want)
			}
			want := []v1beta1.CanaryPhase{
				"Initializing", "Initialized", "Progressing", "Promoting", "Finalising", "Succeeded",
			}
			if got := a.statuses.phases(); !slices.Equal(got, want) {
				t.Errorf("phases were %v, want %v", got, want)
			}

			// A long first step keeps the good version's samples, still in the window, from passing the bad one.
			a.analysis().Warmup = "5s"
			a.applyObject(a.canary)
			a.push("bad")
			run := a.awaitRun(2, v1beta1.OutcomeRolledBack)
			if !strings.Contains(run.Reason, "success rate") {
				t.Errorf("the reason is %q, want the failing check", run.Reason)
			}
			a.awaitParked()
			a.awaitPrimary("2", 2)
			a.awaitEvent("Canary failed! Scaling down web." + a.namespace)

			outcomes := a.assertNoneDropped(traffic)
			if served := outcomes.ByVersion(); served["2"] == 0 || served["bad"] == 0 {
				t.Errorf("served %v, want requests for both new versions", served)
			}
			if after := a.send(20); after.Share("2") != 1 {
				t.Errorf("after the rollback, served %v", after.ByVersion())
			}
		})
	}
}
