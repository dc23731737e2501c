package release

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
)

// It takes over two minutes, so its file's name has it start early.
func TestTrafficLeavesWhilePrometheusIsDownAndTheRunResumes(t *testing.T) {
	a := newApp(t)
	address, err := url.Parse(a.PrometheusURL)
	assert.Must(t, err)
	var up atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(address)
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(prometheus.Close)
	a.canary.Spec.MetricsServer, a.analysis().Interval, a.analysis().Threshold = prometheus.URL, "5s", 1
	a.analysis().Metrics = []v1beta1.CanaryMetric{{Name: v1beta1.RequestSuccessRateMetric, Threshold: 99}}
	a.install()
	a.serve().Stop()
	a.push("2")

	first := a.awaitCheck(v1beta1.CheckError).Run.ErrorSince.Time
	for _, lasted := range []time.Duration{50 * time.Second, 110 * time.Second} { // each within waitLimit
		held := a.awaitStatus("more errors",
			func(s v1beta1.CanaryStatus) bool { return s.LastTransitionTime.Sub(first) >= lasted })
		assert.Equal(t, "the weight", held.RoutedWeight, 25)
	}
	traffic := a.startLoad()
	a.awaitStatus("a step back", func(s v1beta1.CanaryStatus) bool { return s.RoutedWeight == 0 })
	assert.Eventually(a.t, waitLimit, func() error {
		served := a.send(40).Where(func(o load.Outcome) bool { return o.Version == "2" })
		return assert.ErrorUnless(len(served) == 0, "the canary still served %v", served)
	})

	up.Store(true)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 25, 0, 25, 50, 0})
	a.assertNoneDropped(traffic)
}
