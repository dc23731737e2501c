package router

import (
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// SeriesOf implements Router.Series for a router that measures both sides alike. of gives no meters for a
// target whose sides cannot be told apart.
func SeriesOf(of func(*v1beta1.Canary, Side) []promql.Meter, c *v1beta1.Canary, advice string) (promql.Series, bool) {
	series := promql.Series{Canary: of(c, CanarySide), Primary: of(c, PrimarySide), Advice: advice}
	return series, len(series.Canary) > 0
}

// AppAdvice is the usual remedy when the app's own series are missing.
const AppAdvice = "have the app export that histogram, and have Prometheus scrape its pods and label them " +
	"with namespace and pod, or with kubernetes_namespace and kubernetes_pod_name"

// PodMeters are those of the app itself, for a target whose pods have the side in their names.
func PodMeters(c *v1beta1.Canary, s Side) []promql.Meter {
	pods, primaryPods, ok := PodPatterns(c.Spec.TargetRef)
	switch {
	case !ok:
		return nil
	case s == PrimarySide:
		return AppMeters(c, primaryPods)
	default:
		return AppMeters(c, pods)
	}
}

// AppMeters read the series that some pods export, under either pair of labels that scrape configs write.
func AppMeters(c *v1beta1.Canary, pods string) (meters []promql.Meter) {
	for _, name := range [][2]string{{"kubernetes_namespace", "kubernetes_pod_name"}, {"namespace", "pod"}} {
		namespace := promql.Eq(name[0], c.Namespace)
		meters = append(meters, promql.Meter{
			Scopes: []promql.Labels{{namespace, promql.Match(name[1], pods)}},
			Failures: []promql.Labels{
				{promql.Match("status", "5.*")},
				{promql.NotMatch("status", "5.*"), promql.Match("code", "5..")},
			},
			Histogram: "http_request_duration_seconds", Unit: time.Second,
			Scrapes: []string{"up" + promql.Labels{namespace}.String()}, InApp: true, HasProbes: true,
		})
	}
	return meters
}

// maxPrefix is the length to which Kubernetes cuts a generated name before it adds five random characters.
const maxPrefix = 58

// PodPatterns returns a regular expression for the names of each side's pods, if they can be told apart.
func PodPatterns(target v1beta1.LocalObjectReference) (canary, primary string, ok bool) {
	const random = "[0-9a-zA-Z]{5}"
	name, prefix := regexp.QuoteMeta(target.Name), target.Name+"-primary-"
	switch {
	case target.Kind == "Service":
		return "", "", false // Its pods are named after workloads that the Canary does not know.
	case len(target.Name+"-") >= maxPrefix:
		return "", "", false // The cut leaves both sides with the same prefix.
	case target.Kind == "DaemonSet":
		canary = name + "-" + random
	case len(prefix+"0123456789-") > maxPrefix:
		// The cut may take the last hyphen of either side. A template hash never spells "primary".
		canary = name + "-[4-9bcdf]+-?" + random
	default:
		canary = name + "-[0-9a-zA-Z]+-[0-9a-zA-Z]+"
	}
	if len(prefix) >= maxPrefix || target.Kind == "DaemonSet" {
		return canary, regexp.QuoteMeta(prefix[:min(len(prefix), maxPrefix)]) + random, true
	}
	return canary, regexp.QuoteMeta(prefix) + "[0-9a-zA-Z]+-?" + random, true
}
