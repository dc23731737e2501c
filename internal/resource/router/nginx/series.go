package nginx

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/internal/resource/router/traefik"
	"github.com/haldane-cd/haldane/internal/resource/router/userroute"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const advice = "turn on ingress-nginx's metrics, which are off by default, and have Prometheus scrape it; " +
	"if Traefik serves the Ingress, " + traefik.Advice

func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return router.SeriesOf(func(c *v1beta1.Canary, s router.Side) []promql.Meter {
		ingresses := ingressNames(c)
		if len(ingresses) == 0 {
			ingresses = []string{c.Spec.TargetRef.Name}
		}
		return slices.Concat(controllerMeters(c, s, ingresses), traefikMeters(c, s, ingresses))
	}, c, advice)
}

// controllerMeters are labelled with the user's Ingress and Service for both sides. Only the canary's have the
// label canary. A PodMonitor renames the label namespace, and a ServiceMonitor also service.
func controllerMeters(c *v1beta1.Canary, s router.Side, ingresses []string) (meters []promql.Meter) {
	renamed := promql.Labels{promql.Eq("exported_namespace", c.Namespace)}
	for _, form := range []struct {
		namespace promql.Labels
		service   string
	}{
		{promql.Labels{promql.Eq("namespace", c.Namespace), promql.Eq("exported_namespace", "")}, "service"},
		{renamed, "exported_service"},
		{renamed, "service"},
	} {
		m := promql.Meter{
			Failures:  promql.Failing("status", "5.*"),
			Requests:  "nginx_ingress_controller_requests",
			Histogram: "nginx_ingress_controller_response_duration_seconds", Unit: time.Second, Mean: true,
			Scrapes: []string{"nginx_ingress_controller_config_hash"},
		}
		scope := slices.Concat(form.namespace,
			promql.Labels{promql.Match("ingress", promql.AnyOf(ingresses, regexp.QuoteMeta))})
		// The Ingress's other Services would count as the primary.
		service := promql.Eq(form.service, userroute.StableService(c))
		if s == router.PrimarySide {
			m.Scopes = []promql.Labels{append(scope, service, promql.Eq("canary", ""))}
		} else {
			m.Scopes, m.Paired = []promql.Labels{append(scope, promql.NotEq("canary", ""))}, promql.Labels{service}
		}
		meters = append(meters, m)
	}
	return meters
}

// traefikMeters are for Traefik's ingress-nginx provider, which names both sides after the user's backend.
func traefikMeters(c *v1beta1.Canary, s router.Side, ingresses []string) []promql.Meter {
	port := "[0-9a-zA-Z]+" // with any hyphen, it would match other Services, and the canary
	if c.Spec.Service != nil {
		port = "(" + port + "|" + traefik.QuoteName(cmp.Or(c.Spec.Service.PortName, "http")) + ")"
	}
	backend := traefik.QuoteName(c.Namespace) + "-" + promql.AnyOf(ingresses, traefik.QuoteName) + "-" +
		traefik.QuoteName(userroute.StableService(c)) + "-" + port
	if s == router.CanarySide {
		backend += "-canary"
	}
	meters := traefik.Meters(backend + "@kubernetesingressnginx")
	for i := range meters {
		meters[i].Mean = true // so that a threshold keeps its meaning when the controller is replaced
	}
	return meters
}
