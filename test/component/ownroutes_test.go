package component

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/node"
)

const fromDocs = "docs"

// ownSite is two healthy sides and a third app, behind routes that are the user's.
type ownSite struct {
	site
	provider string
	// undo is what the controller would keep on each route.
	undo map[string]json.RawMessage
}

// newOwnSite gives every Service a second port, 9000, for HTTP/2. NAMESPACE in the routes is the site's, which is its
// host too.
func newOwnSite(t *testing.T, provider, namespace, spec, routes string) *ownSite {
	t.Helper()
	t.Parallel()
	one := side{pods: 1}
	manifests := one.manifests("web-primary", "store") + one.manifests("web-primary", "store-primary") +
		one.manifests("web", "store-canary") + one.manifests("docs", "docs")
	manifests = strings.ReplaceAll(manifests, "targetPort: 8080}",
		"targetPort: 8080}, {name: grpc, port: 9000, targetPort: 8080, appProtocol: kubernetes.io/h2c}")
	assert.Must(t, cluster.Apply(t.Context(), namespace, manifests+strings.ReplaceAll(routes, "NAMESPACE", namespace)))
	s := &ownSite{site{t, sandboxCanary(t, namespace)}, provider, map[string]json.RawMessage{}}
	s.canary.Spec.Service = &v1beta1.CanaryService{Name: "store", Port: 80, AdditionalPorts: []v1beta1.ServicePort{
		{Name: "grpc", Port: 9000},
	}}
	s.edit(spec)
	return s
}

func (s *ownSite) edit(spec string) {
	s.t.Helper()
	assert.Must(s.t, yaml.UnmarshalStrict([]byte(spec), &s.canary.Spec))
}

func (s *ownSite) client(kind router.Kind) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(cluster.Config).Resource(kind.GroupVersion().WithResource(kind.Resource)).
		Namespace(s.canary.Namespace)
}

// Serves and Get make the site a router's view of the cluster.
func (s *ownSite) Serves(router.Kind) bool { return true }

func (s *ownSite) Get(kind router.Kind, _, name string) (*unstructured.Unstructured, error) {
	u, err := s.client(kind).Get(s.t.Context(), name, metav1.GetOptions{})
	if undo := s.undo[kind.Kind]; err == nil && undo != nil {
		registry.Restore(kind, u, undo)
	}
	return u, err
}

// shift writes what the router wants for the traffic.
func (s *ownSite) shift(traffic router.Traffic) {
	s.t.Helper()
	form, in := router.FormFor(lookUp(s.t, s.provider), s.canary, s), router.Input{
		Canary: s.canary, Traffic: traffic, Cluster: s,
	}
	objects, err := form.Render(in)
	assert.Must(s.t, err)
	for _, u := range objects {
		manifest, err := yaml.Marshal(u.Object)
		assert.Must(s.t, err)
		assert.Must(s.t, cluster.Apply(s.t.Context(), s.canary.Namespace, string(manifest)))
	}
	assert.Must(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error { // the gateway writes the status
		edits, err := router.Edits(form, in)
		for _, edit := range edits {
			kind := form.Kinds()[len(form.Kinds())-1] // a site has one route
			if _, err = s.client(kind).Update(s.t.Context(), edit.Object,
				metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict}); err == nil {
				s.undo[kind.Kind] = edit.Undo
			}
		}
		return err
	}))
}

// expectShares waits until 200 calls are answered by each version within 5 points of its percentage.
func (s *ownSite) expectShares(call func() string, want map[string]int) {
	s.t.Helper()
	assert.Eventually(s.t, time.Minute, func() error {
		got, total := map[string]int{}, 0
		for range 200 {
			got[call()]++
		}
		for version, percent := range want {
			if total += got[version]; got[version] < 2*(percent-5) || got[version] > 2*(percent+5) {
				total = -200
			}
		}
		return assert.ErrorUnless(total == 200, "of 200 calls, got %v, want the percentages %v", got, want)
	})
}

func (s *ownSite) version(path string) func() string {
	return func() string {
		_, header := s.get(path, nil)
		return header.Get(node.VersionHeader)
	}
}

const ownRoute = `
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: shop}
spec:
  parentRefs: [{name: sandbox, namespace: sandbox-system}]
  hostnames: [NAMESPACE]
  rules: %s
`

func TestWeightsOnTheUsersHTTPRouteMoveOnlyTheAppsShare(t *testing.T) {
	s := newOwnSite(t, "gatewayapi:v1", "own-weights", `routeRefs: [{kind: HTTPRoute, name: shop}]`,
		fmt.Sprintf(ownRoute, "HTTPRoute", `
    - {matches: [{path: {value: /docs}}], backendRefs: [{name: docs, port: 80}]}
    - {matches: [{path: {value: /both}}], backendRefs: [{name: store, port: 80}, {name: docs, port: 80}]}
    - {matches: [{path: {value: /h2}}], backendRefs: [{name: store, port: 9000}]}
    - {backendRefs: [{name: store, port: 80}]}`))
	s.shift(router.Traffic{CanaryWeight: 30})
	s.expectShares(s.version("/"), map[string]int{fromPrimary: 70, fromCanary: 30})
	s.expectShares(s.version("/both"), map[string]int{fromPrimary: 35, fromCanary: 15, fromDocs: 50})
	s.expect("/h2", nil, fromCanary, fromPrimary)
	s.expect("/docs", nil, fromDocs)

	s.shift(router.Traffic{})
	s.expect("/", nil, fromPrimary)
	s.expect("/both", nil, fromDocs, fromPrimary)
}

func TestMatchesAndCookiesOnTheUsersHTTPRoute(t *testing.T) {
	s := newOwnSite(t, "gatewayapi:v1", "own-match", `routeRefs: [{kind: HTTPRoute, name: shop}]`,
		fmt.Sprintf(ownRoute, "HTTPRoute", `
    - {matches: [{path: {value: /docs}}], backendRefs: [{name: docs, port: 80}]}
    - {matches: [{path: {value: /gold}, headers: [{name: x-tier, value: gold}]}],
      backendRefs: [{name: store, port: 80}]}
    - {matches: [{path: {value: /app}}], backendRefs: [{name: store, port: 80}]}`))
	s.edit(`analysis: {match: [{headers: {x-user: {suffix: "@example.com"}}}, {headers: {cookie: {regex: "^(.*; ` +
		`)?beta=1(;.*)?$"}}}]}`)
	staff := headers{"x-user": "ann@example.com"}
	s.shift(router.Traffic{CanaryWeight: 100})
	s.expect("/app", staff, fromCanary)
	s.expect("/app", headers{"cookie": "a=b; beta=1"}, fromCanary)
	s.expect("/app", nil, fromPrimary)
	s.expect("/docs", staff, fromDocs)
	s.expect("/gold", staff, "404")
	s.expect("/gold", headers{"x-user": "ann@example.com", "x-tier": "gold"}, fromCanary)

	s.edit(`analysis: {match: null, sessionAffinity: {cookieName: c, maxAge: 60}}`)
	const canary = fromCanary + " sets c=new; Max-Age=60"
	s.shift(router.Traffic{CanaryWeight: 50, Cookies: router.Cookies{Canary: "c=new"}})
	s.expect("/app", nil, canary, fromPrimary)
	s.expect("/app", headers{"cookie": "c=new"}, canary) // Traefik sets it again, as on a generated route

	s.shift(router.Traffic{Cookies: router.Cookies{Expired: "c=new"}})
	s.expect("/app", headers{"cookie": "c=new"}, fromPrimary)
}

// grpcVersion makes a gRPC call with an empty message, and returns the version that completed it, or else what went
// wrong.
func (s *ownSite) grpcVersion(method string, sent headers) func() string {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	s.t.Cleanup(transport.CloseIdleConnections)
	return func() string {
		request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost,
			"http://"+cluster.ProxyAddress+method, bytes.NewReader(make([]byte, 5)))
		assert.Must(s.t, err)
		request.Host, request.Header = s.canary.Namespace, http.Header{
			"Content-Type": {"application/grpc"}, "Te": {"trailers"},
		}
		for name, value := range sent {
			request.Header.Set(name, value)
		}
		response, err := transport.RoundTrip(request)
		assert.Must(s.t, err)
		_, err = io.Copy(io.Discard, response.Body)
		assert.Must(s.t, errors.Join(err, response.Body.Close()))
		if response.Trailer.Get("Grpc-Status") != "0" {
			return fmt.Sprint(response.Status, response.Trailer)
		}
		return response.Header.Get(node.VersionHeader)
	}
}

func TestGRPCCallsOnOneConnectionAreSplitAndMatched(t *testing.T) {
	s := newOwnSite(t, "gatewayapi:v1", "own-grpc", `routeRefs: [{kind: GRPCRoute, name: shop}]`,
		fmt.Sprintf(ownRoute, "GRPCRoute", `
    - {matches: [{method: {service: shop.Docs}}], backendRefs: [{name: docs, port: 9000}]}
    - {matches: [{method: {service: shop.Cart}}], backendRefs: [{name: store, port: 9000}]}`))
	s.shift(router.Traffic{CanaryWeight: 30})
	s.expectShares(s.grpcVersion("/shop.Cart/Add", nil), map[string]int{fromPrimary: 70, fromCanary: 30})

	s.edit(`analysis: {match: [{headers: {x-canary: {exact: "yes"}}}]}`)
	matching := headers{"x-canary": "yes"}
	s.shift(router.Traffic{CanaryWeight: 100})
	s.expectShares(s.grpcVersion("/shop.Cart/Add", matching), map[string]int{fromCanary: 100})
	s.expectShares(s.grpcVersion("/shop.Cart/Add", nil), map[string]int{fromPrimary: 100})
	s.expectShares(s.grpcVersion("/shop.Docs/Get", matching), map[string]int{fromDocs: 100})
}
