package istio

import (
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const advice = "give the app a sidecar or a waypoint, and have Prometheus scrape Istio's proxies"

func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return router.SeriesOf(meters, c, advice)
}

// meters prefer the proxy nearest to a side, which sees the most of its requests: its own sidecars, then a
// waypoint, then its callers. A Service target has no workload to go by.
func meters(c *v1beta1.Canary, s router.Side) []promql.Meter {
	service := regexp.QuoteMeta(s.Service(c))
	callers := ServiceMeter(c, service, "source")
	if c.Spec.TargetRef.Kind == "Service" {
		return []promql.Meter{callers, ServiceMeter(c, service, "waypoint")}
	}
	byWorkload := func(reporter string) promql.Meter {
		return newMeter(c, promql.Labels{
			promql.Eq("destination_workload_namespace", c.Namespace),
			promql.Match("destination_workload", regexp.QuoteMeta(s.Workload(c.Spec.TargetRef.Name))),
			promql.Eq("reporter", reporter),
		})
	}
	sidecars, waypoint := byWorkload("destination"), byWorkload("waypoint")
	// Envoy's flags say that the connection failed, that no pod was healthy, or that a circuit breaker was open.
	unsent := promql.Match("response_flags", "(.*,)?U[FHO](,.*)?")
	nameless := promql.Eq("destination_workload", "unknown")
	sidecars.Unreached = append(serviceLabels(c, service, "source"), unsent)
	waypoint.Unreached = append(serviceLabels(c, service, "waypoint"), unsent, nameless)
	return []promql.Meter{sidecars, waypoint, callers}
}

// ServiceMeter reads what one kind of proxy reports of the Services that match a pattern.
func ServiceMeter(c *v1beta1.Canary, services, reporter string) promql.Meter {
	return newMeter(c, serviceLabels(c, services, reporter))
}

func serviceLabels(c *v1beta1.Canary, services, reporter string) promql.Labels {
	return promql.Labels{
		promql.Eq("destination_service_namespace", c.Namespace), promql.Match("destination_service_name", services),
		promql.Eq("reporter", reporter),
	}
}

func newMeter(c *v1beta1.Canary, scope promql.Labels) promql.Meter {
	return promql.Meter{
		Scopes: []promql.Labels{scope},
		Failures: []promql.Labels{
			{promql.Match("response_code", "5.*|0")}, // 0 is a request that got no answer
			// A stream that its client ends has the status 2, Unknown, and one of these flags.
			{
				promql.Eq("response_code", "200"), promql.Match("grpc_response_status", "2|"+promql.GRPCServerErrors),
				promql.NotMatch("response_flags", "(.*,)?D[CR](,.*)?"),
			},
		},
		Requests:  "istio_requests_total",
		Histogram: "istio_request_duration_milliseconds", Unit: time.Millisecond,
		Scrapes: scrapes(c),
	}
}

// scrapes avoids reading a series of every proxy in the mesh. A proxy outside the app's namespace, such as a
// gateway, shows its scrapes by the requests that it has sent to the primary.
func scrapes(c *v1beta1.Canary) []string {
	local := regexp.QuoteMeta(c.Namespace) + "|" // a scrape config writes either label, or neither
	return []string{
		"istio_build" + promql.Labels{promql.Match("namespace", local), promql.Match("kubernetes_namespace", local)}.String(),
		"istio_requests_total" + promql.Labels{
			promql.Eq("destination_service_namespace", c.Namespace),
			promql.Match("destination_service_name", regexp.QuoteMeta(router.PrimarySide.Service(c))), promql.Eq("response_code", "200"),
		}.String(),
	}
}
