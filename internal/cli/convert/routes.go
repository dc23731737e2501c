package convert

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// routeKind says where a kind of route keeps its weighted backends.
type routeKind struct {
	schema.GroupKind
	// lists are the keys under spec that hold a rule or a list of them, and backends is the key in a rule.
	lists    []string
	backends string
	// name is the path of a backend's Service.
	name []string
	// weight is that of a backend that states none.
	weight int64
}

const gatewayGroup = "gateway.networking.k8s.io"

var (
	traefikServiceKind = schema.GroupKind{Group: "traefik.io", Kind: "TraefikService"}
	traefikServices    = routeKind{traefikServiceKind, []string{"weighted"}, "services", []string{"name"}, 1}
	httpRoutes         = gatewayRoutes("HTTPRoute")
	grpcRoutes         = gatewayRoutes("GRPCRoute")
	virtualServices    = routeKind{
		schema.GroupKind{Group: "networking.istio.io", Kind: "VirtualService"},
		[]string{"http", "tcp", "tls"}, "route", []string{"destination", "host"}, 0,
	}
	apisixRoutes = routeKind{
		schema.GroupKind{Group: "apisix.apache.org", Kind: "ApisixRoute"},
		[]string{"http"}, "backends", []string{"serviceName"}, 100,
	}
)

func gatewayRoutes(kind string) routeKind {
	return routeKind{
		schema.GroupKind{Group: gatewayGroup, Kind: kind}, []string{"rules"}, "backendRefs", []string{"name"}, 1,
	}
}

// rule is a part of a route that shares requests among backends.
type rule struct {
	list, path string
	fields     map[string]any
	backends   []any
}

func (k routeKind) rules(o *object) (rules []rule) {
	spec := fields.Map(o.Object, "spec")
	add := func(list, path string, content map[string]any) {
		backends, _ := content[k.backends].([]any)
		rules = append(rules, rule{list, path, content, backends})
	}
	for _, list := range k.lists {
		if one := fields.Map(spec, list); one != nil {
			add(list, "spec."+list, one)
		}
		for i, item := range fields.Items(spec, list) {
			add(list, fmt.Sprintf("spec.%s[%d]", list, i), item)
		}
	}
	return rules
}

func (k routeKind) service(a *app, backend map[string]any) string {
	if namespace, _ := backend["namespace"].(string); !a.isLocal(namespace) {
		return ""
	}
	last := len(k.name) - 1
	host, _ := fields.Map(backend, k.name[:last]...)[k.name[last]].(string)
	return a.hostName(host)
}

func (k routeKind) weightOf(backend map[string]any) int64 {
	if weight, ok := backend["weight"].(int64); ok {
		return weight
	}
	return k.weight
}

type side int

const (
	otherSide side = iota
	stableSide
	canarySide
)

// sides tells which side a backend leads to.
type sides func(backend map[string]any) side

func (a *app) byService(kind routeKind) sides {
	return func(backend map[string]any) side {
		switch name := kind.service(a, backend); {
		case name == a.stable:
			return stableSide
		case name == a.preview && name != "":
			return canarySide
		}
		return otherSide
	}
}

func everyRule(rule) bool { return true }

// named picks the rules that Argo manages. With no names, a route has only one.
func named(names []string) func(rule) bool {
	return func(r rule) bool {
		name, _ := r.fields["name"].(string)
		return len(names) == 0 || slices.Contains(names, name)
	}
}

// unsplit takes the canary's backends out of a route, since Haldane adds its own during a run. It returns nil if the
// route is not in the files.
func (a *app) unsplit(at field, kind routeKind, name string, sideOf sides, managed func(rule) bool) *object {
	o := a.lookUp(kind.GroupKind, name)
	if o == nil {
		at.differs("add it with -f", "%s %s is not in these files, so it still leads to Argo's canary", kind.Kind, name)
		return nil
	}
	found := false
	for _, r := range kind.rules(o) {
		hasStable, hadCanary := kind.merge(r, sideOf)
		found = found || hasStable
		if hasStable && (!hadCanary || !managed(r)) {
			place := a.read(o.source)
			place.path = r.path
			place.differs("to keep it on production, lead it to Service "+a.serviceName()+"-primary after the move",
				"Argo did not split this rule, and Haldane splits each one that leads to the app")
		}
	}
	if !found {
		at.differs("check its backends", "%s %s has no backend for Service %s", kind.Kind, name, a.serviceName())
	}
	return o
}

// merge gives the canary's weight to the stable backend. A rule for the canary alone is a preview, and stays.
func (k routeKind) merge(r rule, sideOf sides) (hasStable, hadCanary bool) {
	var stable map[string]any
	var kept []any
	var moved int64
	for _, item := range r.backends {
		backend, _ := item.(map[string]any)
		switch sideOf(backend) {
		case canarySide:
			hadCanary, moved = true, moved+k.weightOf(backend)
			continue
		case stableSide:
			stable = backend
		case otherSide:
		}
		kept = append(kept, item)
	}
	if stable != nil && hadCanary {
		r.fields[k.backends] = kept
		if _, stated := stable["weight"]; stated || len(kept) > 1 {
			stable["weight"] = k.weightOf(stable) + moved
		}
	}
	return stable != nil, hadCanary
}
