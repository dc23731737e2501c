package router

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Pending looks only at Accepted. Some gateways set ResolvedRefs to False
// while the canary has no pods, which is how it should be between releases.
func (gatewayAPI) Pending(live *unstructured.Unstructured) string {
	name := fmt.Sprintf("%s %s/%s", live.GetKind(), live.GetNamespace(), live.GetName())
	var route struct { // what every kind of route has
		metav1.ObjectMeta `json:"metadata"`
		Spec              gatewayv1.CommonRouteSpec `json:"spec"`
		Status            gatewayv1.RouteStatus     `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &route); err != nil {
		return fmt.Sprintf("%s cannot be read: %v", name, err)
	}
	// Going by the spec skips the entries that former parents have left behind.
	for _, ref := range route.Spec.ParentRefs {
		listed := parentOf(ref, route.Namespace)
		for _, status := range route.Status.Parents {
			accepted := meta.FindStatusCondition(status.Conditions, string(gatewayv1.RouteConditionAccepted))
			switch {
			case accepted == nil || !listed.answeredBy(parentOf(status.ParentRef, route.Namespace)):
			// A gateway that never sets observedGeneration must not hold a run for ever.
			case accepted.ObservedGeneration != 0 && accepted.ObservedGeneration < route.Generation:
				return fmt.Sprintf("%s has a change that %s has not accepted yet", name, listed)
			case accepted.Status != metav1.ConditionTrue:
				return strings.TrimSuffix(fmt.Sprintf("%s is not accepted by %s: %s: %s", name, listed, accepted.Reason, accepted.Message), ": ")
			}
		}
	}
	return ""
}

// parent is a ParentReference with its defaults filled in.
type parent struct {
	group     gatewayv1.Group
	kind      gatewayv1.Kind
	namespace gatewayv1.Namespace
	name      gatewayv1.ObjectName
	section   gatewayv1.SectionName
	port      gatewayv1.PortNumber
}

func parentOf(ref gatewayv1.ParentReference, routeNamespace string) parent {
	return parent{
		group:     ptr.Deref(ref.Group, gatewayv1.GroupName),
		kind:      ptr.Deref(ref.Kind, "Gateway"),
		namespace: ptr.Deref(ref.Namespace, gatewayv1.Namespace(routeNamespace)),
		name:      ref.Name,
		section:   ptr.Deref(ref.SectionName, ""),
		port:      ptr.Deref(ref.Port, 0),
	}
}

// answeredBy allows for a gateway that leaves the port out of its status, since support for it is optional.
func (p parent) answeredBy(reported parent) bool {
	if reported.port == 0 {
		p.port = 0
	}
	return p == reported
}

func (p parent) String() string {
	return fmt.Sprintf("%s %s/%s", p.kind, p.namespace, p.name)
}
