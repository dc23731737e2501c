package router

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// routeMatches blocks on any condition that it cannot express, since dropping one would widen the route.
func routeMatches(matches []v1beta1.RouteMatch, r *report) []gatewayv1.HTTPRouteMatch {
	if len(matches) == 0 {
		return []gatewayv1.HTTPRouteMatch{{Path: pathMatch(v1beta1.StringMatch{})}}
	}
	translated := make([]gatewayv1.HTTPRouteMatch, len(matches))
	for i, match := range matches {
		path := fmt.Sprintf("spec.service.match[%d].", i)
		if match.Name != "" {
			r.ignored(path + "name")
		}
		translated[i] = routeMatch(match, func(field, remedy string) {
			r.block(fmt.Errorf("%s%s cannot be expressed in an HTTPRoute: %s", path, field, remedy))
		})
	}
	return translated
}

func routeMatch(match v1beta1.RouteMatch, refuse func(field, remedy string)) gatewayv1.HTTPRouteMatch {
	for _, field := range setFields(match, "name", "uri", "method", "headers", "queryParams") {
		refuse(field, "match only on uri, method, headers and queryParams")
	}
	translated := gatewayv1.HTTPRouteMatch{Path: pathMatch(ptr.Deref(match.URI, v1beta1.StringMatch{}))}
	if method := match.Method; method != nil {
		if method.Exact == "" {
			refuse("method", "use exact, with one entry for each method")
		}
		translated.Method = new(gatewayv1.HTTPMethod(method.Exact))
	}
	for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
		kind, value := valueMatch[gatewayv1.HeaderMatchType](match.Headers[name])
		if value == "" {
			refuse("headers."+name, "use exact or regex")
		}
		translated.Headers = append(translated.Headers,
			gatewayv1.HTTPHeaderMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(name), Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(match.QueryParams)) {
		kind, value := valueMatch[gatewayv1.QueryParamMatchType](match.QueryParams[name])
		if value == "" {
			refuse("queryParams."+name, "use exact or regex")
		}
		translated.QueryParams = append(translated.QueryParams,
			gatewayv1.HTTPQueryParamMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(name), Value: value})
	}
	return translated
}

func pathMatch(uri v1beta1.StringMatch) *gatewayv1.HTTPPathMatch {
	kind, value := valueMatch[gatewayv1.PathMatchType](uri)
	if value == "" {
		kind, value = gatewayv1.PathMatchPathPrefix, cmp.Or(uri.Prefix, "/")
	}
	return &gatewayv1.HTTPPathMatch{Type: &kind, Value: &value}
}

// valueMatch translates the two forms that paths, headers and query parameters
// share. The value is empty for any other form.
func valueMatch[Type ~string](match v1beta1.StringMatch) (Type, string) {
	if match.Regex != "" {
		return "RegularExpression", match.Regex
	}
	return "Exact", match.Exact
}
