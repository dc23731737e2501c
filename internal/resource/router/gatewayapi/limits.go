package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/resource/router"
)

// The limits of the HTTPRoute CRD.
const (
	// maxItems applies to rules, filters, added headers, and the headers and query parameters of a match.
	maxItems        = 16
	maxRuleMatches  = 64
	maxRouteMatches = 128
	maxHeaderLength = 4096
	maxQueryLength  = 1024
)

// splitRules spreads each rule's matches over as many copies of it as the CRD requires.
func splitRules(rules ...gatewayv1.HTTPRouteRule) (split []gatewayv1.HTTPRouteRule) {
	for _, rule := range rules {
		size := maxRuleMatches
		if slices.ContainsFunc(rule.Filters, replacesPrefix) {
			size = 1
		}
		for matches := range slices.Chunk(rule.Matches, size) {
			part := rule
			part.Matches = matches
			split = append(split, part)
		}
	}
	return split
}

func replacesPrefix(filter gatewayv1.HTTPRouteFilter) bool {
	return filter.URLRewrite != nil && filter.URLRewrite.Path != nil && filter.URLRewrite.Path.ReplacePrefixMatch != nil
}

// fits tries the largest routes of a run, so that none is first refused by the server halfway through.
func (s ruleSet) fits(r *router.Report) bool {
	analysis := s.canary.Spec.Analysis
	var fields []string
	var cookies router.Cookies
	if len(s.audience) > 0 {
		fields = append(fields, "spec.analysis.match")
	}
	if analysis.Mirror {
		fields = append(fields, "spec.analysis.mirror")
	}
	if s.affinity != nil {
		const value = "=abcdefghij"
		fields = append(fields, "spec.analysis.sessionAffinity")
		canary := s.affinity.CookieName + value
		cookies = router.Cookies{Canary: canary, Primary: s.affinity.PrimaryCookieName + value, Expired: canary}
	}
	if len(fields) == 0 {
		return true
	}
	// Counting first spares building a product of two long lists.
	why := overLimit(len(s.audience)*len(s.base.Matches), maxRouteMatches, "matches")
	if why == "" {
		why = cmp.Or(exceededLimit(s.rules(router.Traffic{CanaryWeight: 1, Cookies: cookies})),
			exceededLimit(s.rules(router.Traffic{Mirror: analysis.Mirror, Cookies: cookies})))
	}
	if why != "" {
		r.Refuse(s.canary, "%s would need, with spec.service, %s: use fewer or shorter entries",
			strings.Join(fields, " and "), why)
	}
	return why == ""
}

// exceededLimit names a limit that the rules pass, if there is one.
func exceededLimit(rules []gatewayv1.HTTPRouteRule) string {
	var matches, filters, conditions, headerLength, queryLength int
	for _, rule := range rules {
		matches += len(rule.Matches)
		filters = max(filters, len(rule.Filters))
		headerLength = max(headerLength, longestAdded(rule.Filters))
		for _, side := range rule.BackendRefs {
			headerLength = max(headerLength, longestAdded(side.Filters))
		}
		for _, match := range rule.Matches {
			conditions = max(conditions, len(match.Headers), len(match.QueryParams))
			for _, header := range match.Headers {
				headerLength = max(headerLength, len(header.Value))
			}
			for _, param := range match.QueryParams {
				queryLength = max(queryLength, len(param.Value))
			}
		}
	}
	return cmp.Or(
		overLimit(matches, maxRouteMatches, "matches"),
		overLimit(len(rules), maxItems, "rules"),
		overLimit(filters, maxItems, "filters in one rule"),
		overLimit(conditions, maxItems, "headers or query parameters in one match"),
		overLimit(headerLength, maxHeaderLength, "characters for one header"),
		overLimit(queryLength, maxQueryLength, "characters for one query parameter"),
	)
}

func longestAdded(filters []gatewayv1.HTTPRouteFilter) (length int) {
	for _, filter := range filters {
		if edit := filter.ResponseHeaderModifier; edit != nil {
			for _, header := range edit.Add {
				length = max(length, len(header.Value))
			}
		}
	}
	return length
}

func overLimit(count, limit int, what string) string {
	if count <= limit {
		return ""
	}
	return fmt.Sprintf("%d %s, and Gateway API allows %d", count, what, limit)
}
