package router

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const gatewayAPIProvider = "gatewayapi:v1"

var httpRouteKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: gatewayv1.GroupName, Version: "v1", Kind: "HTTPRoute"},
	Resource:         "httproutes",
}

// gatewayAPI makes an HTTPRoute.
type gatewayAPI struct{}

func (gatewayAPI) Kinds() []Kind { return []Kind{httpRouteKind} }

func (gatewayAPI) Features() Features {
	return Features{Splits: true, Matches: true, Mirrors: true, Sticks: true}
}

func (gatewayAPI) Render(in Input) ([]*unstructured.Unstructured, error) {
	if in.Canary.Spec.Service == nil {
		return nil, errNoService
	}
	r := report{provider: gatewayAPIProvider}
	spec, base := serviceRoute(in.Canary.Spec.Service, &r)
	if err := r.err(); err != nil {
		return nil, err
	}
	spec.Rules = newRuleSet(in.Canary, base, &r).rules(in.Traffic)
	return apexObject(in, httpRouteKind, spec)
}

func (g gatewayAPI) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: gatewayAPIProvider}
	r.service(c, "hosts", "gatewayRefs", "match", "headers", "rewrite", "mirror", "corsPolicy", "timeout", "backendTimeout", "interceptorRef")
	if c.Spec.Service != nil {
		_, base := serviceRoute(c.Spec.Service, &r)
		newRuleSet(c, base, &r)
	}
	r.references(c)
	r.analysis(c, g.Features())
	return r.found
}

// serviceRoute translates spec.service into a route with no rules, and the rule with no backends that they
// all start from. It reports what it cannot translate as it goes, so that Check and Render cannot disagree.
func serviceRoute(service *v1beta1.CanaryService, r *report) (gatewayv1.HTTPRouteSpec, gatewayv1.HTTPRouteRule) {
	if len(service.GatewayRefs) == 0 {
		r.block(fmt.Errorf("spec.service.gatewayRefs is missing, and provider %s needs it: name the Gateway that the route attaches to", r.provider))
	}
	spec := gatewayv1.HTTPRouteSpec{Hostnames: stringsAs[gatewayv1.Hostname](service.Hosts)}
	for _, ref := range service.GatewayRefs {
		spec.ParentRefs = append(spec.ParentRefs, parentRef(ref))
	}
	return spec, gatewayv1.HTTPRouteRule{
		Matches:  routeMatches(service.Match, r),
		Filters:  routeFilters(service, r),
		Timeouts: routeTimeouts(service, r),
	}
}

func parentRef(ref v1beta1.GatewayReference) gatewayv1.ParentReference {
	group := gatewayv1.GroupName
	if ref.Group != nil {
		group = *ref.Group // An empty group is not the default: it means a Service.
	}
	return gatewayv1.ParentReference{
		Group:       new(gatewayv1.Group(group)),
		Kind:        new(gatewayv1.Kind(cmp.Or(ref.Kind, "Gateway"))),
		Name:        gatewayv1.ObjectName(ref.Name),
		Namespace:   unlessZero(gatewayv1.Namespace(ref.Namespace)),
		SectionName: unlessZero(gatewayv1.SectionName(ref.SectionName)),
		Port:        unlessZero(ref.Port),
	}
}

func backendRef(ref v1beta1.BackendReference) gatewayv1.BackendObjectReference {
	return gatewayv1.BackendObjectReference{
		Group:     new(gatewayv1.Group(ref.Group)),
		Kind:      new(gatewayv1.Kind(cmp.Or(ref.Kind, "Service"))),
		Name:      gatewayv1.ObjectName(ref.Name),
		Namespace: unlessZero(gatewayv1.Namespace(ref.Namespace)),
		Port:      unlessZero(ref.Port),
	}
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// stringsAs converts a list and drops its repeats, which the CRD refuses in its sets.
func stringsAs[T ~string](values []string) []T {
	var converted []T
	for _, value := range distinct(values) {
		converted = append(converted, T(value))
	}
	return converted
}
