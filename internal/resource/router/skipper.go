package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	skipperProvider  = "skipper"
	skipperWeights   = "zalando.org/backend-weights"
	skipperPredicate = "zalando.org/skipper-predicate"
)

var (
	ingressKind = Kind{GroupVersionKind: networkingv1.SchemeGroupVersion.WithKind("Ingress"), Resource: "ingresses"}

	errNoSkipperIngress = errors.New("spec.ingressRef is missing, and provider skipper needs it: name the Ingress that leads to the app")

	// nonWord is what Skipper turns into underscores in the id of a route.
	nonWord = regexp.MustCompile(`\W`)
)

// skipper makes a weighted copy of the user's Ingress, which outranks it while the canary has traffic.
type skipper struct{}

func (skipper) Kinds() []Kind { return []Kind{ingressKind} }

func (skipper) Features() Features { return Features{Splits: true} }

func (skipper) Render(in Input) ([]*unstructured.Unstructured, error) {
	c := in.Canary
	switch {
	case c.Spec.Service == nil:
		return nil, errNoService
	case c.Spec.IngressRef == nil:
		return nil, errNoSkipperIngress
	}
	original, err := source(in, "spec.ingressRef", ingressKind, c.Namespace, c.Spec.IngressRef.Name)
	if err != nil {
		return nil, err
	}
	ingress := copyOf(original, original.GetName()+"-canary")
	if err := splitPaths(c, ingress); err != nil {
		return nil, fmt.Errorf("%s %w", nameOf(original), err)
	}
	ingress.SetAnnotations(skipperAnnotations(in, ingress.GetAnnotations()))
	return []*unstructured.Unstructured{ingress}, nil
}

// splitPaths points each path of the app at the primary, and appends a twin for the canary.
func splitPaths(c *v1beta1.Canary, ingress *unstructured.Unstructured) error {
	serviceOf := func(path map[string]any) map[string]any { return kube.Field(path, "backend", "service") }
	found := false
	for _, rule := range kube.Items(kube.Field(ingress.Object, "spec"), "rules") {
		http := kube.Field(rule, "http")
		paths := kube.Items(http, "paths")
		own := slices.DeleteFunc(slices.Clone(paths), func(path map[string]any) bool { return serviceOf(path)["name"] != c.ServiceName() })
		for _, path := range own {
			shares := func(other map[string]any) bool {
				name := serviceOf(other)["name"]
				return other["path"] == path["path"] && name != c.ServiceName() && name != primarySide.service(c)
			}
			if slices.ContainsFunc(paths, shares) { // Skipper would weigh that backend against ours.
				return fmt.Errorf("shares path %v between Service %s and another backend: remove the other", path["path"], c.ServiceName())
			}
			twin := runtime.DeepCopyJSON(path)
			serviceOf(path)["name"], serviceOf(twin)["name"] = primarySide.service(c), canaryService(c)
			all, _ := http["paths"].([]any)
			http["paths"], found = append(all, twin), true
		}
	}
	if !found {
		return fmt.Errorf("has no path whose backend is Service %s: add one, or correct spec.ingressRef", c.ServiceName())
	}
	return nil
}

// skipperAnnotations adds to the user's own predicates, and to their weights for other backends.
func skipperAnnotations(in Input, annotations map[string]string) map[string]string {
	c := in.Canary
	var weights map[string]float64
	if json.Unmarshal([]byte(annotations[skipperWeights]), &weights) != nil || weights == nil {
		weights = map[string]float64{} // Skipper, too, ignores what it cannot read
	}
	delete(weights, c.ServiceName())
	for _, b := range backends(c, in.Traffic.CanaryWeight) {
		weights[b.service] = float64(b.weight)
	}
	text, _ := json.Marshal(weights) // the numbers came from JSON

	// At weight 0 the user's Ingress will do, unless its backend is a target, which follows every deploy.
	predicate := "Weight(100)"
	if in.Traffic.CanaryWeight <= 0 && c.Spec.TargetRef.Kind != "Service" {
		predicate = "False()"
	}
	if own := strings.TrimSpace(annotations[skipperPredicate]); own != "" {
		predicate += " && " + own
	}
	return kube.Merge(annotations, map[string]string{skipperWeights: string(text), skipperPredicate: predicate})
}

func (s skipper) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: skipperProvider}
	r.wholeService(c, "move it to your Ingress")
	if c.Spec.Service != nil && c.Spec.IngressRef == nil {
		r.block(errNoSkipperIngress)
	}
	r.references(c, "ingressRef")
	r.analysis(c, s.Features())
	return r.found
}

// Pending is always empty, since an Ingress has no conditions.
func (skipper) Pending(*unstructured.Unstructured) string { return "" }

func (s skipper) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(s.meters, c, skipperAdvice)
}

const skipperAdvice = "start Skipper with -metrics-flavour=prometheus and -serve-route-metrics, " +
	"and have Prometheus scrape it"

// meters go by the id of a side's routes in the copy.
func (skipper) meters(c *v1beta1.Canary, s side) []meter {
	if c.Spec.IngressRef == nil {
		return nil
	}
	word := func(name string) string { return nonWord.ReplaceAllString(name, "_") }
	routes := matcher{"route", "=~", fmt.Sprintf("kube(ew)?_%s__%s_canary__.*__%s(_[0-9]+)?",
		word(c.Namespace), word(c.Spec.IngressRef.Name), word(s.service(c)))}
	served := meter{
		scopes: []labels{{routes}}, failures: failing("code", "5.."),
		// Skipper can be told to leave out the label code, and then every request would seem to succeed.
		histogram: "skipper_serve_route_duration_seconds", coded: labels{{"code", "!=", ""}},
		unit: time.Second, mean: true,
		scrapes: []string{"skipper_route_lookup_duration_seconds_count"},
	}
	// These lack the requests whose connection failed, and time only the sending of a response.
	answered := meter{
		scopes: served.scopes, failures: served.failures, scrapes: served.scrapes,
		histogram: "skipper_response_duration_seconds", byLastBucket: true,
	}
	return []meter{served, answered}
}
