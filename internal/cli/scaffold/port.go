package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// portRank orders ports by their names and numbers, those that serve users first.
func portRank(name string, number int32) int {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch {
	case has("metric", "prom", "health", "admin", "debug", "pprof", "probe", "monitor"):
		return 4
	case has("https"):
		return 2
	case has("http", "web"), name == "" && (number == 80 || number == 8080):
		return 0
	case has("grpc"):
		return 1
	default:
		return 3
	}
}

// findPort fills in spec.service. It prefers the Service that clients already call, whose name and port must not
// change.
func (d *drafter) findPort(ctx context.Context) error {
	if s := d.findService(ctx); s != nil {
		return d.fromService(s)
	}
	var ports []corev1.ContainerPort
	for _, container := range d.pods.Spec.Containers {
		ports = append(ports, container.Ports...)
	}
	ports = slices.DeleteFunc(ports, func(p corev1.ContainerPort) bool { return p.Protocol != corev1.ProtocolTCP })
	d.spec.Service = &v1beta1.CanaryService{Port: d.Port}
	d.Reasons["service"] = "No Service selects these pods, so Haldane makes one."
	switch {
	case d.Port != 0:
	case d.Provider == router.ReplicasProvider: // no Service selects it, so it is a worker
		d.spec.Service = nil
		delete(d.Reasons, "service")
	case len(ports) == 0:
		return fmt.Errorf("%s has no Service, and declares no TCP port: pass --port, or --provider replicas for "+
			"a worker", d.spec.TargetRef.Name)
	default:
		port := slices.MinFunc(ports, func(a, b corev1.ContainerPort) int {
			return cmp.Compare(portRank(a.Name, a.ContainerPort), portRank(b.Name, b.ContainerPort))
		})
		d.spec.Service.Port, d.spec.Service.PortDiscovery = port.ContainerPort, len(ports) > 1
		if strings.HasPrefix(port.Name, "grpc") { // meshes tell the protocol by the name
			d.spec.Service.PortName = port.Name
		}
	}
	return nil
}

// findService picks, among those that select the pods, the one of the workload's name, or else one with an address.
func (d *drafter) findService(ctx context.Context) *corev1.Service {
	var found []*corev1.Service
	for _, u := range d.list(ctx, service.Services.GroupVersionResource) {
		s := &corev1.Service{}
		if fields.Decode(&u, s) == nil && len(s.Spec.Selector) > 0 && len(s.Spec.Ports) > 0 &&
			fields.HasAll(d.pods.Labels, s.Spec.Selector) {
			found = append(found, s)
		}
	}
	rank := func(s *corev1.Service) int {
		switch {
		case s.Name == d.spec.TargetRef.Name:
			return -1
		case s.Spec.ClusterIP == corev1.ClusterIPNone:
			return 5
		default:
			return portRank(s.Name+s.Spec.Ports[0].Name, 0)
		}
	}
	if len(found) == 0 {
		return nil
	}
	slices.SortStableFunc(found, func(a, b *corev1.Service) int { return cmp.Compare(rank(a), rank(b)) })
	for _, other := range found[1:] {
		d.todo("Service %s selects these pods too. Point it at the primary's, or it may have none between releases.",
			other.Name)
	}
	return found[0]
}

func (d *drafter) fromService(s *corev1.Service) error {
	if d.spec.Service = DescribeService(s, d.spec.TargetRef.Name, d.Port); d.spec.Service == nil {
		return fmt.Errorf("the app's Service %s has no such TCP port: pass one of its ports in --port", s.Name)
	}
	d.Reasons["service"] = fmt.Sprintf("From Service %s, which Haldane points at the primary.", s.Name)
	return nil
}

// DescribeService returns the spec.service that stands for a target's Service, or nil if that lacks the TCP port.
// With a number of 0, it picks the port that serves users.
func DescribeService(s *corev1.Service, target string, number int32) *v1beta1.CanaryService {
	ports := slices.DeleteFunc(slices.Clone(s.Spec.Ports), func(p corev1.ServicePort) bool {
		return p.Protocol != corev1.ProtocolTCP || number != 0 && p.Port != number
	})
	if len(ports) == 0 {
		return nil
	}
	port := slices.MinFunc(ports, func(a, b corev1.ServicePort) int {
		return cmp.Compare(portRank(a.Name, a.Port), portRank(b.Name, b.Port))
	})
	spec := &v1beta1.CanaryService{
		Port: port.Port, AppProtocol: ptr.Deref(port.AppProtocol, ""),
		TargetPort: targetOf(port), Headless: s.Spec.ClusterIP == corev1.ClusterIPNone,
	}
	if s.Name != target {
		spec.Name = s.Name
	}
	if port.Name != "http" {
		spec.PortName = port.Name
	}
	for _, other := range s.Spec.Ports {
		if other.Protocol == corev1.ProtocolTCP && other.Port != port.Port {
			spec.AdditionalPorts = append(spec.AdditionalPorts, v1beta1.ServicePort{
				Name: other.Name, Port: other.Port, TargetPort: targetOf(other),
				AppProtocol: ptr.Deref(other.AppProtocol, ""),
			})
		}
	}
	return spec
}

// targetOf is nil where the default serves.
func targetOf(port corev1.ServicePort) *intstr.IntOrString {
	if port.TargetPort == intstr.FromInt32(port.Port) {
		return nil
	}
	return &port.TargetPort
}
