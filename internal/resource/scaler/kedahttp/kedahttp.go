// Package kedahttp gives the primary a route of its own in KEDA's HTTP add-on, whose interceptor counts
// requests by route and holds them while the route's Service has no pods.
package kedahttp

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

const (
	group = "http.keda.sh"
	// The add-on's operator makes a ScaledObject for an HTTPScaledObject unless it is told to skip that.
	// The other annotation is heeded first.
	skipAnnotation   = "httpscaledobject.keda.sh/skip-scaledobject-creation"
	orphanAnnotation = "httpscaledobject.keda.sh/orphan-scaledobject"
)

// Kind is one of the add-on's two ways to write a route.
type Kind struct {
	*kube.Type[View]
	// TriggerKey is the key of a trigger's metadata that names such a route.
	TriggerKey string
	// targetField holds the Service and its port.
	targetField string
	// complete finishes a copy that has the original's spec, aimed at the primary's Service.
	complete func(u *unstructured.Unstructured, primary string)
}

// Kinds lists them in the order in which the add-on's scaler looks for their keys.
var Kinds = []*Kind{
	{
		Type:       routeType("v1beta1", "interceptorroutes", "InterceptorRoute", readInterceptorRoute),
		TriggerKey: "interceptorRoute", targetField: "target", complete: completeInterceptorRoute,
	},
	{
		Type:       routeType("v1alpha1", "httpscaledobjects", "HTTPScaledObject", readHTTPScaledObject),
		TriggerKey: "httpScaledObject", targetField: "scaleTargetRef", complete: completeHTTPScaledObject,
	},
}

// Route is a cached route. Its body is kept whole.
type Route = kube.Cached[View]

// View is where a route leads, and which requests it takes.
type View struct {
	target  target
	matches []ruleMatch
}

type target struct {
	Service  string `json:"service"`
	Port     int32  `json:"port"`
	PortName string `json:"portName"`
}

func routeType(version, resource, kind string, read func(*unstructured.Unstructured) (View, error)) *kube.Type[View] {
	gvr := schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
	return &kube.Type[View]{
		Resource: kube.Resource{GroupVersionResource: gvr, Kind: kind},
		Digest:   read,
		Keys: func(r *Route) (keys []string) {
			for _, c := range r.View.matches {
				keys = append(keys, c.key)
			}
			return keys
		},
		IgnoresStatus: true,
	}
}

func readInterceptorRoute(u *unstructured.Unstructured) (View, error) {
	var spec struct {
		Target target `json:"target"`
		Rules  []struct {
			Hosts []string `json:"hosts"`
			Paths []struct {
				Value string `json:"value"`
			} `json:"paths"`
			Headers []header `json:"headers"`
		} `json:"rules"`
	}
	err := fields.Decode(u, &spec, "spec")
	v := View{target: spec.Target}
	for _, rule := range spec.Rules {
		var paths []string
		for _, path := range rule.Paths {
			paths = append(paths, path.Value)
		}
		v.matches = append(v.matches, matchesOf(rule.Hosts, paths, rule.Headers)...)
	}
	return v, err
}

func readHTTPScaledObject(u *unstructured.Unstructured) (View, error) {
	var spec struct {
		Target  target   `json:"scaleTargetRef"`
		Hosts   []string `json:"hosts"`
		Paths   []string `json:"pathPrefixes"`
		Headers []header `json:"headers"`
	}
	err := fields.Decode(u, &spec, "spec")
	return View{target: spec.Target, matches: matchesOf(spec.Hosts, spec.Paths, spec.Headers)}, err
}

func completeInterceptorRoute(u *unstructured.Unstructured, _ string) {
	spec := fields.Map(u.Object, "spec")
	rules := []any{}
	for _, rule := range fields.Items(spec, "rules") {
		rules = append(rules, withCommonHeader(rule)...)
	}
	spec["rules"] = rules
}

// completeHTTPScaledObject can add only one header, since the spec is a single rule.
func completeHTTPScaledObject(u *unstructured.Unstructured, primary string) {
	if forms := withCommonHeader(fields.Map(u.Object, "spec")); len(forms) > 0 {
		u.Object["spec"] = forms[0]
	}
	fields.Set(u.Object, primary, "spec", "scaleTargetRef", "name")
	fields.Set(u.Object, "true", "metadata", "annotations", skipAnnotation)
	delete(fields.Map(u.Object, "metadata", "annotations"), orphanAnnotation)
}
