// Package gloo splits traffic with Gloo's RouteTable.
package gloo

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/envoy"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Provider is a value of spec.provider.
const Provider = "gloo"

var (
	routeTableKind = router.NewKind("gateway.solo.io", "v1", "RouteTable", "routetables")
	upstreamKind   = router.Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "gloo.solo.io", Version: "v1", Kind: "Upstream"},
		Resource:         "upstreams",
		CredentialsField: "sslConfig",
	}

	// upstreamSettings are the fields that both sides take from spec.upstreamRef.
	upstreamSettings = []string{
		"labels", "sslConfig", "circuitBreakers", "connectionConfig", "loadBalancerConfig", "useHttp2",
		"initialStreamWindowSize", "initialConnectionWindowSize", "httpProxyHostname",
	}
)

// Router makes an Upstream for each side, and a RouteTable for the user's VirtualService to delegate to.
type Router struct{}

type tableSpec struct {
	Routes []tableRoute `json:"routes"`
}

type tableRoute struct {
	InheritablePathMatchers bool           `json:"inheritablePathMatchers"`
	Matchers                []routeMatcher `json:"matchers,omitempty"`
	Action                  struct {
		Multi struct {
			Destinations []weightedDestination `json:"destinations"`
		} `json:"multi"`
	} `json:"routeAction"`
}

type routeMatcher struct {
	Headers         []valueMatch `json:"headers,omitempty"`
	QueryParameters []valueMatch `json:"queryParameters,omitempty"`
}

type valueMatch struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Regex bool   `json:"regex,omitempty"`
}

type weightedDestination struct {
	Destination struct {
		Upstream v1beta1.CrossNamespaceObjectReference `json:"upstream"`
	} `json:"destination"`
	Weight int32 `json:"weight"`
}

type kubeService struct {
	Name      string            `json:"serviceName"`
	Namespace string            `json:"serviceNamespace"`
	Port      int32             `json:"servicePort"`
	Selector  map[string]string `json:"selector,omitempty"`
}

func (Router) Kinds() []router.Kind { return []router.Kind{upstreamKind, routeTableKind} }

func (Router) Features() router.Features { return router.Features{Splits: true, Matches: true} }

// Render returns the Upstreams first, since Gloo's webhook can refuse a route to one that does not exist.
func (Router) Render(in router.Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, router.ErrNoService
	}
	settings, err := sharedSettings(in)
	if err != nil {
		return nil, err
	}
	var spec tableSpec
	if audience := envoy.Audience(c, &router.Report{}); len(audience) > 0 {
		spec.Routes = append(spec.Routes, routeFor(c, audience, in.Traffic.CanaryWeight))
	}
	spec.Routes = append(spec.Routes, routeFor(c, nil, envoy.OthersWeight(in)))
	return []*unstructured.Unstructured{
		upstreamFor(in, router.PrimarySide, settings), upstreamFor(in, router.CanarySide, settings),
		router.ApexObject(in, routeTableKind, spec),
	}, nil
}

func sharedSettings(in router.Input) (map[string]any, error) {
	ref := in.Canary.Spec.UpstreamRef
	if ref == nil {
		return nil, nil
	}
	upstream, err := router.Referenced(in, "spec.upstreamRef", upstreamKind, cmp.Or(ref.Namespace, in.Canary.Namespace),
		ref.Name)
	if err != nil {
		return nil, err
	}
	settings := fields.Map(upstream.Object, "spec")
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !slices.Contains(upstreamSettings, key) })
	return settings, nil
}

func upstreamFor(in router.Input, s router.Side, settings map[string]any) *unstructured.Unstructured {
	c := in.Canary
	service := kubeService{Name: s.Service(c), Namespace: c.Namespace, Port: c.Spec.Service.Port}
	if in.SelectorKey != "" {
		service.Selector = map[string]string{in.SelectorKey: s.Workload(in.SelectorValue)}
	}
	spec := map[string]any{"kube": fields.Encode(&service)}
	maps.Copy(spec, settings)
	return router.NewObject(upstreamKind, c.Namespace, upstreamName(c, s), spec).DeepCopy()
}

func upstreamName(c *v1beta1.Canary, s router.Side) string {
	return fmt.Sprintf("%s-%supstream-%d", c.Namespace, s.Service(c), c.Spec.Service.Port)
}

// routeFor has a matcher for each entry of the audience, and a request needs to pass only one.
func routeFor(c *v1beta1.Canary, audience []router.Conditions, canaryWeight int32) tableRoute {
	translate := func(tests []router.Condition) (translated []valueMatch) {
		for _, test := range tests {
			translated = append(translated, valueMatch{Name: test.Name, Value: test.Value, Regex: test.Regex})
		}
		return translated
	}
	route := tableRoute{InheritablePathMatchers: true}
	for _, entry := range audience {
		route.Matchers = append(route.Matchers,
			routeMatcher{Headers: translate(entry.Headers), QueryParameters: translate(entry.QueryParams)})
	}
	for _, b := range router.Backends(c, canaryWeight) {
		destination := weightedDestination{Weight: b.Weight}
		destination.Destination.Upstream.Name, destination.Destination.Upstream.Namespace = upstreamName(c,
			b.Side), c.Namespace
		route.Action.Multi.Destinations = append(route.Action.Multi.Destinations, destination)
	}
	return route
}

func (g Router) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: Provider}
	r.WholeService(c, "move it to your VirtualService")
	r.References(c, "upstreamRef")
	r.Analysis(c, g.Features())
	envoy.Audience(c, &r)
	return r.Found
}

// Pending holds only for a rejection. Gloo's status names no generation, so its acceptance may be of an earlier one.
func (Router) Pending(live *unstructured.Unstructured) string {
	status := fields.Map(live.Object, "status")
	// Old versions have only the first.
	reports, byInstallation := []map[string]any{status}, fields.Map(status, "statuses")
	for _, namespace := range slices.Sorted(maps.Keys(byInstallation)) {
		reports = append(reports, fields.Map(byInstallation, namespace))
	}
	for _, verdict := range reports {
		// The state is a protobuf enum, which some versions write as its number.
		if state := verdict["state"]; state == "Rejected" || state == int64(2) {
			reason, _ := verdict["reason"].(string)
			return fmt.Sprintf("%s is not accepted by Gloo: %s", router.NameOf(live),
				cmp.Or(reason, "it gives no reason"))
		}
	}
	return ""
}

func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return envoy.Series(c, func(s router.Side) string {
		return regexp.QuoteMeta(c.Namespace+"-"+s.Service(c)) + "upstream-[0-9]+_" + regexp.QuoteMeta(c.Namespace)
	})
}
