package gatewayapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/routertest"
)

func rulesOf(t *testing.T, c *v1beta1.Canary, traffic router.Traffic) []gatewayv1.HTTPRouteRule {
	t.Helper()
	var route gatewayv1.HTTPRoute
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(
		routertest.Render(t, Router{}, c, traffic)[0].Object, &route); err != nil {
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
		canary := routertest.Edited(t, `analysis: {match: [`+entries+`]}`)
		if got := routertest.Verdicts(Router{}, canary); got != "blocks "+want {
			t.Errorf("%.80s: got %q", entries, got)
		}
		for _, traffic := range []router.Traffic{{}, {CanaryWeight: 100}, {Mirror: true}} {
			if diff := cmp.Diff(rulesOf(t, routertest.Load(t, "minimal"), router.Traffic{}),
				rulesOf(t, canary, traffic)); diff != "" {
				t.Errorf("%.80s: at %+v the route is not the primary's alone:\n%s", entries, traffic, diff)
			}
		}
	}
}

func TestAffinityThatCannotWorkIsReportedAndLeftOut(t *testing.T) {
	for analysis, want := range map[string]string{
		`sessionAffinity: {cookieName: "a b"}`: "blocks " +
			"sessionAffinity.cookieName",
		`sessionAffinity: {cookieName: a, primaryCookieName: "b=c"}`: "blocks " +
			"sessionAffinity.primaryCookieName",
		`sessionAffinity: {cookieName: a, domain: "a.com; Secure"}`: "blocks " +
			"sessionAffinity.domain",
		`sessionAffinity: {cookieName: a, path: "/\r\nX-A: b"}`: "blocks sessionAffinity.path",
		`sessionAffinity: {cookieName: a, sameSite: "Lax; Secure"}`: "blocks " +
			"sessionAffinity.sameSite",
		`sessionAffinity: {cookieName: a, path: /` + strings.Repeat("a", 4096) + `}`:    "blocks sessionAffinity",
		`sessionAffinity: {cookieName: a}, iterations: 3`:                               "notes sessionAffinity",
		`sessionAffinity: {cookieName: a}, match: [{headers: {cookie: {regex: beta}}}]`: "notes sessionAffinity",
	} {
		canary := routertest.Edited(t, `analysis: {`+analysis+`}`)
		if got := routertest.Verdicts(Router{}, canary); got != want {
			t.Errorf("%.80s: got %q, want %q", analysis, got, want)
		}
		for _, traffic := range []router.Traffic{routertest.Running, routertest.Ended} {
			if diff := cmp.Diff(rulesOf(t, canary, router.Traffic{CanaryWeight: traffic.CanaryWeight}),
				rulesOf(t, canary, traffic)); diff != "" {
				t.Errorf("%.80s: cookies changed the route:\n%s", analysis, diff)
			}
		}
	}
}

func TestACookieThatBrowsersDropIsNoted(t *testing.T) {
	canary := routertest.Edited(t, `analysis: {sessionAffinity: {cookieName: a, sameSite: None}}`)
	if got := routertest.Verdicts(Router{}, canary); got != "notes sessionAffinity.secure" {
		t.Errorf("got %q", got)
	}
}

func TestTrafficThatIsLeftOutOfTheRoute(t *testing.T) {
	const affinity = `analysis: {sessionAffinity: {cookieName: a, primaryCookieName: b}}`
	for name, tc := range map[string]struct {
		spec         string
		given, heeds router.Traffic
	}{
		"a mirror beside a weight": {`analysis: {mirror: true}`, router.Traffic{CanaryWeight: 5, Mirror: true},
			router.Traffic{CanaryWeight: 5}},
		"a malformed cookie": {affinity, router.Traffic{
			CanaryWeight: 5, Cookies: router.Cookies{Canary: "a=b; Domain=c"},
		}, router.Traffic{CanaryWeight: 5}},
		"the primary's cookie at 100": {affinity, router.Traffic{
			CanaryWeight: 100, Cookies: router.Cookies{Primary: "b=c"},
		}, router.Traffic{CanaryWeight: 100}},
		"a primary cookie with no name in the spec": {
			`analysis: {sessionAffinity: {cookieName: a}}`, router.Traffic{
				CanaryWeight: 5, Cookies: router.Cookies{Primary: "b=c"},
			}, router.Traffic{CanaryWeight: 5},
		},
		"an expiry beside the user's Set-Cookie": {
			affinity + `, service: {headers: {response: {add: {set-cookie: c=d}}}}`, routertest.Ended, router.Traffic{},
		},
	} {
		canary := routertest.Edited(t, tc.spec)
		if diff := cmp.Diff(rulesOf(t, canary, tc.heeds), rulesOf(t, canary, tc.given)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestWithAMatchOnlyMatchingRequestsAreMirrored(t *testing.T) {
	rules := rulesOf(t, routertest.Edited(t, `analysis: {mirror: true, match: [{headers: {x-a: {exact: b}}}]}`),
		router.Traffic{Mirror: true})
	if len(rules) != 2 || len(rules[0].Filters) != 1 || !testsHeader(rules[0].Matches[0], "x-a") ||
		len(rules[1].Filters) != 0 {
		t.Fatalf("got %+v", rules)
	}
	if percent := rules[0].Filters[0].RequestMirror.Percent; percent != nil {
		t.Errorf("with no mirrorWeight, percent is %d", *percent)
	}
}
