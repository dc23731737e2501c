package router

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const traefikProvider = "traefik"

var traefikServiceKind = Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "traefik.io", Version: "v1alpha1", Kind: "TraefikService"},
	Resource:         "traefikservices",
}

// traefik makes a weighted TraefikService, for the user's own IngressRoute to name.
type traefik struct{}

type traefikSpec struct {
	Weighted  *traefikWeighted  `json:"weighted,omitempty"`
	Mirroring *traefikMirroring `json:"mirroring,omitempty"`
}

type traefikMirroring struct {
	traefikBackend `json:",inline"`
	Mirrors        []traefikBackend `json:"mirrors"`
}

type traefikWeighted struct {
	Services []traefikBackend `json:"services"`
}

type traefikBackend struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Port      int32  `json:"port"`
	Weight    int32  `json:"weight,omitempty"`
	// Percent is for a mirror.
	Percent int32 `json:"percent,omitempty"`
}

func (traefik) Kinds() []Kind { return []Kind{traefikServiceKind} }

func (traefik) Features() Features { return Features{Splits: true, Mirrors: true} }

func (traefik) Render(in Input) ([]*unstructured.Unstructured, error) {
	if in.Canary.Spec.Service == nil {
		return nil, errNoService
	}
	return apexObject(in, traefikServiceKind, traefikSplit(in.Canary, in.Traffic))
}

// traefikSplit leaves out a side with no traffic. Traefik drops the whole
// TraefikService when any Service in it has no endpoints, even at weight 0,
// so listing a parked canary or a broken primary would take the app down.
func traefikSplit(c *v1beta1.Canary, traffic Traffic) traefikSpec {
	backend := func(service string) traefikBackend {
		to := wayTo(c, service)
		return traefikBackend{Name: to.Name, Namespace: to.Namespace, Port: to.Port}
	}
	if traffic.Mirror && traffic.CanaryWeight <= 0 {
		mirror := backend(canaryService(c))
		mirror.Percent = cmp.Or(c.Spec.Analysis.MirrorWeight, 100)
		return traefikSpec{Mirroring: &traefikMirroring{backend(primaryService(c)), []traefikBackend{mirror}}}
	}
	var weighted traefikWeighted
	for _, b := range backends(c, traffic.CanaryWeight) {
		if side := backend(b.service); b.weight > 0 {
			side.Weight = b.weight
			weighted.Services = append(weighted.Services, side)
		}
	}
	return traefikSpec{Weighted: &weighted}
}

func (t traefik) Check(c *v1beta1.Canary) []Unsupported {
	r, can := traefikReport(c, "interceptorRef"), t.Features()
	r.references(c)
	if can.Matches = len(c.Spec.Analysis.Match) > 0; can.Matches { // this remedy is better than the general one
		r.refuse(c, "spec.analysis.match needs your IngressRoute, since a TraefikService cannot match: name it in spec.routeRefs")
	}
	r.analysis(c, can)
	return r.found
}

// traefikReport begins a report with spec.service.
func traefikReport(c *v1beta1.Canary, handled ...string) report {
	r := report{provider: traefikProvider}
	r.service(c, append(handled, "match")...)
	if c.Spec.Service != nil && len(c.Spec.Service.Match) > 0 {
		r.block(errors.New("spec.service.match cannot be expressed in a TraefikService: move it to your IngressRoute"))
	}
	return r
}

// Pending is always empty, since a TraefikService has no status.
func (traefik) Pending(*unstructured.Unstructured) string { return "" }
