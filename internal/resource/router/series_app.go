package router

import (
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const applicationAdvice = "have the app export that histogram, and have Prometheus scrape its pods and label them " +
	"with namespace and pod, or with kubernetes_namespace and kubernetes_pod_name"

// probePaths matches the paths at which apps are usually probed and scraped. Some libraries put the method
// before a path, and some drop its first slash.
const probePaths = "(GET )?/?(health(z|check|/live|/ready)?|readyz?|livez|readiness|liveness|metrics|" +
	"actuator/(health(/[^;]*)?|prometheus))/?"

// pathLabels lacks endpoint, in which the Prometheus Operator names the port that it scrapes, often "metrics".
var pathLabels = []string{"path", "handler", "uri", "route", "url", "http_route"}

func notProbes() (matchers labels) {
	for _, label := range pathLabels {
		matchers = append(matchers, matcher{label, "!~", probePaths})
	}
	return matchers
}

// podMeters are those of the app itself, for a target whose pods have the side in their names.
func podMeters(c *v1beta1.Canary, s side) []meter {
	pods, primaryPods, ok := PodPatterns(c.Spec.TargetRef)
	switch {
	case !ok:
		return nil
	case s == primarySide:
		return applicationMeters(c, primaryPods)
	default:
		return applicationMeters(c, pods)
	}
}

// applicationMeters read the series that some pods export, under either pair of labels that scrape configs write.
func applicationMeters(c *v1beta1.Canary, pods string) (meters []meter) {
	for _, name := range [][2]string{{"kubernetes_namespace", "kubernetes_pod_name"}, {"namespace", "pod"}} {
		namespace := matcher{name[0], "=", c.Namespace}
		meters = append(meters, meter{
			scopes: []labels{{namespace, {name[1], "=~", pods}}},
			failures: []labels{
				{{"status", "=~", "5.*"}},
				{{"status", "!~", "5.*"}, {"code", "=~", "5.."}},
			},
			histogram: "http_request_duration_seconds", unit: time.Second,
			scrapes: []string{"up" + labels{namespace}.String()}, inApp: true, probed: true,
		})
	}
	return meters
}
