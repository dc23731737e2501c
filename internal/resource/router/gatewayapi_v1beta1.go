package router

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const gatewayAPIBetaProvider = "gatewayapi:v1beta1"

var betaHTTPRouteKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: gatewayv1.GroupName, Version: "v1beta1", Kind: "HTTPRoute"},
	Resource:         "httproutes",
}

// gatewayAPIBeta makes the HTTPRoute of gatewayAPI in the older version. It has no timeouts and no
// CORS: CRDs that serve only that version lack them, and Flagger's routes did too.
type gatewayAPIBeta struct{}

func (gatewayAPIBeta) Kinds() []Kind { return []Kind{betaHTTPRouteKind} }

func (gatewayAPIBeta) Features() Features { return gatewayAPI{}.Features() }

func (gatewayAPIBeta) Render(in Input) ([]*unstructured.Unstructured, error) {
	in.Canary = withoutV1Fields(in.Canary)
	objects, err := gatewayAPI{}.Render(in)
	for _, route := range objects {
		route.SetGroupVersionKind(betaHTTPRouteKind.GroupVersionKind)
	}
	return objects, err
}

func withoutV1Fields(c *v1beta1.Canary) *v1beta1.Canary {
	if c.Spec.Service == nil {
		return c
	}
	older, service := *c, *c.Spec.Service
	service.Timeout, service.BackendTimeout, service.CORSPolicy = "", "", nil
	older.Spec.Service = &service
	return &older
}

func (g gatewayAPIBeta) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: gatewayAPIBetaProvider}
	r.service(c, "hosts", "gatewayRefs", "match", "headers", "rewrite", "mirror", "interceptorRef")
	if older := withoutV1Fields(c); older.Spec.Service != nil {
		_, base := serviceRoute(older.Spec.Service, &r)
		newRuleSet(older, base, &r)
	}
	r.references(c)
	r.analysis(c, g.Features())
	return r.found
}

func (gatewayAPIBeta) Pending(live *unstructured.Unstructured) string {
	return gatewayAPI{}.Pending(live)
}
