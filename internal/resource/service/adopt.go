package service

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
)

// original is what is saved on a user's Service.
type original struct {
	Selector map[string]string    `json:"selector"`
	Ports    []corev1.ServicePort `json:"ports"`
	// Added holds the keys of the ports that are ours, and go when they are no longer wanted.
	Added []string `json:"added,omitempty"`
	// Set holds the target ports that we left it with, and Replaced the user's own where those differ.
	Set      map[string]intstr.IntOrString `json:"set,omitempty"`
	Replaced map[string]intstr.IntOrString `json:"replaced,omitempty"`
	// Protocol is the appProtocol that we gave the main port, if any.
	Protocol *string `json:"protocol,omitempty"`
	// Name is the last name that we gave the main port, if any.
	Name string `json:"name,omitempty"`
	// Covered is true while we have it lead to the target.
	Covered bool `json:"covered,omitempty"`
}

// adopt points the user's Service at a side, changing as little as it can.
func (s *Set) adopt(selector map[string]string, side Side) kube.Change {
	live := s.apex.View
	saved, ok := kube.ReadOriginal[original](s.apex.Meta())
	if !ok {
		saved.Values.Ports = live.Ports
	} else {
		s.noteUsersEdits(saved.Values.Ports)
	}
	saved.Canary = s.Canary.Name

	spec := map[string]any{}
	if !ok || !s.HandedOver() {
		saved.Values.Selector = live.Selector
	}
	if !maps.Equal(live.Selector, selector) {
		spec["selector"] = kube.Difference(live.Selector, selector)
	}
	var ports []corev1.ServicePort
	ports, saved.Values.Added = s.mergePorts(saved.Values.Added, side)
	ports = s.retarget(ports, side)
	saved.Values.Set, saved.Values.Replaced = s.noteTargets(ports)
	saved.Values.Protocol, saved.Values.Covered = s.ports(side)[0].AppProtocol, s.Leads == ToTarget
	saved.Values.Name = cmp.Or(s.Canary.Spec.Service.PortName, saved.Values.Name)
	if !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = s.withUnknownFields(ports)
	}
	if wish := s.Canary.Spec.Service.TrafficDistribution; wish != "" && (live.TrafficDistribution == nil || *live.TrafficDistribution != wish) {
		spec["trafficDistribution"] = wish
	}

	annotations := kube.Merge(s.apex.Annotations, router.FluxAnnotations(), map[string]string{kube.OriginalAnnotation: saved.String()})
	return kube.Patch(Services.Resource, s.apex.Meta(), kube.PatchOf(s.apex.Meta(), annotations, spec))
}

// noteUsersEdits brings the saved main port up to date in what the Canary leaves to the user.
func (s *Set) noteUsersEdits(saved []corev1.ServicePort) {
	live, wish := s.apex.View.Ports, s.Canary.Spec.Service
	i, j := find(live, s.mainPort()), find(saved, s.mainPort())
	if i < 0 || j < 0 {
		return
	}
	if wish.AppProtocol == "" && s.saved.Protocol == nil {
		saved[j].AppProtocol = live[i].AppProtocol
	}
	if wish.PortName == "" && saved[j].Name != "" && live[i].Name != s.saved.Name {
		saved[j].Name = live[i].Name
	}
}

// noteTargets returns the target ports that the user's Service is given, and those of theirs that these replace.
func (s *Set) noteTargets(ports []corev1.ServicePort) (set, replaced map[string]intstr.IntOrString) {
	set, replaced = map[string]intstr.IntOrString{}, map[string]intstr.IntOrString{}
	for _, port := range ports {
		key := s.keyOf(port)
		set[key] = port.TargetPort
		if i := find(s.apex.View.Ports, port); i >= 0 && s.usersTarget(s.apex.View.Ports[i]) != port.TargetPort {
			replaced[key] = s.usersTarget(s.apex.View.Ports[i])
		}
	}
	return set, replaced
}

// mergePorts returns the user's ports with ours among them, and the keys of those that we added.
// A port keeps its name unless the Canary gives one, since proxies lose a port while it is renamed.
func (s *Set) mergePorts(addedBefore []string, side Side) (ports []corev1.ServicePort, added []string) {
	wanted, wish := s.ports(side), s.Canary.Spec.Service
	ports = slices.DeleteFunc(slices.Clone(s.apex.View.Ports), func(p corev1.ServicePort) bool {
		return slices.Contains(addedBefore, portKey(p)) && find(wanted, p) < 0
	})
	for _, port := range wanted {
		if missing := find(ports, port) < 0; missing || slices.Contains(addedBefore, portKey(port)) {
			added = append(added, portKey(port))
			if missing {
				ports = add(ports, port)
			}
		}
	}
	main := &ports[find(ports, wanted[0])]
	main.TargetPort = wanted[0].TargetPort
	if i := find(s.saved.Ports, *main); wanted[0].AppProtocol != nil {
		main.AppProtocol = wanted[0].AppProtocol
	} else if (wish.AppProtocol != "" || s.saved.Protocol != nil) && i >= 0 { // it is for another revision
		main.AppProtocol = s.saved.Ports[i].AppProtocol
	}
	if wish.PortName != "" && freeName(ports, wish.PortName, main.Port) == wish.PortName {
		main.Name = wish.PortName
	}
	for i := range ports {
		if ports[i].Name == "" && len(ports) > 1 { // only a lone port may be nameless
			ports[i].Name = freeName(ports, "http", ports[i].Port)
		}
	}
	return ports, added
}

// withUnknownFields encodes ports over the live ones, since a merge patch replaces a list whole.
func (s *Set) withUnknownFields(ports []corev1.ServicePort) []map[string]any {
	live := kube.Items(kube.Field(s.apex.Body(), "spec"), "ports")
	encoded := make([]map[string]any, len(ports))
	for i := range ports {
		encoded[i] = map[string]any{}
		if j := find(s.apex.View.Ports, ports[i]); j >= 0 {
			encoded[i] = live[j]
			delete(encoded[i], "appProtocol") // ports has it if it is wanted
		}
		maps.Copy(encoded[i], kube.Encode(&ports[i]))
	}
	return encoded
}
