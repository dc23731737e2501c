package lint

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkTraps warns of what the controller accepts, and cannot see to be a mistake.
func (s subject) checkTraps() {
	s.checkAnalysis()
	s.checkCredentials()
	if statefulset.IsTarget(s.Canary.Spec.TargetRef) {
		s.checkStatefulSet()
		return
	}
	s.checkScalers()
	s.checkTraefikRoutes()
	s.checkWrittenRoutes()
	kind := workload.Kinds[s.Canary.Spec.TargetRef.Kind]
	if kind == nil || !kind.HasPods() {
		return
	}
	if apex := s.find(service.Services.Resource, s.Canary.ServiceName()); s.Canary.Spec.Service != nil && apex != nil && kube.Field(apex.Object, "spec", "selector") != nil {
		s.warn(apex.at("spec.selector"), "ServiceInGit", "remove the Service, which Haldane makes, or have your GitOps tool ignore /spec/selector",
			"Canary %s points this Service at the primary, and each apply points it back at pods that are parked", s.Canary.Name)
	}
	target := s.find(kind.Resource(), s.Canary.Spec.TargetRef.Name)
	if target == nil {
		return
	}
	if kube.Field(target.Object, "spec")["replicas"] != nil && kind.PrimaryName(s.Canary) != target.GetName() {
		s.warn(target.at("spec.replicas"), "FixedReplicas", "remove spec.replicas, or have your GitOps tool ignore /spec/replicas",
			"Canary %s sets this size itself, so a tool that corrects drift starts idle pods, and takes pods from a release", s.Canary.Name)
	}
	s.checkPort(kind.Template(target.DeepCopy()).Outline().Ports)
}

func (s subject) find(r kube.Resource, name string) *object {
	return s.around.seen[identity{schema.GroupKind{Group: r.Group, Kind: r.Kind}, s.Canary.Namespace, name}]
}

// referring returns the objects in an index that refer to one in the Canary's namespace.
func (s subject) referring(index map[named][]*object, kind, name string) []*object {
	all := index[named{kindIn{kind, s.Canary.Namespace}, name}]
	return slices.DeleteFunc(slices.Clone(all), func(o *object) bool { return !s.around.sees(o) })
}

// checkPort allows a number where no port is declared, since declaring one is optional.
func (s subject) checkPort(declared []workload.Port) {
	wish := s.Canary.Spec.Service
	if wish == nil {
		return
	}
	port, path := intstr.FromInt32(wish.Port), "spec.service.port"
	if wish.TargetPort != nil && (wish.TargetPort.IntVal != 0 || wish.TargetPort.StrVal != "") {
		port, path = *wish.TargetPort, "spec.service.targetPort"
	} else if s.find(service.Services.Resource, s.Canary.ServiceName()) != nil {
		return // the user's Service gives the target port
	}
	var names []string
	for _, p := range declared {
		if port == intstr.FromInt32(p.Number) || port == intstr.FromString(p.Name) {
			return
		}
		names = append(names, strings.TrimSuffix(fmt.Sprintf("%d (%s)", p.Number, p.Name), " ()"))
	}
	switch {
	case len(names) > 0:
		s.warn(s.at(path), "WrongPort", "set spec.service.targetPort to one of "+strings.Join(names, ", "), "no container of the target declares port %s", &port)
	case port.Type == intstr.String:
		s.warn(s.at(path), "WrongPort", "give the number, or name the container's port", "no container of the target declares port %s", &port)
	}
}

// checkScalers finds a scaler of the target that the Canary does not name.
func (s subject) checkScalers() {
	spec := s.Canary.Spec
	for _, o := range s.referring(s.around.scalersOf, spec.TargetRef.Kind, spec.TargetRef.Name) {
		kind, name, ref := o.GetKind(), o.GetName(), spec.AutoscalerRef
		if ref == nil {
			fix := fmt.Sprintf("add autoscalerRef: {apiVersion: %s, kind: %s, name: %s}", o.GetAPIVersion(), kind, name)
			s.warn(s.at("spec.targetRef"), "UnnamedScaler", fix,
				"%s %s scales the target, but not the primary, which serves your users", kind, name)
			continue
		}
		chosen := scaler.Kinds[ref.Kind]
		if chosen != nil && s.find(chosen.Type().Resource, ref.Name) != nil && (ref.Kind != kind || ref.Name != name) {
			s.warn(o.at("spec.scaleTargetRef"), "TwoScalers", "remove one of them",
				"%s %s scales the same target, and the two would fight", ref.Kind, ref.Name)
		}
	}
}

// checkTraefikRoutes finds a way in that passes the weights by.
func (s subject) checkTraefikRoutes() {
	if provider, _ := s.Router(); provider != "traefik" {
		return
	}
	for _, o := range s.referring(s.around.traefikUsers, "Service", s.Canary.ServiceName()) {
		if slices.Contains(s.Canary.Spec.RouteRefs, v1beta1.RouteReference{Kind: "IngressRoute", Name: o.GetName()}) {
			continue
		}
		for i, route := range kube.Items(kube.Field(o.Object, "spec"), "routes") {
			for j, backend := range kube.Items(route, "services") {
				namespace, _, _ := unstructured.NestedString(backend, "namespace")
				if backend["name"] == s.Canary.ServiceName() && backend["kind"] != "TraefikService" && (namespace == "" || namespace == s.Canary.Namespace) {
					s.warn(o.at(fmt.Sprintf("spec.routes[%d].services[%d]", i, j)), "RouteBypassesCanary", "name it in spec.routeRefs, or set kind: TraefikService and remove the port",
						"this route names the Service of Canary %s, so a new version gets none of its requests until it is promoted", s.Canary.Name)
				}
			}
		}
	}
}

// checkWrittenRoutes finds a route that has the name of the one which Haldane generates.
func (s subject) checkWrittenRoutes() {
	_, form := s.Router()
	if spec := s.Canary.Spec; form == nil || len(spec.RouteRefs) > 0 || spec.IngressRef != nil || spec.RouteRef != nil {
		return
	}
	for _, kind := range form.Kinds() {
		o := s.around.seen[identity{kind.GroupKind(), s.Canary.Namespace, s.Canary.ServiceName()}]
		if o == nil || kind.Kind == "DestinationRule" || kind.Kind == "Upstream" { // those are made for each side
			continue
		}
		fix := "remove it, or give it another name"
		if kind.Kind == "HTTPRoute" || kind.Kind == "VirtualService" && kind.Group == "networking.istio.io" {
			fix = fmt.Sprintf("to keep it as it is, add routeRefs: [{kind: %s, name: %s}] to the Canary", kind.Kind, o.GetName())
		}
		s.warn(o.at("metadata.name"), "RouteInGit", fix, "Canary %s replaces this route's spec, and each apply undoes its weights", s.Canary.Name)
	}
}
