package release

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var (
	keptnV1       = schema.GroupVersion{Group: "metrics.keptn.sh", Version: "v1"}
	keptnMetrics  = keptnV1.WithResource("keptnmetrics")
	keptnAnalyses = keptnV1.WithResource("analyses")

	providerKinds = []sandbox.Kind{
		{GroupVersionKind: keptnV1.WithKind("KeptnMetric"), Resource: keptnMetrics.Resource},
		{GroupVersionKind: keptnV1.WithKind("Analysis"), Resource: keptnAnalyses.Resource},
		{GroupVersionKind: keptnV1.WithKind("AnalysisDefinition"), Resource: "analysisdefinitions"},
		// A CRD stands in for an adapter: the list of its objects has the path and the shape of one metric.
		{GroupVersionKind: schema.GroupVersionKind{
			Group: "external.metrics.k8s.io", Version: "v1beta1", Kind: "ExternalMetricValue",
		}, Resource: "backlog"},
	}
	providerKindsMu sync.Mutex
)

func (a *app) serveProviderKinds() {
	a.t.Helper()
	providerKindsMu.Lock()
	defer providerKindsMu.Unlock()
	assert.Must(a.t, a.EnsureCRDs(a.t.Context(), providerKinds))
}

// checkWith adds a check that passes from 1 to 10, and its MetricTemplate.
func (a *app) checkWith(name, provider, query string) {
	a.t.Helper()
	a.apply(fmt.Sprintf(`{apiVersion: flagger.app/v1beta1, kind: MetricTemplate, metadata: {name: %s}, spec: `+
		`{provider: %s, query: %q}}`, name, provider, query))
	a.analysis().Metrics = append(a.analysis().Metrics, v1beta1.CanaryMetric{
		Name: name, TemplateRef: &v1beta1.CrossNamespaceObjectReference{Name: name},
		ThresholdRange: &v1beta1.ThresholdRange{Min: new(1.0), Max: new(10.0)}, OnNoData: v1beta1.NoDataHold,
	})
}

func (a *app) setStatus(resource schema.GroupVersionResource, name, status string) error {
	_, err := a.dynamic.Resource(resource).Namespace(a.namespace).Patch(a.t.Context(), name, types.MergePatchType,
		[]byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	return err
}

func (a *app) checkValues() (values []float64) {
	for _, check := range a.status().Checks {
		if check.Value != nil {
			values = append(values, *check.Value)
		}
	}
	return values
}

func TestProvidersInTheClusterAreAskedAsTheController(t *testing.T) {
	a := newApp(t).skipDrain()
	a.serveProviderKinds()
	stats := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a user's server was sent credentials")
		}
		_, _ = io.WriteString(w, `{"web": 4}`)
	}))
	t.Cleanup(stats.Close)
	backlog := func(name, app, value string) string {
		return fmt.Sprintf(`{apiVersion: external.metrics.k8s.io/v1beta1, kind: ExternalMetricValue, metadata: {name: `+
			`%s, labels: {app: %s}}, value: %q}`, name, app, value)
	}
	updated := func(value string, at time.Time) string {
		return fmt.Sprintf(`{"value": %q, "lastUpdated": %q}`, value, at.Format(time.RFC3339))
	}
	a.checkWith("keptn", "{type: keptn}", "keptnmetric/{{ namespace }}/errors")
	a.checkWith("external", "{type: externalmetrics}", "{{ namespace }}/backlog?labelSelector=app%3D{{ target }}")
	a.checkWith("json", fmt.Sprintf("{type: json, address: %q}", stats.URL), "jsonPath: .{{ target }}")
	a.install(backlog("a", "web", "5"), backlog("b", "web", "9500m"), backlog("c", "other", "1k"),
		`{apiVersion: metrics.keptn.sh/v1, kind: KeptnMetric, metadata: {name: errors}, spec: {provider: {name: p}, `+
			`query: q, fetchIntervalSeconds: 5}}`)

	assert.Must(t, a.setStatus(keptnMetrics, "errors", updated("2", time.Now().Add(-time.Minute))))
	a.push("2")
	assert.Contains(t, a.awaitCheck(v1beta1.CheckPending).Checks[0].Message, "metric keptn has no data yet")
	assert.Must(t, a.setStatus(keptnMetrics, "errors", updated("3", time.Now())))
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(t, "the values", a.checkValues(), []float64{3, 9.5, 4})
}

// completeAnalyses does what Keptn's operator would until a run has ended, and returns an Analysis that it saw.
func (a *app) completeAnalyses(run int, pass bool) (seen unstructured.Unstructured) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		list, err := a.dynamic.Resource(keptnAnalyses).Namespace(a.namespace).List(a.t.Context(), metav1.ListOptions{})
		assert.Must(a.t, err)
		for _, seen = range list.Items {
			// It may be gone already.
			_ = a.setStatus(keptnAnalyses, seen.GetName(),
				fmt.Sprintf(`{"state": "Completed", "pass": %t, "timeframe": {"recent": "1s"}}`, pass))
		}
		return assert.ErrorUnless(len(a.status().History) == run && len(list.Items) == 0,
			"run %d goes on, or %d analyses are left", run, len(list.Items))
	})
	return seen
}

func TestAKeptnAnalysisDecidesARunAndIsDeleted(t *testing.T) {
	a := newApp(t).skipDrain()
	a.serveProviderKinds()
	a.checkWith("slo", "{type: keptn}", "analysis/{{ namespace }}/slo/1s/app={{ target }};path=/Cart")
	a.install()

	a.push("2")
	analysis := a.completeAnalyses(1, false)
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	assert.Equal(t, "whether the name has a random suffix",
		regexp.MustCompile(`^slo-[0-9a-f]{6}$`).MatchString(analysis.GetName()), true)
	assert.Equal(t, "the spec", fmt.Sprint(analysis.Object["spec"]),
		"map[analysisDefinition:map[name:slo] args:map[app:web path:/Cart] timeframe:map[recent:1s]]")

	a.push("3")
	a.completeAnalyses(2, true)
	a.awaitRun(2, v1beta1.OutcomePromoted)
}
