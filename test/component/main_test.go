// Package component tests routers and checks against the real programs, with no controller running.
package component

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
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
	os.Exit(sandbox.RunSuite(sandbox.Options{
		ProxyThrottle: 100 * time.Millisecond, OtherStores: true, IngressNGINX: true, Progress: os.Stderr,
	}, setUp, m.Run))
}

func setUp(ctx context.Context, s *sandbox.Sandbox) error {
	cluster = s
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
	_, err := sandbox.Get(t.Context(), s.url+"/internal/force_flush")
	assert.Must(t, err)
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
	r, err := registry.Lookup(provider)
	assert.Must(t, err)
	return r
}

func measure(t *testing.T, canary *v1beta1.Canary, r router.Router) []v1beta1.CheckStatus {
	t.Helper()
	return prometheus2.measure(t, canary, r)
}
