package router

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	istioProvider = "istio"
	// meshGateway is Istio's name for all of its sidecars.
	meshGateway = "mesh"
)

// istio makes a VirtualService, and a DestinationRule for each side.
type istio struct {
	// legacy is for Istio before 1.22, which serves the same fields as v1beta1 only.
	legacy bool
	// tcp is for appProtocol tcp, where there are connections and no requests.
	tcp bool
}

type virtualServiceSpec struct {
	Hosts    []string    `json:"hosts,omitempty"`
	Gateways []string    `json:"gateways,omitempty"`
	HTTP     []istioRule `json:"http,omitempty"`
	TCP      []istioRule `json:"tcp,omitempty"`
}

type destinationRuleSpec struct {
	Host          string                 `json:"host"`
	TrafficPolicy *v1beta1.TrafficPolicy `json:"trafficPolicy,omitempty"`
}

func (istio) Forms() []Router {
	legacy := istio{legacy: true}
	return []Router{istio{}, legacy, istio{tcp: true}, istio{tcp: true, legacy: true}, istioOwn{}, istioOwn{legacy}}
}

func (istio) Choose(c *v1beta1.Canary, cluster Cluster) Router {
	if len(c.Spec.RouteRefs) > 0 {
		return FirstServed([]Router{istioOwn{}, istioOwn{istio{legacy: true}}}, cluster)
	}
	tcp := c.Spec.Service != nil && strings.EqualFold(c.Spec.Service.AppProtocol, "tcp")
	return FirstServed([]Router{istio{tcp: tcp}, istio{tcp: tcp, legacy: true}}, cluster)
}

func (i istio) kind(name, resource string) Kind {
	version := "v1"
	if i.legacy {
		version = "v1beta1"
	}
	return Kind{GroupVersionKind: schema.GroupVersionKind{Group: "networking.istio.io", Version: version, Kind: name}, Resource: resource}
}

func (i istio) virtualServices() Kind { return i.kind("VirtualService", "virtualservices") }

func (i istio) destinationRules() Kind { return i.kind("DestinationRule", "destinationrules") }

func (i istio) Kinds() []Kind { return []Kind{i.virtualServices(), i.destinationRules()} }

func (i istio) Features() Features {
	return Features{Splits: true, Matches: !i.tcp, Mirrors: !i.tcp, Sticks: !i.tcp}
}

// Render puts the DestinationRules first, so that no request meets a side without its policy.
func (i istio) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	r := report{provider: istioProvider}
	spec, base, policy := istioHosts(c, &r), i.baseRule(c.Spec.Service, &r), istioPolicy(c.Spec.Service, &r)
	if err := r.err(); err != nil {
		return nil, err
	}
	if rules := i.rules(c, base, in.Traffic, &r); i.tcp {
		spec.TCP = rules
	} else {
		spec.HTTP = rules
	}
	route, err := apexObject(in, i.virtualServices(), spec)
	return append([]*unstructured.Unstructured{i.destinationRule(c, primaryService(c), policy), i.destinationRule(c, canaryService(c), policy)}, route...), err
}

func (i istio) destinationRule(c *v1beta1.Canary, service string, policy *v1beta1.TrafficPolicy) *unstructured.Unstructured {
	return newObject(i.destinationRules(), c.Namespace, service, kube.Encode(&destinationRuleSpec{Host: service, TrafficPolicy: policy}))
}

// istioHosts returns a VirtualService with no rules.
func istioHosts(c *v1beta1.Canary, r *report) virtualServiceSpec {
	service := c.Spec.Service
	spec := virtualServiceSpec{Hosts: distinct(service.Hosts), Gateways: distinct(service.Gateways)}
	if service.Delegation {
		if len(spec.Hosts)+len(spec.Gateways) > 0 {
			r.block(errors.New("spec.service.delegation leaves hosts and gateways to the VirtualService that delegates: remove them, or it"))
		}
		return virtualServiceSpec{}
	}
	if !slices.Contains(spec.Hosts, c.ServiceName()) && !slices.Contains(spec.Hosts, "*") {
		spec.Hosts = append(spec.Hosts, c.ServiceName())
	}
	if len(spec.Gateways) == 0 {
		spec.Gateways = []string{meshGateway}
	}
	return spec
}

func (i istio) Check(c *v1beta1.Canary) []Unsupported {
	r, handled := report{provider: istioProvider}, []string{"hosts", "gateways", "delegation", "match", "trafficPolicy"}
	if i.tcp {
		r.provider += " and appProtocol tcp"
	} else {
		handled = append(handled, "rewrite", "timeout", "retries", "headers", "corsPolicy")
	}
	r.service(c, handled...)
	if c.Spec.Service != nil {
		istioHosts(c, &r)
		istioPolicy(c.Spec.Service, &r)
		i.rules(c, i.baseRule(c.Spec.Service, &r), Traffic{}, &r)
	}
	r.references(c)
	r.analysis(c, i.Features())
	return r.found
}

// Pending is always empty, since Istio does not say when its proxies have a change.
func (istio) Pending(*unstructured.Unstructured) string { return "" }
