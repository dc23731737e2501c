package router

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	apisixProvider = "apisix"
	// apisixPriority puts the weighted rule before the user's own.
	apisixPriority = int64(10000)
)

var (
	apisixRouteKind = Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "apisix.apache.org", Version: "v2", Kind: "ApisixRoute"},
		Resource:         "apisixroutes",
	}

	errNoRouteRef = errors.New("spec.routeRef is missing, and provider apisix needs it: name the ApisixRoute that leads to the app")
)

// apisix copies the app's rule out of the user's ApisixRoute into one that outranks it.
type apisix struct{}

func (apisix) Kinds() []Kind { return []Kind{apisixRouteKind} }

func (apisix) Features() Features { return Features{Splits: true} }

func (apisix) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	route, rules, err := apisixRules(in)
	if err != nil {
		return nil, err
	}
	rule := rules[0]
	own := kube.Items(rule, "backends")
	if len(own) > 1 || len(kube.Items(rule, "upstreams")) > 0 {
		return nil, fmt.Errorf("rule %v of %s has other backends than Service %s: remove them", rule["name"], nameOf(route), c.ServiceName())
	}
	var sides []any
	for _, b := range backends(c, in.Traffic.CanaryWeight) {
		side := maps.Clone(own[0])
		side["serviceName"], side["weight"] = b.service, int64(b.weight)
		sides = append(sides, side)
	}
	rule["backends"], rule["priority"] = sides, apisixPriority
	spec := kube.Field(route.Object, "spec")
	spec["http"] = []any{rule}
	delete(spec, "stream")
	return []*unstructured.Unstructured{copyOf(route, apisixRouteName(c))}, nil
}

// apisixRules returns the user's route, and its rules that lead to the app. There is at least one.
func apisixRules(in Input) (route *unstructured.Unstructured, rules []map[string]any, err error) {
	c := in.Canary
	switch {
	case c.Spec.Service == nil:
		return nil, nil, errNoService
	case c.Spec.RouteRef == nil:
		return nil, nil, errNoRouteRef
	}
	if route, err = source(in, "spec.routeRef", apisixRouteKind, c.Namespace, c.Spec.RouteRef.Name); err != nil {
		return nil, nil, err
	}
	for _, rule := range kube.Items(kube.Field(route.Object, "spec"), "http") {
		if slices.ContainsFunc(kube.Items(rule, "backends"), func(b map[string]any) bool { return b["serviceName"] == c.ServiceName() }) {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return nil, nil, fmt.Errorf("%s has no http rule whose backend is Service %s: add one, or correct spec.routeRef", nameOf(route), c.ServiceName())
	}
	return route, rules, nil
}

func apisixRouteName(c *v1beta1.Canary) string { return c.Spec.RouteRef.Name + "-" + canaryService(c) }

func (a apisix) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: apisixProvider}
	r.wholeService(c, "move it to your ApisixRoute")
	if c.Spec.Service != nil && c.Spec.RouteRef == nil {
		r.block(errNoRouteRef)
	}
	r.references(c, "routeRef")
	r.analysis(c, a.Features())
	return r.found
}

func (apisix) Inspect(in Input) []Unsupported {
	var r report
	if route, rules, _ := apisixRules(in); len(rules) > 1 {
		r.note("%s has %d rules that lead to the app, and only the first, %v, is split: put first the one to test with", nameOf(route), len(rules), rules[0]["name"])
	}
	return r.found
}

// Pending reads the condition of version 2 of the ingress controller, or else that of version 1.
func (apisix) Pending(live *unstructured.Unstructured) string {
	var status struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	if err := kube.Decode(live, &status, "status"); err != nil {
		return unreadable(live, err)
	}
	for _, name := range []string{"Accepted", "ResourcesAvailable"} {
		if condition := meta.FindStatusCondition(status.Conditions, name); condition != nil {
			return refusalIn(*condition, live, "APISIX")
		}
	}
	return ""
}

// Series covers both sides together, since APISIX labels its series by route and not by backend.
func (apisix) Series(c *v1beta1.Canary) (Series, bool) {
	if c.Spec.RouteRef == nil {
		return Series{}, false
	}
	return Series{advice: apisixAdvice, canary: []meter{{
		scopes:    []labels{{{"route", "=~", regexp.QuoteMeta(c.Namespace+"_"+apisixRouteName(c)) + "_.+"}}},
		failures:  failing("code", "5.."),
		requests:  "apisix_http_status",
		histogram: "apisix_http_latency", timed: labels{{"type", "=", "request"}}, unit: time.Millisecond,
		scrapes: []string{"apisix_nginx_metric_errors_total"},
	}}}, true
}

const apisixAdvice = "turn on APISIX's prometheus plugin for the route, with prefer_name, " +
	"and have Prometheus scrape APISIX"
