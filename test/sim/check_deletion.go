package sim

import (
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 11: what serves production outlives its Canary, with a controller or with none.

// checkSurvival judges a deletion that follows from the Canary's, by the routing before it.
func (a *app) checkSurvival(c model.Change, before model.Routing) {
	collected := c.By == model.Collector || c.By == kube.FieldManager && a.deletedAt > 0
	if c.New != nil || !collected || !a.spec.handBack || !a.everServed {
		return
	}
	if role := a.roleOf(c.Key, before); role != "" {
		a.violate(11, "%s goes with its Canary, and is %s", c.Key, role)
	}
}

// roleOf says what requests need an object for, or returns "".
func (a *app) roleOf(key model.Key, written model.Routing) string {
	serves := func(w *model.Workload) bool { return written.Reaches(w.Name) || a.traffic.Served.Reaches(w.Name) }
	for i, suffix := range model.Suffixes {
		if key == (model.Key{Resource: model.Services, Name: a.services[i]}) && written.Uses(suffix) {
			return "a Service that gets requests"
		}
	}
	for _, w := range []*model.Workload{a.primary, a.target} {
		read := key.Resource == model.ConfigMaps && key.Name == w.Template.ConfigMap ||
			key.Resource == model.Secrets && key.Name == w.Template.Secret
		if read && serves(w) {
			return "config that " + w.Name + " needs to start a pod"
		}
	}
	switch key {
	case a.key(a.spec.kind(), model.PrimarySuffix), a.key(a.spec.scaler, model.PrimarySuffix):
		if serves(a.primary) {
			return "what keeps the pods that get requests"
		}
	case a.key(model.TraefikServices, ""), a.key(model.HTTPRoutes, ""):
		if written.Routed && !a.traffic.Written.Routed {
			return "the route that clients use"
		}
	}
	return ""
}

// outageRule returns the rule that failed requests break: the given one, unless the Canary has been deleted.
func (a *app) outageRule(otherwise int) int {
	if a.deletedAt > 0 {
		return 11
	}
	return otherwise
}
