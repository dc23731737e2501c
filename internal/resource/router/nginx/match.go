package nginx

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// What ingress-nginx lets into an annotation, from its internal/ingress/annotations/parser.
var (
	allowedWord    = regexp.MustCompile(`^[-._~a-zA-Z0-9/:]+$`)
	allowedPattern = regexp.MustCompile(`^[-._~a-zA-Z0-9/:^$\[\](){}*+?|&=\\]+$`)
)

// matchAnnotations translates analysis.match into annotations without their prefix, or refuses it and
// returns none. NGINX tests one header and one cookie, and either is enough.
func matchAnnotations(c *v1beta1.Canary, r *router.Report) map[string]string {
	if !router.AudienceValid(c, r, "headers") {
		return nil
	}
	annotations := map[string]string{}
	var header []router.ValueTest
	for i, match := range c.Spec.Analysis.Match {
		tests := router.ValueTests(match)
		test, remedy := tests[0], ""
		// As in Flagger, this form names a cookie, whose value must be "always".
		isCookie := test.Name == "cookie" && test.Exact != ""
		switch {
		case len(tests) > 1:
			remedy = "NGINX takes a request that meets any one condition, so keep one, or give each an entry of its own"
		case !allowedWord.MatchString(test.Name), isCookie && !allowedWord.MatchString(test.Exact):
			remedy = "give only the name of a header or a cookie, in letters, digits and -._~"
		case isCookie && annotations["canary-by-cookie"] != "",
			!isCookie && len(header) > 0 && !strings.EqualFold(header[0].Name, test.Name):
			remedy = "NGINX tests one header and one cookie, so keep to those"
		case isCookie:
			annotations["canary-by-cookie"] = test.Exact
		default:
			header = append(header, test)
		}
		if remedy != "" {
			r.Refuse(c, "spec.analysis.match[%d] cannot be expressed with provider nginx: %s", i, remedy)
			return nil
		}
		if test.Regex != "" && !allowedPattern.MatchString(test.Regex) {
			r.Note(`spec.analysis.match[%d]%s has a character that ingress-nginx refuses if it validates annotations: `+
				`write each such as its code, like \x40 for @`, i, test.Field())
		}
	}
	if len(header) > 0 {
		key, value := headerAnnotation(header)
		annotations["canary-by-header"], annotations[key] = header[0].Name, value
	}
	return annotations
}

// headerAnnotation returns the annotation that passes a value if any of the tests does. NGINX searches a value
// for a pattern.
func headerAnnotation(tests []router.ValueTest) (key, value string) {
	if len(tests) == 1 && allowedWord.MatchString(tests[0].Exact) {
		return "canary-by-header-value", tests[0].Exact
	}
	patterns := make([]string, len(tests))
	for i, test := range tests {
		switch {
		case test.Exact != "":
			patterns[i] = "^" + quoteLiteral(test.Exact) + "$"
		case test.Prefix != "":
			patterns[i] = "^" + quoteLiteral(test.Prefix)
		case test.Suffix != "":
			patterns[i] = quoteLiteral(test.Suffix) + "$"
		case len(tests) > 1: // a flag inside it must not reach the others
			patterns[i] = "(?:" + test.Regex + ")"
		default:
			patterns[i] = test.Regex
		}
	}
	return "canary-by-header-pattern", strings.Join(patterns, "|")
}

// quoteLiteral returns a pattern for exactly this text, in the characters that an annotation may have.
func quoteLiteral(text string) string {
	var pattern strings.Builder
	for i := range len(text) {
		if char := text[i : i+1]; allowedWord.MatchString(char) {
			pattern.WriteString(regexp.QuoteMeta(char))
		} else {
			fmt.Fprintf(&pattern, `\x%02x`, text[i])
		}
	}
	return pattern.String()
}
