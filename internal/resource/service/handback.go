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

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// HandBack wants the app's own Service to lead to the target again, which by then runs what the primary
// does. A user's Service also gets back its ports and loses our annotations.
func (s *Set) HandBack() []kube.Change {
	if s.apex == nil || s.adopted() && kube.Borrower(s.apex.Meta()) != s.Canary.Name && !s.HandedOver() {
		return nil
	}
	live, selector := s.apex.View, s.Identity.Target.MatchLabels
	ports, annotations, spec := s.retarget(live.Ports, s.Primary), kube.Merge(s.apex.Annotations), map[string]any{}
	saved, borrowed := kube.ReadOriginal[original](s.apex.Meta())
	if borrowed {
		// What was found at a takeover from Flagger already led to the primary.
		if was := saved.Values.Selector; len(was) > 0 && was[s.Identity.Key] != s.Identity.Value+workload.Suffix {
			selector = was
		}
		ports = s.restorePorts(ports, saved.Values)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return key == kube.OriginalAnnotation || router.FluxAnnotations()[key] != "" })
	}
	if (borrowed || s.HandedOver()) && len(ports) > 0 && !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = s.withUnknownFields(ports)
	}
	if s.HandedOver() && !maps.Equal(live.Selector, selector) {
		spec["selector"] = kube.Difference(live.Selector, selector)
	}
	return []kube.Change{kube.Patch(Services.Resource, s.apex.Meta(), kube.PatchOf(s.apex.Meta(), annotations, spec))}
}

// LeadPrimaryToTarget wants the primary's Service to lead to the target, for whatever still names it.
func (s *Set) LeadPrimaryToTarget() []kube.Change {
	if s.primary == nil || !kube.Owns(s.Canary, s.primary.Meta()) {
		return nil
	}
	live, spec := s.primary.View, map[string]any{}
	if changed := kube.Difference(live.Selector, s.Identity.Target.MatchLabels); len(changed) > 0 {
		spec["selector"] = changed
	}
	if ports := s.retarget(live.Ports, s.Primary); !reflect.DeepEqual(ports, live.Ports) {
		spec["ports"] = (&Set{apex: s.primary}).withUnknownFields(ports)
	}
	return []kube.Change{kube.Patch(Services.Resource, s.primary.Meta(), kube.PatchOf(s.primary.Meta(), s.primary.Annotations, spec))}
}

// InferIdentity works out the selectors of a target that is gone, from an apex that leads to its primary.
func (s *Set) InferIdentity(keys []string) {
	if s.apex == nil {
		return
	}
	for _, key := range keys {
		if value, ok := strings.CutSuffix(s.apex.View.Selector[key], workload.Suffix); ok {
			target := metav1.LabelSelector{MatchLabels: kube.Merge(s.apex.View.Selector, map[string]string{key: value})}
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
	if i, j := find(ports, s.mainPort()), find(saved.Ports, s.mainPort()); i >= 0 && j >= 0 {
		was := saved.Ports[j]
		ports[i].AppProtocol = cmp.Or(protocolOf(s.Primary.TargetPorts[mainKey]), was.AppProtocol)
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
