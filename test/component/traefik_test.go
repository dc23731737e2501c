package component

import (
	"fmt"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// The second rule is one longer than the first, which ranks it level with the first one's twin.
const shopIngressRoute = `
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: shop}
spec:
  routes:
    - {kind: Rule, match: 'Host("NAMESPACE") && PathPrefix("/")', services: [{kind: TraefikService, name: store}]}
    - {kind: Rule, match: 'Host("NAMESPACE") && PathPrefix("/d")', services: [{name: docs, port: 80}]}
    - {kind: Rule, match: 'Host("NAMESPACE") && PathPrefix("/manual")', services: [{name: docs, port: 80}]}
`

func TestOnlyMatchingRequestsReachTheCanaryThroughTraefik(t *testing.T) {
	s := newOwnSite(t, "traefik", "traefik-match", `
routeRefs: [{kind: IngressRoute, name: shop}]
analysis:
  match:
    - headers: {x-canary: {exact: 'a") || Path("/'}}
    - headers: {x-client: {prefix: v2.}, x-user: {suffix: "@example.com"}}
    - headers: {cookie: {regex: "^(.*; )?beta=1(;.*)?$"}}
    - queryParams: {lang: {prefix: en}}`, shopIngressRoute)
	matching := headers{"x-canary": `a") || Path("/`}

	s.shift(router.Traffic{CanaryWeight: 100})
	s.expect("/", matching, fromCanary)
	s.expect("/", headers{"x-client": "v2.1", "x-user": "ann@example.com"}, fromCanary)
	s.expect("/", headers{"cookie": "a=b; beta=1"}, fromCanary)
	s.expect("/?lang=en-GB", nil, fromCanary)
	s.expect("/", nil, fromPrimary)
	s.expect("/", headers{"x-client": "v2.1"}, fromPrimary)
	s.expect("/?lang=den", nil, fromPrimary)
	s.expect("/d", matching, fromDocs)
	s.expect("/manual", matching, fromDocs)
	assert.Eventually(t, time.Minute, func() error {
		s.answers("/", matching)
		success := measure(t, s.canary, lookUp(t, "traefik"))[0]
		return assert.ErrorUnless(success.Result == v1beta1.CheckPass, "the built-in check gives %s", describe(success))
	})

	s.shift(router.Traffic{CanaryWeight: 50})
	s.expect("/", matching, fromCanary, fromPrimary)
	s.expect("/", nil, fromPrimary)

	s.shift(router.Traffic{})
	s.expect("/", matching, fromPrimary)
}

func TestTraefikMirrorsAShareAndOnlyThePrimaryAnswers(t *testing.T) {
	s := newOwnSite(t, "traefik", "traefik-mirror", `analysis: {iterations: 3, mirror: true, mirrorWeight: 25}`,
		shopIngressRoute)
	s.shift(router.Traffic{Mirror: true})
	s.expectShares(s.version("/"), map[string]int{fromPrimary: 100})

	const served = `sum(http_request_duration_seconds_count{namespace="traefik-mirror",app=%q})`
	counting := sandboxCanary(t, s.canary.Namespace)
	counting.Spec.Analysis.Metrics = []v1beta1.CanaryMetric{{
		Name: "copied", Query: fmt.Sprintf(served+" / "+served, fromCanary, fromPrimary),
		ThresholdRange: &v1beta1.ThresholdRange{Min: new(0.2), Max: new(0.3)},
	}}
	assert.Eventually(t, time.Minute, func() error {
		copied := measure(t, counting, lookUp(t, "kubernetes"))[0]
		return assert.ErrorUnless(copied.Result == v1beta1.CheckPass, "the share of requests that were copied gives %s",
			describe(copied))
	})
	assert.Eventually(t, time.Minute, func() error {
		s.expect("/", nil, fromPrimary)
		success := measure(t, s.canary, lookUp(t, "traefik"))[0]
		return assert.ErrorUnless(success.Result == v1beta1.CheckPass, "the built-in check gives %s", describe(success))
	})

	s.shift(router.Traffic{CanaryWeight: 30})
	s.expectShares(s.version("/"), map[string]int{fromPrimary: 70, fromCanary: 30})
}
