package convert

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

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
	described := scaffold.DescribeService(a.decodeService(o), a.deployment.GetName(), 0)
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

// decodeService fills in the defaults of the ports.
func (a *app) decodeService(o *object) *corev1.Service {
	var s corev1.Service
	if err := fields.Decode(o.Unstructured, &s); err != nil {
		a.read(o.source).invalid("is not a valid Service: %v", err)
	}
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		port.TargetPort = cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
	}
	return &s
}

// serviceName is the workload's own for a worker, which has no Service.
func (a *app) serviceName() string {
	return cmp.Or(ptr.Deref(a.canary.Service, v1beta1.CanaryService{}).Name, a.deployment.GetName())
}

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
		a.reportLosses(o)
	default:
		fields.Set(o.Object, "false", "metadata", "annotations", "haldane.dev/follow")
		a.read(o.source).note("", "is annotated to stay with the canary, so it has pods only during a run")
	}
}

// reportLosses names what a canary Service has that Haldane's, which takes after the main Service, does not get.
func (a *app) reportLosses(o *object) {
	root, s := a.read(o.source), a.decodeService(o)
	for part, entries := range map[string]map[string]string{"labels": s.Labels, "annotations": s.Annotations} {
		if len(entries) > 0 {
			root.get("metadata", part).differs(
				"if a monitor or a router needs them, put them in the Canary's spec.service.canary."+part,
				"do not pass to Haldane's Service: %s", strings.Join(slices.Sorted(maps.Keys(entries)), ", "))
		}
	}
	main := a.lookUp(serviceKind, a.serviceName())
	if main == nil { // which is a difference already
		return
	}
	kept := a.decodeService(main).Spec
	a.reportSettings(root.get("spec"), &s.Spec, &kept)
	for _, port := range s.Spec.Ports {
		if !slices.ContainsFunc(kept.Ports, func(p corev1.ServicePort) bool {
			return p.Port == port.Port && p.Protocol == port.Protocol && p.TargetPort == port.TargetPort &&
				(port.Name == "" || p.Name == port.Name)
		}) {
			root.get("spec", "ports").differs("give Service "+a.serviceName()+" the same port",
				"Haldane's Service has the ports of %s, and none of those is like port %d", a.serviceName(), port.Port)
		}
	}
}

// reportSettings compares the spec of a canary Service with the main one's, where the API server does not fill it in.
func (a *app) reportSettings(at field, own, main *corev1.ServiceSpec) {
	if own.ClusterIP == corev1.ClusterIPNone {
		at.get("clusterIP").differs("give that Service another name, and keep it", "Haldane's Service is not headless")
	}
	if len(own.ExternalIPs) > 0 {
		at.get("externalIPs").differs("give that Service another name, and keep it", "Haldane's Service has none")
	}
	inherited := func(s *corev1.ServiceSpec) map[string]string {
		return map[string]string{
			"publishNotReadyAddresses": strconv.FormatBool(s.PublishNotReadyAddresses),
			"sessionAffinity":          string(cmp.Or(s.SessionAffinity, corev1.ServiceAffinityNone)),
			"sessionAffinityConfig":    s.SessionAffinityConfig.String(),
			"internalTrafficPolicy": string(
				ptr.Deref(s.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)),
			"trafficDistribution": ptr.Deref(s.TrafficDistribution, ""),
			"ipFamilyPolicy":      string(ptr.Deref(s.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)),
		}
	}
	lost, kept := inherited(own), inherited(main)
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		if lost[name] != kept[name] {
			at.get(name).differs("give both Services the same value", "Haldane's Service takes this from %s",
				a.serviceName())
		}
	}
}

// splitReplicas is for a Rollout with no router that Haldane can drive. Its weights become shares of the pods.
func (a *app) splitReplicas(canary field) {
	a.canary.Provider = router.ReplicasProvider
	routed := canary.get("trafficRouting").exists()
	if a.stable != "" && !routed {
		canary.get("stableService").differs("", "during a run, that Service will have the pods of both sides")
	}
	name := a.stable
	if !routed || name == "" {
		name = cmp.Or(a.sharedService(), name)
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

// sharedService names the likeliest for clients to call of the Services that select the pods of every revision.
func (a *app) sharedService() string {
	ranks := map[string]int{}
	labels := a.podLabels()
	for _, o := range a.byKind[serviceKind] {
		selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector")
		if len(selector) > 0 && fields.HasAll(labels, selector) && o.GetName() != a.stable &&
			o.GetName() != a.preview &&
			a.sameNamespace(o.GetNamespace(), a.rollout.GetNamespace()) {
			ranks[o.GetName()] = a.serviceRank(a.decodeService(o))
		}
	}
	names := slices.Sorted(maps.Keys(ranks))
	if len(names) == 0 {
		return ""
	}
	best := slices.MinFunc(names, func(x, y string) int { return cmp.Compare(ranks[x], ranks[y]) })
	if len(names) > 1 {
		a.root.note("change the Canary's spec.service if clients call another",
			"Services %s select its pods, and %s is taken to be the main one", strings.Join(names, ", "), best)
	}
	return best
}

// serviceRank is lowest for the best. Each fault outweighs those after it.
func (a *app) serviceRank(s *corev1.Service) (rank int) {
	for _, fault := range []bool{
		!slices.ContainsFunc(s.Spec.Ports, servesUsers),
		operatorPort.MatchString(strings.TrimPrefix(s.Name, a.deployment.GetName())),
		s.Spec.ClusterIP == corev1.ClusterIPNone,
		!slices.ContainsFunc(s.Spec.Ports, servesHTTP),
		s.Name != a.deployment.GetName(),
	} {
		if rank *= 2; fault {
			rank++
		}
	}
	return rank
}

var (
	operatorPort = regexp.MustCompile(`metric|prom|health|admin|debug|pprof|probe|monitor`)
	httpPort     = regexp.MustCompile(`http|web|grpc|h2c`)
)

func servesUsers(p corev1.ServicePort) bool {
	return p.Protocol == corev1.ProtocolTCP && !operatorPort.MatchString(p.Name)
}

func servesHTTP(p corev1.ServicePort) bool {
	hints := p.Name + " " + p.TargetPort.StrVal + " " + ptr.Deref(p.AppProtocol, "")
	return servesUsers(p) && (httpPort.MatchString(hints) || slices.Contains([]int32{80, 443, 8080, 8443}, p.Port))
}
