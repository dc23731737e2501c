package router

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	kumaProvider = "kuma"
	// kumaMeshKey names the mesh: as an annotation of a Canary, and as a label of a policy.
	kumaMeshKey = "kuma.io/mesh"
)

var trafficRouteKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "kuma.io", Version: "v1alpha1", Kind: "TrafficRoute"},
	Resource:         "trafficroutes",
	Global:           true,
}

// kuma makes a TrafficRoute, the older of Kuma's two policies.
type kuma struct{}

type kumaSpec struct {
	Sources      []kumaSelector `json:"sources"`
	Destinations []kumaSelector `json:"destinations"`
	Conf         struct {
		Split []kumaSplit `json:"split"`
	} `json:"conf"`
}

type kumaSelector struct {
	Match kumaTags `json:"match"`
}

type kumaTags struct {
	Service string `json:"kuma.io/service"`
}

type kumaSplit struct {
	Weight      int32    `json:"weight"`
	Destination kumaTags `json:"destination"`
}

func (kuma) Kinds() []Kind { return []Kind{trafficRouteKind} }

func (kuma) Features() Features { return Features{Splits: true} }

func (kuma) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	tags := func(service string) kumaTags {
		return kumaTags{fmt.Sprintf("%s%d", kumaStem(c, service), c.Spec.Service.Port)}
	}
	spec := kumaSpec{Sources: []kumaSelector{{kumaTags{"*"}}}, Destinations: []kumaSelector{{tags(c.ServiceName())}}}
	for _, b := range backends(c, in.Traffic.CanaryWeight) {
		spec.Conf.Split = append(spec.Conf.Split, kumaSplit{Weight: b.weight, Destination: tags(b.service)})
	}
	objects, err := apexObject(in, trafficRouteKind, spec)
	for _, route := range objects {
		route.SetNamespace("")
		route.SetName(trafficRouteName(in))
		route.Object["mesh"] = kumaMesh(c)
	}
	return objects, err
}

// trafficRouteName is the Service's, unless a route of that name is for any other app: TrafficRoutes
// are in no namespace. The name that then stands in is kept for as long as its route exists.
func trafficRouteName(in Input) string {
	c := in.Canary
	name, qualified := c.ServiceName(), c.ServiceName()+"."+c.Namespace
	if _, err := in.Cluster.Get(trafficRouteKind, "", qualified); err == nil {
		return qualified
	}
	live, err := in.Cluster.Get(trafficRouteKind, "", name)
	if err != nil {
		return name
	}
	var spec kumaSpec
	isAnothers := func(s kumaSelector) bool { return !strings.HasPrefix(s.Match.Service, kumaStem(c, name)) }
	if kube.Decode(live, &spec, "spec") == nil && len(spec.Destinations) > 0 && !slices.ContainsFunc(spec.Destinations, isAnothers) {
		return name
	}
	return qualified
}

// kumaStem is a Service's kuma.io/service tag, up to its port.
func kumaStem(c *v1beta1.Canary, service string) string { return service + "_" + c.Namespace + "_svc_" }

func kumaMesh(c *v1beta1.Canary) string { return cmp.Or(c.Annotations[kumaMeshKey], "default") }

func (k kuma) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: kumaProvider}
	r.wholeService(c, "remove it, or use provider "+gatewayAPIProvider)
	r.references(c)
	r.analysis(c, k.Features())
	return r.found
}

// Pending is always empty, since a TrafficRoute has no status.
func (kuma) Pending(*unstructured.Unstructured) string { return "" }

func (k kuma) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(k.meters, c, envoyAdvice)
}

// meters are those of a side's own proxies. Kuma labels them with one of the Services that select
// the pod, which for the primary may be the app's own.
func (kuma) meters(c *v1beta1.Canary, s side) []meter {
	service := regexp.QuoteMeta(s.service(c))
	if s == primarySide {
		service = regexp.QuoteMeta(c.ServiceName()) + "(-primary)?"
	}
	meters := envoyMeters("service", service+regexp.QuoteMeta(kumaStem(c, ""))+"[0-9a-zA-Z-]+")
	// The label is on all the series of a side's own proxies.
	meters[0].scrapes = metric{name: envoyScrapes}.selectors(meters[0].scopes)
	return meters
}
