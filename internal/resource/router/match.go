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
	before := len(r.Found)
	for i, match := range c.Spec.Analysis.Match {
		refuse := func(field, remedy string) { r.RefuseMatch(c, i, field, remedy) }
		checkFields(match, refuse, fields...)
		for _, test := range ValueTests(match) {
			if !token.MatchString(test.Name) {
				refuse(test.Field(), badNameRemedy)
			}
			if test.HeaderMatch == (v1beta1.HeaderMatch{}) {
				refuse(test.Field(), noValueRemedy)
			}
		}
	}
	return len(r.Found) == before
}

const badNameRemedy, noValueRemedy = "use a name that is valid for a header", "give a value that is not empty"

// checkFields refuses an entry that is empty, and each of its fields but those given.
func checkFields(match v1beta1.AnalysisMatch, refuse func(field, remedy string), fields ...string) {
	if len(SetFields(match)) == 0 {
		refuse("", "it has no condition, so add one or remove the entry")
	}
	for _, field := range SetFields(match, fields...) {
		refuse("."+field, "match only on "+strings.Join(fields, " and "))
	}
}

// PatternsValid reports the regular expressions of analysis.match that are not RE2's.
func PatternsValid(c *v1beta1.Canary, r *Report) bool {
	valid := true
	for i, match := range c.Spec.Analysis.Match {
		for _, test := range ValueTests(match) {
			if _, err := regexp.Compile(test.Regex); err != nil {
				r.Refuse(c, "spec.analysis.match[%d]%s is not valid for provider %s: %v",
					i, test.Field(), r.Provider, err)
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
		value := v1beta1.HeaderMatch{Exact: test.Exact, Prefix: test.Prefix, Regex: test.Regex}
		tests = append(tests, ValueTest{HeaderMatch: value, Name: name, Query: true})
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

// Encode returns an object with a list under each of the two keys, less one that would be empty.
func (c Conditions) Encode(headersKey, queryKey string, encode func(Condition) map[string]any) map[string]any {
	match := map[string]any{}
	for key, tests := range map[string][]Condition{headersKey: c.Headers, queryKey: c.QueryParams} {
		for _, test := range tests {
			list, _ := match[key].([]any)
			match[key] = append(list, encode(test))
		}
	}
	return match
}

// Encode returns the condition as Gateway API and its like write it.
func (c Condition) Encode() map[string]any {
	return map[string]any{"type": c.Type(), "name": c.Name, "value": c.Value}
}

// maxNameLength is the limit of Gateway API on the name of a header or a query parameter.
const maxNameLength = 256

// ConditionsOf translates an entry, and calls refuse for each part that it cannot.
func ConditionsOf(match v1beta1.AnalysisMatch, refuse func(field, remedy string)) (all Conditions) {
	checkFields(match, refuse, "headers", "queryParams")
	for _, test := range ValueTests(match) {
		condition := test.Condition()
		switch {
		case !token.MatchString(test.Name) || len(test.Name) > maxNameLength:
			refuse(test.Field(), badNameRemedy)
		case condition.Value == "":
			refuse(test.Field(), noValueRemedy)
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
