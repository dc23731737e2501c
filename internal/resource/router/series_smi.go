package router

import (
	"regexp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const meshAdvice = "put the app in the mesh, and have Prometheus scrape the mesh's proxies"

func (m smi) Series(c *v1beta1.Canary) (Series, bool) {
	switch m.mesh {
	case linkerdProvider:
		return seriesOf(linkerdMeters, c, meshAdvice)
	case osmProvider:
		return seriesOf(osmMeters, c, meshAdvice)
	default:
		return istio{}.Series(c)
	}
}

// linkerdMeters are those of a side's own proxies, which are labelled with the kind of their workload.
func linkerdMeters(c *v1beta1.Canary, s side) []meter {
	target := c.Spec.TargetRef
	if target.Kind == "Service" || target.Kind == "StatefulSet" { // the latter is both sides
		return nil
	}
	namespace := matcher{"namespace", "=", c.Namespace}
	inbound := labels{
		namespace, {strings.ToLower(target.Kind), "=~", regexp.QuoteMeta(s.workload(target.Name))},
		{"direction", "=", "inbound"},
		{"target_addr", "!~", ".*:4191"}, // the proxy's own port, which is probed and scraped
	}
	return []meter{{
		// Any GET of a probe's path takes the route named probe. The kubelet, unlike a meshed caller, uses no TLS.
		scopes: within([]labels{inbound},
			labels{{"route_name", "!=", "probe"}}, labels{{"route_name", "=", "probe"}, {"tls", "=", "true"}}),
		failures:  []labels{{{"classification", "=", "failure"}}},
		requests:  "response_total",
		histogram: "response_latency_ms", unit: time.Millisecond,
		scrapes: []string{"up" + labels{namespace}.String()},
	}}
}

// osmMeters allow for labels that Prometheus has cut out of a metric's name, where hyphens and dots are underscores.
func osmMeters(c *v1beta1.Canary, s side) []meter {
	target, either := c.Spec.TargetRef, strings.NewReplacer("-", "[-_]", `\.`, "[._]")
	if target.Kind == "Service" {
		return nil
	}
	return []meter{{
		scopes: []labels{{
			{"destination_namespace", "=~", either.Replace(regexp.QuoteMeta(c.Namespace))},
			{"destination_name", "=~", either.Replace(regexp.QuoteMeta(s.workload(target.Name)))},
			{"destination_kind", "=", target.Kind},
		}},
		failures:  failing("response_code", "5.*"),
		requests:  "osm_request_total",
		histogram: "osm_request_duration_ms", unit: time.Millisecond,
		scrapes: []string{envoyScrapes},
	}}
}
