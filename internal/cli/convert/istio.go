package convert

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

var destinationRuleKind = schema.GroupKind{Group: virtualServices.Group, Kind: "DestinationRule"}

func (a *app) convertIstio(config field) {
	sides := a.byService(virtualServices)
	if rule := config.get("destinationRule"); rule.exists() {
		sides = a.bySubset(rule)
	} else {
		a.useStableService()
	}
	for _, ref := range present(config.get("virtualService"), config.get("virtualServices")) {
		at := ref.get("name")
		name, namespace, _ := strings.Cut(at.required(), ".")
		namespace, _, _ = strings.Cut(namespace, ".")
		if !a.isLocal(namespace) {
			ref.drop(Differs, "a Canary's routes must be in its own namespace", "delegate to a VirtualService there")
			continue
		}
		a.addRouteRef(virtualServices.Kind, name)
		http := named(ref.get("routes").texts())
		for _, key := range []string{"tcpRoutes", "tlsRoutes"} {
			ref.get(key).drop(Note, "Haldane splits each such rule that leads to the app", "")
		}
		a.unsplit(at, virtualServices, name, sides, func(r rule) bool { return r.list != "http" || http(r) })
	}
}

// bySubset is for sides that are subsets of one Service. The primary's pods have other labels than a subset selects,
// so the sides function also rewrites each destination to name a Service alone.
func (a *app) bySubset(ref field) sides {
	name := ref.get("name")
	stable, canary := ref.get("stableSubsetName").required(), ref.get("canarySubsetName").required()
	ref.get("additionalSubsetNames").drop(Differs, "a subset may not select the primary's pods",
		"check the labels of those subsets")
	host := a.rollout.GetName()
	if o := a.lookUp(destinationRuleKind, name.required()); o == nil {
		name.differs("add it with -f", "that rule is not in these files, so its host is taken to be %s", host)
	} else {
		host = a.hostName(a.read(o.source).get("spec", "host").required())
		a.removeSubsets(o, stable, canary)
	}
	a.useService(name, host)
	a.bothSides = host
	return func(backend map[string]any) side {
		destination := fields.Map(backend, "destination")
		if virtualServices.service(a, backend) != host {
			return otherSide
		}
		switch destination["subset"] {
		case canary:
			destination["host"] = a.canaryService()
			delete(destination, "subset")
			return canarySide
		case stable, nil:
			delete(destination, "subset")
			return stableSide
		}
		return otherSide
	}
}

func (a *app) removeSubsets(rule *object, names ...string) {
	var kept []any
	for _, subset := range a.read(rule.source).get("spec", "subsets").items() {
		if !slices.Contains(names, subset.get("name").text()) {
			kept = append(kept, runtime.DeepCopyJSONValue(subset.value))
			continue
		}
		subset.get("trafficPolicy").drop(Differs, "so is its subset", "move it to spec.trafficPolicy")
		subset.drop(Note, "the Rollout's routes now name Services", "take it out of any other route")
	}
	unstructured.RemoveNestedField(rule.Object, "spec", "subsets")
	if kept != nil {
		fields.Map(rule.Object, "spec")["subsets"] = kept
	}
	rule.late = true // every proxy must have the new routes first
}
