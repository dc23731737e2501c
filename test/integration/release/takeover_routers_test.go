package release

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// Flagger writes Istio's objects as v1beta1, and Haldane as v1.
var (
	virtualServiceKind  = objectKind{Group: "networking.istio.io", Version: "v1beta1", Resource: "virtualservices"}
	destinationRuleKind = objectKind{Group: "networking.istio.io", Version: "v1beta1", Resource: "destinationrules"}
	ingressKind         = objectKind{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
)

const (
	ingressRules = `rules: [{host: web.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: ` +
		`%s, port: {number: 80}}}}]}}]`
	istioSides = `route: [{destination: {host: web-primary}, weight: 100}, {destination: {host: web-canary}, ` +
		`weight: 0}]`
)

var usersIngress = fmt.Sprintf(`{"apiVersion": networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {`+
	ingressRules+`}}`, "web")

func (a *app) useNGINX() {
	a.canary.Spec.Provider = "nginx"
	a.canary.Spec.IngressRef = &v1beta1.LocalObjectReference{
		APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Name: "web",
	}
}

// serveIstio installs Istio's CRDs on a private cluster.
func (c *cluster) serveIstio(t testing.TB) {
	t.Helper()
	var kinds []sandbox.Kind
	for _, kind := range registry.Kinds() {
		if kind.Group == virtualServiceKind.Group {
			kinds = append(kinds, sandbox.Kind{
				GroupVersionKind: kind.GroupVersionKind, Resource: kind.Resource, Global: kind.Global,
			})
		}
	}
	assert.Must(t, c.EnsureCRDs(t.Context(), kinds))
}

func takeOverIstio(a *app) {
	const settings = `rewrite: {uri: /}, timeout: 5s, retries: {attempts: 2}`
	assert.Must(a.t, yaml.UnmarshalStrict([]byte(`{provider: istio,
		service: {hosts: [web.example], gateways: [public], match: [{uri: {prefix: /a}}],
			trafficPolicy: {tls: {mode: DISABLE}}, `+settings+`},
		analysis: {iterations: 1, stepWeights: null,
			match: [{headers: {x-a: {exact: b}}}, {sourceLabels: {app: c}}]}}`), &a.canary.Spec))
	a.flaggerInitializes()
	for _, name := range []string{"web-primary", "web-canary"} {
		a.flaggerCreates(destinationRuleKind,
			`{apiVersion: networking.istio.io/v1beta1, kind: DestinationRule, metadata: {name: %[1]s},
			spec: {host: %[1]s, trafficPolicy: {tls: {mode: DISABLE}}}}`, name)
	}
	a.flaggerCreates(virtualServiceKind,
		`{apiVersion: networking.istio.io/v1beta1, kind: VirtualService, metadata: {name: web, annotations: {%[1]s}},
		spec: {hosts: [web.example, web], gateways: [public], http: [
			{match: [{uri: {prefix: /a}, headers: {x-a: {exact: b}}}, {uri: {prefix: /a}, sourceLabels: {app: c}}],
				%[2]s, %[3]s},
			{match: [{uri: {prefix: /a}}], %[2]s, route: [{destination: {host: web-primary}, weight: 100}]}]}}`,
		fluxExemptions, settings, istioSides)
	checks := []func(){a.watchSpecs(virtualServiceKind, "web"), a.watchSpecs(destinationRuleKind, "web-primary",
		"web-canary")}

	a.startOwnController()
	assert.Equal(a.t, "the problems", a.awaitTakenOver(v1beta1.PhaseInitialized).Problems, nil)
	for _, check := range checks {
		check()
	}

	a.canary.Spec.Service.TrafficPolicy = nil
	a.applyObject(a.canary)
	a.awaitObject(destinationRuleKind, "web-primary", fieldIs("spec", "{host: web-primary}"))
}

func takeOverAdoptedVirtualService(a *app) {
	const usersSpec = `{"hosts":["web"],"http":[{"route":[{"destination":{"host":"web"}}],"timeout":"9s"}]}`
	a.canary.Spec.Provider, a.canary.Spec.RevertOnDeletion = "istio", new(true)
	a.flaggerInitializes(
		"apiVersion: networking.istio.io/v1beta1\nkind: VirtualService\nmetadata: {name: web}\nspec: " + usersSpec)
	a.flaggerUpdates(virtualServiceKind, "web", func(u *unstructured.Unstructured) {
		fields.Set(u.Object, usersSpec, "metadata", "annotations", "flagger.kubernetes.io/original-configuration")
		u.Object["spec"] = a.parseAsFlagger(`{hosts: [web], gateways: [mesh], http: [{%s}]}`, istioSides)
	})
	a.startOwnController()
	a.awaitTakenOver(v1beta1.PhaseInitialized)
	a.awaitObject(canaryKind, "web", fieldIs("metadata.finalizers", "[finalizer.flagger.app]"))
	a.deleteObject(canaryKind, "web")
	a.awaitNoObject(canaryKind, "web")
	a.awaitObject(virtualServiceKind, "web", fieldIs("spec", usersSpec))
}

func takeOverNGINX(a *app) {
	const prefix = "nginx.ingress.kubernetes.io/"
	a.useNGINX()
	a.flaggerInitializes(usersIngress)
	a.flaggerCreates(ingressKind, `{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {`+ingressRules+`},
		metadata: {name: web-canary, annotations: {%[2]scanary: "true", %[2]scanary-weight: "0",
			%[2]scanary-by-cookie: stale, %[3]s}}}`, "web-canary", prefix, fluxExemptions)
	check := a.watchSpecs(ingressKind, "web-canary")

	a.startOwnController()
	assert.Equal(a.t, "the problems", a.awaitTakenOver(v1beta1.PhaseInitialized).Problems, nil)
	check()
	annotations := a.awaitObject(ingressKind, "web-canary").GetAnnotations()
	assert.Equal(a.t, "the steering", []string{
		annotations[prefix+"canary"], annotations[prefix+"canary-weight"], annotations[prefix+"canary-by-cookie"],
	}, []string{"true", "0", ""})
	a.assertNeverWritten(ingressKind, "web")
}
