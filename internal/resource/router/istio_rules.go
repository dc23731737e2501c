package router

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// istioRule is an entry of http or tcp. The Canary's own types have Istio's JSON form.
type istioRule struct {
	Match            []v1beta1.RouteMatch `json:"match,omitempty"`
	Rewrite          *v1beta1.HTTPRewrite `json:"rewrite,omitempty"`
	Timeout          string               `json:"timeout,omitempty"`
	Retries          *v1beta1.HTTPRetry   `json:"retries,omitempty"`
	CORSPolicy       *v1beta1.CORSPolicy  `json:"corsPolicy,omitempty"`
	Headers          *v1beta1.Headers     `json:"headers,omitempty"`
	Route            []istioBackend       `json:"route"`
	Mirror           *istioDestination    `json:"mirror,omitempty"`
	MirrorPercentage *istioPercent        `json:"mirrorPercentage,omitempty"`
}

type istioBackend struct {
	Destination istioDestination `json:"destination"`
	Weight      int32            `json:"weight"`
	Headers     *v1beta1.Headers `json:"headers,omitempty"`
}

type istioDestination struct {
	Host string     `json:"host"`
	Port *istioPort `json:"port,omitempty"`
}

type istioPort struct {
	Number int32 `json:"number"`
}

type istioPercent struct {
	Value int32 `json:"value"`
}

// baseRule translates spec.service into the rule with no backends that all rules start from.
func (i istio) baseRule(service *v1beta1.CanaryService, r *report) (base istioRule) {
	if i.tcp {
		for n, match := range service.Match {
			for _, field := range setFields(match, "port") {
				r.ignored(fmt.Sprintf("spec.service.match[%d].%s", n, field))
			}
			base.Match = append(base.Match, v1beta1.RouteMatch{Port: match.Port})
		}
		return base
	}
	service = service.DeepCopy()
	base = istioRule{Match: service.Match, Retries: service.Retries, CORSPolicy: service.CORSPolicy, Headers: service.Headers}
	base.Timeout = istioTimeout("timeout", service.Timeout, r)
	if rewrite := service.Rewrite; rewrite != nil {
		if rewrite.Type != "" {
			r.ignored("spec.service.rewrite.type")
		}
		base.Rewrite = unlessZero(v1beta1.HTTPRewrite{URI: rewrite.URI, Authority: rewrite.Authority})
	}
	if retries := base.Retries; retries != nil {
		retries.PerTryTimeout = istioTimeout("retries.perTryTimeout", retries.PerTryTimeout, r)
		if retries.Attempts == 0 && *retries != (v1beta1.HTTPRetry{}) {
			r.block(errors.New("spec.service.retries has no attempts, and Istio then refuses its other fields: set attempts, or remove them"))
		}
	}
	if cors := base.CORSPolicy; cors != nil {
		cors.MaxAge = istioDuration("corsPolicy.maxAge", cors.MaxAge, r)
	}
	return base
}

// rules reports what it cannot express of spec.analysis, and then keeps every request from the canary.
func (i istio) rules(c *v1beta1.Canary, base istioRule, traffic Traffic, r *report) (rules []istioRule) {
	var affinity *v1beta1.SessionAffinity
	if i.tcp {
		traffic.Mirror = false
	} else {
		testsCookies := func(m v1beta1.RouteMatch) bool { return hasHeader(m.Headers, cookieHeader) }
		affinity = affinityOf(c, slices.ContainsFunc(base.Match, testsCookies), r)
	}
	lanes := lanesOf(c, affinity, traffic)
	if len(c.Spec.Analysis.Match) > 0 && (i.tcp || !istioAudienceValid(c, r)) {
		lanes = []lane{{}}
	}
	port := istioMainPort(c.Spec.Service)
	// A destination that names the main port would take the mesh's calls to the other ports there too.
	if port != nil && slices.Contains(c.Spec.Service.Gateways, meshGateway) {
		for _, other := range c.Spec.Service.AdditionalPorts {
			own := istioRule{Match: []v1beta1.RouteMatch{{Port: other.Port, Gateways: []string{meshGateway}}}}
			rules = append(rules, laneRules(c, own, &istioPort{other.Port}, lanes)...)
		}
	}
	return append(rules, laneRules(c, base, port, lanes)...)
}

// istioMainPort returns the port to name in a destination, which a gateway needs when a Service has
// several. With portDiscovery it goes by the first gateway alone, as Flagger does.
func istioMainPort(service *v1beta1.CanaryService) *istioPort {
	first := slices.IndexFunc(service.Gateways, func(gateway string) bool { return gateway != meshGateway })
	if service.PortDiscovery && (service.Delegation || first == 0) || len(service.AdditionalPorts) > 0 && (service.Delegation || first >= 0) {
		return &istioPort{service.Port}
	}
	return nil
}

// laneRules makes a rule of each lane. Istio takes the first rule that matches.
func laneRules(c *v1beta1.Canary, base istioRule, port *istioPort, lanes []lane) (rules []istioRule) {
	for n, l := range lanes {
		rule := base
		rule.Match = istioMatches(base.Match, l)
		for side, b := range backends(c, l.canaryWeight) {
			backend := istioBackend{Destination: istioDestination{Host: b.service, Port: port}, Weight: b.weight}
			if cookie := [...]string{l.primarySets, l.canarySets}[side]; cookie != "" {
				backend.Headers = &v1beta1.Headers{Response: &v1beta1.HeaderOperations{Add: map[string]string{setCookieHeader: cookie}}}
			}
			rule.Route = append(rule.Route, backend)
		}
		if l.mirror {
			rule.Mirror, rule.MirrorPercentage = &rule.Route[1].Destination, unlessZero(istioPercent{c.Spec.Analysis.MirrorWeight})
		}
		if isFallback := n > 0 && !l.narrowed() && len(lanes[n-1].audience) > 0; isFallback {
			rule.Route = rule.Route[:1]
		}
		rules = append(rules, rule)
	}
	return rules
}

// istioMatches pairs each entry of a lane's audience with each match of the service. As in Flagger, the
// entry's headers and source labels replace the service's. Its query parameters, and a cookie, are added.
func istioMatches(service []v1beta1.RouteMatch, l lane) (pairs []v1beta1.RouteMatch) {
	if !l.narrowed() {
		return service
	}
	if len(service) == 0 {
		service = []v1beta1.RouteMatch{{}}
	}
	for _, entry := range l.entries() {
		wanted := istioMatch(entry)
		hasOwnHeaders := len(entry.Headers) > 1 || len(entry.Headers) == 1 && l.cookie == ""
		for _, pair := range service {
			if hasOwnHeaders {
				pair.Headers = nil
			}
			if len(wanted.SourceLabels) > 0 {
				pair.SourceLabels = wanted.SourceLabels
			}
			pair.Headers, pair.QueryParams = overlaid(pair.Headers, wanted.Headers), overlaid(pair.QueryParams, wanted.QueryParams)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func overlaid(under, over map[string]v1beta1.StringMatch) map[string]v1beta1.StringMatch {
	both := map[string]v1beta1.StringMatch{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// istioMatch translates an entry. Istio has no suffix, and its patterns match the whole value.
func istioMatch(entry v1beta1.AnalysisMatch) v1beta1.RouteMatch {
	match := v1beta1.RouteMatch{Headers: map[string]v1beta1.StringMatch{}, QueryParams: entry.QueryParams, SourceLabels: entry.SourceLabels}
	for name, test := range entry.Headers {
		if test.Suffix != "" {
			test.Regex = ".*" + regexp.QuoteMeta(test.Suffix)
		}
		match.Headers[name] = v1beta1.StringMatch{Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex}
	}
	return match
}

func istioAudienceValid(c *v1beta1.Canary, r *report) bool {
	valid := audienceValid(c, r, "headers", "queryParams", "sourceLabels")
	for i, match := range c.Spec.Analysis.Match {
		for _, test := range valueTests(match) {
			if !test.query && slices.Contains([]string{"uri", "scheme", "method", "authority"}, strings.ToLower(test.name)) {
				r.refuse(c, "spec.analysis.match[%d]%s is a name that Istio ignores among headers: match on another", i, test.field())
				valid = false
			}
		}
	}
	return patternsValid(c, r) && valid
}
