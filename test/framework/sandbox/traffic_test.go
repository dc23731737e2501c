package sandbox

import (
	"fmt"
	"math"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
)

func TestWeightsAreHonouredAndMeasured(t *testing.T) {
	t.Parallel()
	traefikServices := map[string]string{
		"IngressRoute": "%s-canary-80@kubernetescrd",
		"HTTPRoute":    "%s-canary-http-80@kubernetesgateway",
	}
	for name, route := range routers {
		t.Run(name, func(t *testing.T) {
			f := sharedFixture(t)
			f.apply(app("stable", "1", 2), app("canary", "bad", 1), route(75, 25))
			f.awaitVersions("1", "bad")

			outcomes := f.send(f.ProxyAddress, 200)
			if share := outcomes.Share("bad"); math.Abs(share-0.25) > 0.05 || len(outcomes.Dropped()) > 0 {
				t.Errorf("the canary got %.2f of the traffic, want 0.25; dropped %v", share, outcomes.Dropped())
			}
			if failed, served := len(outcomes.AppErrors()),
				outcomes.ByVersion()["bad"]; math.Abs(float64(2*failed-served)) > 1 {
				t.Errorf("the bad version failed %d of %d requests, want half", failed, served)
			}

			f.awaitSeries(`traefik_service_request_duration_seconds_bucket{le="+Inf",code="500",service="`+
				traefikServices[name]+`"} >= 20`, 1)
			f.awaitSeries(
				`http_request_duration_seconds_count{kubernetes_namespace="%s",kubernetes_pod_name=~"canary-.+",`+
					`status="500"} >= 20`, 1)
			f.awaitSeries(
				`http_request_duration_seconds_bucket{namespace="%s",pod=~"stable-.+",app="stable",status="200",`+
					`le="10"}`, 2)
		})
	}
}

// awaitSeries puts the namespace in a query, and waits until that gives a number of series.
func (f fixture) awaitSeries(format string, want int) {
	f.t.Helper()
	query := fmt.Sprintf(format, f.namespace)
	assert.Eventually(f.t, time.Minute, func() error {
		vector, err := f.Query(f.t.Context(), query)
		assert.Must(f.t, err)
		return assert.ErrorUnless(len(vector) == want, "%s gives %d series, want %d", query, len(vector), want)
	})
}

func TestRollingUpdateDropsNothing(t *testing.T) {
	t.Parallel()
	for name, route := range routers {
		t.Run(name, func(t *testing.T) {
			f := sharedFixture(t)
			f.apply(app("stable", "1", 3), app("canary", "other", 1), route(100, 0))
			f.awaitVersions("1")
			generator, err := f.Load(t.Context(), load.Options{Host: f.namespace, MaxDuration: 2 * time.Minute})
			assert.Must(t, err)

			f.apply(app("stable", "2", 3))
			assert.Eventually(t, time.Minute, func() error {
				pods, err := f.Client.CoreV1().Pods(f.namespace).List(t.Context(),
					metav1.ListOptions{LabelSelector: "app=stable"})
				assert.Must(t, err)
				for _, pod := range pods.Items {
					if pod.Spec.Containers[0].Image != "app:2" {
						return fmt.Errorf("pod %s is still there", pod.Name)
					}
				}
				return nil
			})
			gone := time.Now()
			assert.Eventually(t, time.Minute, func() error {
				return assert.ErrorUnless(len(generator.Outcomes().Since(gone)) >= 10, "the load has stopped")
			})

			outcomes := generator.Stop()
			if dropped := outcomes.Dropped(); len(dropped) > 0 {
				t.Errorf("dropped %v", dropped)
			}
			if after := outcomes.Since(gone); after.Share("2") != 1 || outcomes.Share("1") == 0 {
				t.Errorf("answers by version: %v in all, and %v after the update", outcomes.ByVersion(),
					after.ByVersion())
			}
		})
	}
}

func TestBrokenNamespacesDisturbNoOther(t *testing.T) {
	t.Parallel()
	for name, route := range routers {
		t.Run(name, func(t *testing.T) {
			f := sharedFixture(t)
			missing, empty := newFixture(t, f.Sandbox), newFixture(t, f.Sandbox)
			missing.apply(route(50, 50))
			empty.apply(app("stable", "1", 0), app("canary", "broken", 1), route(50, 50))

			f.apply(app("stable", "1", 1), app("canary", "2", 1), route(50, 50))
			f.awaitVersions("1", "2")
			for _, broken := range []fixture{missing, empty} {
				if outcomes := broken.send(f.ProxyAddress, 4); len(outcomes.Dropped()) != 4 {
					t.Errorf("a route with no pods gave %v, want all dropped", outcomes)
				}
			}
		})
	}
}
