package router

import (
	"maps"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func routeFilters(service *v1beta1.CanaryService, r *report) []gatewayv1.HTTPRouteFilter {
	var filters []gatewayv1.HTTPRouteFilter
	if headers := service.Headers; headers != nil {
		if edit := headerFilter(headers.Request); edit != nil {
			filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestHeaderModifier, RequestHeaderModifier: edit})
		}
		if edit := headerFilter(headers.Response); edit != nil {
			filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterResponseHeaderModifier, ResponseHeaderModifier: edit})
		}
	}
	if rewrite := rewriteFilter(service.Rewrite); rewrite != nil {
		filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: rewrite})
	}
	for _, mirror := range service.Mirror {
		filters = append(filters, gatewayv1.HTTPRouteFilter{
			Type:          gatewayv1.HTTPRouteFilterRequestMirror,
			RequestMirror: &gatewayv1.HTTPRequestMirrorFilter{BackendRef: backendRef(mirror.BackendRef)},
		})
	}
	if cors := corsFilter(service.CORSPolicy, r); cors != nil {
		filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterCORS, CORS: cors})
	}
	return filters
}

func headerFilter(edits *v1beta1.HeaderOperations) *gatewayv1.HTTPHeaderFilter {
	if edits == nil || len(setFields(*edits)) == 0 {
		return nil
	}
	return &gatewayv1.HTTPHeaderFilter{Add: sortedHeaders(edits.Add), Set: sortedHeaders(edits.Set), Remove: distinct(edits.Remove)}
}

func sortedHeaders(values map[string]string) []gatewayv1.HTTPHeader {
	var headers []gatewayv1.HTTPHeader
	for _, name := range slices.Sorted(maps.Keys(values)) {
		headers = append(headers, gatewayv1.HTTPHeader{Name: gatewayv1.HTTPHeaderName(name), Value: values[name]})
	}
	return headers
}

func rewriteFilter(rewrite *v1beta1.HTTPRewrite) *gatewayv1.HTTPURLRewriteFilter {
	if rewrite == nil || (rewrite.URI == "" && rewrite.Authority == "") {
		return nil
	}
	filter := &gatewayv1.HTTPURLRewriteFilter{Hostname: unlessZero(gatewayv1.PreciseHostname(rewrite.Authority))}
	switch {
	case rewrite.URI == "":
	case rewrite.Type == string(gatewayv1.PrefixMatchHTTPPathModifier):
		filter.Path = &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: new(rewrite.URI)}
	default:
		filter.Path = &gatewayv1.HTTPPathModifier{Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: new(rewrite.URI)}
	}
	return filter
}

func corsFilter(policy *v1beta1.CORSPolicy, r *report) *gatewayv1.HTTPCORSFilter {
	if policy == nil || len(setFields(*policy)) == 0 {
		return nil
	}
	if len(policy.AllowOrigins) > 0 {
		r.note("spec.service.corsPolicy.allowOrigins has no effect with provider %s: list the origins in allowOrigin", r.provider)
	}
	return &gatewayv1.HTTPCORSFilter{
		AllowOrigins:     stringsAs[gatewayv1.CORSOrigin](policy.AllowOrigin),
		AllowMethods:     stringsAs[gatewayv1.HTTPMethodWithWildcard](policy.AllowMethods),
		AllowHeaders:     stringsAs[gatewayv1.HTTPHeaderName](policy.AllowHeaders),
		ExposeHeaders:    stringsAs[gatewayv1.HTTPHeaderName](policy.ExposeHeaders),
		AllowCredentials: unlessZero(policy.AllowCredentials),
		MaxAge:           corsMaxAge(policy.MaxAge, r),
	}
}
