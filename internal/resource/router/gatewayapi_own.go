package router

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var grpcRouteKind = Kind{GroupVersionKind: httpRouteKind.GroupVersion().WithKind("GRPCRoute"), Resource: "grpcroutes"}

func (gatewayAPI) Forms() []Router {
	return []Router{gatewayAPI{}, gatewayOwn{}, gatewayOwn{grpc: true}}
}

func (gatewayAPI) Choose(c *v1beta1.Canary, _ Cluster) Router {
	if len(c.Spec.RouteRefs) == 0 {
		return gatewayAPI{}
	}
	return gatewayOwn{grpc: slices.ContainsFunc(c.Spec.RouteRefs, func(ref v1beta1.RouteReference) bool { return ref.Kind == grpcRouteKind.Kind })}
}

// gatewayOwn edits the user's HTTPRoutes and GRPCRoutes.
type gatewayOwn struct {
	gatewayAPI
	// grpc is set only where a GRPCRoute is named, since not every cluster serves them.
	grpc bool
}

func (g gatewayOwn) Kinds() []Kind {
	if g.grpc {
		return []Kind{httpRouteKind, grpcRouteKind}
	}
	return []Kind{httpRouteKind}
}

func (gatewayOwn) routes() ownRoutes {
	return ownRoutes{
		provider: gatewayAPIProvider, kinds: []Kind{httpRouteKind, grpcRouteKind}, dialect: gatewayDialect{},
		valid: func(c *v1beta1.Canary, r *report) bool { _, ok := audienceOf(c, r); return ok },
	}
}

func (gatewayOwn) Render(Input) ([]*unstructured.Unstructured, error) { return nil, nil }

func (g gatewayOwn) Check(c *v1beta1.Canary) []Unsupported { return g.routes().check(c, g.Features()) }

func (g gatewayOwn) Inspect(in Input) []Unsupported { return g.routes().inspect(in) }

func (g gatewayOwn) Edit(in Input) ([]Edit, error) { return g.routes().edit(in) }

func (gatewayOwn) Restore(edited *unstructured.Unstructured, undo json.RawMessage) {
	restore(gatewayDialect{}, edited, undo)
}

// gatewayDialect relies on the API server having filled in the defaults, and spells out those of what it adds.
type gatewayDialect struct{}

func (gatewayDialect) layout() (lists []string, backends string) {
	return []string{"rules"}, "backendRefs"
}

func (gatewayDialect) service(backend fields, namespace string) (name string, port int64) {
	if textAt(backend, "group") != "" || cmp.Or(textAt(backend, "kind"), "Service") != "Service" || cmp.Or(textAt(backend, "namespace"), namespace) != namespace {
		return "", 0
	}
	port, _ = backend["port"].(int64)
	return textAt(backend, "name"), port
}

func textAt(object fields, path ...string) string {
	text, _, _ := unstructured.NestedString(object, path...)
	return text
}

func (gatewayDialect) weight(backend fields, _ bool) int64 {
	if weight, ok := backend["weight"].(int64); ok {
		return weight
	}
	return 1
}

func (gatewayDialect) rename(backend fields, service string) { backend["name"] = service }

func (gatewayDialect) setCookie(backend fields, value string) error {
	filters := kube.Items(backend, "filters")
	i := slices.IndexFunc(filters, func(filter fields) bool { return filter["responseHeaderModifier"] != nil })
	if i < 0 {
		i, filters = len(filters), append(filters, fields{"type": string(gatewayv1.HTTPRouteFilterResponseHeaderModifier), "responseHeaderModifier": fields{}})
	}
	var typed gatewayv1.HTTPRouteFilter
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(filters[i], &typed); err != nil || excludesSetCookie(typed) {
		return errors.New("its backend's filter leaves no room for a Set-Cookie header: remove that edit, or sessionAffinity")
	}
	edit := kube.Field(filters[i], "responseHeaderModifier")
	edit["add"] = asList(append(kube.Items(edit, "add"), fields{"name": setCookieHeader, "value": value}))
	backend["filters"] = asList(filters)
	return nil
}

func (d gatewayDialect) mirror(rule, backend fields, percent int32) error {
	filters := kube.Items(rule, "filters")
	if slices.ContainsFunc(filters, func(filter fields) bool {
		return textAt(filter, "requestMirror", "backendRef", "name") == backend["name"]
	}) {
		return errors.New("it mirrors to the canary already: remove that filter, or spec.analysis.mirror")
	}
	mirror := fields{"backendRef": without(backend, "weight", "filters")}
	if 0 < percent && percent < 100 {
		mirror["percent"] = int64(percent)
	}
	rule["filters"] = asList(append(filters, fields{"type": string(gatewayv1.HTTPRouteFilterRequestMirror), "requestMirror": mirror}))
	return nil
}

func (d gatewayDialect) unmirror(rule fields, service, namespace string) {
	filters := slices.DeleteFunc(kube.Items(rule, "filters"), func(filter fields) bool {
		name, _ := d.service(kube.Field(filter, "requestMirror", "backendRef"), namespace)
		return name == service
	})
	if rule["filters"] = asList(filters); len(filters) == 0 {
		delete(rule, "filters")
	}
}

func (gatewayDialect) twins(route *unstructured.Unstructured, rule fields, rivals []fields, entries []v1beta1.AnalysisMatch) (twins []fields, err error) {
	if rule["name"] != nil {
		return nil, errors.New("it has a name, and a policy attached by that name would not guard the copy that a match or a cookie needs: remove the name, or use only weights")
	}
	var narrowed []fields
	for _, match := range matchesOf(rule, "matches") {
		if slices.ContainsFunc(rivals, func(rival fields) bool { return contests(rival, match) }) {
			return nil, errors.New("another rule tells its requests from this one's by headers or query parameters, and a match or a cookie could outrank that: use only weights")
		}
		for _, entry := range entries {
			twin, err := narrowedMatch(match, entry, route.GetKind())
			if err != nil {
				return nil, err
			}
			narrowed = append(narrowed, twin)
		}
	}
	size := maxRuleMatches
	if slices.ContainsFunc(kube.Items(rule, "filters"), func(f fields) bool { return kube.Field(f, "urlRewrite", "path")["replacePrefixMatch"] != nil }) {
		size = 1
	}
	for matches := range slices.Chunk(narrowed, size) {
		twin := runtime.DeepCopyJSON(rule)
		twin["matches"] = asList(matches)
		twins = append(twins, twin)
	}
	return twins, nil
}

// matchesOf gives a rule that has no match the one that takes every request.
func matchesOf(rule fields, key string) []fields {
	if matches := kube.Items(rule, key); len(matches) > 0 {
		return matches
	}
	return []fields{{}}
}

// contests reports whether a gateway ranks a rule against a match by counting headers and query
// parameters, as it does when their paths and methods are the same. Adding one could then change the winner.
func contests(rival, match fields) bool {
	return slices.ContainsFunc(matchesOf(rival, "matches"), func(other fields) bool {
		return reflect.DeepEqual(other["path"], match["path"]) && reflect.DeepEqual(other["method"], match["method"])
	})
}

// narrowedMatch returns a match with the conditions of an entry added to its own.
func narrowedMatch(match fields, entry v1beta1.AnalysisMatch, kind string) (fields, error) {
	if len(entry.QueryParams) > 0 && kind == grpcRouteKind.Kind {
		return nil, errors.New("a gRPC call has no query parameters: match only on headers")
	}
	narrowed := runtime.DeepCopyJSON(match)
	added := kube.Encode(new(audienceMatch(entry, func(string, string) {}))) // audienceOf has found no fault
	for _, key := range []string{"headers", "queryParams"} {
		for _, test := range kube.Items(added, key) {
			tests := kube.Items(narrowed, key)
			if slices.ContainsFunc(tests, func(t fields) bool { return strings.EqualFold(textAt(t, "name"), textAt(test, "name")) }) {
				return nil, fmt.Errorf("it tests %s already, and a match can do so only once: choose another", test["name"])
			}
			narrowed[key] = asList(append(tests, test))
		}
	}
	return narrowed, nil
}

func (gatewayDialect) fits(rules []fields) error {
	var matches, longest int
	for _, rule := range rules {
		matches += len(kube.Items(rule, "matches"))
		longest = max(longest, len(kube.Items(rule, "backendRefs")), len(kube.Items(rule, "filters")))
		for _, match := range kube.Items(rule, "matches") {
			longest = max(longest, len(kube.Items(match, "headers")), len(kube.Items(match, "queryParams")))
		}
	}
	why := cmp.Or(over(len(rules), maxItems, "rules"), over(matches, maxRouteMatches, "matches"), over(longest, maxItems, "backends, filters or conditions in one list"))
	if why != "" {
		return fmt.Errorf("a run would need %s: spread the rules over several routes", why)
	}
	return nil
}
