package convert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/resource/router"
)

// matcher is a label and its value, as PromQL, Datadog, NRQL, Flux, a URL and JSON write them.
var matcher = regexp.MustCompile(`(\w+)"?\s*(?:=~|!~|!=|==|=|:)\s*("[^"]*"|'[^']*'|` + "`[^`]*`" + `|[\w.*-]+)`)

var (
	// routerLabel is one in which a router says where it sent a request.
	routerLabel = regexp.MustCompile(`^(destination_service(_name)?|dst_service|(envoy_)?cluster_name)$`)
	// serviceLabel is any that may hold a Service's name, whether a router or a scrape put it there.
	serviceLabel = regexp.MustCompile(`(?i)service|(^|_)job$|cluster_name$|^kubernetes_name$`)
	ingressLabel = regexp.MustCompile(`ingress`)
	// argoSeries are those of Argo's controller.
	argoSeries = regexp.MustCompile(`\b(argo_rollouts|rollout_(info|phase|reconcile|events)|` +
		`analysis_(run|template)_(info|phase|metric|reconcile)|experiment_(info|phase|reconcile))\w*`)
)

// valuesOf returns what a query compares some labels with.
func valuesOf(query string, label *regexp.Regexp) string {
	var values []string
	for _, m := range matcher.FindAllStringSubmatch(query, -1) {
		if label.MatchString(m[1]) {
			values = append(values, m[2])
		}
	}
	return strings.Join(values, " ")
}

// editRouterValues applies edit to each value of a router's label.
func editRouterValues(query string, edit func(string) string) string {
	return matcher.ReplaceAllStringFunc(query, func(text string) string {
		m := matcher.FindStringSubmatch(text)
		if !routerLabel.MatchString(m[1]) {
			return text
		}
		return strings.TrimSuffix(text, m[2]) + edit(m[2])
	})
}

var nameInQuery = regexp.MustCompile(`[\w-]+`)

// replaceName leaves alone any longer name that has old in it.
func replaceName(text, old, with string) string {
	return nameInQuery.ReplaceAllStringFunc(text, func(name string) string {
		if name == old {
			return with
		}
		return name
	})
}

// mentions is true if text has name in it, other than as a part of the name of another of the app's Services.
func (a *app) mentions(text, name string) bool {
	for _, other := range []string{a.preview, a.stable, a.bothSides} {
		if other != name && strings.Contains(other, name) {
			text = strings.ReplaceAll(text, other, " ")
		}
	}
	return name != "" && strings.Contains(text, name)
}

// adaptQuery has a query measure what it did under Argo, or reports that it may not.
func (a *app) adaptQuery(at field, query string) string {
	a.reportArgosOwn(at, query)
	routed := a.canary.Provider != "kubernetes" && a.canary.Provider != router.ReplicasProvider
	if routed {
		a.reportProduction(at, query)
	}
	switch {
	case a.preview == a.canaryService():
		a.reportScrape(at, query)
	case routed:
		return a.renamePreview(at, query)
	}
	return query
}

// reportArgosOwn is for what goes away with the Rollout.
func (a *app) reportArgosOwn(at field, query string) {
	for _, series := range argoSeries.FindAllString(query, -1) {
		at.differs("ask for the Deployment's series, or for Haldane's",
			"reads %s, in which Argo's controller will have no data for this app", series)
	}
	for _, ingress := range a.ingresses {
		prefix := a.rollout.GetName() + "-" + ingress
		if strings.Contains(query, prefix+"-canary") || strings.Contains(valuesOf(query, ingressLabel), prefix) {
			at.differs(`pick the canary's requests by ingress="`+ingress+`" and canary!=""`,
				"names Argo's Ingress %s-canary, which goes with the Rollout", prefix)
		}
	}
}

// reportProduction is for the Services whose requests a router now sends to Haldane's Service for the primary.
func (a *app) reportProduction(at field, query string) {
	for _, name := range slices.Compact([]string{a.bothSides, a.stable}) {
		text := query
		if name == a.rollout.GetName() { // which in any other label stands for the app
			text = valuesOf(query, serviceLabel)
		}
		switch {
		case !a.mentions(text, name):
		case name == a.bothSides:
			at.differs("pick the canary by Service "+a.canaryService()+", or by its pods",
				"names Service %s, which had both sides under Argo, so it may now miss the canary", name)
		default:
			at.differs("check which side it measures", "names Service %s, whose requests may now go to %s-primary",
				name, a.serviceName())
		}
	}
}

// reportScrape is for a canary Service that gives way to Haldane's. A router's series go on under the same name.
func (a *app) reportScrape(at field, query string) {
	scraped := valuesOf(editRouterValues(query, func(string) string { return `""` }), serviceLabel)
	if slices.Contains(nameInQuery.FindAllString(scraped, -1), a.preview) {
		at.differs("see that Haldane's is scraped, or pick the canary by "+podsTemplate,
			"seems to need a scrape of Service %s, which gives way to Haldane's", a.preview)
	}
}

// renamePreview has a router's labels follow the canary's requests to Haldane's Service. In any other label, the name
// may come from a scrape of the user's Service, which stays.
func (a *app) renamePreview(at field, query string) string {
	rename := func(to string) string {
		return editRouterValues(query, func(value string) string { return replaceName(value, a.preview, to) })
	}
	if a.mentions(rename(""), a.preview) {
		at.differs("if a router reports that name, write "+a.canaryService()+". If a scrape does, keep it",
			"seems to name Service %s, which no longer gets the canary's share of requests", a.preview)
	}
	renamed := rename(a.canaryService())
	if renamed != query {
		at.note("", "names Service %s in place of %s, since the routes lead there", a.canaryService(), a.preview)
	}
	return renamed
}
