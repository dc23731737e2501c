package router

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// lane is some of the requests of a rule, and what becomes of them.
type lane struct {
	// audience and cookie narrow the lane, to requests that meet an entry and bear that name=value.
	audience []v1beta1.AnalysisMatch
	cookie   string

	canaryWeight int32
	mirror       bool
	// primarySets and canarySets are the Set-Cookie headers of each side's replies, or empty.
	primarySets, canarySets string
}

// narrowed reports whether the lane takes only some of its rule's requests.
func (l lane) narrowed() bool { return len(l.audience) > 0 || l.cookie != "" }

// entries returns the lane's conditions, the cookie among them. A request must meet one entry.
func (l lane) entries() []v1beta1.AnalysisMatch {
	if l.cookie == "" {
		return l.audience
	}
	entries := slices.Clone(l.audience)
	if len(entries) == 0 {
		entries = []v1beta1.AnalysisMatch{{}}
	}
	for i, entry := range entries {
		entries[i].Headers = map[string]v1beta1.HeaderMatch{cookieHeader: {Regex: cookiePattern(l.cookie)}}
		maps.Copy(entries[i].Headers, entry.Headers)
	}
	return entries
}

// lanesOf lists the lanes of a traffic, each before those that it overrides. The last takes all
// that is left. Cookies are in force unless affinity is nil.
func lanesOf(c *v1beta1.Canary, affinity *v1beta1.SessionAffinity, traffic Traffic) (lanes []lane) {
	audience, cookies, weight := c.Spec.Analysis.Match, traffic.Cookies, min(max(traffic.CanaryWeight, 0), 100)
	weighted := lane{audience: audience, canaryWeight: weight, mirror: traffic.Mirror && weight == 0}
	if affinity != nil && weight == 0 && isCookie(cookies.Expired) {
		lanes = append(lanes, lane{cookie: cookies.Expired, primarySets: setCookie(cookies.Expired, expireNow, affinity)})
	}
	if affinity != nil && weight > 0 && isCookie(cookies.Canary) {
		weighted.canarySets = setCookie(cookies.Canary, cmp.Or(int(affinity.MaxAge), defaultCookieSeconds), affinity)
		lanes = append(lanes, lane{audience: audience, cookie: cookies.Canary, canaryWeight: 100})
	}
	// At 100 the primary may be broken, so nobody is held to it.
	if affinity != nil && 0 < weight && weight < 100 && affinity.PrimaryCookieName != "" && isCookie(cookies.Primary) {
		weighted.primarySets = setCookie(cookies.Primary, int(c.Interval()/time.Second), affinity)
		lanes = append(lanes, lane{audience: audience, cookie: cookies.Primary})
	}
	if lanes = append(lanes, weighted); len(audience) > 0 {
		lanes = append(lanes, lane{})
	}
	return lanes
}

// affinityOf returns analysis.sessionAffinity, or nil after saying why it cannot be in force.
// cookieTested says that the route has a test of its own on the Cookie header.
func affinityOf(c *v1beta1.Canary, cookieTested bool, r *report) *v1beta1.SessionAffinity {
	analysis := c.Spec.Analysis
	testsCookies := func(m v1beta1.AnalysisMatch) bool { return hasHeader(m.Headers, cookieHeader) }
	switch {
	case analysis.SessionAffinity == nil:
	case analysis.Iterations > 0:
		r.note("spec.analysis.sessionAffinity has no effect with iterations, where no request is routed by chance: remove it")
	case cookieTested || slices.ContainsFunc(analysis.Match, testsCookies):
		r.note("spec.analysis.sessionAffinity has no effect beside a match on the Cookie header, which a route can test only once: remove one of the two")
	case cookiesValid(c, r):
		return analysis.SessionAffinity
	}
	return nil
}

func hasHeader[Test any](headers map[string]Test, name string) bool {
	for key := range headers {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// audienceValid reports the entries of analysis.match that would select more users than they seem
// to, or that use other fields than the router's. Each names a header or parameter and tests a value.
func audienceValid(c *v1beta1.Canary, r *report, fields ...string) bool {
	valid := true
	for i, match := range c.Spec.Analysis.Match {
		require := func(ok bool, field, remedy string) {
			if !ok {
				r.refuse(c, "spec.analysis.match[%d]%s cannot be expressed with provider %s: %s", i, field, r.provider, remedy)
				valid = false
			}
		}
		require(len(setFields(match)) > 0, "", "it has no condition, so add one or remove the entry")
		for _, field := range setFields(match, fields...) {
			require(false, "."+field, "match only on "+strings.Join(fields, " and "))
		}
		for _, test := range valueTests(match) {
			require(token.MatchString(test.name), test.field(), "use a name that is valid for a header")
			require(test.HeaderMatch != v1beta1.HeaderMatch{}, test.field(), "give a value that is not empty")
		}
	}
	return valid
}

// patternsValid reports the regular expressions of analysis.match that are not RE2's.
func patternsValid(c *v1beta1.Canary, r *report) bool {
	valid := true
	for i, match := range c.Spec.Analysis.Match {
		for _, test := range valueTests(match) {
			if _, err := regexp.Compile(test.Regex); err != nil {
				r.refuse(c, "spec.analysis.match[%d]%s is not valid for provider %s: %v", i, test.field(), r.provider, err)
				valid = false
			}
		}
	}
	return valid
}

// valueTest is one condition on a header or a query parameter.
type valueTest struct {
	v1beta1.HeaderMatch
	name  string
	query bool
}

func (t valueTest) field() string {
	if t.query {
		return ".queryParams." + t.name
	}
	return ".headers." + t.name
}

// valueTests lists an entry's headers and then its query parameters, each by name.
func valueTests(match v1beta1.AnalysisMatch) (tests []valueTest) {
	for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
		tests = append(tests, valueTest{HeaderMatch: match.Headers[name], name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(match.QueryParams)) {
		test := match.QueryParams[name]
		tests = append(tests, valueTest{HeaderMatch: v1beta1.HeaderMatch{Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex}, name: name, query: true})
	}
	return tests
}
