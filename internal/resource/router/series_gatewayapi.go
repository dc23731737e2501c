package router

import (
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	gatewayAdvice    = "have Prometheus scrape the gateway if it is Traefik or Istio, or else use a MetricTemplate"
	gatewayAppAdvice = applicationAdvice + "; or " + gatewayAdvice
)

// Series are those of a gateway that counts by backend, which also sees the requests that never reach the app.
// Only the gateway in use has any. While it has no requests for a side, the app's own are read.
func (gatewayAPI) Series(c *v1beta1.Canary) (Series, bool) {
	switch {
	case ThroughInterceptor(gatewayAPI{}, c): // the primary is no backend of the gateway
		return seriesOf(podMeters, c, applicationAdvice)
	case podMeters(c, canarySide) == nil:
		return seriesOf(gatewayMeters, c, gatewayAdvice)
	}
	series, ok := seriesOf(gatewayThenPodMeters, c, gatewayAppAdvice)
	// What is reported as missing must be the series that the advice is about.
	series.atRest = appFirst(series.primary)
	series.bypassed = c.Spec.Analysis.Iterations > 0 && len(c.Spec.Analysis.Match) == 0 // blue/green
	return series, ok
}

func gatewayThenPodMeters(c *v1beta1.Canary, s side) []meter {
	meters := gatewayMeters(c, s)
	for i := range meters {
		meters[i].yields = true // a load test may go straight to the canary's Service
	}
	return append(meters, podMeters(c, s)...)
}

// appFirst moves the app's own meters to the front of a list that ends with them.
func appFirst(meters []meter) []meter {
	i := slices.IndexFunc(meters, func(m meter) bool { return m.inApp })
	return slices.Concat(meters[i:], meters[:i])
}

func (gatewayAPIBeta) Series(c *v1beta1.Canary) (Series, bool) { return gatewayAPI{}.Series(c) }

func gatewayMeters(c *v1beta1.Canary, s side) []meter {
	services := []string{s.service(c)}
	if s == primarySide && len(c.Spec.RouteRefs) > 0 { // at rest, the user's routes may lead to the app's own Service
		services = distinct(append(services, stableService(c)))
	}
	// Traefik ends a backend's name with its port. Later releases put the route first, and its index last.
	backends := "(.+-svc-)?" + traefikName(c.Namespace) + "-" + anyOf(services, traefikName) + "-(http-)?[0-9]+"
	return append(traefikMeters(backends+"@kubernetesgateway"),
		istioByService(c, anyOf(services, regexp.QuoteMeta), "source"))
}

// anyOf matches any of the names, each as spell writes it in a regular expression.
func anyOf(names []string, spell func(string) string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = spell(name)
	}
	if len(spelled) == 1 {
		return spelled[0]
	}
	return "(" + strings.Join(spelled, "|") + ")"
}
