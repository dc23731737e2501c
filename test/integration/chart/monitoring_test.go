package chart

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/controller/metrics"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// operatorJob scrapes as a monitor of the Prometheus Operator would. It takes a name, honorLabels and an address.
const operatorJob = `{job_name: %s, honor_labels: %t,
  static_configs: [{targets: ["%s"], labels: {namespace: ` + namespace + `, pod: haldane-5d9c7b6f4-x2x7k}}]}`

func TestMonitoringOnRealPrometheus(t *testing.T) {
	t.Parallel()
	m := render(t, "--set",
		"podMonitor.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true,prometheus.install=true,"+
			"prometheus.scrapeInterval=250ms")
	leader := prometheus.NewGauge(prometheus.GaugeOpts{Name: "haldane_leader"})
	leader.Set(1)
	address := serveSeries(t, leader)
	createScrapedPods(t, address)
	server := startPrometheus(t, m, fmt.Sprintf(operatorJob, "renamed", false, address.Host),
		fmt.Sprintf(operatorJob, "honoured", true, address.Host))

	awaitSeries(t, server,
		`flagger_info{job="pods", kubernetes_namespace="scraped", kubernetes_pod_name="web-1", app="web"}`)
	awaitSeries(t, server, `sum(up{job="contour-envoy"}) == 1`)
	awaitSeries(t, server, `count(flagger_info) == 3`)
	releases := []string{"HaldaneReleaseFailed: The last release of shop/cart failed", "HaldaneReleaseStuck: " +
		"shop/web has shared traffic between two versions for 6 hours"}
	awaitAlerts(t, server, releases)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	assert.Must(t, json.Unmarshal(
		[]byte(find[corev1.ConfigMap](t, m, "ConfigMap/haldane-dashboard").Data["haldane.json"]), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Error("the dashboard has no panels")
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			awaitSeries(t, server, strings.NewReplacer("$target", ".+", "$__rate_interval", "1m", " or vector(0)", "").
				Replace(target.Expr))
		}
	}

	leader.Set(0)
	awaitAlerts(t, server, append([]string{"HaldaneNoLeader: No replica of Haldane in " + namespace + " is at work"},
		releases...))
}

// serveSeries exports the controller's series for a Canary in mid-run, one that has failed and one at rest.
func serveSeries(t *testing.T, leader prometheus.Collector) *url.URL {
	t.Helper()
	canary := func(name string, phase v1beta1.CanaryPhase, weight int32) *v1beta1.Canary {
		return &v1beta1.Canary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       v1beta1.CanarySpec{TargetRef: v1beta1.LocalObjectReference{Name: name}},
			Status: v1beta1.CanaryStatus{
				Target: "Deployment/" + name, Phase: phase, RoutedWeight: weight,
				Checks: []v1beta1.CheckStatus{{Name: "errors", Value: new(1.0)}},
			},
		}
	}
	web, cart, idle := canary("web", v1beta1.PhaseProgressing, 25), canary("cart", v1beta1.PhaseFailed,
		0), canary("idle", v1beta1.PhaseSucceeded, 0)
	registry := prometheus.NewRegistry()
	registry.MustRegister(leader)
	recorder := metrics.Register(registry, "test", "traefik",
		func() []*v1beta1.Canary { return []*v1beta1.Canary{web, cart, idle} })
	recorder.Round(web, time.Second)
	recorder.Ended(cart, v1beta1.RunRecord{Outcome: v1beta1.OutcomeRolledBack}, nil)
	recorder.Ended(idle, v1beta1.RunRecord{Outcome: v1beta1.OutcomePromoted}, nil)
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	assert.Must(t, err)
	return address
}

func createScrapedPods(t *testing.T, address *url.URL) {
	t.Helper()
	assert.Must(t, cluster.Apply(t.Context(), "scraped", `{apiVersion: v1, kind: Pod,
  metadata: {name: web-1, labels: {app: web}, annotations: {prometheus.io/scrape: "true", prometheus.io/port: "`+
		address.Port()+`"}},
  spec: {containers: [{name: app, image: app, ports: [{containerPort: 1}, {containerPort: 2}]}]}}`))
	assert.Must(t, cluster.Apply(t.Context(), "scraped", `{apiVersion: v1, kind: Pod, metadata: {name: envoy-1},
  spec: {containers: [{name: envoy, image: envoy, ports: [{name: metrics, containerPort: `+address.Port()+`}]}]}}`))
	for _, pod := range []string{"pod/web-1", "pod/envoy-1"} {
		kubectl(t, "", "patch", "--namespace=scraped", pod, "--subresource=status", "--type=merge",
			`--patch={"status": {"phase": "Running", "podIP": "`+address.Hostname()+`"}}`)
	}
}

// startPrometheus runs the chart's scrape configuration, with more jobs, and its rules.
func startPrometheus(t *testing.T, m manifests, jobs ...string) promv1.API {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, content map[string]any) string {
		data, err := yaml.Marshal(content)
		assert.Must(t, err)
		assert.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	read := func(text string) (object map[string]any) {
		assert.Must(t, yaml.Unmarshal([]byte(text), &object))
		return object
	}
	config := read(find[corev1.ConfigMap](t, m, "ConfigMap/haldane-prometheus").Data["prometheus.yaml"])
	var scrapes []any
	for _, job := range fields.Items(config, "scrape_configs") {
		fields.Items(job, "kubernetes_sd_configs")[0]["kubeconfig_file"] = cluster.Kubeconfig
		scrapes = append(scrapes, job)
	}
	for _, job := range jobs {
		scrapes = append(scrapes, read(job))
	}
	config["scrape_configs"], config["rule_files"] = scrapes, []string{
		write("rules.yaml", fields.Map(m["PrometheusRule/haldane"].Object, "spec")),
	}
	fields.Set(config, "250ms", "global", "evaluation_interval")

	program, err := toolchain.Path(t.Context(), toolchain.Prometheus, os.Stderr)
	assert.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.Must(t, err)
	assert.Must(t, listener.Close())
	cmd := exec.CommandContext(t.Context(), program, "--config.file="+write("prometheus.yaml", config),
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+listener.Addr().String(),
		"--log.level=error")
	cmd.Stderr = os.Stderr
	assert.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	client, err := api.NewClient(api.Config{Address: "http://" + listener.Addr().String()})
	assert.Must(t, err)
	return promv1.NewAPI(client)
}

func awaitSeries(t *testing.T, server promv1.API, query string) {
	t.Helper()
	assert.Eventually(t, 2*time.Minute, func() error {
		value, _, err := server.Query(t.Context(), query, time.Time{})
		if vector, _ := value.(model.Vector); err == nil && len(vector) == 0 {
			err = fmt.Errorf("%s gives no series", query)
		}
		return err
	})
}

// awaitAlerts counts pending alerts too, since the rules wait for minutes or hours before they fire.
func awaitAlerts(t *testing.T, server promv1.API, want []string) {
	t.Helper()
	assert.Eventually(t, 2*time.Minute, func() error {
		result, err := server.Alerts(t.Context())
		var got []string
		for _, alert := range result.Alerts {
			got = append(got, fmt.Sprintf("%s: %s", alert.Labels[model.AlertNameLabel], alert.Annotations["summary"]))
		}
		if slices.Sort(got); err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the alerts are %q, want %q", got, want)
		}
		return err
	})
}
