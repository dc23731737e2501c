package router

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// HasHeader reports whether a map has a header, in any case.
func HasHeader[Test any](headers map[string]Test, name string) bool {
	for key := range headers {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// AudienceValid reports the entries of analysis.match that would select more users than they seem
// to, or that use other fields than the router's. Each names a header or parameter and tests a value.
func AudienceValid(c *v1beta1.Canary, r *Report, fields ...string) bool {
	valid := true
	for i, match := range c.Spec.Analysis.Match {
		require := func(ok bool, field, remedy string) {
			if !ok {
				r.Refuse(c, "spec.analysis.match[%d]%s cannot be expressed with provider %s: %s", i, field,
					r.Provider, remedy)
				valid = false
			}
		}
		require(len(SetFields(match)) > 0, "", "it has no condition, so add one or remove the entry")
		for _, field := range SetFields(match, fields...) {
			require(false, "."+field, "match only on "+strings.Join(fields, " and "))
		}
		for _, test := range ValueTests(match) {
			require(token.MatchString(test.Name), test.Field(), "use a name that is valid for a header")
			require(test.HeaderMatch != v1beta1.HeaderMatch{}, test.Field(), "give a value that is not empty")
		}
	}
	return valid
}

// PatternsValid reports the regular expressions of analysis.match that are not RE2's.
func PatternsValid(c *v1beta1.Canary, r *Report) bool {
	valid := true
	for i, match := range c.Spec.Analysis.Match {
		for _, test := range ValueTests(match) {
			if _, err := regexp.Compile(test.Regex); err != nil {
				r.Refuse(c, "spec.analysis.match[%d]%s is not valid for provider %s: %v", i, test.Field(),
					r.Provider, err)
				valid = false
			}
		}
	}
	return valid
}

// ValueTest is one condition on a header or a query parameter.
type ValueTest struct {
	v1beta1.HeaderMatch
	Name  string
	Query bool
}

// Field is the path of the test within its entry.
func (t ValueTest) Field() string {
	if t.Query {
		return ".queryParams." + t.Name
	}
	return ".headers." + t.Name
}

// ValueTests lists an entry's headers and then its query parameters, each by name.
func ValueTests(match v1beta1.AnalysisMatch) (tests []ValueTest) {
	for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
		tests = append(tests, ValueTest{HeaderMatch: match.Headers[name], Name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(match.QueryParams)) {
		test := match.QueryParams[name]
		tests = append(tests, ValueTest{HeaderMatch: v1beta1.HeaderMatch{
			Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex,
		}, Name: name, Query: true})
	}
	return tests
}

// Condition compares one header or query parameter with a value, or with a regular expression.
type Condition struct {
	Name, Value string
	Regex       bool
}

// Type is the name that Gateway API and its like have for the comparison.
func (c Condition) Type() string {
	if c.Regex {
		return "RegularExpression"
	}
	return "Exact"
}

// Condition anchors its patterns at both ends, since some gateways search a value and others match the whole of it.
func (t ValueTest) Condition() Condition {
	switch {
	case t.Prefix != "":
		t.Regex = "^" + regexp.QuoteMeta(t.Prefix) + ".*$"
	case t.Suffix != "":
		t.Regex = "^.*" + regexp.QuoteMeta(t.Suffix) + "$"
	}
	return Condition{Name: t.Name, Value: cmp.Or(t.Regex, t.Exact), Regex: t.Regex != ""}
}

// Conditions are one entry of analysis.match. A request must meet them all.
type Conditions struct{ Headers, QueryParams []Condition }

// maxNameLength is the limit of Gateway API on the name of a header or a query parameter.
const maxNameLength = 256

// ConditionsOf translates an entry, and calls refuse for each part that it cannot.
func ConditionsOf(match v1beta1.AnalysisMatch, refuse func(field, remedy string)) (all Conditions) {
	if len(SetFields(match)) == 0 {
		refuse("", "it has no condition, so add one or remove the entry")
	}
	for _, field := range SetFields(match, "headers", "queryParams") {
		refuse("."+field, "match only on headers and queryParams")
	}
	for _, test := range ValueTests(match) {
		condition := test.Condition()
		switch {
		case !token.MatchString(test.Name) || len(test.Name) > maxNameLength:
			refuse(test.Field(), "use a name that is valid for a header")
		case condition.Value == "":
			refuse(test.Field(), "give a value that is not empty")
		}
		if test.Query {
			all.QueryParams = append(all.QueryParams, condition)
			continue
		}
		// A gateway would heed only the first.
		if slices.ContainsFunc(all.Headers, func(h Condition) bool { return strings.EqualFold(h.Name, test.Name) }) {
			refuse(test.Field(), "name each header once, whatever its case")
		}
		all.Headers = append(all.Headers, condition)
	}
	return all
}
