package gatewayapi

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// serviceRoute translates spec.service into a route with no rules, and the rule with no backends that they
// all start from. It reports what it cannot translate as it goes, so that Check and Render cannot disagree.
func serviceRoute(service *v1beta1.CanaryService, r *router.Report) (gatewayv1.HTTPRouteSpec, gatewayv1.HTTPRouteRule) {
	if len(service.GatewayRefs) == 0 {
		r.Block(fmt.Errorf("spec.service.gatewayRefs is missing, and provider %s needs it: name the Gateway that the "+
			"route attaches to", r.Provider))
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
		Namespace:   router.UnlessZero(gatewayv1.Namespace(ref.Namespace)),
		SectionName: router.UnlessZero(gatewayv1.SectionName(ref.SectionName)),
		Port:        router.UnlessZero(ref.Port),
	}
}

func backendRef(ref v1beta1.BackendReference) gatewayv1.BackendObjectReference {
	return gatewayv1.BackendObjectReference{
		Group:     new(gatewayv1.Group(ref.Group)),
		Kind:      new(gatewayv1.Kind(cmp.Or(ref.Kind, "Service"))),
		Name:      gatewayv1.ObjectName(ref.Name),
		Namespace: router.UnlessZero(gatewayv1.Namespace(ref.Namespace)),
		Port:      router.UnlessZero(ref.Port),
	}
}

// stringsAs converts a list and drops its repeats, which the CRD refuses in its sets.
func stringsAs[T ~string](values []string) []T {
	var converted []T
	for _, value := range router.Distinct(values) {
		converted = append(converted, T(value))
	}
	return converted
}

// routeMatches blocks on any condition that it cannot express, since dropping one would widen the route.
func routeMatches(matches []v1beta1.RouteMatch, r *router.Report) []gatewayv1.HTTPRouteMatch {
	if len(matches) == 0 {
		return []gatewayv1.HTTPRouteMatch{{Path: pathMatch(v1beta1.StringMatch{})}}
	}
	translated := make([]gatewayv1.HTTPRouteMatch, len(matches))
	for i, match := range matches {
		path := fmt.Sprintf("spec.service.match[%d].", i)
		if match.Name != "" {
			r.Ignored(path + "name")
		}
		translated[i] = routeMatch(match, func(field, remedy string) {
			r.Block(fmt.Errorf("%s%s cannot be expressed in an HTTPRoute: %s", path, field, remedy))
		})
	}
	return translated
}

func routeMatch(match v1beta1.RouteMatch, refuse func(field, remedy string)) gatewayv1.HTTPRouteMatch {
	for _, field := range router.SetFields(match, "name", "uri", "method", "headers", "queryParams") {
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

func routeFilters(service *v1beta1.CanaryService, r *router.Report) []gatewayv1.HTTPRouteFilter {
	var filters []gatewayv1.HTTPRouteFilter
	if headers := service.Headers; headers != nil {
		if edit := headerFilter(headers.Request); edit != nil {
			filters = append(filters, gatewayv1.HTTPRouteFilter{
				Type: gatewayv1.HTTPRouteFilterRequestHeaderModifier, RequestHeaderModifier: edit,
			})
		}
		if edit := headerFilter(headers.Response); edit != nil {
			filters = append(filters, gatewayv1.HTTPRouteFilter{
				Type: gatewayv1.HTTPRouteFilterResponseHeaderModifier, ResponseHeaderModifier: edit,
			})
		}
	}
	if rewrite := rewriteFilter(service.Rewrite); rewrite != nil {
		filters = append(filters,
			gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: rewrite})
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
	if edits == nil || len(router.SetFields(*edits)) == 0 {
		return nil
	}
	return &gatewayv1.HTTPHeaderFilter{
		Add: sortedHeaders(edits.Add), Set: sortedHeaders(edits.Set), Remove: router.Distinct(edits.Remove),
	}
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
	filter := &gatewayv1.HTTPURLRewriteFilter{Hostname: router.UnlessZero(gatewayv1.PreciseHostname(rewrite.Authority))}
	switch {
	case rewrite.URI == "":
	case rewrite.Type == string(gatewayv1.PrefixMatchHTTPPathModifier):
		filter.Path = &gatewayv1.HTTPPathModifier{
			Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: new(rewrite.URI),
		}
	default:
		filter.Path = &gatewayv1.HTTPPathModifier{
			Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: new(rewrite.URI),
		}
	}
	return filter
}

func corsFilter(policy *v1beta1.CORSPolicy, r *router.Report) *gatewayv1.HTTPCORSFilter {
	if policy == nil || len(router.SetFields(*policy)) == 0 {
		return nil
	}
	if len(policy.AllowOrigins) > 0 {
		r.Note("spec.service.corsPolicy.allowOrigins has no effect with provider %s: list the origins in allowOrigin",
			r.Provider)
	}
	return &gatewayv1.HTTPCORSFilter{
		AllowOrigins:     stringsAs[gatewayv1.CORSOrigin](policy.AllowOrigin),
		AllowMethods:     stringsAs[gatewayv1.HTTPMethodWithWildcard](policy.AllowMethods),
		AllowHeaders:     stringsAs[gatewayv1.HTTPHeaderName](policy.AllowHeaders),
		ExposeHeaders:    stringsAs[gatewayv1.HTTPHeaderName](policy.ExposeHeaders),
		AllowCredentials: router.UnlessZero(policy.AllowCredentials),
		MaxAge:           corsMaxAge(policy.MaxAge, r),
	}
}

// defaultCORSMaxAge is the number of seconds that the CRD would fill in.
const defaultCORSMaxAge = 5

// gatewayDuration is the form that the CRD accepts.
var gatewayDuration = regexp.MustCompile(`^([0-9]{1,5}(h|m|s|ms)){1,4}$`)

func routeTimeouts(service *v1beta1.CanaryService, r *router.Report) *gatewayv1.HTTPRouteTimeouts {
	timeout := func(field, text string) *gatewayv1.Duration {
		if text != "" && !gatewayDuration.MatchString(text) {
			r.Block(
				fmt.Errorf("spec.service.%s %q is not a Gateway API duration: use whole numbers of h, m, s and ms, "+
					"such as 1s500ms", field, text))
		}
		return router.UnlessZero(gatewayv1.Duration(text))
	}
	return router.UnlessZero(gatewayv1.HTTPRouteTimeouts{
		Request:        timeout("timeout", service.Timeout),
		BackendRequest: timeout("backendTimeout", service.BackendTimeout),
	})
}

func corsMaxAge(text string, r *router.Report) int32 {
	if text == "" {
		return defaultCORSMaxAge
	}
	seconds, ok := router.ParseSeconds(text)
	if !ok {
		r.Note("spec.service.corsPolicy.maxAge %q is not a duration, so %ds is used: write it like 10m, 24h or 7d",
			text, defaultCORSMaxAge)
		return defaultCORSMaxAge
	}
	return int32(min(max(seconds, 1), math.MaxInt32))
}
