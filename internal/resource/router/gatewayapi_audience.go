package router

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// audienceOf translates analysis.match. It fails on any condition that it
// cannot express, since dropping one would send the canary more users than were meant.
func audienceOf(c *v1beta1.Canary, r *report) (audience []gatewayv1.HTTPRouteMatch, ok bool) {
	ok = true
	for i, match := range c.Spec.Analysis.Match {
		audience = append(audience, audienceMatch(match, func(field, remedy string) {
			r.refuse(c, "spec.analysis.match[%d]%s cannot be expressed in an HTTPRoute: %s", i, field, remedy)
			ok = false
		}))
	}
	return audience, ok
}

func audienceMatch(match v1beta1.AnalysisMatch, refuse func(field, remedy string)) gatewayv1.HTTPRouteMatch {
	if len(setFields(match)) == 0 {
		refuse("", "it has no condition, so add one or remove the entry")
	}
	for _, field := range setFields(match, "headers", "queryParams") {
		refuse("."+field, "match only on headers and queryParams")
	}
	check := func(field, name, value string) {
		switch {
		case !token.MatchString(name) || len(name) > maxNameLength:
			refuse(field+name, "use a name that is valid for a header")
		case value == "":
			refuse(field+name, "give a value that is not empty")
		}
	}
	var translated gatewayv1.HTTPRouteMatch
	for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
		kind, value := textMatch[gatewayv1.HeaderMatchType](match.Headers[name])
		check(".headers.", name, value)
		if testsHeader(translated, name) { // A gateway would heed only the first.
			refuse(".headers."+name, "name each header once, whatever its case")
		}
		translated.Headers = append(translated.Headers,
			gatewayv1.HTTPHeaderMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(name), Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(match.QueryParams)) {
		test := match.QueryParams[name]
		kind, value := textMatch[gatewayv1.QueryParamMatchType](v1beta1.HeaderMatch{Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex})
		check(".queryParams.", name, value)
		translated.QueryParams = append(translated.QueryParams,
			gatewayv1.HTTPQueryParamMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(name), Value: value})
	}
	return translated
}

// textMatch anchors its patterns at both ends, since some gateways search a value and others match the whole of it.
func textMatch[Type ~string](match v1beta1.HeaderMatch) (Type, string) {
	switch {
	case match.Prefix != "":
		match.Regex = "^" + regexp.QuoteMeta(match.Prefix) + ".*$"
	case match.Suffix != "":
		match.Regex = "^.*" + regexp.QuoteMeta(match.Suffix) + "$"
	}
	return valueMatch[Type](v1beta1.StringMatch{Exact: match.Exact, Regex: match.Regex})
}

// pairings pairs each entry of the audience with each match of the service. As in
// Flagger, the entry's headers and query parameters replace the service's. That can leave a pair with
// fewer conditions than the fallback rule, so while the canary is in use, a fuller twin is added to outrank it.
func pairings(audience, service []gatewayv1.HTTPRouteMatch, inUse bool) []gatewayv1.HTTPRouteMatch {
	var pairs []gatewayv1.HTTPRouteMatch
	for _, entry := range audience {
		for _, match := range service {
			pair := match
			if len(entry.Headers) > 0 {
				pair.Headers = entry.Headers
			}
			if len(entry.QueryParams) > 0 {
				pair.QueryParams = entry.QueryParams
			}
			pairs = append(pairs, pair)
			if inUse && cmp.Or(len(pair.Headers)-len(match.Headers), len(pair.QueryParams)-len(match.QueryParams)) < 0 {
				pairs = append(pairs, filledFrom(pair, match))
			}
		}
	}
	return pairs
}

// filledFrom adds to pair the conditions of match on names that it does not test yet.
func filledFrom(pair, match gatewayv1.HTTPRouteMatch) gatewayv1.HTTPRouteMatch {
	filled := *pair.DeepCopy()
	for _, header := range match.Headers {
		if !testsHeader(pair, string(header.Name)) {
			filled.Headers = append(filled.Headers, header)
		}
	}
	for _, param := range match.QueryParams {
		if !slices.ContainsFunc(pair.QueryParams, func(p gatewayv1.HTTPQueryParamMatch) bool { return p.Name == param.Name }) {
			filled.QueryParams = append(filled.QueryParams, param)
		}
	}
	return filled
}

func testsHeader(match gatewayv1.HTTPRouteMatch, name string) bool {
	return slices.ContainsFunc(match.Headers, func(h gatewayv1.HTTPHeaderMatch) bool { return strings.EqualFold(string(h.Name), name) })
}
