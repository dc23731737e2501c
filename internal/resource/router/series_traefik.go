package router

import (
	"regexp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const traefikAdvice = "turn on Traefik's Prometheus metrics with service labels, and have Prometheus scrape Traefik"

// Series go by each side's Service, so they serve every kind of target.
func (traefik) Series(c *v1beta1.Canary) (Series, bool) {
	series, ok := seriesOf(func(c *v1beta1.Canary, s side) []meter {
		return traefikMeters(traefikName(c.Namespace+"-"+s.service(c)) + "-[0-9a-zA-Z-]+@kubernetescrd")
	}, c, traefikAdvice)
	if ThroughInterceptor(traefik{}, c) { // whose series hold other apps' requests too
		series.primary, series.atRest = nil, traefikMeters(".+@kubernetescrd")
	}
	return series, ok
}

// traefikName matches Traefik's spelling of a name, which has one hyphen for each run of dots and hyphens.
func traefikName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' })
	return regexp.QuoteMeta(strings.Join(words, "-"))
}

// traefikMeters read the series of some of Traefik's services. A ServiceMonitor has a label service of its
// own, and renames Traefik's.
func traefikMeters(services string) (meters []meter) {
	for _, label := range []string{"service", "exported_service"} {
		meters = append(meters, meter{
			scopes: []labels{{{label, "=~", services}}},
			// For gRPC, code is the status in the response's headers. With none there it is 2, as for most successes.
			failures:  failing("code", "5..|"+grpcServerErrors),
			histogram: "traefik_service_request_duration_seconds", unit: time.Second, byLastBucket: true,
			scrapes: []string{"traefik_config_reloads_total"},
		})
	}
	return meters
}
