package release

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// guardedPrometheus returns an address at which the sandbox's Prometheus answers only to a token.
func (a *app) guardedPrometheus(token string) string {
	address, err := url.Parse(a.PrometheusURL)
	assert.Must(a.t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	a.t.Cleanup(server.Close)
	return server.URL
}

func (a *app) awaitCheck(result v1beta1.CheckResult) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus("a check with result "+string(result), func(s v1beta1.CanaryStatus) bool {
		return len(s.Checks) > 0 && s.Checks[0].Result == result
	})
}

func TestAMetricTemplateFromInvalidToPassing(t *testing.T) {
	a := newApp(t).skipDrain()
	secret := func(token string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: reader}, stringData: {token: ` + token + `}}`
	}
	template := `
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: pods}
spec:
  provider: {type: prometheus, address: "` + a.guardedPrometheus("right") + `", secretRef: {name: reader}}
  query: |
    {{ variables.factor }} * count(last_over_time(http_request_duration_seconds_count{
      namespace="{{ namespace }}", app="{{ target }}", status="200"}[{{ interval }}])) ^ 0`
	a.analysis().Metrics = []v1beta1.CanaryMetric{{
		Name: "pods", TemplateRef: &v1beta1.CrossNamespaceObjectReference{Name: "pods"}, Interval: "5s",
		ThresholdRange: &v1beta1.ThresholdRange{Min: new(7.0), Max: new(7.0)}, OnNoData: v1beta1.NoDataHold,
	}}
	metric := &a.analysis().Metrics[0]
	awaitInvalid := func(text string) {
		t.Helper()
		a.awaitEvent(text)
		assert.Contains(t, a.awaitProblem("InvalidCheck").Message, "metric pods")
	}
	a.install()
	awaitInvalid("MetricTemplate " + a.namespace + "/pods not found")
	a.push("2")
	a.awaitPhase(v1beta1.PhaseWaiting)
	a.apply(template)
	awaitInvalid("factor")
	metric.TemplateVariables = map[string]string{"factor": "7"}
	a.applyObject(a.canary)
	awaitInvalid("Secret " + a.namespace + "/reader not found")
	for _, s := range a.statuses.all() {
		assert.Equal(t, "the run, while the check is invalid", s.Run, nil)
	}
	a.awaitParked()

	a.apply(secret("wrong"))
	held := a.awaitCheck(v1beta1.CheckError)
	assert.Equal(t, "the weight and failed checks under an error", []int32{held.CanaryWeight, held.FailedChecks},
		[]int32{25, 0})
	a.apply(secret("right"))
	a.awaitRun(1, v1beta1.OutcomePromoted)
	trail := a.status().Checks[0].Trail
	assert.Equal(t, "the check", a.status().Checks, []v1beta1.CheckStatus{
		{Name: "pods", Result: v1beta1.CheckPass, Value: new(7.0), Min: new(7.0), Max: new(7.0), Trail: trail},
	})
	last := trail[len(trail)-1]
	assert.Equal(t, "the last reading", last,
		v1beta1.Reading{Time: last.Time, Result: v1beta1.CheckPass, Value: new(7.0), Weight: 50})
}

func TestAnIdleAppFailsForLackOfDataIfTheSpecSaysSo(t *testing.T) {
	a := newApp(t).skipDrain()
	a.checkSuccessRate()
	a.analysis().Metrics[0].OnNoData = v1beta1.NoDataFail
	a.install()
	a.push("2")
	assert.Contains(t, a.awaitRun(1, v1beta1.OutcomeRolledBack).Reason, "threshold reached 2",
		"is not receiving traffic")
	assert.Equal(t, "the result", a.status().Checks[0].Result, v1beta1.CheckNoData)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 25, 0})
	a.awaitPrimary("1", 2)
}
