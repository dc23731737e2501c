package component

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

// What a client can get: the version that answered, or else the proxy's status.
const (
	fromCanary  = "web"
	fromPrimary = "web-primary"
)

// site is two healthy sides behind an HTTPRoute.
type site struct {
	t      *testing.T
	canary *v1beta1.Canary
}

// newSite lays fields of a spec over the sandbox's Canary, and returns once both sides answer.
func newSite(t *testing.T, namespace, spec string) site {
	t.Helper()
	t.Parallel()
	assert.Must(t, cluster.Apply(t.Context(), namespace,
		side{pods: 1}.manifests("web-primary", "store-primary")+side{pods: 1}.manifests("web", "store-canary")))
	s := site{t, sandboxCanary(t, namespace)}
	s.route(router.Traffic{CanaryWeight: 50})
	s.expect("/", nil, fromCanary, fromPrimary)
	assert.Must(t, yaml.UnmarshalStrict([]byte(spec), &s.canary.Spec))
	return s
}

// routeHeader names the route that served a request.
const routeHeader = "X-Route"

// route applies the traffic, and returns once the proxy serves it.
func (s site) route(traffic router.Traffic) {
	s.t.Helper()
	stamp := fmt.Sprintf("%+v %d", traffic, len(s.canary.Spec.Analysis.Match))
	s.canary.Spec.Service.Headers = &v1beta1.Headers{
		Response: &v1beta1.HeaderOperations{Set: map[string]string{routeHeader: stamp}},
	}
	applyRoute(s.t, lookUp(s.t, "gatewayapi:v1"), s.canary, traffic)
	assert.Eventually(s.t, time.Minute, func() error {
		status, header := s.get("/", nil)
		return assert.ErrorUnless(status == http.StatusOK && header.Get(routeHeader) == stamp, "got %d with %v",
			status, header)
	})
}

type headers map[string]string

func (s site) get(path string, sent headers) (status int, received http.Header) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+cluster.ProxyAddress+path, nil)
	assert.Must(s.t, err)
	request.Host = s.canary.Namespace
	for name, value := range sent {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	assert.Must(s.t, err)
	assert.Must(s.t, response.Body.Close())
	return response.StatusCode, response.Header
}

// answers repeats a request, and lists the different answers in order, each with the cookies that it sets.
func (s site) answers(path string, sent headers) []string {
	s.t.Helper()
	seen := map[string]bool{}
	for range 20 {
		status, header := s.get(path, sent)
		answer := header.Get(node.VersionHeader)
		if status != http.StatusOK {
			answer = strconv.Itoa(status)
		}
		seen[strings.Join(append([]string{answer}, header.Values("Set-Cookie")...), " sets ")] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func (s site) expect(path string, sent headers, want ...string) {
	s.t.Helper()
	assert.Eventually(s.t, time.Minute, func() error {
		got := s.answers(path, sent)
		return assert.ErrorUnless(slices.Equal(got, want), "GET %s with %v: got %q, want %q", path, sent, got, want)
	})
}

func TestOnlyMatchingRequestsReachTheCanary(t *testing.T) {
	s := newSite(t, "match", `
service:
  match: [{uri: {exact: /}}, {uri: {prefix: /app}, headers: {x-app: {exact: ios}, x-tier: {exact: gold}}}]
analysis:
  match:
    - headers: {x-canary: {exact: "yes"}}
    - headers: {x-client: {prefix: v2.}, x-user: {suffix: "@example.com"}}
    - headers: {cookie: {regex: "^(.*; )?beta=1(;.*)?$"}}
    - queryParams: {lang: {prefix: en}, beta: {exact: "1"}}`)
	matching := headers{"x-canary": "yes"}

	s.route(router.Traffic{CanaryWeight: 100})
	s.expect("/", matching, fromCanary)
	s.expect("/", headers{"x-client": "v2.1", "x-user": "ann@example.com"}, fromCanary)
	s.expect("/", headers{"cookie": "a=b; beta=1"}, fromCanary)
	s.expect("/?lang=en-GB&beta=1", nil, fromCanary)
	s.expect("/", nil, fromPrimary)
	s.expect("/", headers{"x-canary": "yes!"}, fromPrimary)
	s.expect("/", headers{"x-client": "v2.1"}, fromPrimary)
	s.expect("/", headers{"x-client": "v201", "x-user": "ann@example.com"}, fromPrimary)
	s.expect("/", headers{"x-client": "v2.1", "x-user": "ann@example.com.au"}, fromPrimary)
	s.expect("/?lang=den&beta=1", nil, fromPrimary)
	s.expect("/other", matching, "404")
	// The fallback has two conditions here, and the entry only one.
	s.expect("/app", headers{"x-app": "ios", "x-tier": "gold", "x-canary": "yes"}, fromCanary)
	s.expect("/app", headers{"x-app": "ios", "x-tier": "gold"}, fromPrimary)

	s.route(router.Traffic{CanaryWeight: 50})
	s.expect("/", matching, fromCanary, fromPrimary)
	s.expect("/", nil, fromPrimary)

	s.route(router.Traffic{})
	s.expect("/", matching, fromPrimary)

	s.canary.Spec.Analysis.Match = append(s.canary.Spec.Analysis.Match,
		v1beta1.AnalysisMatch{SourceLabels: map[string]string{"app": "a"}})
	s.route(router.Traffic{CanaryWeight: 100})
	s.expect("/", nil, fromPrimary)
	s.expect("/", matching, fromPrimary)
}

func TestCookiesKeepAClientOnItsSide(t *testing.T) {
	s := newSite(t, "affinity", `
analysis:
  interval: 30s
  sessionAffinity: {cookieName: a.b, primaryCookieName: p, domain: example.com, path: /, httpOnly: true}`)
	const (
		attributes = "; Domain=example.com; HttpOnly; Path=/"
		canary     = fromCanary + " sets a.b=new; Max-Age=86400" + attributes
		primary    = fromPrimary + " sets p=kept; Max-Age=30" + attributes
	)
	s.route(router.Traffic{
		CanaryWeight: 50, Cookies: router.Cookies{Canary: "a.b=new", Primary: "p=kept", Expired: "a.b=old"},
	})
	for _, cookie := range []string{"", "a.b=old", "xa.b=new", "a.b=newer", "axb=new", "a.b=x; y=new"} {
		s.expect("/", headers{"cookie": cookie}, canary, primary)
	}
	// Traefik applies a backend's filter in every rule that names that backend, so bearers get their cookie again.
	s.expect("/", headers{"cookie": "x=1; a.b=new; y=2"}, canary)
	s.expect("/", headers{"cookie": "p=kept"}, primary)
	s.expect("/", headers{"cookie": "p=kept; a.b=new"}, canary)

	s.route(router.Traffic{Cookies: router.Cookies{Primary: "p=kept", Expired: "a.b=new"}})
	s.expect("/", headers{"cookie": "a.b=new"}, fromPrimary+" sets a.b=new; Max-Age=-1"+attributes)
	s.expect("/", nil, fromPrimary)
}

func TestACookieHoldsOnlyWithinTheMatch(t *testing.T) {
	s := newSite(t, "affinity-match", `
analysis:
  match: [{headers: {x-a: {exact: "1"}, x-b: {exact: "2"}}}]
  sessionAffinity: {cookieName: c, primaryCookieName: p, maxAge: 60}`)
	const canary = fromCanary + " sets c=new; Max-Age=60"
	matching := func(cookie string) headers { return headers{"x-a": "1", "x-b": "2", "cookie": cookie} }

	s.route(router.Traffic{CanaryWeight: 50, Cookies: router.Cookies{Canary: "c=new", Primary: "p=kept"}})
	// Traefik takes a backend's filters from the last rule that names it. For the primary that is the fallback, which
	// has none.
	s.expect("/", matching(""), canary, fromPrimary)
	s.expect("/", matching("c=new"), canary)
	s.expect("/", matching("p=kept"), fromPrimary)
	s.expect("/", headers{"cookie": "c=new"}, fromPrimary)

	s.route(router.Traffic{Cookies: router.Cookies{Expired: "c=new"}})
	s.expect("/", matching("c=new"), fromPrimary+" sets c=new; Max-Age=-1")
	s.expect("/", headers{"cookie": "c=new"}, fromPrimary+" sets c=new; Max-Age=-1")
}

// This holds the warning in docs/routers.md to the facts. When it fails, Traefik has changed, and so must the page.
func TestTraefikAcceptsAMirrorAndThenFailsEveryRequest(t *testing.T) {
	s, r := newSite(t, "mirror", `analysis: {iterations: 3, mirror: true}`), lookUp(t, "gatewayapi:v1")
	applyRoute(t, r, s.canary, router.Traffic{Mirror: true})
	s.expect("/", nil, "500")
	assert.Eventually(t, time.Minute, func() error {
		why := r.Pending(liveRoute(t, r, s.canary))
		return assert.ErrorUnless(why == "", "%s", why)
	})

	s.route(router.Traffic{})
	s.expect("/", nil, fromPrimary)
}
