package router

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/promql/parser"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const abTest = `analysis: {match: [{headers: {X-A: {exact: b}, x-c: {prefix: d.}}}, {queryParams: {q: {regex: "e|f"}}}]}`

// brieflyRecorded has the routers whose shapes vary so little that one golden file will do, each with
// what it is to lay over the minimal Canary. Those with nothing are recorded by another's file.
var brieflyRecorded = map[string]string{
	apisixProvider:         `routeRef: {name: web}`,
	contourProvider:        `service: {match: [{uri: {prefix: /a}}], timeout: 5s, retries: {retryOn: "5xx, reset"}}, ` + abTest,
	gatewayAPIBetaProvider: `service: {gatewayRefs: [{name: public}], timeout: 5s}`,
	glooProvider:           `upstreamRef: {name: web}, ` + abTest,
	kumaProvider:           `service: {apex: {labels: {team: checkout}}}`,
	kumaHTTPProvider:       abTest,
	nginxProvider:          `ingressRef: {name: front}`,
	linkerdProvider:        `service: {match: [{uri: {prefix: /}}], headless: true}`,
	osmProvider:            `service: {hosts: [web.shop]}`,
	ReplicasProvider:       abTest,
	skipperProvider:        `ingressRef: {name: front}`,
	"smi:v1alpha1":         "",
	"smi:v1alpha2":         "",
	"smi:v1alpha3":         `service: {gateways: [public]}`,
}

// meshed is as edited, for a Canary that names no Gateway.
func meshed(t *testing.T, spec string) *v1beta1.Canary {
	t.Helper()
	c := edited(t, spec)
	if !strings.Contains(spec, "gatewayRefs") {
		c.Spec.Service.GatewayRefs = nil
	}
	return c
}

func TestBriefGolden(t *testing.T) {
	for provider, spec := range brieflyRecorded {
		if spec != "" {
			got := describe(t, routers[provider], meshed(t, spec), []Traffic{{CanaryWeight: 30}})
			assertGolden(t, "testdata/brief/"+strings.ReplaceAll(provider, ":", "-")+".golden.yaml", got)
		}
	}
}

func TestAMatchThatCannotBeExpressedKeepsEveryoneOnThePrimary(t *testing.T) {
	for _, provider := range []string{contourProvider, glooProvider, kumaHTTPProvider} {
		router := routers[provider]
		resting := render(t, router, meshed(t, ""), Traffic{})
		for _, entry := range []string{`{}`, `{sourceLabels: {app: a}}`, `{headers: {x-a: {regex: "("}}}`, `{queryParams: {q: {exact: ""}}}`} {
			c := meshed(t, `analysis: {match: [{headers: {x-b: {exact: c}}}, `+entry+`]}`)
			if got := verdicts(router, c); !strings.HasPrefix(got, "blocks match[1]") {
				t.Errorf("%s with %s: got %q", provider, entry, got)
			}
			if diff := cmp.Diff(resting, render(t, router, c, Traffic{CanaryWeight: 100})); diff != "" {
				t.Errorf("%s with %s: %s", provider, entry, diff)
			}
		}
	}
}

func TestVendorsVerdictsOnARoute(t *testing.T) {
	for _, c := range []struct{ provider, status, want string }{
		{contourProvider, `{currentStatus: NotReconciled}`, ""},
		{contourProvider, `{conditions: [{type: Valid, status: "True", observedGeneration: 2}]}`, ""},
		{contourProvider, `{conditions: [{type: Valid, status: "True", observedGeneration: 1}]}`, "has a change that Contour has not accepted yet"},
		{contourProvider, `{conditions: [{type: Valid, status: "False", message: see errors, errors: [{message: it is orphaned}]}]}`, "is not accepted by Contour: it is orphaned"},
		{apisixProvider, `{conditions: [{type: Accepted, status: "True", observedGeneration: 2}, {type: ResourcesAvailable, status: "False"}]}`, ""},
		{apisixProvider, `{conditions: [{type: ResourcesAvailable, status: "False", message: no port}]}`, "is not accepted by APISIX: no port"},
		{glooProvider, `{statuses: {gloo-system: {state: Warning, reason: no endpoints}}}`, ""},
		{glooProvider, `{statuses: {a: {state: 1}, b: {state: Rejected, reason: bad regex}}}`, "is not accepted by Gloo: bad regex"},
		{glooProvider, `{state: 2}`, "is not accepted by Gloo: it gives no reason"},
	} {
		live := parseObjects(t, `{kind: Route, metadata: {name: web, namespace: shop, generation: 2}, status: `+c.status+`}`)[0]
		if got := strings.TrimPrefix(routers[c.provider].Pending(live), "Route shop/web "); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.provider, c.status, got, c.want)
		}
	}
}

func renderWith(t *testing.T, router Router, c *v1beta1.Canary, existing string) ([]*unstructured.Unstructured, error) {
	t.Helper()
	return router.Render(Input{Canary: c, Cluster: parseObjects(t, existing)})
}

func TestUnfitObjectsOfTheUserAreNamed(t *testing.T) {
	const (
		route   = `{apiVersion: apisix.apache.org/v2, kind: ApisixRoute, metadata: {name: a, namespace: shop}, spec: `
		ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, namespace: shop}, spec: `
	)
	for _, c := range []struct{ provider, object, want string }{
		{apisixProvider, route + `{}}`, "ApisixRoute shop/a has no http rule whose backend is Service web"},
		{apisixProvider, route + `{http: [{name: r, backends: [{serviceName: web}, {serviceName: b}]}]}}`, "rule r of ApisixRoute shop/a has other backends"},
		{apisixProvider, route + `{http: [{name: r, backends: [{serviceName: web}], upstreams: [{name: b}]}]}}`, "has other backends"},
		{skipperProvider, ingress + `{rules: [{host: a}]}}`, "Ingress shop/a has no path whose backend is Service web"},
		{skipperProvider, ingress + `{rules: [{http: {paths: [{path: /, backend: {service: {name: web}}}, {path: /, backend: {service: {name: b}}}]}}]}}`, "shares path /"},
		{glooProvider, route + `{}}`, "Upstream shop/a does not exist"},
	} {
		_, err := renderWith(t, routers[c.provider], meshed(t, `routeRef: {name: a}, ingressRef: {name: a}, upstreamRef: {name: a}`), c.object)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.provider, err, c.want)
		}
	}
}

func TestTrafficRoutesOfTwoNamespacesDoNotShareAName(t *testing.T) {
	route := func(name, destination string) string {
		return `{apiVersion: kuma.io/v1alpha1, kind: TrafficRoute, metadata: {name: ` + name + `}, spec: {destinations: [{match: {kuma.io/service: ` + destination + `}}]}}`
	}
	for existing, want := range map[string]string{
		route("web", "web_shop_svc_8080"):    "web",
		route("web", "web_blog_svc_80"):      "web.shop",
		route("web.shop", "web_shop_svc_80"): "web.shop",

		route("web", "web_shop_svc_80}}, {match: {kuma.io/service: web_blog_svc_80"): "web.shop",
	} {
		if objects, err := renderWith(t, kuma{}, meshed(t, ""), existing); err != nil || objects[0].GetName() != want {
			t.Errorf("beside %s: got %v, %v, want %s", existing, objects, err, want)
		}
	}
}

func TestSkippersCopyRestsUnlessTheTargetIsAService(t *testing.T) {
	for kind, want := range map[string]string{"Deployment": "False() && ", "Service": "Weight(100) && "} {
		copied := render(t, skipper{}, meshed(t, `ingressRef: {name: front}, targetRef: {kind: `+kind+`}`), Traffic{})[0]
		if got := copied.GetAnnotations()[skipperPredicate]; !strings.HasPrefix(got, want) {
			t.Errorf("for a %s, the predicate is %s", kind, got)
		}
	}
}

func TestFlagsReachTheRoutes(t *testing.T) {
	router, err := Lookup("smi:v1alpha1:istio")
	if err != nil {
		t.Fatal(err)
	}
	c := meshed(t, `service: {gateways: [public, mesh]}`)
	if got := render(t, router, c, Traffic{})[0].GetAnnotations()[istioGatewaysAnnotation]; got != `["public","mesh"]` || len(router.Check(c)) > 0 {
		t.Errorf("the gateways are %s, and Check says %v", got, router.Check(c))
	}
	proxies, err := contour{}.Render(Input{Canary: c, Settings: Settings{IngressClass: "edge"}})
	if err != nil || kube.Field(proxies[0].Object, "spec")["ingressClassName"] != "edge" {
		t.Errorf("got %v, %v", proxies, err)
	}
	for flag, want := range map[string]string{"smi:v1alpha1:linkerd": "response_total", "linkerd": "response_total", "gloo:x": "envoy_cluster"} {
		if query, _ := builtin(Measuring(contour{}, flag, c), c, v1beta1.RequestSuccessRateMetric); !strings.Contains(query, want) {
			t.Errorf("with -mesh-provider=%s, the check is %s", flag, query)
		}
	}
}

// The values are spelled as each vendor's source builds them.
func TestSeriesTellTheSidesApart(t *testing.T) {
	c := meshed(t, `targetRef: {name: my-app}, service: {name: my-web}, ingressRef: {name: my.front}`)
	for _, want := range []struct {
		router                 Router
		label, canary, primary string
	}{
		{contour{}, "envoy_cluster_name", "shop_my-web-canary_80", "shop_my-web-primary_80"},
		{gloo{}, "envoy_cluster_name", "shop-my-web-canaryupstream-80_shop", "shop-my-web-primaryupstream-80_shop"},
		{kuma{}, "service", "my-web-canary_shop_svc_80", "my-web_shop_svc_80"},
		{kumaHTTP{}, "envoy_cluster_name", "default_my-web-canary_shop__msvc_80", "kri_msvc_default_east_shop_my-web-primary_http"},
		{routers[linkerdProvider], "deployment", "my-app", "my-app-primary"},
		{routers[osmProvider], "destination_name", "my_app", "my_app_primary"},
		{skipper{}, "route", "kube_shop__my_front_canary__a_example_____my_web_canary", "kube_shop__my_front_canary__a_example_____my_web_primary"},
		{Knative{Latest: "web-00002", Primary: "web-00001"}, "envoy_cluster_name", "shop/web-00002", "shop/web-00001"},
	} {
		selects := func(side Counters, value string) bool {
			matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(side[0].Requests[0])
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range matchers {
				if m.Name == want.label {
					return regexp.MustCompile("^(?:" + m.Value + ")$").MatchString(value)
				}
			}
			return false
		}
		series, _ := want.router.Series(c)
		canary, primary, _ := series.Counters()
		if !selects(canary, want.canary) || selects(canary, want.primary) || !selects(primary, want.primary) || selects(primary, want.canary) {
			t.Errorf("%s and %s do not tell %s from %s",
				canary[0].Requests[0], primary[0].Requests[0], want.canary, want.primary)
		}
	}
}
