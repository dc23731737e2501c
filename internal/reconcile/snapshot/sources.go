package snapshot

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// sources is the caches, as a router sees them.
type sources struct{ *World }

func (s sources) Serves(kind router.Kind) bool { return kube.Served(s.reader, routeTypes[kind]) == nil }

func (s sources) Get(kind router.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	t := routeTypes[kind]
	switch {
	case kind.Global:
	case s.crossesNamespaces(namespace):
		return nil, fmt.Errorf("%s is in another namespace, which -no-cross-namespace-refs forbids", t.Describe(namespace, name))
	case !s.reader.Sees(namespace):
		return nil, fmt.Errorf("%s is hidden by the controller's -namespace flag", t.Describe(namespace, name))
	}
	live := kube.Get(s.reader, t, namespace, name)
	switch {
	case live == nil:
		return nil, cmp.Or(kube.Served(s.reader, t), fmt.Errorf("%s does not exist", t.Describe(namespace, name)))
	case live.Err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", t.Describe(namespace, name), live.Err)
	}
	u := s.unedited(t.Resource, live.Meta())
	if spec, borrowed := s.savedSpec(live.Meta()); borrowed {
		u.Object["spec"] = spec
	}
	if field := kind.Credentials(u); field != "" {
		if err := s.Sharing.Check(s.canary.Namespace, kind.Kind, t.GroupResource().String(), u, "credentials in "+field); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// routerInput is what the routes of a version of the Canary are rendered from.
func (w *World) routerInput(c *v1beta1.Canary, t router.Traffic) router.Input {
	return router.Input{
		Canary: c, Traffic: t, SelectorKey: w.identity.Key, SelectorValue: w.identity.Value,
		Ports: w.namedPorts(), Settings: w.Routing, Cluster: sources{w},
	}
}

// namedPorts are those of the app's own Service, by which the user's routes may name them.
func (w *World) namedPorts() map[string]int32 {
	apex := kube.Get(w.reader, workload.Services, w.canary.Namespace, w.canary.ServiceName())
	if apex == nil {
		return nil
	}
	ports := map[string]int32{}
	for _, port := range apex.View.Ports {
		ports[port.Name] = port.Port
	}
	return ports
}

// inspectSources reports what the router cannot do with the user's objects.
func (w *World) inspectSources() {
	if inspector, ok := w.router.(router.Inspector); ok {
		w.reportUnsupported(inspector.Inspect(w.routerInput(w.canary, router.Traffic{})))
	}
}

func (w *World) reportUnsupported(found []router.Unsupported) {
	for _, u := range found {
		if u.Blocks {
			w.report(problem.NoRun("Unsupported", "%s", u.Message))
		} else {
			w.report(problem.Notice("Unsupported", "%s", u.Message))
		}
	}
}
