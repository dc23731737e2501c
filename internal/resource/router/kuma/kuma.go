// Package kuma splits traffic with either of Kuma's routing policies.
package kuma

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/envoy"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// Provider is a value of spec.provider.
	Provider = "kuma"
	// meshKey names the mesh: as an annotation of a Canary, and as a label of a policy.
	meshKey = "kuma.io/mesh"
)

var trafficRouteKind = router.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "kuma.io", Version: "v1alpha1", Kind: "TrafficRoute"},
	Resource:         "trafficroutes",
	Global:           true,
	Overlay:          true,
}

// TrafficRoute makes a TrafficRoute, the older of Kuma's two policies.
type TrafficRoute struct{ router.NoStatus }

type trafficRouteSpec struct {
	Sources      []selector `json:"sources"`
	Destinations []selector `json:"destinations"`
	Conf         struct {
		Split []split `json:"split"`
	} `json:"conf"`
}

type selector struct {
	Match serviceTags `json:"match"`
}

type serviceTags struct {
	Service string `json:"kuma.io/service"`
}

type split struct {
	Weight      int32       `json:"weight"`
	Destination serviceTags `json:"destination"`
}

func (TrafficRoute) Kinds() []router.Kind { return []router.Kind{trafficRouteKind} }

func (TrafficRoute) Features() router.Features { return router.Features{Splits: true} }

func (TrafficRoute) Render(in router.Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, router.ErrNoService
	}
	tags := func(service string) serviceTags {
		return serviceTags{fmt.Sprintf("%s%d", tagPrefix(c, service), c.Spec.Service.Port)}
	}
	spec := trafficRouteSpec{Sources: []selector{{serviceTags{"*"}}}, Destinations: []selector{{tags(c.ServiceName())}}}
	for _, b := range router.Backends(c, in.Traffic.CanaryWeight) {
		spec.Conf.Split = append(spec.Conf.Split, split{Weight: b.Weight, Destination: tags(b.Service)})
	}
	route := router.ApexObject(in, trafficRouteKind, spec)
	route.SetNamespace("")
	route.SetName(trafficRouteName(in))
	route.Object["mesh"] = meshOf(c)
	return []*unstructured.Unstructured{route}, nil
}

// trafficRouteName is the Service's, unless a route of that name is for any other app: TrafficRoutes
// are in no namespace. The name that then stands in is kept for as long as its route exists.
func trafficRouteName(in router.Input) string {
	c := in.Canary
	name, qualified := c.ServiceName(), c.ServiceName()+"."+c.Namespace
	if _, err := in.Cluster.Get(trafficRouteKind, "", qualified); err == nil {
		return qualified
	}
	live, err := in.Cluster.Get(trafficRouteKind, "", name)
	if err != nil {
		return name
	}
	var spec trafficRouteSpec
	isAnothers := func(s selector) bool { return !strings.HasPrefix(s.Match.Service, tagPrefix(c, name)) }
	if fields.Decode(live, &spec, "spec") == nil && len(spec.Destinations) > 0 &&
		!slices.ContainsFunc(spec.Destinations, isAnothers) {
		return name
	}
	return qualified
}

// tagPrefix is a Service's kuma.io/service tag, up to its port.
func tagPrefix(c *v1beta1.Canary, service string) string {
	return service + "_" + c.Namespace + "_svc_"
}

func meshOf(c *v1beta1.Canary) string { return cmp.Or(c.Annotations[meshKey], "default") }

func (k TrafficRoute) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: Provider}
	r.WholeService(c, router.UseRecommended)
	return r.Finish(c, k.Features())
}

func (k TrafficRoute) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return router.SeriesOf(k.meters, c, envoy.Advice)
}

// meters are those of a side's own proxies. Kuma labels them with one of the Services that select
// the pod, which for the primary may be the app's own.
func (TrafficRoute) meters(c *v1beta1.Canary, s router.Side) []promql.Meter {
	service := regexp.QuoteMeta(s.Service(c))
	if s == router.PrimarySide {
		service = regexp.QuoteMeta(c.ServiceName()) + "(-primary)?"
	}
	meters := envoy.Meters("service", service+regexp.QuoteMeta(tagPrefix(c, ""))+"[0-9a-zA-Z-]+")
	// The label is on all the series of a side's own proxies.
	meters[0].Scrapes = []string{envoy.Scrapes + meters[0].Scopes[0].String()}
	return meters
}

// HTTPProvider is a value of spec.provider.
const HTTPProvider = "kuma:meshhttproute"

var meshHTTPRouteKind = router.NewKind("kuma.io", "v1alpha1", "MeshHTTPRoute", "meshhttproutes").AsOverlay()

// MeshHTTPRoute makes a MeshHTTPRoute between MeshServices. It names them, where labels would also
// do, since only then does Kuma 2 apply the route to callers in other namespaces.
type MeshHTTPRoute struct{ router.NoStatus }

type httpRouteSpec struct {
	TargetRef targetRef `json:"targetRef"`
	To        []routeTo `json:"to"`
}

type routeTo struct {
	TargetRef targetRef   `json:"targetRef"`
	Rules     []routeRule `json:"rules"`
}

type targetRef struct {
	Kind        string `json:"kind"`
	Name        string `json:"name,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	SectionName string `json:"sectionName,omitempty"`
	Port        int32  `json:"port,omitempty"`
	Weight      *int32 `json:"weight,omitempty"`
}

type routeRule struct {
	Matches []ruleMatch `json:"matches"`
	Default struct {
		BackendRefs []targetRef `json:"backendRefs"`
	} `json:"default"`
}

type ruleMatch struct {
	Path        valueMatch   `json:"path"`
	Headers     []valueMatch `json:"headers,omitempty"`
	QueryParams []valueMatch `json:"queryParams,omitempty"`
}

type valueMatch struct {
	Type  string `json:"type"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

func (MeshHTTPRoute) Kinds() []router.Kind { return []router.Kind{meshHTTPRouteKind} }

func (MeshHTTPRoute) Features() router.Features { return router.Features{Splits: true, Matches: true} }

func (MeshHTTPRoute) Render(in router.Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, router.ErrNoService
	}
	to := routeTo{TargetRef: targetRef{
		Kind: "MeshService", Name: c.ServiceName(), Namespace: c.Namespace,
		SectionName: cmp.Or(c.Spec.Service.PortName, "http"),
	}}
	if audience := envoy.Audience(c, &router.Report{}); len(audience) > 0 {
		to.Rules = append(to.Rules, ruleFor(c, audience, in.Traffic.CanaryWeight))
	}
	to.Rules = append(to.Rules, ruleFor(c, []router.Conditions{{}}, envoy.OthersWeight(in)))
	route := router.ApexObject(in, meshHTTPRouteKind,
		httpRouteSpec{TargetRef: targetRef{Kind: "Mesh"}, To: []routeTo{to}})
	route.SetLabels(fields.Merge(route.GetLabels(), map[string]string{meshKey: meshOf(c)}))
	return []*unstructured.Unstructured{route}, nil
}

// ruleFor gives every match the same path, so that Kuma ranks them by their other conditions.
func ruleFor(c *v1beta1.Canary, audience []router.Conditions, canaryWeight int32) (rule routeRule) {
	for _, entry := range audience {
		match := ruleMatch{Path: valueMatch{Type: "PathPrefix", Value: "/"}}
		for _, test := range entry.Headers {
			name := strings.ToLower(test.Name) // the CRD refuses capitals
			match.Headers = append(match.Headers, valueMatch{test.Type(), name, test.Value})
		}
		for _, test := range entry.QueryParams {
			match.QueryParams = append(match.QueryParams, valueMatch{test.Type(), test.Name, test.Value})
		}
		rule.Matches = append(rule.Matches, match)
	}
	for _, b := range router.Backends(c, canaryWeight) {
		rule.Default.BackendRefs = append(rule.Default.BackendRefs,
			targetRef{
				Kind: "MeshService", Name: b.Service, Namespace: c.Namespace, Port: c.Spec.Service.Port,
				Weight: &b.Weight,
			})
	}
	return rule
}

func (k MeshHTTPRoute) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: HTTPProvider}
	r.WholeService(c, router.UseRecommended)
	r.References(c)
	r.Analysis(c, k.Features())
	envoy.Audience(c, &r)
	return r.Found
}

// Series are those of the callers' proxies. Kuma names the cluster of a MeshService in one of two
// ways, by whether its unified naming is on. The zone is empty on a lone control plane.
func (MeshHTTPRoute) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return envoy.Series(c, func(s router.Side) string {
		return fmt.Sprintf("%[1]s_%[3]s_%[2]s_[^_]*_msvc_[0-9]+|kri_msvc_%[1]s_[^_]*_%[2]s_%[3]s_[^_]*",
			regexp.QuoteMeta(meshOf(c)), regexp.QuoteMeta(c.Namespace), regexp.QuoteMeta(s.Service(c)))
	})
}
