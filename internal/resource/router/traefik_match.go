package router

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// matchSuffix ends the name of the TraefikService for the requests that analysis.match selects.
const matchSuffix = "-match"

var ingressRouteKind = Kind{GroupVersionKind: traefikServiceKind.GroupVersion().WithKind("IngressRoute"), Resource: "ingressroutes"}

func (traefik) Forms() []Router { return []Router{traefik{}, traefikMatching{}} }

func (traefik) Choose(c *v1beta1.Canary, _ Cluster) Router {
	if len(c.Spec.RouteRefs) > 0 {
		return traefikMatching{}
	}
	return traefik{}
}

// traefikMatching can match, since it knows the user's IngressRoutes. While the canary has
// traffic, each of their rules for the app gets a narrower twin that leads to a second TraefikService.
// Their backends that name the app's Service get a detour.
type traefikMatching struct{ traefik }

func (traefikMatching) Kinds() []Kind { return []Kind{traefikServiceKind, ingressRouteKind} }

func (traefikMatching) Features() Features {
	return Features{Splits: true, Matches: true, Mirrors: true}
}

// Render always makes the second TraefikService, so that no rule can name it before it exists or after it has gone.
func (t traefikMatching) Render(in Input) ([]*unstructured.Unstructured, error) {
	in.Canary = withoutInterceptor(in.Canary)
	c, selected := in.Canary, Traffic{}
	if len(c.Spec.Analysis.Match) > 0 {
		in.Traffic, selected = Traffic{}, in.Traffic
	}
	objects, err := t.traefik.Render(in)
	if err != nil {
		return nil, err
	}
	detours, err := detoursOf(in)
	if err != nil {
		return nil, err
	}
	main := detour{name: c.ServiceName(), port: c.Spec.Service.Port}
	for _, d := range detours {
		if d.name == main.name {
			main = d
			continue
		}
		objects = append(objects, newObject(traefikServiceKind, c.Namespace, d.name, d.split(c, in.Traffic)),
			newObject(traefikServiceKind, c.Namespace, d.name+matchSuffix, d.split(c, selected)))
	}
	objects[0].Object["spec"] = main.split(c, in.Traffic)
	return append(objects, newObject(traefikServiceKind, c.Namespace, main.name+matchSuffix, main.split(c, selected))), nil
}

func (t traefikMatching) Check(c *v1beta1.Canary) []Unsupported {
	r := traefikReport(c)
	r.references(c, "routeRefs")
	if err := routeRefsFit(c, traefikProvider, []Kind{ingressRouteKind}); err != nil {
		r.block(err)
	}
	traefikAudience(c, &r)
	r.analysis(c, t.Features())
	return r.found
}

func (traefikMatching) Inspect(in Input) []Unsupported {
	var r report
	routes, _ := namedRoutes(in, traefikProvider, ingressRouteKind) // Edit says why there are none
	for _, route := range routes {
		route = asRedirected(in, route)
		for _, backend := range traefikBackends(route) {
			if stable := stableService(in.Canary); traefikBackendName(backend, "Service", in.Canary.Namespace) == stable {
				r.note(missingPort, nameOf(route), backend["port"], stable)
			}
		}
		for i, rule := range kube.Items(kube.Field(route.Object, "spec"), "routes") {
			if why := traefikObstacle(in.Canary, rule); why != "" && len(in.Canary.Spec.Analysis.Match) > 0 {
				r.refuse(in.Canary, "%s: spec.routes[%d] cannot carry spec.analysis.match: %s", nameOf(route), i, why)
			}
		}
	}
	return r.found
}

// traefikObstacle says why a rule for the app can have no twin.
func traefikObstacle(c *v1beta1.Canary, rule fields) string {
	switch {
	case !traefikLeadsTo(c, rule):
		return ""
	case len(kube.Items(rule, "services")) > 1:
		return errSharedRule.Error()
	case textAt(rule, "syntax") == "v2":
		return "it has syntax v2: write it for Traefik 3"
	default:
		return ""
	}
}

func traefikLeadsTo(c *v1beta1.Canary, rule fields) bool {
	return slices.ContainsFunc(kube.Items(rule, "services"), func(service fields) bool {
		return isOurTraefikService(c, traefikBackendName(service, traefikServiceKind.Kind, c.Namespace))
	})
}

func (traefikMatching) Edit(in Input) (edits []Edit, err error) {
	c := in.Canary
	routes, err := namedRoutes(in, traefikProvider, ingressRouteKind)
	if err != nil {
		return nil, err
	}
	audience := traefikAudience(c, &report{})
	for _, route := range routes {
		edit, spec := Edit{Object: route}, kube.Field(route.Object, "spec")
		rules := kube.Items(kube.Field(asRedirected(in, route).Object, "spec"), "routes")
		if !slices.ContainsFunc(rules, func(rule fields) bool { return traefikLeadsTo(c, rule) }) {
			return nil, errNotLeading(route, fmt.Sprintf("TraefikService %s, or Service %s", c.ServiceName(), stableService(c)))
		}
		record := undo{Redirected: redirect(in, route, func(d detour) bool { return d.open(in) })}
		if rules = kube.Items(spec, "routes"); audience != "" && (in.Traffic.CanaryWeight > 0 || in.Traffic.Mirror) {
			edited := slices.Clone(rules)
			for _, twin := range traefikTwins(c, rules, audience) {
				edited, record.Added = append(edited, twin), append(record.Added, kube.Hash(twin))
			}
			spec["routes"] = asList(edited)
		}
		if len(record.Added)+len(record.Redirected) > 0 {
			edit.Undo = record.encode()
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// traefikTwins ranks each twin just above its rule. It leaves their requests to the rules that it thereby draws level with.
func traefikTwins(c *v1beta1.Canary, rules []fields, audience string) (twins []fields) {
	for _, rule := range rules {
		if !traefikLeadsTo(c, rule) || traefikObstacle(c, rule) != "" {
			continue
		}
		twin, priority := runtime.DeepCopyJSON(rule), traefikPriority(rule)+1
		match := fmt.Sprintf("(%s) && (%s)", rule["match"], audience)
		for _, rival := range rules {
			isTwin := slices.ContainsFunc(kube.Items(rival, "services"), func(s fields) bool { return strings.HasSuffix(textAt(s, "name"), matchSuffix) })
			if traefikPriority(rival) == priority && !isTwin {
				match += fmt.Sprintf(" && !(%s)", rival["match"])
			}
		}
		if priority == 0 { // which would mean its length
			priority = 1
		}
		twin["match"], twin["priority"] = match, priority
		backend := kube.Items(twin, "services")[0]
		backend["name"] = textAt(backend, "name") + matchSuffix
		twins = append(twins, twin)
	}
	return twins
}

func traefikPriority(rule fields) int64 {
	priority, _ := rule["priority"].(int64)
	return cmp.Or(priority, int64(len(textAt(rule, "match"))))
}

func (traefikMatching) Restore(edited *unstructured.Unstructured, record json.RawMessage) {
	u := decodeUndo(record)
	u.dropAdded(edited, "routes")
	unredirect(edited, u.Redirected)
}

// traefikAudience translates analysis.match into Traefik 3's rule syntax. It is empty if there is none, or it is refused.
func traefikAudience(c *v1beta1.Canary, r *report) string {
	if valid := audienceValid(c, r, "headers", "queryParams"); !patternsValid(c, r) || !valid {
		return ""
	}
	var entries []string
	for _, match := range c.Spec.Analysis.Match {
		var calls []string
		for _, test := range valueTests(match) {
			matcher := map[bool]string{false: "Header", true: "Query"}[test.query]
			kind, value := textMatch[string](test.HeaderMatch)
			if kind != "Exact" {
				matcher += "Regexp"
			}
			// Traefik reads a rule as a Go expression.
			calls = append(calls, fmt.Sprintf("%s(%s, %s)", matcher, strconv.Quote(test.name), strconv.Quote(value)))
		}
		entries = append(entries, strings.Join(calls, " && "))
	}
	return strings.Join(entries, " || ")
}
