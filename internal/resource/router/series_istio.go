package router

import (
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const istioAdvice = "give the app a sidecar or a waypoint, and have Prometheus scrape Istio's proxies"

func (istio) Series(c *v1beta1.Canary) (Series, bool) { return seriesOf(istioMeters, c, istioAdvice) }

// istioMeters prefer the proxy nearest to a side, which sees the most of its requests: its own sidecars, then a
// waypoint, then its callers. A Service target has no workload to go by.
func istioMeters(c *v1beta1.Canary, s side) []meter {
	service := regexp.QuoteMeta(s.service(c))
	callers := istioByService(c, service, "source")
	if c.Spec.TargetRef.Kind == "Service" {
		return []meter{callers, istioByService(c, service, "waypoint")}
	}
	byWorkload := func(reporter string) meter {
		return istioMeter(c, labels{
			{"destination_workload_namespace", "=", c.Namespace},
			{"destination_workload", "=~", regexp.QuoteMeta(s.workload(c.Spec.TargetRef.Name))},
			{"reporter", "=", reporter},
		})
	}
	sidecars, waypoint := byWorkload("destination"), byWorkload("waypoint")
	// Envoy's flags say that the connection failed, that no pod was healthy, or that a circuit breaker was open.
	unsent := matcher{"response_flags", "=~", "(.*,)?U[FHO](,.*)?"}
	nameless := matcher{"destination_workload", "=", "unknown"}
	sidecars.unreached = append(istioService(c, service, "source"), unsent)
	waypoint.unreached = append(istioService(c, service, "waypoint"), unsent, nameless)
	return []meter{sidecars, waypoint, callers}
}

func istioByService(c *v1beta1.Canary, services, reporter string) meter {
	return istioMeter(c, istioService(c, services, reporter))
}

func istioService(c *v1beta1.Canary, services, reporter string) labels {
	return labels{
		{"destination_service_namespace", "=", c.Namespace}, {"destination_service_name", "=~", services},
		{"reporter", "=", reporter},
	}
}

func istioMeter(c *v1beta1.Canary, scope labels) meter {
	return meter{
		scopes: []labels{scope},
		failures: []labels{
			{{"response_code", "=~", "5.*|0"}}, // 0 is a request that got no answer
			// A stream that its client ends has the status 2, Unknown, and one of these flags.
			{
				{"response_code", "=", "200"}, {"grpc_response_status", "=~", "2|" + grpcServerErrors},
				{"response_flags", "!~", "(.*,)?D[CR](,.*)?"},
			},
		},
		requests:  "istio_requests_total",
		histogram: "istio_request_duration_milliseconds", unit: time.Millisecond,
		scrapes: istioScrapes(c),
	}
}

// istioScrapes avoids reading a series of every proxy in the mesh. A proxy outside the app's namespace, such as a
// gateway, shows its scrapes by the requests that it has sent to the primary.
func istioScrapes(c *v1beta1.Canary) []string {
	local := regexp.QuoteMeta(c.Namespace) + "|" // a scrape config writes either label, or neither
	return []string{
		"istio_build" + labels{{"namespace", "=~", local}, {"kubernetes_namespace", "=~", local}}.String(),
		"istio_requests_total" + labels{
			{"destination_service_namespace", "=", c.Namespace},
			{"destination_service_name", "=~", regexp.QuoteMeta(primarySide.service(c))}, {"response_code", "=", "200"},
		}.String(),
	}
}
