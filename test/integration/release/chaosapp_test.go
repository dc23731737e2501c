package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// chaosInterval is the length of a step. Routes record their writes to the second, so it is more than one.
const chaosInterval = 2 * time.Second

// chaosApp is an app with its own hooks. They pass a bad image at 25% and fail it at 50%.
type chaosApp struct {
	*app
	restarted <-chan struct{}
	// held is true once the app has nothing to do but wait for restarted.
	held      atomic.Bool
	routeKind objectKind
	routes    *versionLog
	// earlyRoutes holds the versions from before the restart.
	earlyRoutes []objectVersion
	// told receives the post-rollout hooks and the alerts.
	told *requestRecorder
	// asked holds the gates that have refused once.
	asked sync.Map
}

func (ch *chaos) newChaosApp(name string, gateway bool) *chaosApp {
	a := &chaosApp{app: ch.neighbour(
		name), restarted: ch.restarted, routeKind: traefikServiceKind, told: ch.startRequestRecorder("127.0.0.1")}
	if gateway {
		a.useGateway()
		a.routeKind = objectKind(httpRouteResource)
	}
	a.routes = a.recordVersions(a.routeKind)
	a.container().Env = []corev1.EnvVar{{Name: "STARTUP_DELAY", Value: "300ms"}}
	a.analysis().Interval, a.analysis().Threshold = v1beta1.Duration(chaosInterval.String()), 1
	server := httptest.NewServer(a)
	a.t.Cleanup(server.Close)
	for _, hook := range []v1beta1.HookType{
		v1beta1.ConfirmRolloutHook, v1beta1.ConfirmTrafficIncreaseHook, v1beta1.RolloutHook,
		v1beta1.ConfirmPromotionHook,
	} {
		a.hookAt(string(hook), hook, server.URL+"/"+string(hook)).Timeout = "1h"
	}
	a.hookAt("outcome", v1beta1.PostRolloutHook, a.told.url+"/hook")
	a.apply(a.alertThrough(name, fmt.Sprintf("address: %q", a.told.url+"/alert")))
	return a
}

func (a *chaosApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call struct{ Images []string }
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The stored status is read afresh, since a watch can lag. While the API server is down, every run is held at 25%.
	weight := int32(25)
	if c, err := a.canaries.FlaggerV1beta1().Canaries(a.namespace).Get(r.Context(), a.name,
		metav1.GetOptions{}); err == nil {
		weight = c.Status.RoutedWeight
	}
	var refuse bool
	switch hook := v1beta1.HookType(r.URL.Path[1:]); hook {
	case v1beta1.RolloutHook:
		refuse = weight > 25 && strings.HasPrefix(call.Images[0], "app:bad")
	case v1beta1.ConfirmTrafficIncreaseHook:
		select {
		case <-a.restarted:
		default:
			refuse = weight > 0
		}
	default:
		_, again := a.asked.LoadOrStore(hook, true)
		refuse = !again
	}
	if refuse {
		w.WriteHeader(http.StatusForbidden)
	}
}

// in returns a copy of the app that reports to a subtest.
func (a *chaosApp) in(t *testing.T) *app {
	t.Helper()
	own := *a.app
	own.t = t
	return &own
}

// releaseAll installs the app and releases each tag under load.
func (a *chaosApp) releaseAll(own *app, tags []string) {
	own.install()
	traffic := own.serve()
	promoted, weights := "1", []int64{0}
	for i, tag := range tags {
		outcome, phase, alert := v1beta1.OutcomeRolledBack, v1beta1.PhaseFailed, "Failed checks threshold reached"
		if !strings.HasPrefix(tag, "bad") {
			promoted, outcome, phase, alert = tag, v1beta1.OutcomePromoted, v1beta1.PhaseSucceeded, "promotion finished"
		}
		own.push(tag)
		if i == 0 {
			own.awaitVersion(a.routes, a.name, "gives the canary 25%",
				func(v objectVersion) bool { return v.canaryShare() == 25 })
			a.held.Store(true)
			<-a.restarted
			own.statuses = a.statuses
		}
		// Between kills a whole run can outlast one wait.
		for _, weight := range []int32{25, 50} {
			own.awaitStatus(fmt.Sprint("weight ", weight), func(s v1beta1.CanaryStatus) bool {
				return len(s.History) > i || s.RoutedWeight >= weight
			})
		}
		own.awaitStatus("the end of the analysis", func(s v1beta1.CanaryStatus) bool {
			return len(s.History) > i || rollout.Promoting(s.Run)
		})
		run := own.awaitRun(int64(i+1), outcome)
		own.awaitParked()
		own.awaitPrimary(promoted, 2)
		own.awaitRecorded(a.told, " /hook", run.Revision, string(phase))
		own.awaitRecorded(a.told, " /alert", run.Revision, alert)
		weights = append(weights, 25, 50, 0)
	}
	own.awaitServing(promoted)
	own.assertRunCount(int64(len(tags)))
	own.t.Logf("%d requests", len(own.assertNoneDropped(traffic)))
	// In between, the traffic may have left and come back, since no status could be stored with the API server down.
	assertEveryWriteSeen(own.t, a.earlyRoutes)
	assertEveryWriteSeen(own.t, a.routes.of(a.name))
	assertWholeSteps(own.t, append(a.earlyRoutes, a.routes.of(a.name)...), weights)
}

// watchAgain replaces the app's logs, since a new API server has no history from which to resume a watch.
func (a *chaosApp) watchAgain() {
	a.earlyRoutes, a.routes, a.statuses = a.routes.of(a.name), a.recordVersions(a.routeKind), a.recordStatuses()
}

func assertEveryWriteSeen(t testing.TB, versions []objectVersion) {
	t.Helper()
	for i, v := range versions[1:] {
		if v.GetGeneration() > versions[i].GetGeneration()+1 {
			t.Errorf("the route was written unseen after generation %d", versions[i].GetGeneration())
		}
	}
}

// assertWholeSteps wants a route to have had exactly these weights, and each share for a whole interval.
// The times are the API server's, so a watch that lags cannot distort them.
func assertWholeSteps(t testing.TB, versions []objectVersion, want []int64) {
	t.Helper()
	steps := slices.CompactFunc(versions, func(a, b objectVersion) bool { return a.canaryShare() == b.canaryShare() })
	writtenAt := func(v objectVersion) time.Time {
		return fields.LastSet(v.Unstructured, fields.IsHaldane, "spec")
	}
	var got []int64
	for i, step := range steps {
		got = append(got, step.canaryShare())
		if i > 0 && got[i-1] > 0 {
			if lasted := writtenAt(step).Sub(writtenAt(steps[i-1])); lasted < chaosInterval {
				t.Errorf("the last step but one of %v lasted %s", got, lasted)
			}
		}
	}
	assert.Equal(t, "the weights in the route", got, want)
}

// canaryShare reads the canary's weight from a TraefikService or an HTTPRoute.
func (v objectVersion) canaryShare() (weight int64) {
	backends := fields.Items(fields.Map(v.Object, "spec", "weighted"), "services")
	if rules := fields.Items(fields.Map(v.Object, "spec"), "rules"); len(rules) > 0 {
		backends = fields.Items(rules[0], "backendRefs")
	}
	for _, backend := range backends {
		if backend["name"] == v.GetName()+"-canary" {
			weight, _ = backend["weight"].(int64)
		}
	}
	return weight
}
