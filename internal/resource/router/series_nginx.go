package router

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const nginxAdvice = "turn on ingress-nginx's metrics, which are off by default, and have Prometheus scrape it; " +
	"if Traefik serves the Ingress, " + traefikAdvice

func (nginx) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(func(c *v1beta1.Canary, s side) []meter {
		ingresses := ingressNames(c)
		if len(ingresses) == 0 {
			ingresses = []string{c.Spec.TargetRef.Name}
		}
		return slices.Concat(nginxMeters(c, s, ingresses), traefikNginxMeters(c, s, ingresses))
	}, c, nginxAdvice)
}

// nginxMeters are labelled with the user's Ingress and Service for both sides. Only the canary's have the
// label canary. A PodMonitor renames the label namespace, and a ServiceMonitor also service.
func nginxMeters(c *v1beta1.Canary, s side, ingresses []string) (meters []meter) {
	renamed := labels{{"exported_namespace", "=", c.Namespace}}
	for _, form := range []struct {
		namespace labels
		service   string
	}{
		{labels{{"namespace", "=", c.Namespace}, {"exported_namespace", "=", ""}}, "service"},
		{renamed, "exported_service"},
		{renamed, "service"},
	} {
		m := meter{
			failures:  failing("status", "5.*"),
			requests:  "nginx_ingress_controller_requests",
			histogram: "nginx_ingress_controller_response_duration_seconds", unit: time.Second, mean: true,
			scrapes: []string{"nginx_ingress_controller_config_hash"},
		}
		scope := slices.Concat(form.namespace, labels{{"ingress", "=~", anyOf(ingresses, regexp.QuoteMeta)}})
		// The Ingress's other Services would count as the primary.
		service := matcher{form.service, "=", stableService(c)}
		if s == primarySide {
			m.scopes = []labels{append(scope, service, matcher{"canary", "=", ""})}
		} else {
			m.scopes, m.paired = []labels{append(scope, matcher{"canary", "!=", ""})}, labels{service}
		}
		meters = append(meters, m)
	}
	return meters
}

// traefikNginxMeters are for Traefik's ingress-nginx provider, which names both sides after the user's backend.
func traefikNginxMeters(c *v1beta1.Canary, s side, ingresses []string) []meter {
	port := "[0-9a-zA-Z]+" // with any hyphen, it would match other Services, and the canary
	if c.Spec.Service != nil {
		port = "(" + port + "|" + traefikName(cmp.Or(c.Spec.Service.PortName, "http")) + ")"
	}
	backend := traefikName(c.Namespace) + "-" + anyOf(ingresses, traefikName) + "-" +
		traefikName(stableService(c)) + "-" + port
	if s == canarySide {
		backend += "-canary"
	}
	meters := traefikMeters(backend + "@kubernetesingressnginx")
	for i := range meters {
		meters[i].mean = true // so that a threshold keeps its meaning when the controller is replaced
	}
	return meters
}
