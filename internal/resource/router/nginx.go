package router

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const nginxProvider = "nginx"

var errNoIngress = errors.New("spec.ingressRef is missing, and provider nginx needs it: name the Ingress that leads to the app")

// nginx makes a canary Ingress beside each of the user's, which it never changes.
type nginx struct{}

func (nginx) Kinds() []Kind { return []Kind{ingressKind} }

func (nginx) Features() Features { return Features{Splits: true, Matches: true} }

func (nginx) Render(in Input) (objects []*unstructured.Unstructured, err error) {
	originals, err := ingressesOf(in)
	if err != nil {
		return nil, err
	}
	c, prefix := in.Canary, cmp.Or(in.Settings.AnnotationsPrefix, DefaultAnnotationsPrefix)+"/"
	for _, original := range originals {
		ingress := copyOf(original, original.GetName()+"-canary")
		numberPorts(in, ingress)
		backends, _ := appBackends(c, ingress)
		if len(backends) == 0 {
			return nil, errNotLeading(original, "Service "+stableService(c))
		}
		for _, backend := range backends {
			backend["name"] = canaryService(c)
		}
		keepOnly(ingress, canaryService(c))
		annotations := ingress.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, prefix+"canary") })
		for key, value := range nginxSteering(c, in.Traffic.CanaryWeight) {
			annotations[prefix+key] = value
		}
		ingress.SetAnnotations(annotations)
		objects = append(objects, ingress)
	}
	return objects, nil
}

// keepOnly removes from an Ingress all that does not lead to a Service. In a canary Ingress, a rule
// with no http makes ingress-nginx panic. And it stops serving any other backend that it meets there
// first, as it does once the user's Ingress has been made anew and is the younger of the two.
func keepOnly(ingress *unstructured.Unstructured, service string) {
	spec := kube.Field(ingress.Object, "spec")
	if textAt(spec, "defaultBackend", "service", "name") != service {
		delete(spec, "defaultBackend")
	}
	var rules []fields
	for _, rule := range kube.Items(spec, "rules") {
		http := kube.Field(rule, "http")
		paths := slices.DeleteFunc(kube.Items(http, "paths"), func(path fields) bool { return textAt(path, "backend", "service", "name") != service })
		if len(paths) > 0 {
			http["paths"], rules = asList(paths), append(rules, rule)
		}
	}
	if spec["rules"] = asList(rules); len(rules) == 0 {
		delete(spec, "rules")
	}
}

// ingressNames lists those in spec.ingressRef and spec.routeRefs, each once.
func ingressNames(c *v1beta1.Canary) (names []string) {
	if c.Spec.IngressRef != nil {
		names = append(names, c.Spec.IngressRef.Name)
	}
	for _, ref := range c.Spec.RouteRefs {
		names = append(names, ref.Name)
	}
	return distinct(names)
}

func ingressesOf(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	ingresses, err := namedRoutes(in, nginxProvider, ingressKind)
	switch {
	case err != nil:
		return nil, err
	case len(ingressNames(c)) == 0:
		return nil, errNoIngress
	case len(ingressNames(c)) == len(ingresses): // spec.ingressRef adds none
		return ingresses, nil
	}
	first, err := source(in, "spec.ingressRef", ingressKind, c.Namespace, c.Spec.IngressRef.Name)
	return append([]*unstructured.Unstructured{first}, ingresses...), err
}

// ingressBackends returns the Service backends of an Ingress, themselves and not copies.
func ingressBackends(ingress *unstructured.Unstructured) []fields {
	spec := kube.Field(ingress.Object, "spec")
	all := []fields{kube.Field(spec, "defaultBackend", "service")}
	for _, rule := range kube.Items(spec, "rules") {
		for _, path := range kube.Items(kube.Field(rule, "http"), "paths") {
			all = append(all, kube.Field(path, "backend", "service"))
		}
	}
	return all
}

// appBackends returns those that lead to the app, and the ports of those that the canary cannot stand in for.
func appBackends(c *v1beta1.Canary, ingress *unstructured.Unstructured) (found []fields, lacking []string) {
	for _, backend := range ingressBackends(ingress) {
		number, _, _ := unstructured.NestedInt64(backend, "port", "number")
		switch name := textAt(backend, "port", "name"); {
		case backend["name"] != c.ServiceName() && backend["name"] != stableService(c):
		case sidesHavePort(c, number, name):
			found = append(found, backend)
		default:
			lacking = append(lacking, cmp.Or(name, strconv.FormatInt(number, 10)))
		}
	}
	return found, distinct(lacking)
}

// nginxSteering returns the canary annotations, without their prefix. NGINX sends the canary what
// matches and also a share of the rest, so beside a match the weight stays 0.
func nginxSteering(c *v1beta1.Canary, canaryWeight int32) map[string]string {
	steering := map[string]string{"canary": "true", "canary-weight": "0"}
	if len(c.Spec.Analysis.Match) == 0 {
		steering["canary-weight"] = strconv.Itoa(int(backends(c, canaryWeight)[1].weight))
	} else if canaryWeight > 0 {
		maps.Copy(steering, nginxAudience(c, &report{}))
	}
	return steering
}

func (n nginx) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: nginxProvider}
	if r.service(c); c.Spec.Service == nil {
		return r.found
	}
	if len(ingressNames(c)) == 0 {
		r.block(errNoIngress)
	}
	if err := routeRefsFit(c, nginxProvider, n.Kinds()); err != nil {
		r.block(err)
	}
	r.references(c, "ingressRef", "routeRefs")
	if len(nginxAudience(c, &r)) > 0 && c.Spec.Analysis.Iterations == 0 {
		r.note("spec.analysis.match cannot be weighted by provider nginx, so the canary gets every matching request from the first step: use iterations")
	}
	r.analysis(c, n.Features())
	return r.found
}

func (nginx) Inspect(in Input) []Unsupported {
	var r report
	ingresses, err := ingressesOf(in)
	if err != nil { // Render says so
		return nil
	}
	for _, ingress := range ingresses {
		numberPorts(in, ingress)
		backends, ports := appBackends(in.Canary, ingress)
		if stable := stableService(in.Canary); slices.ContainsFunc(backends, func(backend fields) bool { return backend["name"] != stable }) {
			r.note("%s leads to Service %s and not to the primary, so a deploy reaches its users unjudged: make that backend %s", nameOf(ingress), in.Canary.ServiceName(), stable)
		}
		for _, port := range ports {
			r.note(missingPort, nameOf(ingress), port, stableService(in.Canary))
		}
	}
	return r.found
}

// Pending is always empty, since an Ingress's status holds only an address.
func (nginx) Pending(*unstructured.Unstructured) string { return "" }
