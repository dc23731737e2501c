package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// routeKind is a kind of object that shows which router carries an app's requests.
type routeKind struct {
	provider string
	resource schema.GroupVersionResource
	// backends is the path to the names of the Services that it leads to. Lists on the way are opened.
	backends string
	// matches, if set, picks among the objects.
	matches func(*unstructured.Unstructured) bool
	// adopt fills in the spec from one that leads to the app.
	adopt func(*drafter, *unstructured.Unstructured)
}

func gvr(group, version, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
}

const ingressBackends = "spec.rules.http.paths.backend.service.name"

var (
	gateway    = schema.GroupVersion(gatewayv1.GroupVersion)
	ingresses  = networkingv1.SchemeGroupVersion.WithResource("ingresses")
	routeKinds = []routeKind{
		{"gatewayapi:v1", gateway.WithResource("httproutes"), "spec.rules.backendRefs.name", nil, (*drafter).useRoute},
		{"gatewayapi:v1", gateway.WithResource("grpcroutes"), "spec.rules.backendRefs.name", nil, (*drafter).useRoute},
		{"istio", gvr("networking.istio.io", "v1beta1", "virtualservices"), "spec.http.route.destination.host", nil,
			(*drafter).useRoute},
		{"traefik", gvr("traefik.io", "v1alpha1", "ingressroutes"), "spec.routes.services.name", nil,
			(*drafter).fromIngressRoute},
		{"contour", gvr("projectcontour.io", "v1", "httpproxies"), "spec.routes.services.name", nil,
			(*drafter).fromHTTPProxy},
		{"apisix", gvr("apisix.apache.org", "v2", "apisixroutes"), "spec.http.backends.serviceName", nil,
			(*drafter).fromAPISIX},
		{"nginx", ingresses, ingressBackends, hasClass("nginx"), (*drafter).fromNGINX},
		{"skipper", ingresses, ingressBackends, hasClass("skipper"), (*drafter).fromIngress},
	}
	// meshes are known by a label or an annotation of the pods or their namespace. An empty value stands for any.
	meshes = []struct{ provider, key, value string }{
		{"istio", "sidecar.istio.io/inject", "true"},
		{"istio", "istio-injection", "enabled"},
		{"istio", "istio.io/rev", ""},
		{"linkerd", "linkerd.io/inject", "enabled"},
		{"kuma", "kuma.io/sidecar-injection", "enabled"},
	}
)

// findRouter tries the routes that lead to the app, then its mesh.
func (d *drafter) findRouter(ctx context.Context) error {
	usable := func(provider string) bool {
		_, err := registry.Lookup(provider)
		return err == nil && (d.Provider == "" || d.Provider == provider)
	}
	d.spec.Provider = d.Provider // chooseAnalysis refuses one that is unknown
	for _, kind := range routeKinds {
		if usable(kind.provider) {
			d.adoptRoutes(ctx, kind)
		}
	}
	if d.spec.Provider != "" {
		return nil
	}
	metadata := d.meshMetadata(ctx)
	for _, mesh := range meshes {
		optedOut := mesh.provider == "istio" && metadata["sidecar.istio.io/inject"] == "false"
		value := metadata[mesh.key]
		if usable(mesh.provider) && value != "" && value == cmp.Or(mesh.value, value) && !optedOut {
			d.spec.Provider = mesh.provider
			d.Reasons["provider"] = fmt.Sprintf("The pods are in the mesh, by %s=%s.", mesh.key, value)
			return nil
		}
	}
	d.spec.Provider, d.Reasons["provider"] = "kubernetes", "No route or mesh that can split traffic was found, "+
		"so releases are blue/green. --provider chooses another."
	return nil
}

// adoptRoutes adopts the objects of a kind that lead to the app. The first of all decides the provider.
func (d *drafter) adoptRoutes(ctx context.Context, kind routeKind) {
	for _, u := range d.list(ctx, kind.resource) {
		switch {
		case kind.matches != nil && !kind.matches(&u),
			!slices.ContainsFunc(stringsAt(u.Object, kind.backends), d.isApex):
		case d.spec.Provider != "" && d.spec.Provider != kind.provider:
			d.noteUnusedRoute(&u)
		default:
			d.spec.Provider = kind.provider
			d.Reasons["provider"] = cmp.Or(d.Reasons["provider"],
				fmt.Sprintf("%s %s leads to the app.", u.GetKind(), u.GetName()))
			kind.adopt(d, &u)
		}
	}
}

func (d *drafter) noteUnusedRoute(u *unstructured.Unstructured) {
	d.todo("%s %s leads to the app too. Its requests will all go to the primary.", u.GetKind(), u.GetName())
}

func (d *drafter) isApex(host string) bool {
	name := d.Canary.ServiceName()
	return host == name || strings.HasPrefix(host+".", name+"."+d.Namespace+".")
}

// stringsAt returns every string at a dotted path.
func stringsAt(value any, path string) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsAt(item, path)...)
		}
	case map[string]any:
		key, rest, _ := strings.Cut(path, ".")
		return stringsAt(value[key], rest)
	}
	return texts
}

// meshMetadata merges the labels and annotations of the namespace and the pods, of which the pods' win. A user who may
// not read the namespace gets only those.
func (d *drafter) meshMetadata(ctx context.Context) map[string]string {
	namespace, err := d.Cluster.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, d.Namespace,
		metav1.GetOptions{})
	if err != nil {
		namespace = &unstructured.Unstructured{}
	}
	return fields.Merge(namespace.GetLabels(), namespace.GetAnnotations(), d.pods.Annotations, d.pods.Labels)
}

func hasClass(word string) func(*unstructured.Unstructured) bool {
	return func(u *unstructured.Unstructured) bool {
		class := strings.Join(stringsAt(u.Object, "spec.ingressClassName"), "") +
			u.GetAnnotations()["kubernetes.io/ingress.class"]
		return strings.Contains(class, word)
	}
}

// setRef fills in a field that names one object. If another has taken it, the object goes to otherwise.
func setRef(
	field **v1beta1.LocalObjectReference, u *unstructured.Unstructured, otherwise func(*unstructured.Unstructured),
) {
	if *field != nil {
		otherwise(u)
		return
	}
	*field = &v1beta1.LocalObjectReference{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Name: u.GetName()}
}

func (d *drafter) useRoute(u *unstructured.Unstructured) {
	d.spec.RouteRefs = append(d.spec.RouteRefs, v1beta1.RouteReference{Kind: u.GetKind(), Name: u.GetName()})
	d.Reasons["routeRefs"] = "These stay yours. Haldane steers their requests only during a release."
}

func (d *drafter) fromNGINX(u *unstructured.Unstructured) { setRef(&d.spec.IngressRef, u, d.useRoute) }

func (d *drafter) fromIngress(u *unstructured.Unstructured) {
	setRef(&d.spec.IngressRef, u, d.noteUnusedRoute)
}

func (d *drafter) fromAPISIX(u *unstructured.Unstructured) {
	setRef(&d.spec.RouteRef, u, d.noteUnusedRoute)
}

func (d *drafter) fromIngressRoute(u *unstructured.Unstructured) {
	d.useRoute(u)
	d.Reasons["routeRefs"] = "These stay yours. Haldane points their backends for the app at its TraefikService."
}

func (d *drafter) fromHTTPProxy(u *unstructured.Unstructured) {
	if u.GetName() == d.Canary.ServiceName() {
		d.todo("Haldane writes HTTPProxy %s, with no virtualhost. First move that to a proxy of another name, "+
			"which includes this one.", u.GetName())
		return
	}
	d.todo("Once the Canary is initialized, have HTTPProxy %s include HTTPProxy %s in place of its route to the "+
		"Service.", u.GetName(), d.Canary.ServiceName())
}
