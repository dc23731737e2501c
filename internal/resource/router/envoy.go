package router

import (
	"regexp"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// This file holds what the routers that program Envoy have in common: Contour, Gloo, Kuma and Knative.

// envoyMatch is one entry of analysis.match. A request must pass all of its tests.
type envoyMatch struct {
	headers, queryParams []envoyTest
}

// envoyTest compares one header or query parameter. Envoy matches a regex against the whole value.
type envoyTest struct {
	name, value string
	regex       bool
}

// envoyAudience translates analysis.match. It is empty if a condition cannot be expressed, since
// dropping that would widen it, or has a bad regex, for which the whole route would be refused.
func envoyAudience(c *v1beta1.Canary, r *report) (audience []envoyMatch) {
	ok := true
	for i, match := range c.Spec.Analysis.Match {
		refuse := func(field, remedy string) {
			r.refuse(c, "spec.analysis.match[%d]%s cannot be expressed with provider %s: %s", i, field, r.provider, remedy)
			ok = false
		}
		test := func(field string, name gatewayv1.HTTPHeaderName, value string, regex bool) envoyTest {
			if _, err := regexp.Compile(value); regex && err != nil {
				refuse(field+string(name), "use a regex in RE2 syntax")
			}
			return envoyTest{name: string(name), value: value, regex: regex}
		}
		var entry envoyMatch
		translated := audienceMatch(match, refuse)
		for _, h := range translated.Headers {
			entry.headers = append(entry.headers, test(".headers.", h.Name, h.Value, *h.Type != gatewayv1.HeaderMatchExact))
		}
		for _, q := range translated.QueryParams {
			entry.queryParams = append(entry.queryParams, test(".queryParams.", q.Name, q.Value, *q.Type != gatewayv1.QueryParamMatchExact))
		}
		audience = append(audience, entry)
	}
	if !ok {
		return nil
	}
	return audience
}

// othersWeight is the canary's share of the requests that are not in the audience.
func othersWeight(in Input) int32 {
	if len(in.Canary.Spec.Analysis.Match) > 0 {
		return 0
	}
	return in.Traffic.CanaryWeight
}

const envoyAdvice = "have Prometheus scrape /stats/prometheus on the Envoy proxies, with the statistics of clusters"

// envoyScrapes is the server's, since a cluster's series may be as new as the canary's requests.
const envoyScrapes = "envoy_server_live"

// envoyMeters count the requests that Envoy sends upstream, where a label matches a regex. Envoy counts a failed
// connection as a 503. These series have no gRPC status.
func envoyMeters(label, pattern string) []meter {
	return []meter{{
		scopes:    []labels{{{label, "=~", pattern}}},
		failures:  failing("envoy_response_code", "5.*"),
		requests:  "envoy_cluster_upstream_rq",
		histogram: "envoy_cluster_upstream_rq_time", unit: time.Millisecond,
		scrapes: []string{envoyScrapes},
	}}
}
