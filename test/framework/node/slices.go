package node

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// maxEndpoints is the most that the API server accepts in one slice.
const maxEndpoints = 1000

// sliceSet is one Service's EndpointSlices, by name.
type sliceSet map[string]*discoveryv1.EndpointSlice

// renderSlices makes a slice for each set of port numbers, since a named port can differ from pod to pod.
// A Service with no pods gets one empty slice, as it does in a real cluster.
func renderSlices(service *corev1.Service, pods []endpoint) sliceSet {
	slices.SortFunc(pods, func(a, b endpoint) int { return a.address.Compare(b.address) })
	set, counts := sliceSet{}, map[string]int{}
	for _, pod := range pods {
		ports, group := endpointPorts(service, pod)
		name := sliceName(service, group, counts[group]/maxEndpoints)
		counts[group]++
		if set[name] == nil {
			set[name] = newSlice(service, name, ports)
		}
		set[name].Endpoints = append(set[name].Endpoints, discoveryv1.Endpoint{
			Addresses: []string{pod.address.String()},
			Conditions: discoveryv1.EndpointConditions{
				Ready:       new(service.Spec.PublishNotReadyAddresses || (pod.serving && !pod.terminating)),
				Serving:     new(pod.serving),
				Terminating: new(pod.terminating),
			},
			NodeName:  new(Name),
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: service.Namespace, Name: pod.name, UID: pod.uid},
		})
	}
	if len(set) == 0 {
		name := sliceName(service, "", 0)
		set[name] = newSlice(service, name, nil)
	}
	return set
}

// endpointPorts resolves a Service's ports on one pod. Pods with the same group can share a slice.
func endpointPorts(service *corev1.Service, pod endpoint) (ports []discoveryv1.EndpointPort, group string) {
	for _, port := range service.Spec.Ports {
		if number, ok := pod.resolve(port); ok {
			ports = append(ports, discoveryv1.EndpointPort{
				Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &number,
			})
			group += fmt.Sprintf("%s=%d,", port.Name, number)
		}
	}
	return ports, group
}

func (e endpoint) resolve(port corev1.ServicePort) (int32, bool) {
	number := port.TargetPort.IntVal
	if port.TargetPort.Type == intstr.String {
		i := slices.IndexFunc(e.declared, func(p corev1.ContainerPort) bool {
			return p.Name == port.TargetPort.StrVal && p.Protocol == port.Protocol
		})
		if i < 0 {
			return 0, false
		}
		number = e.declared[i].ContainerPort
	}
	if actual, ok := e.served[number]; ok && port.Protocol == corev1.ProtocolTCP {
		return actual, true
	}
	return number, true
}

// sliceName includes the UID, so that collecting a deleted Service's slices spares those of its successor.
func sliceName(service *corev1.Service, group string, part int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", service.UID, group, part))
	return fmt.Sprintf("%s-%x", service.Name, sum[:4])
}

func newSlice(service *corev1.Service, name string, ports []discoveryv1.EndpointPort) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace,
			Name:      name,
			Labels: labels.Merge(service.Labels, labels.Set{
				discoveryv1.LabelServiceName: service.Name,
				discoveryv1.LabelManagedBy:   "sandbox.haldane.dev",
			}),
			OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service")),
			},
		},
		// The API server refuses loopback addresses of type IPv4, but takes the same text as a name.
		AddressType: discoveryv1.AddressTypeFQDN,
		Ports:       ports,
	}
}
