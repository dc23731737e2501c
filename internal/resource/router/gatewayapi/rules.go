package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ruleSet makes an HTTPRoute's rules for any traffic. What it holds of spec.analysis has been checked.
//
// A gateway picks the match with the most conditions, and goes by the order of
// rules only in a tie. So each rule comes before those that it is to override, with no fewer conditions.
type ruleSet struct {
	canary *v1beta1.Canary
	// base is what spec.service asks of every rule.
	base gatewayv1.HTTPRouteRule
	// audience is analysis.match. Without one, any request may reach the canary.
	audience []gatewayv1.HTTPRouteMatch
	// affinity is nil unless cookies are in force.
	affinity *v1beta1.SessionAffinity
	// closed keeps every request from the canary, because the analysis cannot be expressed.
	closed bool
}

// newRuleSet reports what it cannot express of spec.analysis, and then makes rules that do without it.
func newRuleSet(c *v1beta1.Canary, base gatewayv1.HTTPRouteRule, r *router.Report) ruleSet {
	audience, ok := audienceOf(c, r)
	testsCookies := func(m gatewayv1.HTTPRouteMatch) bool { return testsHeader(m, router.CookieHeader) }
	affinity := router.UsableAffinity(c, slices.ContainsFunc(base.Matches, testsCookies), r)
	set := ruleSet{canary: c, base: base, audience: audience, affinity: affinity}
	if !ok || !set.fits(r) {
		return ruleSet{canary: c, base: base, closed: true}
	}
	return set
}

// rules makes a rule of each branch. Those for the bearers of a cookie have the matches of the weighted rule,
// so a cookie never takes a request to the canary that analysis.match would not.
func (s ruleSet) rules(traffic router.Traffic) (rules []gatewayv1.HTTPRouteRule) {
	if s.closed {
		return splitRules(s.rule(s.base.Matches, 0))
	}
	selected, others := s.base.Matches, []gatewayv1.HTTPRouteMatch(nil)
	if len(s.audience) > 0 {
		selected = pairings(s.audience, s.base.Matches, traffic.CanaryWeight > 0 || traffic.Mirror)
		others = s.base.Matches
	}
	for _, branch := range router.Branches(s.canary, s.affinity, traffic) {
		rule := s.rule(selected, branch.CanaryWeight)
		switch expires := branch.Cookie != "" && branch.PrimarySetCookie != ""; {
		case expires && slices.ContainsFunc(s.base.Filters, excludesSetCookie):
			continue // there is no room for the header, and the old cookie selects nothing, so it is left to age
		case expires:
			rule.Matches = withCookie(branch.Cookie, slices.Concat(selected, others))
			rule.Filters = addSetCookie(rule.Filters, branch.PrimarySetCookie)
		case branch.Cookie != "":
			rule.Matches = withCookie(branch.Cookie, selected)
		case len(s.audience) > 0 && !branch.Narrowed():
			rule.Matches, rule.BackendRefs = others, rule.BackendRefs[:1]
		case branch.Mirror:
			rule.Filters = append(rule.Filters, s.mirror())
		default:
			rule.BackendRefs[0].Filters = addSetCookie(nil, branch.PrimarySetCookie)
			rule.BackendRefs[1].Filters = addSetCookie(nil, branch.CanarySetCookie)
		}
		rules = append(rules, rule)
	}
	return splitRules(rules...)
}

// rule returns a rule that is the caller's to change. Its backends are the primary, then the canary.
func (s ruleSet) rule(matches []gatewayv1.HTTPRouteMatch, canaryWeight int32) gatewayv1.HTTPRouteRule {
	rule := *s.base.DeepCopy()
	rule.Matches = slices.Clone(matches)
	for _, b := range router.Backends(s.canary, canaryWeight) {
		ref := gatewayv1.BackendRef{BackendObjectReference: s.serviceRef(b.Service), Weight: new(int32(b.Weight))}
		rule.BackendRefs = append(rule.BackendRefs, gatewayv1.HTTPBackendRef{BackendRef: ref})
	}
	return rule
}

func (s ruleSet) mirror() gatewayv1.HTTPRouteFilter {
	mirror := &gatewayv1.HTTPRequestMirrorFilter{BackendRef: s.serviceRef(router.CanarySide.Service(s.canary))}
	// All requests is the default, which also suits CRDs that predate the field.
	if percent := s.canary.Spec.Analysis.MirrorWeight; 0 < percent && percent < 100 {
		mirror.Percent = &percent
	}
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestMirror, RequestMirror: mirror}
}

func (s ruleSet) serviceRef(name string) gatewayv1.BackendObjectReference {
	to := router.Destination(s.canary, name)
	if to.Namespace == s.canary.Namespace {
		to.Namespace = ""
	}
	return backendRef(v1beta1.BackendReference{Name: to.Name, Namespace: to.Namespace, Port: to.Port})
}

// audienceOf translates analysis.match. It fails on any condition that it
// cannot express, since dropping one would send the canary more users than were meant.
func audienceOf(c *v1beta1.Canary, r *router.Report) (audience []gatewayv1.HTTPRouteMatch, ok bool) {
	ok = true
	for i, match := range c.Spec.Analysis.Match {
		audience = append(audience, matchOf(router.ConditionsOf(match, func(field, remedy string) {
			r.Refuse(c, "spec.analysis.match[%d]%s cannot be expressed in an HTTPRoute: %s", i, field, remedy)
			ok = false
		})))
	}
	return audience, ok
}

func matchOf(conditions router.Conditions) (m gatewayv1.HTTPRouteMatch) {
	for _, header := range conditions.Headers {
		m.Headers = append(m.Headers, headerMatch(header))
	}
	for _, q := range conditions.QueryParams {
		m.QueryParams = append(m.QueryParams, gatewayv1.HTTPQueryParamMatch{
			Type: new(gatewayv1.QueryParamMatchType(q.Type())), Name: gatewayv1.HTTPHeaderName(q.Name), Value: q.Value,
		})
	}
	return m
}

func headerMatch(h router.Condition) gatewayv1.HTTPHeaderMatch {
	kind := gatewayv1.HeaderMatchType(h.Type())
	return gatewayv1.HTTPHeaderMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(h.Name), Value: h.Value}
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
		if !slices.ContainsFunc(pair.QueryParams,
			func(p gatewayv1.HTTPQueryParamMatch) bool { return p.Name == param.Name }) {
			filled.QueryParams = append(filled.QueryParams, param)
		}
	}
	return filled
}

func testsHeader(match gatewayv1.HTTPRouteMatch, name string) bool {
	return slices.ContainsFunc(match.Headers,
		func(h gatewayv1.HTTPHeaderMatch) bool { return strings.EqualFold(string(h.Name), name) })
}

// withCookie narrows each match to the requests that carry a cookie.
func withCookie(cookie string, matches []gatewayv1.HTTPRouteMatch) []gatewayv1.HTTPRouteMatch {
	test := headerMatch(router.Condition{Name: router.CookieHeader, Value: router.CookiePattern(cookie), Regex: true})
	narrowed := slices.Clone(matches)
	for i := range narrowed {
		narrowed[i].Headers = append(slices.Clone(narrowed[i].Headers), test)
	}
	return narrowed
}

// addSetCookie uses the filter for response headers that is already there, since a list may have only one.
func addSetCookie(filters []gatewayv1.HTTPRouteFilter, value string) []gatewayv1.HTTPRouteFilter {
	if value == "" {
		return filters
	}
	header := gatewayv1.HTTPHeader{Name: router.SetCookieHeader, Value: value}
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

// excludesSetCookie is true of a filter that is full, or that already has the one edit allowed for that header.
func excludesSetCookie(filter gatewayv1.HTTPRouteFilter) bool {
	edit := filter.ResponseHeaderModifier
	if edit == nil {
		return false
	}
	names := slices.Clone(edit.Remove)
	for _, header := range slices.Concat(edit.Add, edit.Set) {
		names = append(names, string(header.Name))
	}
	return len(edit.Add) >= maxItems ||
		slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, router.SetCookieHeader) })
}
