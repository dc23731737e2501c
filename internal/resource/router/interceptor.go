package router

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ThroughInterceptor reports whether a router sends the primary's requests to spec.service.interceptorRef.
func ThroughInterceptor(r Router, c *v1beta1.Canary) bool {
	switch r.(type) {
	case traefik, gatewayAPI, gatewayAPIBeta:
		return c.Spec.Service != nil && c.Spec.Service.InterceptorRef != nil
	default:
		return false
	}
}

// withoutInterceptor is for the forms that edit the user's routes, and so cannot honour interceptorRef.
func withoutInterceptor(c *v1beta1.Canary) *v1beta1.Canary {
	if c.Spec.Service == nil || c.Spec.Service.InterceptorRef == nil {
		return c
	}
	direct, service := *c, *c.Spec.Service
	service.InterceptorRef, direct.Spec.Service = nil, &service
	return &direct
}

// wayTo returns where a route sends the requests for a side's Service. Only the primary's go through the
// interceptor, which could not tell the canary's from them. The canary is awake for as long as it has any.
func wayTo(c *v1beta1.Canary, service string) v1beta1.ServiceReference {
	if ref := c.Spec.Service.InterceptorRef; ref != nil && service == primaryService(c) {
		return v1beta1.ServiceReference{Name: ref.Name, Namespace: cmp.Or(ref.Namespace, c.Namespace), Port: ref.Port}
	}
	return v1beta1.ServiceReference{Name: service, Namespace: c.Namespace, Port: c.Spec.Service.Port}
}
