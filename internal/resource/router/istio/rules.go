package istio

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// routeRule is an entry of http or tcp. The Canary's own types have Istio's JSON form.
type routeRule struct {
	Match            []v1beta1.RouteMatch `json:"match,omitempty"`
	Rewrite          *v1beta1.HTTPRewrite `json:"rewrite,omitempty"`
	Timeout          string               `json:"timeout,omitempty"`
	Retries          *v1beta1.HTTPRetry   `json:"retries,omitempty"`
	CORSPolicy       *v1beta1.CORSPolicy  `json:"corsPolicy,omitempty"`
	Headers          *v1beta1.Headers     `json:"headers,omitempty"`
	Route            []routeDestination   `json:"route"`
	Mirror           *destination         `json:"mirror,omitempty"`
	MirrorPercentage *percentage          `json:"mirrorPercentage,omitempty"`
}

type routeDestination struct {
	Destination destination      `json:"destination"`
	Weight      int64            `json:"weight"`
	Headers     *v1beta1.Headers `json:"headers,omitempty"`
}

type destination struct {
	Host string        `json:"host"`
	Port *portSelector `json:"port,omitempty"`
}

type portSelector struct {
	Number int32 `json:"number"`
}

type percentage struct {
	Value int32 `json:"value"`
}

// baseRule translates spec.service into the rule with no backends that all rules start from.
func (i Router) baseRule(service *v1beta1.CanaryService, r *router.Report) (base routeRule) {
	if i.tcp {
		for n, match := range service.Match {
			for _, field := range router.SetFields(match, "port") {
				r.Ignored(fmt.Sprintf("spec.service.match[%d].%s", n, field))
			}
			base.Match = append(base.Match, v1beta1.RouteMatch{Port: match.Port})
		}
		return base
	}
	service = service.DeepCopy()
	base = routeRule{
		Match: service.Match, Retries: service.Retries, CORSPolicy: service.CORSPolicy, Headers: service.Headers,
	}
	base.Timeout = timeoutOf("timeout", service.Timeout, r)
	if rewrite := service.Rewrite; rewrite != nil {
		if rewrite.Type != "" {
			r.Ignored("spec.service.rewrite.type")
		}
		base.Rewrite = router.UnlessZero(v1beta1.HTTPRewrite{URI: rewrite.URI, Authority: rewrite.Authority})
	}
	if retries := base.Retries; retries != nil {
		retries.PerTryTimeout = timeoutOf("retries.perTryTimeout", retries.PerTryTimeout, r)
		if retries.Attempts == 0 && *retries != (v1beta1.HTTPRetry{}) {
			r.Block("spec.service.retries has no attempts, and Istio then refuses its other fields: " +
				"set attempts, or remove them")
		}
	}
	if cors := base.CORSPolicy; cors != nil {
		cors.MaxAge = durationOf("corsPolicy.maxAge", cors.MaxAge, r)
	}
	return base
}

// rules reports what it cannot express of spec.analysis, and then keeps every request from the canary.
func (i Router) rules(c *v1beta1.Canary, base routeRule, traffic router.Traffic, r *router.Report) (rules []routeRule) {
	var affinity *v1beta1.SessionAffinity
	if i.tcp {
		traffic.Mirror = false
	} else {
		testsCookies := func(m v1beta1.RouteMatch) bool { return router.HasHeader(m.Headers, router.CookieHeader) }
		affinity = router.UsableAffinity(c, slices.ContainsFunc(base.Match, testsCookies), r)
	}
	branches := router.Branches(c, affinity, traffic)
	if len(c.Spec.Analysis.Match) > 0 && (i.tcp || !audienceValid(c, r)) {
		branches = []router.Branch{{}}
	}
	port := mainPort(c.Spec.Service)
	// A destination that names the main port would take the mesh's calls to the other ports there too.
	if port != nil && slices.Contains(c.Spec.Service.Gateways, meshGateway) {
		for _, other := range c.Spec.Service.AdditionalPorts {
			own := routeRule{Match: []v1beta1.RouteMatch{{Port: other.Port, Gateways: []string{meshGateway}}}}
			rules = append(rules, branchRules(c, own, &portSelector{other.Port}, branches)...)
		}
	}
	return append(rules, branchRules(c, base, port, branches)...)
}

// mainPort returns the port to name in a destination, which a gateway needs when a Service has
// several. With portDiscovery it goes by the first gateway alone, as Flagger does.
func mainPort(service *v1beta1.CanaryService) *portSelector {
	first := slices.IndexFunc(service.Gateways, func(gateway string) bool { return gateway != meshGateway })
	if service.PortDiscovery && (service.Delegation || first == 0) ||
		len(service.AdditionalPorts) > 0 && (service.Delegation || first >= 0) {
		return &portSelector{service.Port}
	}
	return nil
}

// branchRules makes a rule of each branch. Istio takes the first rule that matches.
func branchRules(c *v1beta1.Canary, base routeRule, port *portSelector, branches []router.Branch) (rules []routeRule) {
	for n, branch := range branches {
		rule := base
		rule.Match = branchMatches(base.Match, branch)
		for side, b := range router.Backends(c, branch.CanaryWeight) {
			backend := routeDestination{Destination: destination{Host: b.Service, Port: port}, Weight: b.Weight}
			if cookie := [...]string{branch.PrimarySetCookie, branch.CanarySetCookie}[side]; cookie != "" {
				backend.Headers = &v1beta1.Headers{
					Response: &v1beta1.HeaderOperations{Add: map[string]string{router.SetCookieHeader: cookie}},
				}
			}
			rule.Route = append(rule.Route, backend)
		}
		if branch.Mirror {
			rule.Mirror = &rule.Route[1].Destination
			rule.MirrorPercentage = router.UnlessZero(percentage{c.Spec.Analysis.MirrorWeight})
		}
		if isFallback := n > 0 && !branch.Narrowed() && len(branches[n-1].Audience) > 0; isFallback {
			rule.Route = rule.Route[:1]
		}
		rules = append(rules, rule)
	}
	return rules
}

// branchMatches pairs each entry of a branch's audience with each match of the service. As in Flagger, the
// entry's headers and source labels replace the service's. Its query parameters, and a cookie, are added.
func branchMatches(service []v1beta1.RouteMatch, branch router.Branch) (pairs []v1beta1.RouteMatch) {
	if !branch.Narrowed() {
		return service
	}
	if len(service) == 0 {
		service = []v1beta1.RouteMatch{{}}
	}
	for _, entry := range branch.Entries() {
		wanted := routeMatch(entry)
		hasOwnHeaders := len(entry.Headers) > 1 || len(entry.Headers) == 1 && branch.Cookie == ""
		for _, pair := range service {
			if hasOwnHeaders {
				pair.Headers = nil
			}
			if len(wanted.SourceLabels) > 0 {
				pair.SourceLabels = wanted.SourceLabels
			}
			pair.Headers = overlaid(pair.Headers, wanted.Headers)
			pair.QueryParams = overlaid(pair.QueryParams, wanted.QueryParams)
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

// routeMatch translates an entry. Istio has no suffix, and its patterns match the whole value.
func routeMatch(entry v1beta1.AnalysisMatch) v1beta1.RouteMatch {
	match := v1beta1.RouteMatch{
		Headers: map[string]v1beta1.StringMatch{}, QueryParams: entry.QueryParams, SourceLabels: entry.SourceLabels,
	}
	for name, test := range entry.Headers {
		if test.Suffix != "" {
			test.Regex = ".*" + regexp.QuoteMeta(test.Suffix)
		}
		match.Headers[name] = v1beta1.StringMatch{Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex}
	}
	return match
}

var pseudoHeaders = []string{"uri", "scheme", "method", "authority"}

func audienceValid(c *v1beta1.Canary, r *router.Report) bool {
	valid := router.AudienceValid(c, r, "headers", "queryParams", "sourceLabels")
	for i, match := range c.Spec.Analysis.Match {
		for _, test := range router.ValueTests(match) {
			if !test.Query && slices.Contains(pseudoHeaders, strings.ToLower(test.Name)) {
				r.Refuse(c, "spec.analysis.match[%d]%s is a name that Istio ignores among headers: match on another",
					i, test.Field())
				valid = false
			}
		}
	}
	return router.PatternsValid(c, r) && valid
}
