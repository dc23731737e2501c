package router

import (
	"cmp"
	"slices"
	"strings"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// usableAffinity returns analysis.sessionAffinity, or nil after saying why it cannot be in force.
func (s ruleSet) usableAffinity(r *report) *v1beta1.SessionAffinity {
	testsCookies := func(m gatewayv1.HTTPRouteMatch) bool { return testsHeader(m, cookieHeader) }
	return affinityOf(s.canary, slices.ContainsFunc(s.base.Matches, testsCookies), r)
}

// pinning makes the weighted rule hand out cookies, and puts rules for their bearers before it.
// Those have its matches, so a cookie never takes a request to the canary that analysis.match would not.
func (s ruleSet) pinning(weighted gatewayv1.HTTPRouteRule, traffic Traffic) []gatewayv1.HTTPRouteRule {
	var rules []gatewayv1.HTTPRouteRule
	pin := func(side *gatewayv1.HTTPBackendRef, cookie string, seconds int, canaryWeight int32) {
		if isCookie(cookie) {
			side.Filters = addSetCookie(nil, setCookie(cookie, seconds, s.affinity))
			rules = append(rules, s.rule(bearing(cookie, weighted.Matches), canaryWeight))
		}
	}
	pin(&weighted.BackendRefs[1], traffic.Cookies.Canary, cmp.Or(int(s.affinity.MaxAge), defaultCookieSeconds), 100)
	// At 100 the primary may be broken, so nobody is held to it.
	if s.affinity.PrimaryCookieName != "" && traffic.CanaryWeight < 100 {
		pin(&weighted.BackendRefs[0], traffic.Cookies.Primary, int(s.canary.Interval()/time.Second), 0)
	}
	return append(rules, weighted)
}

// expiry returns the rule that tells the bearers of an old cookie to drop it. It
// returns none if spec.service leaves no room for the header: the cookie selects nothing, so it can be left to age.
func (s ruleSet) expiry(weighted []gatewayv1.HTTPRouteMatch, cookie string) []gatewayv1.HTTPRouteRule {
	if !isCookie(cookie) || slices.ContainsFunc(s.base.Filters, excludesSetCookie) {
		return nil
	}
	if len(s.audience) > 0 {
		weighted = slices.Concat(weighted, s.base.Matches)
	}
	rule := s.rule(bearing(cookie, weighted), 0)
	rule.Filters = addSetCookie(rule.Filters, setCookie(cookie, expireNow, s.affinity))
	return []gatewayv1.HTTPRouteRule{rule}
}

// bearing narrows each match to the requests that carry a cookie.
func bearing(cookie string, matches []gatewayv1.HTTPRouteMatch) []gatewayv1.HTTPRouteMatch {
	test := gatewayv1.HTTPHeaderMatch{Type: new(gatewayv1.HeaderMatchRegularExpression), Name: cookieHeader, Value: cookiePattern(cookie)}
	narrowed := slices.Clone(matches)
	for i := range narrowed {
		narrowed[i].Headers = append(slices.Clone(narrowed[i].Headers), test)
	}
	return narrowed
}

// addSetCookie uses the filter for response headers that is already there, since a list may have only one.
func addSetCookie(filters []gatewayv1.HTTPRouteFilter, value string) []gatewayv1.HTTPRouteFilter {
	header := gatewayv1.HTTPHeader{Name: setCookieHeader, Value: value}
	for _, filter := range filters {
		if edit := filter.ResponseHeaderModifier; edit != nil {
			edit.Add = append(edit.Add, header)
			return filters
		}
	}
	return append(filters, gatewayv1.HTTPRouteFilter{
		Type:                   gatewayv1.HTTPRouteFilterResponseHeaderModifier,
		ResponseHeaderModifier: &gatewayv1.HTTPHeaderFilter{Add: []gatewayv1.HTTPHeader{header}},
	})
}

// excludesSetCookie is true of a filter that is full, or that has an edit for that header, of which it may have only one.
func excludesSetCookie(filter gatewayv1.HTTPRouteFilter) bool {
	edit := filter.ResponseHeaderModifier
	if edit == nil {
		return false
	}
	names := slices.Clone(edit.Remove)
	for _, header := range slices.Concat(edit.Add, edit.Set) {
		names = append(names, string(header.Name))
	}
	return len(edit.Add) >= maxItems || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, setCookieHeader) })
}
