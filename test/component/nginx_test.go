package component

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const shopIngress = `
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: nginx
  rules:
    - host: NAMESPACE
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: store, port: {number: 80}}}}]}
`

func TestTraefikInPlaceOfIngressNGINXCountsTheSidesApart(t *testing.T) {
	s := newOwnSite(t, "nginx", "traefik-as-nginx", `ingressRef: {name: shop}`, shopIngress)
	s.shift(router.Traffic{CanaryWeight: 25})
	s.expectShares(s.version("/"), map[string]int{fromPrimary: 75, fromCanary: 25})

	r := lookUp(t, "nginx")
	series, _ := r.Series(s.canary)
	primary, _ := series.PrimaryRequests("5s")
	s.canary.Spec.Analysis.Metrics = append(s.canary.Spec.Analysis.Metrics, v1beta1.CanaryMetric{
		Name: "share", Query: "(" + series.CanaryRequests("5s") + ") / (" + primary + ")",
		ThresholdRange: &v1beta1.ThresholdRange{Min: new(0.25), Max: new(0.45)},
	})
	assert.Eventually(t, time.Minute, func() error {
		for range 8 {
			s.get("/", nil)
		}
		for _, check := range measure(t, s.canary, r) {
			if check.Result != v1beta1.CheckPass {
				return assert.ErrorUnless(false, "%s gives %s", check.Name, describe(check))
			}
		}
		return nil
	})
}
