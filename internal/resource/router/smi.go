package router

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	linkerdProvider = "linkerd"
	osmProvider     = "osm"
	// istioGatewaysAnnotation tells the SMI adapter for Istio where to attach the VirtualService that it makes.
	istioGatewaysAnnotation = "VirtualService.v1alpha3.networking.istio.io/spec.gateways"
)

// smi makes a TrafficSplit of the Service Mesh Interface.
type smi struct {
	provider, version string
	// mesh is the one that implements it, if that is known.
	mesh string
}

func smiOf(version, mesh string) smi {
	return smi{provider: strings.TrimSuffix("smi:"+version+":"+mesh, ":"), version: version, mesh: mesh}
}

type smiSpec struct {
	Service  string       `json:"service"`
	Backends []smiBackend `json:"backends"`
}

type smiBackend struct {
	Service string             `json:"service"`
	Weight  intstr.IntOrString `json:"weight"`
}

func (m smi) Kinds() []Kind {
	return []Kind{{
		GroupVersionKind: schema.GroupVersionKind{Group: "split.smi-spec.io", Version: m.version, Kind: "TrafficSplit"},
		Resource:         "trafficsplits",
	}}
}

func (smi) Features() Features { return Features{Splits: true} }

// Render follows Flagger in listing the canary first, and in giving the split no apex metadata.
func (m smi) Render(in Input) ([]*unstructured.Unstructured, error) {
	c, service := in.Canary, in.Canary.Spec.Service
	if service == nil {
		return nil, errNoService
	}
	spec := smiSpec{Service: c.ServiceName()}
	if len(service.Hosts) > 0 {
		spec.Service = service.Hosts[0]
	}
	for _, b := range slices.Backward(backends(c, in.Traffic.CanaryWeight)) {
		weight := intstr.FromInt32(b.weight)
		if m.version == "v1alpha1" { // a quantity
			weight = intstr.FromString(strconv.Itoa(int(b.weight)))
		}
		spec.Backends = append(spec.Backends, smiBackend{Service: b.service, Weight: weight})
	}
	split := newObject(m.Kinds()[0], c.Namespace, c.ServiceName(), kube.Encode(&spec))
	if m.mesh == "istio" && len(service.Gateways) > 0 {
		gateways, _ := json.Marshal(service.Gateways) // strings cannot fail
		split.SetAnnotations(kube.Merge(split.GetAnnotations(), map[string]string{istioGatewaysAnnotation: string(gateways)}))
	}
	return []*unstructured.Unstructured{split}, nil
}

func (m smi) Check(c *v1beta1.Canary) []Unsupported {
	r, handled := report{provider: m.provider}, []string{"hosts"}
	if m.mesh == "istio" {
		handled = append(handled, "gateways")
	}
	r.wholeService(c, "remove it, or use provider "+gatewayAPIProvider, handled...)
	if c.Spec.Service != nil && len(c.Spec.Service.Hosts) > 1 {
		r.note("spec.service.hosts has one entry that counts with provider %s, the Service whose requests are split: remove the others", m.provider)
	}
	if c.Spec.Service != nil && c.Spec.Service.Headless && m.mesh == linkerdProvider {
		r.note("spec.service.headless keeps Linkerd from splitting the Service's requests: remove it")
	}
	r.references(c)
	r.analysis(c, m.Features())
	return r.found
}

// Pending is always empty, since a TrafficSplit has no status.
func (smi) Pending(*unstructured.Unstructured) string { return "" }
