// Package envoy holds what the routers that program Envoy have in common.
package envoy

import (
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Audience translates analysis.match. It is empty if a condition cannot be expressed, since
// dropping that would widen it, or has a bad regex, for which the whole route would be refused.
func Audience(c *v1beta1.Canary, r *router.Report) (audience []router.Conditions) {
	before := len(r.Found)
	for i, match := range c.Spec.Analysis.Match {
		refuse := func(field, remedy string) { r.RefuseMatch(c, i, field, remedy) }
		audience = append(audience, router.ConditionsOf(match, refuse))
		for _, test := range router.ValueTests(match) {
			condition := test.Condition()
			if _, err := regexp.Compile(condition.Value); condition.Regex && err != nil {
				refuse(test.Field(), "use a regex in RE2 syntax")
			}
		}
	}
	if len(r.Found) > before {
		return nil
	}
	return audience
}

// OthersWeight is the canary's share of the requests that are not in the audience.
func OthersWeight(in router.Input) int32 {
	if len(in.Canary.Spec.Analysis.Match) > 0 {
		return 0
	}
	return in.Traffic.CanaryWeight
}

// Advice is the usual remedy when Envoy's series are missing.
const Advice = "have Prometheus scrape /stats/prometheus on the Envoy proxies, with the statistics of clusters"

// Scrapes is the server's, since a cluster's series may be as new as the canary's requests.
const Scrapes = "envoy_server_live"

// Series reads the clusters whose names match a pattern, which is another for each side.
func Series(c *v1beta1.Canary, cluster func(router.Side) string) (promql.Series, bool) {
	return router.SeriesOf(func(_ *v1beta1.Canary, s router.Side) []promql.Meter {
		return Meters("envoy_cluster_name", cluster(s))
	}, c, Advice)
}

// Meters count the requests that Envoy sends upstream, where a label matches a regex. Envoy counts a failed
// connection as a 503. These series have no gRPC status.
func Meters(label, pattern string) []promql.Meter {
	return []promql.Meter{{
		Scopes:    []promql.Labels{{promql.Match(label, pattern)}},
		Failures:  promql.Failing("envoy_response_code", "5.*"),
		Requests:  "envoy_cluster_upstream_rq",
		Histogram: "envoy_cluster_upstream_rq_time", Unit: time.Millisecond,
		Scrapes: []string{Scrapes},
	}}
}
