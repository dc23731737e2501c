package service

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// sidecars are the containers whose ports discovery passes over.
var sidecars = []string{"istio-proxy", "envoy"}

// ports returns the main port, and after it the additional ones and any that are discovered.
func (s *Set) ports(side Side) []corev1.ServicePort {
	ports := s.retarget(s.declaredPorts(), side)
	for i, port := range ports {
		if target, ok := side.TargetPorts[s.keyOf(port)]; ok {
			ports[i].AppProtocol = protocolOf(target)
		}
	}
	main := ports[0]
	if !s.Canary.Spec.Service.PortDiscovery {
		return ports
	}
	for _, p := range side.Ports {
		port := corev1.ServicePort{
			Name:     cmp.Or(p.Name, kube.Fit("tcp-"+p.Container, fmt.Sprintf("-%d", p.Index), validation.DNS1123LabelMaxLength)),
			Protocol: p.Protocol, Port: p.Number, TargetPort: intstr.FromInt32(p.Number),
		}
		isMain := p.Protocol == corev1.ProtocolTCP && (main.TargetPort == port.TargetPort || p.Name != "" && main.TargetPort.StrVal == p.Name)
		if !isMain && !slices.Contains(sidecars, p.Container) && find(ports, port) < 0 {
			ports = add(ports, port)
		}
	}
	return ports
}

func protocolOf(target workload.TargetPort) *string {
	if target.AppProtocol == "" {
		return nil
	}
	return &target.AppProtocol
}

// declaredPorts returns those that the Canary names.
func (s *Set) declaredPorts() []corev1.ServicePort {
	ports := []corev1.ServicePort{s.mainPort()}
	for _, wish := range s.Canary.Spec.Service.AdditionalPorts {
		if port := s.port(wish); find(ports, port) < 0 {
			ports = add(ports, port)
		}
	}
	return ports
}

func (s *Set) mainPort() corev1.ServicePort {
	wish := s.Canary.Spec.Service
	return s.port(v1beta1.ServicePort{Name: cmp.Or(wish.PortName, "http"), Port: wish.Port, TargetPort: wish.TargetPort, AppProtocol: wish.AppProtocol})
}

func (s *Set) port(wish v1beta1.ServicePort) corev1.ServicePort {
	port := corev1.ServicePort{
		Name: wish.Name, Protocol: corev1.ProtocolTCP,
		Port: wish.Port, TargetPort: intstr.FromInt32(wish.Port),
	}
	if wish.AppProtocol != "" {
		port.AppProtocol = &wish.AppProtocol
	}
	if target := wish.TargetPort; target != nil && (target.IntVal != 0 || target.StrVal != "") {
		port.TargetPort = *target
	} else if s.adopted() { // the user's Service knows better than a default where the app listens
		if i := find(s.apex.View.Ports, port); i >= 0 {
			port.TargetPort = s.usersTarget(s.apex.View.Ports[i])
		}
	}
	return port
}

// portKey is what makes a port unique within a Service.
func portKey(p corev1.ServicePort) string { return fmt.Sprintf("%d/%s", p.Port, p.Protocol) }

func find(ports []corev1.ServicePort, port corev1.ServicePort) int {
	return slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return portKey(p) == portKey(port) })
}

// add appends a port, under another name if its own is taken.
func add(ports []corev1.ServicePort, port corev1.ServicePort) []corev1.ServicePort {
	port.Name = freeName(ports, port.Name, port.Port)
	return append(ports, port)
}

func freeName(ports []corev1.ServicePort, name string, number int32) string {
	for slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Name == name }) {
		name = kube.Fit(name, fmt.Sprintf("-%d", number), validation.DNS1123LabelMaxLength)
	}
	return name
}
