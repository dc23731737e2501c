package doctor

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/cli/serviceproxy"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// dialects gives, for a provider, the KEDA trigger and key whose rewriter reads its language.
var dialects = map[string]struct{ trigger, key string }{
	provider.Prometheus: {"prometheus", "query"},
	"datadog":           {"datadog", "query"},
	"dynatrace":         {"dynatrace", "metricSelector"},
	"graphite":          {"graphite", "query"},
	"influxdb":          {"influxdb", "query"},
	"newrelic":          {"new-relic", "nrql"},
	"splunk":            {"splunk-observability", "query"},
}

func (e *canaryChecker) clients(namespace string) *httpclient.Clients {
	clients, _ := serviceproxy.Clients(e.Config, serviceproxy.Options{Namespace: namespace, Forwards: e.Forwards}) // Run has tried it
	return clients
}

func (e *canaryChecker) checkMetrics(ctx context.Context) {
	clients := e.clients(e.Controllers.For(e.view.Canary.Namespace).Namespace)
	for _, check := range e.view.Checks {
		switch subject := "metric " + check.Name; {
		case check.Invalid != nil: // it is among the problems
		case check.Secret != nil && !e.UseSecrets:
			e.note(subject, Skip, "it needs Secret %s: pass --use-secrets to read that, and send it from here to the provider", check.Secret)
		default:
			verdict, message := e.checkMetric(ctx, clients, check)
			e.note(subject, verdict, "%s", message)
		}
	}
}

// checkMetric runs a check's query. If the canary has no pods, as between releases, it asks about the primary, whose series
// are the best sign of what the canary's will be.
func (e *canaryChecker) checkMetric(ctx context.Context, clients *httpclient.Clients, check analysis.Check) (Verdict, string) {
	measure := func(c analysis.Check) v1beta1.CheckStatus {
		return analysis.Measure(ctx, clients, []analysis.Check{c}, e.secret)[0]
	}
	seen, status, side := e.view.Observation, measure(check), "the canary"
	if idle := e.view.Canary.Status.CanaryWeight == 0; status.Result == v1beta1.CheckNoData && idle {
		dialect := dialects[check.Dialect()]
		rewritten := query.Trigger(dialect.trigger, map[string]string{dialect.key: check.Query()}, e.view.Names())
		switch {
		case seen.Stable.Missing:
			return Skip, "the provider answers, with no data yet: try again once the Canary is initialized"
		case len(rewritten.Changed) == 0:
			return Warn, "no data, and the query cannot be aimed at the primary: try again during a release"
		}
		status, side = measure(check.Asking(rewritten.Metadata[dialect.key])), "the primary"
	}
	switch status.Result {
	case v1beta1.CheckPass:
		return Pass, fmt.Sprintf("%s for %s%s", valueOf(status), side, boundsOf(status))
	case v1beta1.CheckFail:
		return Warn, fmt.Sprintf("%s for %s%s, which would fail a release: check the bound and its unit", valueOf(status), side, boundsOf(status))
	case v1beta1.CheckNoData:
		if alone := []analysis.Check{check}; analysis.NeedsSeries(alone) { // its query is too long to show
			if missing := analysis.MissingSeries(ctx, clients, alone); missing != "" {
				return Fail, fmt.Sprintf("no data for %s: %s", side, missing)
			}
			return Warn, fmt.Sprintf("no data for %s, though the series exist: try again during a release", side)
		}
		return Fail, fmt.Sprintf("no data for %s: check that the app has requests, and that the provider has the series in: %s", side, oneLine(check.Query()))
	default:
		return queryFailure(status.Message)
	}
}

// queryFailure skips an error that only this machine has, and fails one that the controller would have too.
func queryFailure(message string) (Verdict, string) {
	if reason, ok := serviceproxy.Unreachable(message); ok {
		return Skip, reason
	}
	if provider.NeedsController(message) {
		return Skip, "it takes the controller's own credentials: see its value in `kubectl haldane status` during a release"
	}
	return Fail, message
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func valueOf(s v1beta1.CheckStatus) string {
	if s.Value == nil {
		return "an infinite value"
	}
	return fmt.Sprint(*s.Value) + s.Unit
}

func boundsOf(s v1beta1.CheckStatus) string {
	var bounds []string
	if s.Min != nil {
		bounds = append(bounds, fmt.Sprint("min ", *s.Min))
	}
	if s.Max != nil {
		bounds = append(bounds, fmt.Sprint("max ", *s.Max))
	}
	return strings.TrimSuffix(" ("+strings.Join(bounds, ", ")+")", " ()")
}

func (e *canaryChecker) secret(ctx context.Context, name types.NamespacedName) (map[string][]byte, error) {
	return serviceproxy.Secret(ctx, e.Kube, name)
}
