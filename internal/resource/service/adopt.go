package service

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/workload"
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
		s.keepUsersEdits(saved.Values.Ports)
	}
	saved.Canary = s.Canary.Name

	spec := map[string]any{}
	if !ok || !s.HandedOver() {
		saved.Values.Selector = live.Selector
	}
	if !maps.Equal(live.Selector, selector) {
		spec["selector"] = fields.Difference(live.Selector, selector)
	}
	var ports []corev1.ServicePort
	ports, saved.Values.Added = s.mergePorts(saved.Values.Added, side)
	ports = s.withTargetPorts(ports, side)
	saved.Values.Set, saved.Values.Replaced = s.targetPortChanges(ports)
	saved.Values.Protocol, saved.Values.Covered = s.ports(side)[0].AppProtocol, s.Leads == ToTarget
	saved.Values.Name = cmp.Or(s.Canary.Spec.Service.PortName, saved.Values.Name)
	if !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = withUnknownFields(s.apex, ports)
	}
	if asked := s.Canary.Spec.Service.TrafficDistribution; asked != "" &&
		ptr.Deref(live.TrafficDistribution, "") != asked {
		spec["trafficDistribution"] = asked
	}

	annotations := fields.Merge(s.apex.Annotations, router.FluxAnnotations(),
		map[string]string{kube.OriginalAnnotation: saved.String()})
	return patch(s.apex, annotations, spec)
}

func patch(s *Service, annotations map[string]string, spec map[string]any) kube.Change {
	return kube.Patch(Services.Resource, s.Meta(), kube.PatchOf(s.Meta(), annotations, spec))
}

// keepUsersEdits brings the saved main port up to date in what the Canary leaves to the user.
func (s *Set) keepUsersEdits(saved []corev1.ServicePort) {
	live, asked := s.apex.View.Ports, s.Canary.Spec.Service
	i, j := indexOfPort(live, s.mainPort()), indexOfPort(saved, s.mainPort())
	if i < 0 || j < 0 {
		return
	}
	if asked.AppProtocol == "" && s.saved.Protocol == nil {
		saved[j].AppProtocol = live[i].AppProtocol
	}
	if asked.PortName == "" && saved[j].Name != "" && live[i].Name != s.saved.Name {
		saved[j].Name = live[i].Name
	}
}

// targetPortChanges returns the target ports that the user's Service is given, and those of theirs that these replace.
func (s *Set) targetPortChanges(ports []corev1.ServicePort) (set, replaced map[string]intstr.IntOrString) {
	set, replaced = map[string]intstr.IntOrString{}, map[string]intstr.IntOrString{}
	for _, port := range ports {
		key := s.keyOf(port)
		set[key] = port.TargetPort
		if i := indexOfPort(s.apex.View.Ports, port); i >= 0 && s.usersTarget(s.apex.View.Ports[i]) != port.TargetPort {
			replaced[key] = s.usersTarget(s.apex.View.Ports[i])
		}
	}
	return set, replaced
}

// mergePorts returns the user's ports with ours among them, and the keys of those that we added.
// A port keeps its name unless the Canary gives one, since proxies lose a port while it is renamed.
func (s *Set) mergePorts(addedBefore []string, side Side) (ports []corev1.ServicePort, added []string) {
	wanted, asked := s.ports(side), s.Canary.Spec.Service
	ports = slices.DeleteFunc(slices.Clone(s.apex.View.Ports), func(p corev1.ServicePort) bool {
		return slices.Contains(addedBefore, portKey(p)) && indexOfPort(wanted, p) < 0
	})
	for _, port := range wanted {
		if missing := indexOfPort(ports, port) < 0; missing || slices.Contains(addedBefore, portKey(port)) {
			added = append(added, portKey(port))
			if missing {
				ports = addPort(ports, port)
			}
		}
	}
	main := &ports[indexOfPort(ports, wanted[0])]
	main.TargetPort = wanted[0].TargetPort
	if i := indexOfPort(s.saved.Ports, *main); wanted[0].AppProtocol != nil {
		main.AppProtocol = wanted[0].AppProtocol
	} else if (asked.AppProtocol != "" || s.saved.Protocol != nil) && i >= 0 { // it is for another revision
		main.AppProtocol = s.saved.Ports[i].AppProtocol
	}
	if asked.PortName != "" && freeName(ports, asked.PortName, main.Port) == asked.PortName {
		main.Name = asked.PortName
	}
	for i := range ports {
		if ports[i].Name == "" && len(ports) > 1 { // only a lone port may be nameless
			ports[i].Name = freeName(ports, "http", ports[i].Port)
		}
	}
	return ports, added
}

// withUnknownFields encodes ports over the live ones, since a merge patch replaces a list whole.
func withUnknownFields(s *Service, ports []corev1.ServicePort) []map[string]any {
	live := fields.Items(fields.Map(s.Body(), "spec"), "ports")
	encoded := make([]map[string]any, len(ports))
	for i := range ports {
		encoded[i] = map[string]any{}
		if j := indexOfPort(s.View.Ports, ports[i]); j >= 0 {
			encoded[i] = live[j]
			delete(encoded[i], "appProtocol") // ports has it if it is wanted
		}
		maps.Copy(encoded[i], fields.Encode(&ports[i]))
	}
	return encoded
}

// HandBack returns the change that points the app's own Service at the target again, which by then runs what the
// primary does. A user's Service also gets back its ports and loses our annotations.
func (s *Set) HandBack() []kube.Change {
	if s.apex == nil || s.adopted() && kube.ModifiedBy(s.apex.Meta()) != s.Canary.Name && !s.HandedOver() {
		return nil
	}
	live, selector := s.apex.View, s.Identity.Target.MatchLabels
	ports := s.withTargetPorts(live.Ports, s.Primary)
	annotations, spec := fields.Merge(s.apex.Annotations), map[string]any{}
	saved, borrowed := kube.ReadOriginal[original](s.apex.Meta())
	if borrowed {
		// What was found at a takeover from Flagger already led to the primary.
		if was := saved.Values.Selector; len(was) > 0 && was[s.Identity.Key] != s.Identity.Value+workload.Suffix {
			selector = was
		}
		ports = s.restorePorts(ports, saved.Values)
		maps.DeleteFunc(annotations,
			func(key, _ string) bool { return key == kube.OriginalAnnotation || router.FluxAnnotations()[key] != "" })
	}
	if (borrowed || s.HandedOver()) && len(ports) > 0 && !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = withUnknownFields(s.apex, ports)
	}
	if s.HandedOver() && !maps.Equal(live.Selector, selector) {
		spec["selector"] = fields.Difference(live.Selector, selector)
	}
	return []kube.Change{patch(s.apex, annotations, spec)}
}

// PointPrimaryAtTarget returns the change that points the primary's Service at the target, for what still names it.
func (s *Set) PointPrimaryAtTarget() []kube.Change {
	if s.primary == nil || !kube.Owns(s.Canary, s.primary.Meta()) {
		return nil
	}
	live, spec := s.primary.View, map[string]any{}
	if changed := fields.Difference(live.Selector, s.Identity.Target.MatchLabels); len(changed) > 0 {
		spec["selector"] = changed
	}
	if ports := s.withTargetPorts(live.Ports, s.Primary); !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = withUnknownFields(s.primary, ports)
	}
	return []kube.Change{patch(s.primary, s.primary.Annotations, spec)}
}

// InferIdentity works out the selectors of a target that is gone, from an apex that leads to its primary.
func (s *Set) InferIdentity(keys []string) {
	if s.apex == nil {
		return
	}
	selector := s.apex.View.Selector
	for _, key := range keys {
		if value, ok := strings.CutSuffix(selector[key], workload.Suffix); ok {
			target := metav1.LabelSelector{MatchLabels: fields.Merge(selector, map[string]string{key: value})}
			s.Identity, _ = workload.Identify(target, []string{key}) // the label is valid, since the Service has it
			return
		}
	}
}

// restorePorts removes the ports that we added, and undoes our changes to the main one. Its target
// goes back only to another spelling of the same port, since the app may have moved since it was saved.
func (s *Set) restorePorts(live []corev1.ServicePort, saved original) []corev1.ServicePort {
	ports := slices.DeleteFunc(live, func(p corev1.ServicePort) bool {
		return slices.Contains(saved.Added, portKey(p))
	})
	if i, j := indexOfPort(ports, s.mainPort()), indexOfPort(saved.Ports, s.mainPort()); i >= 0 && j >= 0 {
		was := saved.Ports[j]
		ports[i].AppProtocol = cmp.Or(router.UnlessZero(s.Primary.TargetPorts[mainKey].AppProtocol), was.AppProtocol)
		if number := s.Primary.number(was.TargetPort); number != 0 && number == s.Primary.number(ports[i].TargetPort) {
			ports[i].TargetPort = was.TargetPort
		}
		if was.Name != "" {
			ports[i].Name = was.Name
		}
	}
	return ports
}

// number returns that of the container port which a target port means, or 0 if the side has none of its name.
func (s Side) number(target intstr.IntOrString) int32 {
	i := slices.IndexFunc(s.Ports, func(p workload.Port) bool { return p.Name != "" && p.Name == target.StrVal })
	if i >= 0 {
		return s.Ports[i].Number
	}
	return target.IntVal
}
