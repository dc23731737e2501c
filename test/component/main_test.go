// Package component tests routers and checks against the real programs, with no controller running.
package component

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var cluster *sandbox.Sandbox

// store is a server that answers PromQL.
type store struct{ name, url string }

// Each of these scrapes Traefik and the pods. Prometheus 3 keeps what it scrapes as native histograms.
var prometheus2, prometheus3, victoriaMetrics store

func stores() []store { return []store{prometheus2, prometheus3, victoriaMetrics} }

func TestMain(m *testing.M) {
	var err error
	cluster, err = sandbox.Start(context.Background(), sandbox.Options{
		ProxyThrottle: 100 * time.Millisecond, OtherStores: true, IngressNGINX: true, Progress: os.Stderr,
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := 1
	if err = startStores(context.Background()); err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, cluster.Stop()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func startStores(ctx context.Context) error {
	three, err := cluster.AddPrometheus3(ctx)
	if err != nil {
		return err
	}
	victoria, err := cluster.AddVictoriaMetrics(ctx)
	prometheus2, prometheus3 = store{"prometheus2", cluster.PrometheusURL}, store{"prometheus3", three}
	victoriaMetrics = store{"victoriametrics", victoria}
	return err
}

// record gives a store a past, and returns when that can be read.
func (s store) record(t *testing.T, matrix model.Matrix) {
	t.Helper()
	assert.Must(t, sandbox.RecordAt(t.Context(), s.url, matrix))
	if s != victoriaMetrics {
		return
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/internal/force_flush", nil)
	assert.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	assert.Must(t, err)
	assert.Must(t, resp.Body.Close())
}

func (s store) compile(canary *v1beta1.Canary, r router.Router) []analysis.Check {
	return analysis.Compile(canary, analysis.Env{MetricsServer: s.url, Router: r})
}

func (s store) measure(t *testing.T, canary *v1beta1.Canary, r router.Router) []v1beta1.CheckStatus {
	t.Helper()
	return analysis.Measure(t.Context(), httpclient.NewClients(httpclient.Policy{}), s.compile(canary, r), nil)
}

func parseCanary(t *testing.T, namespace, manifest string) *v1beta1.Canary {
	t.Helper()
	var canary v1beta1.Canary
	assert.Must(t, yaml.UnmarshalStrict([]byte(manifest), &canary))
	canary.Namespace = namespace
	return &canary
}

func lookUp(t *testing.T, provider string) router.Router {
	t.Helper()
	r, err := router.Lookup(provider)
	assert.Must(t, err)
	return r
}

func measure(t *testing.T, canary *v1beta1.Canary, r router.Router) []v1beta1.CheckStatus {
	t.Helper()
	return prometheus2.measure(t, canary, r)
}
