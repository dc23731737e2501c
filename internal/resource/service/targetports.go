package service

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// mainKey stands for spec.service.port, whose number may change along with its target.
const mainKey = "main"

// Side is how the pods of one revision are reached.
type Side struct {
	// Ports are those that its containers declare.
	Ports []workload.Port
	// TargetPorts outrank the wanted ones.
	TargetPorts workload.TargetPorts
}

// Wanted returns the target ports that the Canary and the user's Service ask for now.
func (s *Set) Wanted() workload.TargetPorts {
	wanted := workload.TargetPorts{}
	if s.adopted() {
		for _, port := range s.apex.View.Ports {
			wanted[s.keyOf(port)] = workload.TargetPort{Port: s.usersTarget(port)}
		}
	}
	for _, port := range s.declaredPorts() {
		target := targetOf(port)
		if theirs, ok := wanted[s.keyOf(port)]; ok && s.keyOf(port) != mainKey {
			target.Port = theirs.Port
		}
		wanted[s.keyOf(port)] = target
	}
	return wanted
}

// LivePrimary returns the target ports by which the primary is reached now.
func (s *Set) LivePrimary() workload.TargetPorts {
	live := workload.TargetPorts{}
	if s.adopted() {
		for key, port := range s.saved.Set {
			live[key] = workload.TargetPort{Port: port}
		}
	}
	maps.Copy(live, liveTargets(s.primary))
	return live
}

// LiveCanary is the same for the target.
func (s *Set) LiveCanary() workload.TargetPorts { return liveTargets(s.canary) }

// liveTargets reads one of our own Services, whose main port is its first.
func liveTargets(live *Service) workload.TargetPorts {
	if live == nil || len(live.View.Ports) == 0 {
		return nil
	}
	targets := workload.TargetPorts{mainKey: targetOf(live.View.Ports[0])}
	for _, port := range live.View.Ports[1:] {
		targets[portKey(port)] = targetOf(port)
	}
	return targets
}

func targetOf(port corev1.ServicePort) workload.TargetPort {
	return workload.TargetPort{Port: port.TargetPort, AppProtocol: ptr.Deref(port.AppProtocol, "")}
}

func (s *Set) keyOf(port corev1.ServicePort) string {
	if port.Port == s.Canary.Spec.Service.Port && port.Protocol == corev1.ProtocolTCP {
		return mainKey
	}
	return portKey(port)
}

// usersTarget returns the target that the user gave a port of their Service, which we may have replaced
// since. Applying their manifest also puts their selector back, which shows that the live target is theirs.
func (s *Set) usersTarget(port corev1.ServicePort) intstr.IntOrString {
	key := s.keyOf(port)
	if theirs, ok := s.saved.Replaced[key]; ok && s.saved.Set[key] == port.TargetPort && s.HandedOver() {
		return theirs
	}
	return port.TargetPort
}

// retarget returns ports as they reach a side.
func (s *Set) retarget(ports []corev1.ServicePort, side Side) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i, port := range ports {
		if target, ok := side.TargetPorts[s.keyOf(port)]; ok {
			ports[i].TargetPort = target.Port
		}
	}
	return ports
}

// LeadAs wants one Service to lead to the pods that another does, on the ports that they share.
func LeadAs(s, model *Service) kube.Change {
	spec := map[string]any{"selector": kube.Difference(s.View.Selector, model.View.Selector)}
	ports := slices.Clone(s.View.Ports)
	for i := range ports {
		if j := find(model.View.Ports, ports[i]); j >= 0 {
			ports[i].TargetPort = model.View.Ports[j].TargetPort
			ports[i].AppProtocol = cmp.Or(model.View.Ports[j].AppProtocol, ports[i].AppProtocol)
		}
	}
	spec["ports"] = (&Set{apex: s}).withUnknownFields(ports)
	return kube.Patch(Services.Resource, s.Meta(), map[string]any{"spec": spec})
}
