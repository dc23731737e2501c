package router

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func rulesOf(t *testing.T, c *v1beta1.Canary, traffic Traffic) []gatewayv1.HTTPRouteRule {
	t.Helper()
	var route gatewayv1.HTTPRoute
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(render(t, gatewayAPI{}, c, traffic)[0].Object, &route); err != nil {
		t.Fatal(err)
	}
	return route.Spec.Rules
}

// numbered joins n copies of format, each with its own number.
func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestAMatchThatCannotBeExpressedBlocksAndClosesTheRoute(t *testing.T) {
	const good = `{headers: {x-a: {exact: b}}}`
	for entries, want := range map[string]string{
		good + `, {}`:                                                    "match[1]",
		`{headers: {}}`:                                                  "match[0]",
		`{sourceLabels: {app: a}}`:                                       "match[0].sourceLabels",
		`{headers: {x-a: {prefix: ""}}}`:                                 "match[0].headers.x-a",
		`{headers: {":path": {exact: /}}}`:                               "match[0].headers.:path",
		`{queryParams: {a: {}}}`:                                         "match[0].queryParams.a",
		`{headers: {x-a: {exact: b}}, sourceLabels: {app: a}}`:           "match[0].sourceLabels",
		`{headers: {X-A: {exact: b}, x-a: {exact: c}}}`:                  "match[0].headers.x-a",
		`{headers: {` + numbered("x-%d: {exact: a}", 17) + `}}`:          "match",
		`{queryParams: {a: {prefix: ` + strings.Repeat(".", 600) + `}}}`: "match",
		numbered("{headers: {x-a: {exact: v%d}}}", 128):                  "match",
	} {
		canary := edited(t, `analysis: {match: [`+entries+`]}`)
		if got := verdicts(gatewayAPI{}, canary); got != "blocks "+want {
			t.Errorf("%.80s: got %q", entries, got)
		}
		for _, traffic := range []Traffic{{}, {CanaryWeight: 100}, {Mirror: true}} {
			if diff := cmp.Diff(rulesOf(t, load(t, "minimal"), Traffic{}), rulesOf(t, canary, traffic)); diff != "" {
				t.Errorf("%.80s: at %+v the route is not the primary's alone:\n%s", entries, traffic, diff)
			}
		}
	}
}

func TestAffinityThatCannotWorkIsReportedAndLeftOut(t *testing.T) {
	for analysis, want := range map[string]string{
		`sessionAffinity: {cookieName: "a b"}`:                                          "blocks sessionAffinity.cookieName",
		`sessionAffinity: {cookieName: a, primaryCookieName: "b=c"}`:                    "blocks sessionAffinity.primaryCookieName",
		`sessionAffinity: {cookieName: a, domain: "a.com; Secure"}`:                     "blocks sessionAffinity.domain",
		`sessionAffinity: {cookieName: a, path: "/\r\nX-A: b"}`:                         "blocks sessionAffinity.path",
		`sessionAffinity: {cookieName: a, sameSite: "Lax; Secure"}`:                     "blocks sessionAffinity.sameSite",
		`sessionAffinity: {cookieName: a, path: /` + strings.Repeat("a", 4096) + `}`:    "blocks sessionAffinity",
		`sessionAffinity: {cookieName: a}, iterations: 3`:                               "notes sessionAffinity",
		`sessionAffinity: {cookieName: a}, match: [{headers: {cookie: {regex: beta}}}]`: "notes sessionAffinity",
	} {
		canary := edited(t, `analysis: {`+analysis+`}`)
		if got := verdicts(gatewayAPI{}, canary); got != want {
			t.Errorf("%.80s: got %q, want %q", analysis, got, want)
		}
		for _, traffic := range []Traffic{running, ended} {
			if diff := cmp.Diff(rulesOf(t, canary, Traffic{CanaryWeight: traffic.CanaryWeight}), rulesOf(t, canary, traffic)); diff != "" {
				t.Errorf("%.80s: cookies changed the route:\n%s", analysis, diff)
			}
		}
	}
}

func TestACookieThatBrowsersDropIsNoted(t *testing.T) {
	canary := edited(t, `analysis: {sessionAffinity: {cookieName: a, sameSite: None}}`)
	if got := verdicts(gatewayAPI{}, canary); got != "notes sessionAffinity.secure" {
		t.Errorf("got %q", got)
	}
}

func TestTrafficThatIsLeftOutOfTheRoute(t *testing.T) {
	const affinity = `analysis: {sessionAffinity: {cookieName: a, primaryCookieName: b}}`
	for name, tc := range map[string]struct {
		spec         string
		given, heeds Traffic
	}{
		"a mirror beside a weight":    {`analysis: {mirror: true}`, Traffic{CanaryWeight: 5, Mirror: true}, Traffic{CanaryWeight: 5}},
		"a malformed cookie":          {affinity, Traffic{CanaryWeight: 5, Cookies: Cookies{Canary: "a=b; Domain=c"}}, Traffic{CanaryWeight: 5}},
		"the primary's cookie at 100": {affinity, Traffic{CanaryWeight: 100, Cookies: Cookies{Primary: "b=c"}}, Traffic{CanaryWeight: 100}},
		"a primary cookie with no name in the spec": {
			`analysis: {sessionAffinity: {cookieName: a}}`, Traffic{CanaryWeight: 5, Cookies: Cookies{Primary: "b=c"}}, Traffic{CanaryWeight: 5},
		},
		"an expiry beside the user's Set-Cookie": {affinity + `, service: {headers: {response: {add: {set-cookie: c=d}}}}`, ended, Traffic{}},
	} {
		canary := edited(t, tc.spec)
		if diff := cmp.Diff(rulesOf(t, canary, tc.heeds), rulesOf(t, canary, tc.given)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestWithAMatchOnlyMatchingRequestsAreMirrored(t *testing.T) {
	rules := rulesOf(t, edited(t, `analysis: {mirror: true, match: [{headers: {x-a: {exact: b}}}]}`), Traffic{Mirror: true})
	if len(rules) != 2 || len(rules[0].Filters) != 1 || !testsHeader(rules[0].Matches[0], "x-a") || len(rules[1].Filters) != 0 {
		t.Fatalf("got %+v", rules)
	}
	if percent := rules[0].Filters[0].RequestMirror.Percent; percent != nil {
		t.Errorf("with no mirrorWeight, percent is %d", *percent)
	}
}

func TestPatternsMeanTheSameToEveryEngine(t *testing.T) {
	_, prefix := textMatch[string](v1beta1.HeaderMatch{Prefix: "a.b|"})
	_, suffix := textMatch[string](v1beta1.HeaderMatch{Suffix: "|a.b"})
	for pattern, values := range map[string]map[string]bool{
		prefix: {"a.b|": true, "a.b|c": true, "xa.b|": false, "axb|": false, "": false},
		suffix: {"|a.b": true, "c|a.b": true, "|a.bx": false, "|axb": false, "": false},
		cookiePattern("a.b=v"): {
			"a.b=v": true, "x=1; a.b=v": true, "x=1;a.b=v; y=2": true,
			"xa.b=v": false, "a.b=vx": false, "axb=v": false, "x=a.b=v": false, "a.b=w; y=v": false,
		},
	} {
		searches, whole := regexp.MustCompile(pattern), regexp.MustCompile("^(?:"+pattern+")$")
		for value, want := range values {
			if searches.MatchString(value) != want || whole.MatchString(value) != want {
				t.Errorf("%s on %q: want %t", pattern, value, want)
			}
		}
	}
}
