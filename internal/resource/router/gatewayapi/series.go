package gatewayapi

import (
	"regexp"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/istio"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/internal/resource/router/traefik"
	"github.com/haldane-cd/haldane/internal/resource/router/userroute"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	gatewayAdvice    = "have Prometheus scrape the gateway if it is Traefik or Istio, or else use a MetricTemplate"
	gatewayAppAdvice = router.AppAdvice + "; or " + gatewayAdvice
)

// Series are those of a gateway that counts by backend, which also sees the requests that never reach the app.
// Only the gateway in use has any. While it has no requests for a side, the app's own are read.
func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	switch {
	case router.ThroughInterceptor(Router{}, c): // the primary is no backend of the gateway
		return router.SeriesOf(router.PodMeters, c, router.AppAdvice)
	case router.PodMeters(c, router.CanarySide) == nil:
		return router.SeriesOf(gatewayMeters, c, gatewayAdvice)
	}
	series, ok := router.SeriesOf(gatewayThenPodMeters, c, gatewayAppAdvice)
	// What is reported as missing must be the series that the advice is about.
	series.AtRest = promql.AppFirst(series.Primary)
	series.Bypassed = c.Spec.Analysis.Iterations > 0 && len(c.Spec.Analysis.Match) == 0 // blue/green
	return series, ok
}

func gatewayThenPodMeters(c *v1beta1.Canary, s router.Side) []promql.Meter {
	meters := gatewayMeters(c, s)
	for i := range meters {
		meters[i].SkipIfIdle = true // a load test may go straight to the canary's Service
	}
	return append(meters, router.PodMeters(c, s)...)
}

func (Beta) Series(c *v1beta1.Canary) (promql.Series, bool) { return Router{}.Series(c) }

func gatewayMeters(c *v1beta1.Canary, s router.Side) []promql.Meter {
	services := []string{s.Service(c)}
	if s == router.PrimarySide && len(c.Spec.RouteRefs) > 0 { // at rest, the user's routes may lead to the app's own Service
		services = router.Distinct(append(services, userroute.StableService(c)))
	}
	// Traefik ends a backend's name with its port. Later releases put the route first, and its index last.
	backends := "(.+-svc-)?" + traefik.QuoteName(c.Namespace) + "-" + promql.AnyOf(services, traefik.QuoteName) + "-(http-)?[0-9]+"
	return append(traefik.Meters(backends+"@kubernetesgateway"),
		istio.ServiceMeter(c, promql.AnyOf(services, regexp.QuoteMeta), "source"))
}
