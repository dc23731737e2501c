package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func asking(query string) string {
	return template("metrics: [" + strings.Replace(metric("m", ""), "query: up", "query: '"+query+"'", 1) + "]")
}

func TestWhatAQueryNames(t *testing.T) {
	istio := func(query string) string { return onIstio(inline, asking(query)) }
	sameName := func(query string) string { return strings.ReplaceAll(istio(query), "web-next", "web-canary") }
	nginx := func(query string) string {
		return routed("nginx: {stableIngresses: [site, shop]}", inline, asking(query))
	}
	smi := func(query string) string {
		return routed("smi: {rootService: front}", inline, asking(query), service("front", "", "ports: [{port: 80}]"))
	}
	subsets := func(query string) string {
		return strings.Replace(samples(t)["istio-subsets"], "steps: [{setWeight: 10}, {pause: {}}]", inline, 1) +
			"---\n" + asking(query)
	}
	unrouted := func(query string) string {
		return rollout("strategy: {blueGreen: {activeService: web, previewService: web-next, "+
			"prePromotionAnalysis: {templates: [{templateName: t}]}}}", asking(query))
	}
	worker := func(query string) string {
		app, _, _ := strings.Cut(rollout("strategy: {canary: {"+inline+"}}"), "\n---\n")
		return app + "\n---\n" + asking(query)
	}
	for _, c := range []struct {
		app                     func(string) string
		query, differs, becomes string
	}{
		{app: subsets, query: `up{destination_service="cart.shop.svc"}`, differs: "cart, which had both sides"},
		{app: subsets, query: `up{job=~"cart|till"}`, differs: "cart, which had both sides"},
		{app: subsets, query: `up{app="cart"}`},
		{app: smi, query: `up{dst="front.shop"}`, differs: "front, which had both sides"},
		{app: istio, query: `up{job="web"}`, differs: "may now go to web-primary"},
		{app: istio, query: `up{exported_service="shop-web-80@kubernetescrd"}`, differs: "may now go to web-primary"},
		{app: istio, query: `up{job="pods", app="web"}`},
		{app: istio, query: `up{destination_service=~"web-next|web-next.shop"}`,
			becomes: `up{destination_service=~"web-canary|web-canary.shop"}`},
		{app: istio, query: `up{job="web-next"}`, differs: "seems to name Service web-next"},
		{app: istio, query: `a{dst_service="web-next"} / b{service="web-next"}`, differs: "seems to name Service",
			becomes: `a{dst_service="web-canary"} / b{service="web-next"}`},
		{app: sameName, query: `up{service="web-canary"}`, differs: "seems to need a scrape"},
		{app: sameName, query: `up{destination_service_name="web-canary"}`},
		{app: sameName, query: `up{service="shop-web-canary-80@kubernetescrd"}`},
		{app: unrouted, query: `up{job="web-next"} / up{job="web"}`},
		{app: nginx, query: `up{ingress="web-shop-canary"}`, differs: "Argo's Ingress web-shop-canary"},
		{app: nginx, query: `up{ingress=~"web-site-.*"}`, differs: "Argo's Ingress web-site-canary"},
		{app: nginx, query: `up{ingress="site", canary!=""}`},
		{app: unrouted, query: `1 + rollout_info_replicas_desired`, differs: "reads rollout_info_replicas_desired"},
		{app: unrouted, query: `feature_rollout_info`},
		{app: worker, query: `up{job="web"} / up{job="web-canary"}`},
		{app: worker, query: `rollout_phase`, differs: "reads rollout_phase"},
		{app: unrouted, query: `sum by (rollouts_pod_template_hash) (up)`, differs: "spec.query of the resulting"},
	} {
		t.Run(c.query, func(t *testing.T) {
			result := convert(t, c.app(c.query))
			assertDiffers(t, result, c.differs)
			if c.becomes == "" {
				c.becomes = c.query
			}
			assert.Equal(t, "query", specOf(t, result, "MetricTemplate")["query"], any(c.becomes))
		})
	}
}

func TestWhatAWebMetricNames(t *testing.T) {
	const post = "url: 'http://judge/', method: POST, "
	for _, c := range []struct{ web, differs, becomes string }{
		{web: "url: 'http://web-next/ok'", becomes: "/ok"},
		{web: "url: 'http://judge/?dst_service=web-next&n=1'", becomes: "/?dst_service=web-canary&n=1"},
		{web: "url: 'http://judge/errors/web-next'", differs: "seems to name Service web-next"},
		{web: post + "jsonBody: {dst_service: web-next}", becomes: `{"dst_service":"web-canary"}`},
		{web: post + "jsonBody: {service: web}", differs: "may now go to web-primary"},
		{web: post + "body: rollout_info", differs: "reads rollout_info"},
	} {
		result := convert(t, onIstio(inline, template("metrics: [{name: m, interval: 30s, count: 2, "+
			"successCondition: result < 1, provider: {web: {jsonPath: '{$.n}', "+c.web+"}}}]")))
		assertDiffers(t, result, c.differs)
		assert.Contains(t, fmt.Sprint(specOf(t, result, "MetricTemplate")["query"]), c.becomes)
	}
}

// assertDiffers wants one difference with some words in it, or none if there are no words.
func assertDiffers(t *testing.T, result Result, words string) {
	t.Helper()
	if result.Differences() != min(len(words), 1) || !strings.Contains(said(result), words) {
		t.Errorf("want %q, but it said:\n%s", words, said(result))
	}
}
