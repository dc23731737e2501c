package router

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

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
func newRuleSet(c *v1beta1.Canary, base gatewayv1.HTTPRouteRule, r *report) ruleSet {
	audience, ok := audienceOf(c, r)
	set := ruleSet{canary: c, base: base, audience: audience}
	set.affinity = set.usableAffinity(r)
	if !ok || !set.fits(r) {
		return ruleSet{canary: c, base: base, closed: true}
	}
	return set
}

func (s ruleSet) rules(traffic Traffic) []gatewayv1.HTTPRouteRule {
	if s.closed {
		traffic = Traffic{}
	}
	weighted := s.rule(s.base.Matches, traffic.CanaryWeight)
	if len(s.audience) > 0 {
		weighted.Matches = pairings(s.audience, s.base.Matches, traffic.CanaryWeight > 0 || traffic.Mirror)
	}
	if traffic.Mirror && traffic.CanaryWeight <= 0 {
		weighted.Filters = append(weighted.Filters, s.mirror())
	}

	var rules []gatewayv1.HTTPRouteRule
	switch {
	case s.affinity == nil:
		rules = append(rules, weighted)
	case traffic.CanaryWeight > 0:
		rules = s.pinning(weighted, traffic)
	default:
		rules = append(s.expiry(weighted.Matches, traffic.Cookies.Expired), weighted)
	}
	if len(s.audience) > 0 {
		fallback := s.rule(s.base.Matches, 0)
		fallback.BackendRefs = fallback.BackendRefs[:1]
		rules = append(rules, fallback)
	}
	return splitRules(rules)
}

// rule returns a rule that is the caller's to change. Its backends are the primary, then the canary.
func (s ruleSet) rule(matches []gatewayv1.HTTPRouteMatch, canaryWeight int32) gatewayv1.HTTPRouteRule {
	rule := *s.base.DeepCopy()
	rule.Matches = slices.Clone(matches)
	for _, b := range backends(s.canary, canaryWeight) {
		rule.BackendRefs = append(rule.BackendRefs, gatewayv1.HTTPBackendRef{
			BackendRef: gatewayv1.BackendRef{BackendObjectReference: s.serviceRef(b.service), Weight: new(b.weight)},
		})
	}
	return rule
}

func (s ruleSet) mirror() gatewayv1.HTTPRouteFilter {
	mirror := &gatewayv1.HTTPRequestMirrorFilter{BackendRef: s.serviceRef(canaryService(s.canary))}
	// All requests is the default, which also suits CRDs that predate the field.
	if percent := s.canary.Spec.Analysis.MirrorWeight; 0 < percent && percent < 100 {
		mirror.Percent = &percent
	}
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestMirror, RequestMirror: mirror}
}

func (s ruleSet) serviceRef(name string) gatewayv1.BackendObjectReference {
	to := wayTo(s.canary, name)
	if to.Namespace == s.canary.Namespace {
		to.Namespace = ""
	}
	return backendRef(v1beta1.BackendReference{Name: to.Name, Namespace: to.Namespace, Port: to.Port})
}
