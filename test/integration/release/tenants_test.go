package release

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// crowdSize is more than a pool has places. Of the 1,024, one namespace gets hookShare.
const crowdSize, hookShare = 1030, 896

// TestWhatNamespacesShare has its parts in one cluster, which saves starting several. Each is proved by order.
func TestWhatNamespacesShare(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{})
	c.runController(t)
	testSlowQueriesHoldUpNoOtherNamespace(newAppOn(t, c).makeFast())
	testAlertsOutlastARateLimitAndARestart(newAppOn(t, c).makeFast(), "-kubeconfig-qps=20", "-kubeconfig-burst=20")

	// The crowd has no targets, so each of its Canaries costs only some writes, an Event and a call that hangs.
	busy := newAppOn(t, c)
	server := busy.startHangingServer(time.Hour)
	busy.hookAt("events", v1beta1.EventHook, server.url+"/hang").Timeout = "1h"
	busy.createCopies(crowdSize)

	a := newAppOn(t, c).makeFast()
	a.rollBackByHook()
	a.awaitEvent("Canary failed!")
	if served := server.peak(); served >= hookShare {
		t.Errorf("a release had to wait for the queue or the API budget until %d of the crowd were served", served)
	}

	assert.Must(t, c.controller.Stop())
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(server.hanging() == 0, "%d calls still hang", server.hanging())
	})
	c.runController(t, "-kubeconfig-qps=2000")
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(server.hanging() >= hookShare, "%d calls hang", server.hanging())
	})
	b := newAppOn(t, c).makeFast()
	hooks := b.receiveHooks(v1beta1.EventHook, v1beta1.PostRolloutHook)
	b.install()
	b.push("2")
	hooks.awaitCalls(v1beta1.PostRolloutHook, 1)
	hooks.awaitAnnouncement("Promotion completed!")
	assert.Equal(t, "calls that hang", server.hanging(), hookShare)
}

// testSlowQueriesHoldUpNoOtherNamespace has 80 queries ask for the 64 places at a provider.
func testSlowQueriesHoldUpNoOtherNamespace(a *app) {
	const apps, checks, share = 5, 16, 56
	// A query is failed before its time runs out, so that it has ended here by the time its place is free.
	server, busy := a.startHangingServer(2*time.Second), newAppOn(a.t, a.cluster)
	address := fmt.Sprintf("address: %q", server.url)
	var others []*app
	for i := range apps {
		b := busy.neighbour(fmt.Sprint("slow-", i)).makeFast()
		template := strings.Replace(b.measureWith("slow", address), "vector(0)", "hang", 1)
		for j := range checks - 1 {
			metric := b.analysis().Metrics[0]
			metric.Name += fmt.Sprint(j)
			b.analysis().Metrics = append(b.analysis().Metrics, metric)
		}
		b.apply(template)
		b.applyObject(b.deployment)
		b.applyObject(b.canary)
		others = append(others, b)
	}
	a.install(a.measureWith("quick", address))
	for _, b := range others {
		b.awaitPhase(v1beta1.PhaseInitialized)
		b.push("2")
	}
	assert.Eventually(a.t, waitLimit, func() error {
		return assert.ErrorUnless(server.peak() >= share, "%d queries hung at once", server.peak())
	})
	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(a.t, "the most slow queries at once", server.peak(), share)
	for _, b := range others {
		b.setSuspended(true)
	}
}

// hangingServer holds a request that has the word hang in it, and then fails it. To any other it is a Prometheus.
type hangingServer struct {
	url string

	mu        sync.Mutex
	now, most int
}

func (s *hangingServer) count(by int) (now, most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now += by
	s.most = max(s.most, s.now)
	return s.now, s.most
}

func (s *hangingServer) hanging() int {
	now, _ := s.count(0)
	return now
}

func (s *hangingServer) peak() int {
	_, most := s.count(0)
	return most
}

func (a *app) startHangingServer(limit time.Duration) *hangingServer {
	s := &hangingServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then does the server notice a caller hanging up
		if !strings.Contains(r.RequestURI+string(body), "hang") {
			_, _ = io.WriteString(w, `{"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}}`)
			return
		}
		s.count(1)
		defer s.count(-1)
		select {
		case <-time.After(limit):
			w.WriteHeader(http.StatusServiceUnavailable)
		case <-r.Context().Done():
		case <-a.t.Context().Done():
		}
	}))
	a.t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// createCopies creates the app's Canary under many names, each for a target that does not exist.
func (a *app) createCopies(count int) {
	a.t.Helper()
	config := rest.CopyConfig(a.Config)
	config.QPS = -1
	canaries := versioned.NewForConfigOrDie(config).FlaggerV1beta1().Canaries(a.namespace)
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range count {
		canary := a.canary.DeepCopy()
		canary.Name = fmt.Sprint("copy-", i)
		canary.Spec.TargetRef.Name = canary.Name
		creating.Go(func() error {
			_, err := canaries.Create(a.t.Context(), canary, metav1.CreateOptions{})
			return err
		})
	}
	assert.Must(a.t, creating.Wait())
}
