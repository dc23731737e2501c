package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/load"
)

const errorsTemplate = `
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: errors}
spec:
  provider: {type: prometheus, address: %s}
  query: |
    100 - 100 * sum(rate(traefik_service_requests_total{service=~"{{ namespace }}-web-canary-.*", code="200"}[5m]))
              / sum(rate(traefik_service_requests_total{service=~"{{ namespace }}-web-canary-.*"}[{{ interval }}]))
  compare:
    bad: traefik_service_requests_total{service=~"{{ namespace }}-web-{{ side }}-.*", cdoe="500"}
    total: traefik_service_requests_total{service=~"{{ namespace }}-web-{{ side }}-.*"}
`

func byTemplate(name string) v1beta1.CanaryMetric {
	return v1beta1.CanaryMetric{Name: name, TemplateRef: &v1beta1.CrossNamespaceObjectReference{Name: name}}
}

func TestARevisionIsJudgedOnItsOwnRequests(t *testing.T) {
	a := newApp(t).skipDrain()
	template := byTemplate("errors")
	template.Interval, template.Threshold = "5m", 25
	*a.analysis() = v1beta1.CanaryAnalysis{Interval: "3s", Threshold: 1, StepWeights: []int32{50},
		Metrics: []v1beta1.CanaryMetric{
			{Name: v1beta1.RequestSuccessRateMetric, Threshold: 90}, template,
		}}
	a.container().Env = []corev1.EnvVar{{Name: "ERROR_RATE", Value: "0"}}
	a.install(fmt.Sprintf(errorsTemplate, a.PrometheusURL))
	a.serve()
	for i, c := range []struct {
		errors string
		want   v1beta1.Outcome
	}{{"0.7", v1beta1.OutcomeRolledBack}, {"0", v1beta1.OutcomePromoted}} {
		a.container().Env[0].Value = c.errors
		a.push(fmt.Sprint(i + 2))
		a.awaitRun(int64(i+1), c.want)
	}
}

func TestAQuietAppWaitsForItsRequestsAndThenForAPerson(t *testing.T) {
	a := newApp(t).skipDrain()
	a.analysis().Threshold, a.analysis().EvidenceTimeout = 1, "2s"
	a.analysis().Metrics = []v1beta1.CanaryMetric{
		{Name: v1beta1.RequestSuccessRateMetric, Interval: "2s", Threshold: 99},
		{Name: "always out of bounds", Query: "vector(1)", DryRun: true},
	}
	a.install()
	a.serve().Stop()
	a.push("2")
	a.awaitHold(1, v1beta1.HoldEvidence)

	trickle, err := a.Load(t.Context(), load.Options{Host: a.host(), Rate: 16}) // of which the canary has 4 a second
	assert.Must(t, err)
	a.awaitStatus("a count and an estimate", func(s v1beta1.CanaryStatus) bool {
		return strings.Contains(s.Message, "of the 20 requests that it needs; the rest take about") &&
			*s.Checks[0].Requests > 0
	})
	passed := a.awaitStatus("the second step", func(s v1beta1.CanaryStatus) bool { return s.RoutedWeight == 50 })
	trickle.Stop()
	if check, dry := passed.Checks[0], passed.Checks[1]; *check.Requests < 20 || dry.Result != v1beta1.CheckFail ||
		!dry.DryRun {
		t.Errorf("the first step passed with %+v", passed.Checks)
	}

	a.awaitStatus("a second hold", func(s v1beta1.CanaryStatus) bool {
		return s.RoutedWeight == 50 && s.Run.Steering.Hold == v1beta1.HoldEvidence
	})
	a.pluginExits(cli.ExitOK, "approve", a.name)
	assert.Equal(t, "the reason", a.awaitRun(1, v1beta1.OutcomePromoted).Reason,
		"it passed its analysis, approved with too little evidence")
}

func TestNoRequestsForTheCanaryFailItWhileThePrimaryHasPlenty(t *testing.T) {
	a := newApp(t).skipDrain()
	a.analysis().Metrics = []v1beta1.CanaryMetric{
		{Name: v1beta1.RequestSuccessRateMetric, Interval: "4s", Threshold: 99},
	}
	a.install()
	a.apply(`
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: no-split}
spec: {weighted: {services: [{name: web-primary, port: 80}]}}`,
		strings.Replace(a.ingressRoute("TraefikService"), "TraefikService, name: web", "TraefikService, name: no-split",
			1))
	a.startLoad()
	a.push("2")
	if reason := a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason; !strings.Contains(reason,
		"is not receiving traffic") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestASelectorWithATypoProvesNothing(t *testing.T) {
	a := newApp(t).skipDrain()
	metric := byTemplate("errors")
	metric.Compare = &v1beta1.MetricCompare{Warmup: "0s", PromoteBelow: new(50.0), ProofTimeout: "1s"}
	a.analysis().StepWeights, a.analysis().Metrics = []int32{50}, []v1beta1.CanaryMetric{metric}
	a.install(fmt.Sprintf(errorsTemplate, a.PrometheusURL))
	a.serve()
	a.push("2")
	s := a.awaitStatus("enough requests for a proof", func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.Steering.Hold == v1beta1.HoldEvidence &&
			s.Comparisons[0].Proof >= s.Comparisons[0].ProofNeeded
	})
	if c := s.Comparisons[0]; c.Verdict != v1beta1.VerdictUndecided || !strings.Contains(s.Message, `cdoe="500"`) {
		t.Errorf("the message is %q, and the evidence %+v", s.Message, c)
	}
}

func TestAPartialReplyHoldsTheRun(t *testing.T) {
	a := newApp(t).skipDrain()
	var whole atomic.Bool
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"status":"success","isPartial":%t,"data":{"resultType":"scalar","result":[0,"0"]}}`,
			!whole.Load())
	}))
	t.Cleanup(store.Close)
	a.canary.Spec.MetricsServer, a.analysis().Metrics = store.URL, []v1beta1.CanaryMetric{
		{Name: "errors", Query: "errors"},
	}
	a.install()
	a.push("2")
	held := a.awaitStatus("three errors",
		func(s v1beta1.CanaryStatus) bool { return len(s.Checks) > 0 && len(s.Checks[0].Trail) >= 3 })
	if held.RoutedWeight != 25 || held.FailedChecks > 0 || !strings.Contains(held.Message, "partial") {
		t.Errorf("the status is %+v", held)
	}
	whole.Store(true)
	a.awaitRun(1, v1beta1.OutcomePromoted)
}

func TestMissingSeriesAreReportedAtRest(t *testing.T) {
	a := newApp(t).skipDrain()
	a.checkSuccessRate()
	a.install()
	reported := func(s v1beta1.CanaryStatus) bool {
		return slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool {
			return p.Reason == "SeriesMissing" && strings.Contains(p.Message, "traefik_service_request")
		})
	}
	a.awaitStatus("a report of the missing series", reported)
	a.serve()
	a.awaitStatus("its end", func(s v1beta1.CanaryStatus) bool { return !reported(s) })
}
