package release

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

// newFastApp is newApp with one step and no drain, for tests that count no dropped requests.
func newFastApp(t *testing.T) *app {
	t.Helper()
	return newApp(t).makeFast()
}

func (a *app) makeFast() *app {
	a.canary.Spec.DrainSeconds, a.analysis().StepWeights = new(int32(0)), []int32{50}
	return a
}

// addSwitch adds a webhook that succeeds only while the returned switch is on.
func (a *app) addSwitch(hook v1beta1.HookType) *atomic.Bool {
	on := &atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !on.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	a.t.Cleanup(server.Close)
	a.analysis().Webhooks = append(a.analysis().Webhooks,
		v1beta1.CanaryWebhook{Name: string(hook), Type: hook, URL: server.URL})
	return on
}

// blockPods keeps new pods from ever starting if they are named, as "<app label> <image tag>".
// Each call replaces the list, and replaces the pods that it no longer names.
func (a *app) blockPods(named ...string) {
	a.t.Helper()
	jammed := func(pod *corev1.Pod) bool {
		_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
		return slices.Contains(named, pod.Labels["app"]+" "+tag)
	}
	a.Node.Behave(a.namespace, func(pod *corev1.Pod, b *node.Behaviour) { b.NeverReady = jammed(pod) })
	for _, pod := range a.livePods("") {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if !ready && !jammed(&pod) {
			assert.Must(a.t, a.Client.CoreV1().Pods(a.namespace).DeleteCollection(a.t.Context(), metav1.DeleteOptions{},
				metav1.ListOptions{FieldSelector: "metadata.name=" + pod.Name}))
		}
	}
}

// awaitServing waits until the proxy answers every request, from exactly these versions.
func (a *app) awaitServing(versions ...string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		outcomes := a.send(12)
		served := outcomes.ByVersion()
		all := !slices.ContainsFunc(versions, func(v string) bool { return served[v] == 0 })
		return assert.ErrorUnless(all && len(served) == len(versions) && len(outcomes.Dropped()) == 0,
			"want versions %q, got %v", versions, outcomes)
	})
}

// assertRunCount fails the test unless so many runs have begun.
func (a *app) assertRunCount(want int64) {
	a.t.Helper()
	var got int64
	for _, s := range a.statuses.all() {
		if s.Run != nil {
			got = max(got, s.Run.ID)
		}
	}
	if got != want {
		a.t.Errorf("%d runs have begun, want %d", got, want)
	}
}

// awaitProblemGone waits for a status without a problem.
func (a *app) awaitProblemGone(reason string) {
	a.t.Helper()
	a.awaitStatus("the end of problem "+reason, func(s v1beta1.CanaryStatus) bool {
		return !slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Reason == reason })
	})
}

// setSuspended returns once the controller has taken in the change.
func (a *app) setSuspended(suspend bool) {
	a.t.Helper()
	a.canary.Spec.Suspend = suspend
	a.applyObject(a.canary)
	generation := a.awaitObject(canaryKind, a.name).GetGeneration()
	a.awaitStatus("the new spec", func(s v1beta1.CanaryStatus) bool { return s.ObservedGeneration == generation })
}
