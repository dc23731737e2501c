package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// istioOwn edits the user's VirtualServices. Their DestinationRule goes on serving the primary.
type istioOwn struct{ istio }

func (i istioOwn) routes() ownRoutes {
	return ownRoutes{provider: istioProvider, kinds: []Kind{i.virtualServices()}, dialect: istioDialect{}, valid: istioAudienceValid}
}

// Render makes the canary's DestinationRule, if there is a policy for it.
func (i istioOwn) Render(in Input) ([]*unstructured.Unstructured, error) {
	c, r := in.Canary, report{}
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	policy := istioPolicy(c.Spec.Service, &r)
	if err := r.err(); err != nil || policy == nil {
		return nil, err
	}
	return []*unstructured.Unstructured{i.destinationRule(c, canaryService(c), policy)}, nil
}

func (i istioOwn) Check(c *v1beta1.Canary) []Unsupported {
	r := report{found: i.routes().check(c, i.Features(), "trafficPolicy")}
	if c.Spec.Service != nil {
		istioPolicy(c.Spec.Service, &r)
	}
	return r.found
}

func (i istioOwn) Inspect(in Input) []Unsupported { return i.routes().inspect(in) }

func (i istioOwn) Edit(in Input) ([]Edit, error) { return i.routes().edit(in) }

func (istioOwn) Restore(edited *unstructured.Unstructured, undo json.RawMessage) {
	restore(istioDialect{}, edited, undo)
}

type istioDialect struct{}

func (istioDialect) layout() (lists []string, backends string) {
	return []string{"http", "tcp", "tls"}, "route"
}

func (istioDialect) service(backend fields, namespace string) (name string, port int64) {
	port, _, _ = unstructured.NestedInt64(backend, "destination", "port", "number")
	return localService(textAt(backend, "destination", "host"), namespace), port
}

// localService returns the Service of a namespace that a host names. Istio completes only a name with no dot.
func localService(host, namespace string) string {
	if name, domain, full := strings.Cut(host, "."); !full || strings.HasPrefix(domain, namespace+".svc.") {
		return name
	}
	return ""
}

func (istioDialect) weight(backend fields, alone bool) int64 {
	if alone {
		return 100
	}
	weight, _ := backend["weight"].(int64)
	return weight
}

// rename drops the subset, which only the first host's DestinationRule defines.
func (istioDialect) rename(backend fields, service string) {
	destination := kube.Field(backend, "destination")
	if _, domain, full := strings.Cut(textAt(destination, "host"), "."); full {
		service += "." + domain
	}
	destination["host"] = service
	delete(destination, "subset")
}

func (istioDialect) setCookie(backend fields, value string) error {
	if hasHeader(kube.Field(backend, "headers", "response", "add"), setCookieHeader) {
		return errors.New("its destination adds a Set-Cookie header already: move that to the rule, or remove sessionAffinity")
	}
	kube.Set(backend, value, "headers", "response", "add", setCookieHeader)
	return nil
}

func (istioDialect) mirror(rule, backend fields, percent int32) error {
	for key := range rule {
		if strings.HasPrefix(key, "mirror") {
			return fmt.Errorf("it sets %s already: remove that, or spec.analysis.mirror", key)
		}
	}
	if rule["mirror"] = backend["destination"]; percent > 0 {
		rule["mirrorPercentage"] = fields{"value": int64(percent)}
	}
	return nil
}

func (istioDialect) unmirror(rule fields, service, namespace string) {
	if localService(textAt(rule, "mirror", "host"), namespace) == service {
		delete(rule, "mirror")
		delete(rule, "mirrorPercentage")
	}
}

// twins needs no look at the rivals: Istio takes the first rule that matches, and a twin is right before its rule.
func (istioDialect) twins(_ *unstructured.Unstructured, rule fields, _ []fields, entries []v1beta1.AnalysisMatch) ([]fields, error) {
	var narrowed []fields
	for _, entry := range entries {
		added := kube.Encode(new(istioMatch(entry)))
		for _, match := range matchesOf(rule, "match") {
			match = runtime.DeepCopyJSON(match)
			for _, key := range slices.Sorted(maps.Keys(added)) {
				if err := addTests(match, key, kube.Field(added, key)); err != nil {
					return nil, err
				}
			}
			narrowed = append(narrowed, match)
		}
	}
	twin := runtime.DeepCopyJSON(rule)
	twin["match"] = asList(narrowed)
	return []fields{twin}, nil
}

// addTests adds to the tests that a match has, by name, under a key.
func addTests(match fields, key string, added fields) error {
	if match[key] == nil {
		match[key] = fields{}
	}
	tests := kube.Field(match, key)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if tests == nil || hasHeader(tests, name) && !reflect.DeepEqual(tests[name], added[name]) {
			return fmt.Errorf("it tests %s already, and a match can do so only once: choose another", name)
		}
		tests[name] = runtime.DeepCopyJSONValue(added[name])
	}
	return nil
}

func (istioDialect) fits([]fields) error { return nil }
