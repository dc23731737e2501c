package convert

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/scaffold"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// useService makes a Service the one that clients call. It keeps its name, so no client or route has to change.
func (a *app) useService(at field, name string) {
	a.canary.Service = &v1beta1.CanaryService{Name: name, Port: 80}
	o := a.lookUp(serviceKind, name)
	if o == nil {
		at.differs("add it with -f", "Service %s is not in these files, so its port is taken to be 80", name)
		return
	}
	var s corev1.Service
	if err := fields.Decode(o.Unstructured, &s); err != nil {
		a.read(o.source).invalid("is not a valid Service: %v", err)
	}
	for i := range s.Spec.Ports {
		s.Spec.Ports[i].Protocol = cmp.Or(s.Spec.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	described := scaffold.DescribeService(&s, a.deployment.GetName(), 0)
	if described == nil {
		a.read(o.source).get("spec", "ports").differs("", "has no TCP port, which a Canary's Service needs")
		return
	}
	// The Service goes on saying where its ports lead.
	described.TargetPort, described.PortName, described.AppProtocol = nil, "", ""
	for i := range described.AdditionalPorts {
		described.AdditionalPorts[i].TargetPort = nil
	}
	a.canary.Service = described
}

func (a *app) serviceName() string { return cmp.Or(a.canary.Service.Name, a.deployment.GetName()) }

// canaryService is the Service that Haldane makes for the canary.
func (a *app) canaryService() string { return a.serviceName() + "-canary" }

// keepPreview has Argo's Service for the new revision go on leading to it.
func (a *app) keepPreview() {
	o := a.lookUp(serviceKind, a.preview)
	switch {
	case a.preview == "":
	case o == nil && a.preview != a.canaryService():
		a.root.note(`annotate it haldane.dev/follow: "false", or delete it`,
			"Service %s is not in these files, and would lead to production", a.preview)
	case o == nil:
	case a.preview == a.canaryService():
		o.replaced = true
		level, why := Note, "Haldane makes a Service of this name, which has pods only during a run"
		if kind, _ := fields.Map(o.Object, "spec")["type"].(string); kind != "" && kind != "ClusterIP" {
			level, why = Differs, why+", and is no "+kind
		}
		a.read(o.source).drop(level, why, "delete it from the cluster before you apply the Canary")
	default:
		fields.Set(o.Object, "false", "metadata", "annotations", "haldane.dev/follow")
		a.read(o.source).note("", "is annotated to stay with the canary, so it has pods only during a run")
	}
}

// splitReplicas is for a Rollout with no router that Haldane can drive. Its weights become shares of the pods.
func (a *app) splitReplicas(canary field) {
	a.canary.Provider = router.ReplicasProvider
	routed := canary.get("trafficRouting").exists()
	if a.stable != "" && !routed {
		canary.get("stableService").differs("", "during a run, that Service will have the pods of both sides")
	}
	name := a.sharedService()
	if routed || name == "" {
		name = cmp.Or(a.stable, name)
	}
	if name == "" {
		a.root.note("if it has a Service, add that with -f",
			"no Service in these files selects its pods, so it becomes a worker")
		canary.get("canaryService").drop(Differs, "a worker has no Service for its canary", "add the app's Service")
		return
	}
	a.useService(canary.get("stableService"), name)
	a.keepPreview()
}

// sharedService names a Service that selects the pods of every revision, if there is one.
func (a *app) sharedService() string {
	var names []string
	labels := a.podLabels()
	for _, o := range a.byKind[serviceKind] {
		selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector")
		if len(selector) > 0 && fields.HasAll(labels, selector) && o.GetName() != a.stable &&
			o.GetName() != a.preview &&
			a.sameNamespace(o.GetNamespace(), a.rollout.GetNamespace()) {
			names = append(names, o.GetName())
		}
	}
	switch {
	case slices.Contains(names, a.deployment.GetName()):
		return a.deployment.GetName()
	case len(names) == 0:
		return ""
	}
	return names[0]
}
