package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestComparisonsAreExported(t *testing.T) {
	compared := v1beta1.Comparison{
		Name: "errors", Verdict: v1beta1.VerdictWorse, HarmNeeded: 20, ProofNeeded: 20,
		Evidence: v1beta1.Evidence{Canary: v1beta1.Tally{Total: 200, Bad: 50}, Harm: 40, Proof: 1},
	}
	_, registry := register(canary("web", v1beta1.CanaryStatus{Comparisons: []v1beta1.Comparison{compared, compared}}))
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page,
		httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	var got string
	for line := range strings.Lines(page.Body.String()) {
		if series, ok := strings.CutPrefix(line, "haldane_comparison_"); ok {
			got += strings.Replace(series, `metric="errors",name="web",namespace="shop",`, "", 1)
		}
	}
	const want = `bad_ratio{side="canary"} 0.25
evidence_ratio{of="harm"} 2
evidence_ratio{of="proof"} 0.05
requests{side="canary"} 200
requests{side="primary"} 0
verdict{verdict="Undecided"} 0
verdict{verdict="WithinTolerance"} 0
verdict{verdict="Worse"} 1
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
