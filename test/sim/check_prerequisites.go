package sim

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 12: nothing is done before its prerequisites exist. check_rounds.go has the same for rounds.

// checkPrerequisites judges a write by the routing before and after it.
func (a *app) checkPrerequisites(c model.Change, before model.Routing) {
	if c.By != kube.FieldManager {
		return
	}
	after := a.traffic.Written
	if a.process.unstored == a.name && !a.takesTrafficBack(c) {
		a.violate(12, "%s is written in a pass that has failed to store its status", c.Key)
	}
	for _, suffix := range model.Suffixes {
		exists := func(m appState) bool { return m.route.Selects(suffix) != "" }
		if after.Uses(suffix) && !before.Uses(suffix) && !before.Dangling && !a.recently(exists) {
			a.violate(12, "%s sends requests to Service %s, which does not exist", c.Key, a.name+suffix)
		}
	}
	if after.Dangling && !before.Dangling && !a.recently(func(m appState) bool { return m.route.Split }) {
		a.violate(12, "%s names TraefikService %s, which does not exist", c.Key, a.name)
	}
}

// takesTrafficBack reports whether a write that has just been made only takes requests off the canary, or notes why.
func (a *app) takesTrafficBack(c model.Change) bool {
	switch c.Resource {
	case model.TraefikServices, model.IngressRoutes, model.HTTPRoutes:
		route := a.traffic.Written
		return route.Weight == 0 && !route.Mirrored && !route.Pinned
	case model.Services:
		return c.Name == a.name && c.Old != nil && a.traffic.Written.Apex == a.primary.Name && !a.traffic.Written.Pooled
	case model.Canaries:
		return c.New != nil && model.At[any](c.New.Fields, "metadata", "annotations", kube.Prefix+"rolled-back") != nil
	case model.HPAs, model.ScaledObjects: // in a pool, work follows the pods
		return a.spec.pooled()
	case model.Deployments:
		grown := c.Old != nil && c.New != nil && a.SizeOf(c.New) > a.SizeOf(c.Old)
		return a.spec.pooled() && grown == (c.Name == a.primary.Name)
	default:
		return false
	}
}

// checkEndpoints makes sure that the proxy knows a pod of each Service to which it sends requests.
func (a *app) checkEndpoints() {
	served := a.traffic.Served
	for i, suffix := range model.Suffixes {
		endpoints := a.Endpoints(a.services[i])
		usable := slices.ContainsFunc(endpoints, model.Endpoint.Usable)
		if a.wiring.listed[i] = a.wiring.listed[i] || usable; !served.Uses(suffix) {
			continue
		}
		a.checkPorts(a.services[i], endpoints)
		// Until then, what Haldane has made has no clients.
		inUse := a.wiring.listed[i] || a.spec.route != madeRoute && len(a.revisions) > 0 || suffix == model.CanarySuffix
		if !usable && inUse && !a.outageExcused {
			a.violate(a.outageRule(12), "the proxy sends requests to Service %s, and knows no pod of it", a.services[i])
		}
	}
}
