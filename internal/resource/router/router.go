// Package router says which objects make a mesh or a gateway split traffic
// between a Canary's two sides. It is pure: nothing here calls the API server.
//
// To add a router, write one file, add one line to routers, and record its golden files.
package router

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var routers = map[string]Router{
	gatewayAPIProvider: gatewayAPI{},
	istioProvider:      istio{},
	nginxProvider:      nginx{},
	kubernetesProvider: kubernetes{},
	traefikProvider:    traefik{},
	ReplicasProvider:   replicas{},

	apisixProvider:         apisix{},
	contourProvider:        contour{},
	gatewayAPIBetaProvider: gatewayAPIBeta{},
	glooProvider:           gloo{},
	kumaProvider:           kuma{},
	kumaHTTPProvider:       kumaHTTP{},
	linkerdProvider:        smi{provider: linkerdProvider, version: "v1alpha1", mesh: linkerdProvider},
	osmProvider:            smi{provider: osmProvider, version: "v1alpha2", mesh: osmProvider},
	skipperProvider:        skipper{},
	"smi:v1alpha1":         smiOf("v1alpha1", ""),
	"smi:v1alpha2":         smiOf("v1alpha2", ""),
	"smi:v1alpha3":         smiOf("v1alpha3", ""),
}

// Router is one way of splitting traffic. It may also be a Chooser, an Inspector or an Editor.
type Router interface {
	// Kinds lists the kinds of object that the router makes, reads or edits. The cluster must serve them all.
	Kinds() []Kind
	// Features says which parts of Traffic have an effect.
	Features() Features
	// Render returns whole objects for server-side apply, with no status, no
	// nulls and no owner. What the server would default inside a list is spelled
	// out, so each stays a subset of its live object. Render fails only when no
	// right route can be written: the user's objects are missing or unfit, or Check blocks. A fault
	// in spec.analysis never makes it fail, so that a rollback can always be written.
	Render(Input) ([]*unstructured.Unstructured, error)
	// Check lists what the Canary asks for that this router does not do, in a stable order.
	Check(*v1beta1.Canary) []Unsupported
	// Pending says why the gateway has not accepted the current generation of a
	// live object. It is empty when the gateway has, or reports nothing.
	Pending(live *unstructured.Unstructured) string
	// Series says where the built-in checks find the app's requests.
	// There are none for a target whose series cannot be told from the primary's.
	Series(*v1beta1.Canary) (Series, bool)
}

// Features are what a router can do for a run.
type Features struct {
	// Splits is for weights, Matches for analysis.match, Mirrors for
	// analysis.mirror, and Sticks for analysis.sessionAffinity.
	Splits, Matches, Mirrors, Sticks bool
}

// Traffic is how requests are to be shared.
type Traffic struct {
	// CanaryWeight is the canary's percentage. The primary has the rest.
	// With analysis.match, it is a percentage of the requests that match.
	CanaryWeight int32
	// Mirror sends the canary a copy of the requests that the primary answers.
	// It has an effect only at weight 0.
	Mirror  bool
	Cookies Cookies
}

// Cookies are those of session affinity, each as name=value, or empty.
type Cookies struct {
	// Canary is set exactly while the weight is above 0. Primary is kept from run to run.
	Canary, Primary string
	// Expired is the canary cookie of an earlier run, whose bearers are to be told to drop it.
	Expired string
}

// Input is all that a route depends on.
type Input struct {
	Canary  *v1beta1.Canary
	Traffic Traffic
	// SelectorKey is the label that tells the two sides apart. It is part of the apex metadata.
	SelectorKey string
	// SelectorValue is its value on the target's pods. Both are empty for a target that has no pods, or is missing.
	SelectorValue string
	// Ports has the number of each named port of the app's live Service.
	Ports    map[string]int32
	Settings Settings
	Cluster  Cluster
}

// DefaultAnnotationsPrefix is the one that the NGINX ingress controller reads unless it is told otherwise.
const DefaultAnnotationsPrefix = "nginx.ingress.kubernetes.io"

// Settings are the controller's flags that routers read.
type Settings struct {
	// IngressClass is -ingress-class, and AnnotationsPrefix is -ingress-annotations-prefix.
	IngressClass, AnnotationsPrefix string
}

// Kind is a kind of object and the resource that serves it.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// Global is true for a kind whose objects are in no namespace.
	Global bool
}

// credentialFields are in the specs of the kinds that a Canary can read from another namespace.
var credentialFields = map[Kind]string{upstreamKind: "sslConfig"}

// Credentials returns the field in which an object names any, or nothing.
func (k Kind) Credentials(object *unstructured.Unstructured) string {
	if field := credentialFields[k]; kube.Field(object.Object, "spec")[field] != nil {
		return field
	}
	return ""
}

// SameObjects reports whether two kinds differ at most in their API version.
func (k Kind) SameObjects(other Kind) bool { return k.GroupKind() == other.GroupKind() }

// Unsupported is one thing that a router was asked for and does not do.
type Unsupported struct {
	// Message names the field, the cause and the way out.
	Message string
	// Blocks is set when a release would route requests wrongly.
	Blocks bool
}

// Lookup returns the router for a value of spec.provider or -mesh-provider.
func Lookup(provider string) (Router, error) {
	if router, ok := routers[provider]; ok {
		return router, nil
	}
	if router, ok := variant(provider); ok {
		return router, nil
	}
	supported := strings.Join(append(Providers(), KnativeProvider), ", ")
	if strings.HasPrefix(provider, "appmesh") {
		return nil, fmt.Errorf("provider %q: App Mesh is not served, as AWS set its end of support for September 2026: use one of %s", provider, supported)
	}
	return nil, fmt.Errorf("provider %q is unknown: use one of %s", provider, supported)
}

// Kinds lists the kinds that any router uses, each version once, in a stable order.
func Kinds() []Kind {
	var kinds []Kind
	for _, form := range everyForm() {
		kinds = append(kinds, form.Kinds()...)
	}
	return distinct(kinds)
}

// distinct drops repeats and keeps the order.
func distinct[T comparable](items []T) []T {
	var kept []T
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
