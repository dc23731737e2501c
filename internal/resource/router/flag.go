package router

import (
	"slices"
	"strings"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// variant returns the router for a provider that is not in the table: knative, or a spelling that
// only -mesh-provider allows, such as smi:v1alpha1:linkerd or gloo:gloo-system.
func variant(provider string) (Router, bool) {
	parts := strings.SplitN(provider, ":", 3)
	switch {
	case provider == KnativeProvider:
		return Knative{}, true
	case strings.HasPrefix(provider, glooProvider):
		return gloo{}, true
	case len(parts) == 3 && parts[0] == "smi" && routers["smi:"+parts[1]] != nil:
		return smiOf(parts[1], parts[2]), true
	default:
		return nil, false
	}
}

// Measuring returns the router whose series the built-in checks read. That is the Canary's own,
// unless -mesh-provider names Linkerd: then it may be an ingress in front of that mesh.
func Measuring(own Router, meshProvider string, c *v1beta1.Canary) Router {
	if linkerdMeters(c, canarySide) != nil && strings.Contains(meshProvider, linkerdProvider) {
		return routers[linkerdProvider]
	}
	return own
}

// OfMesh reports whether an API group is a mesh's or a gateway's own, which -kubeconfig-service-mesh
// can put in another cluster. Ingresses stay with the Services that they name.
func OfMesh(group string) bool { return slices.Contains(meshGroups(), group) }

var meshGroups = sync.OnceValue(func() (groups []string) {
	for _, kind := range Kinds() {
		if kind.Group != networkingv1.GroupName {
			groups = append(groups, kind.Group)
		}
	}
	return distinct(groups)
})
