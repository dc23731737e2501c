// Package contour splits traffic with Contour's HTTPProxy.
package contour

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/envoy"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Provider is a value of spec.provider.
const Provider = "contour"

var httpProxyKind = router.NewKind("projectcontour.io", "v1", "HTTPProxy", "httpproxies")

// Router makes an HTTPProxy with no virtual host, for the user's root proxy to include.
type Router struct{}

type proxySpec struct {
	IngressClassName string       `json:"ingressClassName,omitempty"`
	Routes           []proxyRoute `json:"routes"`
}

type proxyRoute struct {
	Conditions    []matchCondition `json:"conditions"`
	Services      []proxyService   `json:"services"`
	TimeoutPolicy *timeoutPolicy   `json:"timeoutPolicy,omitempty"`
	RetryPolicy   *retryPolicy     `json:"retryPolicy,omitempty"`
}

type matchCondition struct {
	Prefix         string      `json:"prefix,omitempty"`
	Header         *valueMatch `json:"header,omitempty"`
	QueryParameter *valueMatch `json:"queryParameter,omitempty"`
}

type valueMatch struct {
	Name     string `json:"name"`
	Exact    string `json:"exact,omitempty"`
	Contains string `json:"contains,omitempty"`
	Regex    string `json:"regex,omitempty"`
}

type proxyService struct {
	Name    string `json:"name"`
	Port    int32  `json:"port"`
	Weight  int32  `json:"weight"`
	Headers struct {
		Set []headerValue `json:"set"`
	} `json:"requestHeadersPolicy"`
}

type headerValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type timeoutPolicy struct {
	Response string `json:"response"`
	Idle     string `json:"idle"`
}

type retryPolicy struct {
	Count         int32    `json:"count"`
	PerTryTimeout string   `json:"perTryTimeout,omitempty"`
	RetryOn       []string `json:"retryOn,omitempty"`
}

func (Router) Kinds() []router.Kind { return []router.Kind{httpProxyKind} }

func (Router) Features() router.Features { return router.Features{Splits: true, Matches: true} }

// Render gives each entry of analysis.match a route of its own, since a request must meet all the
// conditions of one route. Contour tries the routes with the most conditions first.
func (Router) Render(in router.Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, router.ErrNoService
	}
	spec := proxySpec{IngressClassName: in.Settings.IngressClass}
	for i, entry := range envoy.Audience(c, &router.Report{}) {
		spec.Routes = append(spec.Routes,
			routeFor(c, conditionsFor(entry, c.Spec.Analysis.Match[i]), in.Traffic.CanaryWeight))
	}
	spec.Routes = append(spec.Routes, routeFor(c, []matchCondition{{}}, envoy.OthersWeight(in)))
	return []*unstructured.Unstructured{router.ApexObject(in, httpProxyKind, spec)}, nil
}

// routeFor puts the path in the first condition alone, since Contour refuses a route with two.
func routeFor(c *v1beta1.Canary, conditions []matchCondition, canaryWeight int32) proxyRoute {
	service, route := c.Spec.Service, proxyRoute{Conditions: conditions}
	conditions[0].Prefix = "/"
	if len(service.Match) > 0 && service.Match[0].URI != nil {
		conditions[0].Prefix = cmp.Or(service.Match[0].URI.Prefix, "/")
	}
	for _, b := range router.Backends(c, canaryWeight) {
		side := proxyService{Name: b.Service, Port: service.Port, Weight: b.Weight}
		// Without this, a Linkerd sidecar on Envoy would choose the side anew.
		side.Headers.Set = []headerValue{
			{"l5d-dst-override", fmt.Sprintf("%s.%s.svc.cluster.local:%d", b.Service, c.Namespace, service.Port)},
		}
		route.Services = append(route.Services, side)
	}
	if service.Timeout != "" {
		route.TimeoutPolicy = &timeoutPolicy{Response: service.Timeout, Idle: "5m"}
	}
	if retries := service.Retries; retries != nil && *retries != (v1beta1.HTTPRetry{}) {
		route.RetryPolicy = &retryPolicy{
			Count: max(retries.Attempts, 1), PerTryTimeout: retries.PerTryTimeout,
			RetryOn: strings.FieldsFunc(retries.RetryOn, func(r rune) bool { return r == ',' || r == ' ' }),
		}
	}
	return route
}

// conditionsFor makes a header's prefix or suffix a test for a substring, as Flagger's users rely on.
func conditionsFor(entry router.Conditions, written v1beta1.AnalysisMatch) (conditions []matchCondition) {
	translate := func(test router.Condition) *valueMatch {
		if test.Regex {
			return &valueMatch{Name: test.Name, Regex: test.Value}
		}
		return &valueMatch{Name: test.Name, Exact: test.Value}
	}
	for _, test := range entry.Headers {
		header := translate(test)
		if part := substring(written.Headers[test.Name]); part != "" {
			header = &valueMatch{Name: test.Name, Contains: part}
		}
		conditions = append(conditions, matchCondition{Header: header})
	}
	for _, test := range entry.QueryParams {
		conditions = append(conditions, matchCondition{QueryParameter: translate(test)})
	}
	return conditions
}

func substring(match v1beta1.HeaderMatch) string { return cmp.Or(match.Prefix, match.Suffix) }

func (p Router) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: Provider}
	r.Service(c, "match", "timeout", "retries")
	if c.Spec.Service != nil && len(c.Spec.Service.Match) > 0 {
		matches := c.Spec.Service.Match
		if matches[0].Name != "" {
			r.Ignored("spec.service.match[0].name")
		}
		if _, ok := router.OnlyPrefix(matches[0]); !ok || len(matches) > 1 {
			r.Block(fmt.Errorf("spec.service.match can be one uri.prefix and no more with provider %s: "+
				"move the rest to your root HTTPProxy", r.Provider))
		}
	}
	r.References(c)
	r.Analysis(c, p.Features())
	envoy.Audience(c, &r)
	for i, match := range c.Spec.Analysis.Match {
		for _, name := range slices.Sorted(maps.Keys(match.Headers)) {
			if substring(match.Headers[name]) != "" {
				r.Note("spec.analysis.match[%d].headers.%s is looked for anywhere in the value with provider %s: "+
					"use regex to say where", i, name, r.Provider)
			}
		}
	}
	return r.Found
}

// Pending goes by the Valid condition, which is also false for a proxy that no root includes.
func (Router) Pending(live *unstructured.Unstructured) string {
	type detail struct {
		Message string `json:"message"`
	}
	var status struct {
		Conditions []struct {
			metav1.Condition `json:",inline"`
			Errors           []detail `json:"errors"`
		} `json:"conditions"`
	}
	if err := fields.Decode(live, &status, "status"); err != nil {
		return router.Unreadable(live, err)
	}
	for _, condition := range status.Conditions {
		if condition.Type == "Valid" {
			if len(condition.Errors) > 0 {
				condition.Message = condition.Errors[0].Message
			}
			return router.Refusal(condition.Condition, live, "Contour")
		}
	}
	return ""
}

func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return envoy.Series(c, func(s router.Side) string {
		return regexp.QuoteMeta(c.Namespace+"_"+s.Service(c)) + "_[0-9a-zA-Z-]+"
	})
}
