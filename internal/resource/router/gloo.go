package router

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const glooProvider = "gloo"

var (
	routeTableKind = Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "gateway.solo.io", Version: "v1", Kind: "RouteTable"},
		Resource:         "routetables",
	}
	upstreamKind = Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "gloo.solo.io", Version: "v1", Kind: "Upstream"},
		Resource:         "upstreams",
	}

	// upstreamSettings are the fields that both sides take from spec.upstreamRef.
	upstreamSettings = []string{
		"labels", "sslConfig", "circuitBreakers", "connectionConfig", "loadBalancerConfig", "useHttp2",
		"initialStreamWindowSize", "initialConnectionWindowSize", "httpProxyHostname",
	}
)

// gloo makes an Upstream for each side, and a RouteTable for the user's VirtualService to delegate to.
type gloo struct{}

type glooSpec struct {
	Routes []glooRoute `json:"routes"`
}

type glooRoute struct {
	InheritablePathMatchers bool          `json:"inheritablePathMatchers"`
	Matchers                []glooMatcher `json:"matchers,omitempty"`
	Action                  struct {
		Multi struct {
			Destinations []glooDestination `json:"destinations"`
		} `json:"multi"`
	} `json:"routeAction"`
}

type glooMatcher struct {
	Headers         []glooTest `json:"headers,omitempty"`
	QueryParameters []glooTest `json:"queryParameters,omitempty"`
}

type glooTest struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Regex bool   `json:"regex,omitempty"`
}

type glooDestination struct {
	Destination struct {
		Upstream v1beta1.CrossNamespaceObjectReference `json:"upstream"`
	} `json:"destination"`
	Weight int32 `json:"weight"`
}

type glooService struct {
	Name      string            `json:"serviceName"`
	Namespace string            `json:"serviceNamespace"`
	Port      int32             `json:"servicePort"`
	Selector  map[string]string `json:"selector,omitempty"`
}

func (gloo) Kinds() []Kind { return []Kind{upstreamKind, routeTableKind} }

func (gloo) Features() Features { return Features{Splits: true, Matches: true} }

// Render returns the Upstreams first, since Gloo's webhook can refuse a route to one that does not exist.
func (gloo) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	settings, err := glooSettings(in)
	if err != nil {
		return nil, err
	}
	var spec glooSpec
	if audience := envoyAudience(c, &report{}); len(audience) > 0 {
		spec.Routes = append(spec.Routes, glooRouteFor(c, audience, in.Traffic.CanaryWeight))
	}
	spec.Routes = append(spec.Routes, glooRouteFor(c, nil, othersWeight(in)))
	table, err := apexObject(in, routeTableKind, spec)
	return append([]*unstructured.Unstructured{glooUpstream(in, primarySide, settings), glooUpstream(in, canarySide, settings)}, table...), err
}

func glooSettings(in Input) (map[string]any, error) {
	ref := in.Canary.Spec.UpstreamRef
	if ref == nil {
		return nil, nil
	}
	upstream, err := source(in, "spec.upstreamRef", upstreamKind, cmp.Or(ref.Namespace, in.Canary.Namespace), ref.Name)
	if err != nil {
		return nil, err
	}
	settings := kube.Field(upstream.Object, "spec")
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !slices.Contains(upstreamSettings, key) })
	return settings, nil
}

func glooUpstream(in Input, s side, settings map[string]any) *unstructured.Unstructured {
	c := in.Canary
	service := glooService{Name: s.service(c), Namespace: c.Namespace, Port: c.Spec.Service.Port}
	if in.SelectorKey != "" {
		service.Selector = map[string]string{in.SelectorKey: s.workload(in.SelectorValue)}
	}
	spec := map[string]any{"kube": kube.Encode(&service)}
	maps.Copy(spec, settings)
	return newObject(upstreamKind, c.Namespace, upstreamName(c, s), spec).DeepCopy()
}

func upstreamName(c *v1beta1.Canary, s side) string {
	return fmt.Sprintf("%s-%supstream-%d", c.Namespace, s.service(c), c.Spec.Service.Port)
}

// glooRouteFor has a matcher for each entry of the audience, and a request needs to pass only one.
func glooRouteFor(c *v1beta1.Canary, audience []envoyMatch, canaryWeight int32) glooRoute {
	translate := func(tests []envoyTest) (translated []glooTest) {
		for _, test := range tests {
			translated = append(translated, glooTest{Name: test.name, Value: test.value, Regex: test.regex})
		}
		return translated
	}
	route := glooRoute{InheritablePathMatchers: true}
	for _, entry := range audience {
		route.Matchers = append(route.Matchers, glooMatcher{Headers: translate(entry.headers), QueryParameters: translate(entry.queryParams)})
	}
	for i, b := range backends(c, canaryWeight) {
		destination := glooDestination{Weight: b.weight}
		destination.Destination.Upstream.Name, destination.Destination.Upstream.Namespace = upstreamName(c, []side{primarySide, canarySide}[i]), c.Namespace
		route.Action.Multi.Destinations = append(route.Action.Multi.Destinations, destination)
	}
	return route
}

func (g gloo) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: glooProvider}
	r.wholeService(c, "move it to your VirtualService")
	r.references(c, "upstreamRef")
	r.analysis(c, g.Features())
	envoyAudience(c, &r)
	return r.found
}

// Pending holds only for a rejection. Gloo's status names no generation, so its acceptance may be of an earlier one.
func (gloo) Pending(live *unstructured.Unstructured) string {
	status := kube.Field(live.Object, "status")
	reports, byInstallation := []map[string]any{status}, kube.Field(status, "statuses") // old versions have only the first
	for _, namespace := range slices.Sorted(maps.Keys(byInstallation)) {
		reports = append(reports, kube.Field(byInstallation, namespace))
	}
	for _, verdict := range reports {
		// The state is a protobuf enum, which some versions write as its number.
		if state := verdict["state"]; state == "Rejected" || state == int64(2) {
			reason, _ := verdict["reason"].(string)
			return fmt.Sprintf("%s is not accepted by Gloo: %s", nameOf(live), cmp.Or(reason, "it gives no reason"))
		}
	}
	return ""
}

func (g gloo) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(g.meters, c, envoyAdvice)
}

func (gloo) meters(c *v1beta1.Canary, s side) []meter {
	return envoyMeters("envoy_cluster_name",
		regexp.QuoteMeta(c.Namespace+"-"+s.service(c))+"upstream-[0-9]+_"+regexp.QuoteMeta(c.Namespace))
}
