package release

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var chaosSeed = flag.Uint64("chaos-seed", 1, "Seeds the moments at which the controller is killed.")

// chaosPhases are those in which a kill must land.
var chaosPhases = []v1beta1.CanaryPhase{
	v1beta1.PhaseInitializing, v1beta1.PhaseInitialized, v1beta1.PhaseWaiting, v1beta1.PhaseProgressing,
	v1beta1.PhaseWaitingPromotion,
	v1beta1.PhasePromoting, v1beta1.PhaseFinalising, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed,
}

// TestFaultsAndGuards holds the tests that need a controller of their own, so that they share a sandbox.
func TestFaultsAndGuards(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{ProxyThrottle: 500 * time.Millisecond})
	t.Run("kills", c.testReleasesSurviveKills)

	c.runController(t, guardFlags...)
	var running sync.WaitGroup
	for name, test := range map[string]func(*app){
		"hung webhooks":        testHungWebhooksDelayNoRollback,
		"cross-namespace refs": testCrossNamespaceRefsAreRefusedAfterAnEdit,
		"allowed hosts":        testOnlyAllowedHostsAreCalled,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(newAppOn(t, c).makeFast()) }) })
	}
	running.Wait()
}

// chaos kills the controller again and again while apps are released.
type chaos struct {
	*app
	random *rand.Rand
	victim *haldane.Controller
	apps   []*chaosApp
	// restarted is closed once the API server is back. Until then each first run is held at 25%.
	restarted chan struct{}
	kills     int
	landed    map[v1beta1.CanaryPhase]int
}

func (c *cluster) testReleasesSurviveKills(t *testing.T) {
	//nolint:gosec // it must repeat
	ch := &chaos{
		app: newAppOn(t, c), random: rand.New(rand.NewPCG(*chaosSeed, 0)), landed: map[v1beta1.CanaryPhase]int{},
	}
	ch.restarted = make(chan struct{})
	resume := sync.OnceFunc(func() { close(ch.restarted) })
	ch.startController()
	t.Cleanup(func() { ch.victim.Kill() })

	var running sync.WaitGroup
	var finished atomic.Int64
	defer running.Wait()
	defer resume()
	for i, tags := range [][]string{
		{"2", "bad-3", "4", "bad-5"}, {"bad-2", "3", "bad-4", "5"}, {"2", "3", "bad-4", "5"},
		{"bad-2", "bad-3", "4", "5"}, {"2", "bad-3", "4", "5"},
	} {
		a := ch.newChaosApp(fmt.Sprint("app-", i), i%2 == 1)
		ch.apps = append(ch.apps, a)
		running.Go(func() {
			defer finished.Add(1)
			t.Run(a.name, func(t *testing.T) { a.releaseAll(a.in(t), tags) })
		})
	}
	ch.killUntil(func() bool {
		return t.Failed() || !slices.ContainsFunc(ch.apps, func(a *chaosApp) bool { return !a.held.Load() })
	})
	ch.restartAPIServer()
	resume()
	ch.killUntil(func() bool { return finished.Load() == int64(len(ch.apps)) })

	t.Logf("seed %d: %d kills found Canaries in these phases: %v", *chaosSeed, ch.kills, ch.landed)
	for _, phase := range chaosPhases {
		if ch.landed[phase] == 0 {
			t.Errorf("no kill landed in phase %s", phase)
		}
	}
}

func (ch *chaos) startController() {
	ch.t.Helper()
	controller, err := haldane.Start(ch.t.Context(), ch.Sandbox)
	assert.Must(ch.t, err)
	ch.victim = controller
}

// killUntil gives each controller a random time to live. It is cut short when an app is in a
// phase that no kill has met, so that the brief phases are not left to luck.
func (ch *chaos) killUntil(done func() bool) {
	ch.t.Helper()
	unmet := func(a *chaosApp) bool {
		phase := a.status().Phase
		return phase != "" && ch.landed[phase] == 0
	}
	for !done() {
		end := time.Now().Add(time.Duration(ch.random.Int64N(int64(4 * time.Second))))
		assert.Eventually(ch.t, waitLimit, func() error {
			return assert.ErrorUnless(time.Now().After(end) || slices.ContainsFunc(ch.apps, unmet),
				"it is not time yet")
		})
		ch.kill()
		ch.startController()
	}
}

func (ch *chaos) kill() {
	ch.t.Helper()
	select {
	case <-ch.victim.Done():
		ch.t.Fatalf("the controller exited by itself: %v", ch.victim.Wait())
	default:
		ch.victim.Kill()
	}
	assert.Equal(ch.t, "a panic", strings.Contains(ch.victim.Output(), "Recovered from a panic"), false)
	stored, err := ch.canaries.FlaggerV1beta1().Canaries(ch.namespace).List(ch.t.Context(), metav1.ListOptions{})
	assert.Must(ch.t, err)
	ch.kills++
	for _, c := range stored.Items {
		if strings.HasPrefix(c.Name, "app-") {
			ch.landed[c.Status.Phase]++
		}
	}
}

// restartAPIServer crashes it while every app has split traffic. It returns once a new app is
// served through each router, which shows that the same controller, and the proxy, are watching again.
// Until then the proxy would miss any pod's end, whoever caused it.
func (ch *chaos) restartAPIServer() {
	ch.t.Helper()
	assert.Must(ch.t, ch.RestartAPIServer(ch.t.Context()))
	traefik, gateway := ch.neighbour("traefik").skipDrain(), ch.neighbour("gateway").skipDrain()
	gateway.useGateway()
	ch.apply(traefik.ingressRoute("TraefikService"))
	for _, a := range []*app{traefik, gateway} {
		a.applyObject(a.deployment)
		a.applyObject(a.canary)
	}
	traefik.awaitServing("1")
	gateway.awaitServing("1")
	for _, a := range ch.apps {
		a.watchAgain()
	}
}
