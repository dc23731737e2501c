package model

import (
	"fmt"
	"slices"
	"strings"
)

// Routing is where an app's requests go.
type Routing struct {
	// Apex, Primary and Canary name the workload that each Service selects. They are empty for a missing Service.
	Apex, Primary, Canary string
	// Routed is true when there is a route. Weight is then the percentage for the canary's Service.
	Routed bool
	Weight int
	// ViaApex is true when the rest goes to the app's own Service, as in a user's route, and not to the primary's.
	ViaApex bool
	// Split is true when the app has a TraefikService, and Dangling when a user's route names one and it has none.
	Split, Dangling bool
	// Matched limits that weight to the requests with a certain header.
	Matched bool
	// Mirrored is true when the canary's Service gets copies, and Pinned when a cookie leads to it.
	Mirrored, Pinned bool
	// Pooled is true when the app's own Service selects the canary's pods as well as the primary's.
	Pooled bool
}

// audience is the percentage of requests that have that header.
const audience = 20

// Share returns the percentage of requests from outside that reach a workload.
// With no route they use the app's own Service, as requests from inside always do.
func (r Routing) Share(workload string) (percent int) {
	stable := r.Primary
	if !r.Routed || r.ViaApex {
		stable = r.Apex
	}
	if stable == workload {
		percent += 100 - r.canaryShare()
	}
	if r.Canary == workload {
		percent += r.canaryShare()
	}
	return percent
}

func (r Routing) canaryShare() int {
	if r.Matched {
		return r.Weight * audience / 100
	}
	return r.Weight
}

// Reaches reports whether any request does.
func (r Routing) Reaches(workload string) bool {
	return r.Apex == workload || r.Share(workload) > 0 || r.Canary == workload && (r.Mirrored || r.Pinned || r.Pooled)
}

// The suffixes of an app's Services.
const (
	ApexSuffix    = ""
	PrimarySuffix = "-primary"
	CanarySuffix  = "-canary"
)

// Suffixes lists them.
var Suffixes = []string{ApexSuffix, PrimarySuffix, CanarySuffix}

// Uses reports whether requests that expect an answer are sent to one of the app's Services.
func (r Routing) Uses(suffix string) bool {
	switch suffix {
	case PrimarySuffix:
		return r.Routed && !r.ViaApex && r.canaryShare() < 100
	case CanarySuffix:
		return r.Weight > 0 || r.Pinned
	default:
		return r.Apex != "" || r.Routed && r.ViaApex
	}
}

// Selects returns the workload that one of the app's Services selects.
func (r Routing) Selects(suffix string) string {
	switch suffix {
	case PrimarySuffix:
		return r.Primary
	case CanarySuffix:
		return r.Canary
	default:
		return r.Apex
	}
}

func (r Routing) String() string {
	text := fmt.Sprintf("Services lead to %q, %q and %q", r.Apex, r.Primary, r.Canary)
	if r.Routed {
		text += fmt.Sprintf("; weight %d", r.Weight)
	}
	for i, set := range []bool{r.ViaApex, r.Dangling, r.Matched, r.Mirrored, r.Pinned, r.Pooled} {
		if set {
			text += ", " + []string{"through the apex", "dangling", "matched", "mirrored", "pinned", "pooled"}[i]
		}
	}
	return text
}

// OwnRouteSuffix ends the name of a user's route that a Canary has in its routeRefs.
const OwnRouteSuffix = "-public"

// Traffic is the requests of one app.
type Traffic struct {
	App string
	// Written is what the API's objects say, and Served what the proxy does.
	Written, Served Routing
	// Queued is true when the scaler of each side sees all of the work.
	Queued bool

	demand  int
	updates delayQueue
}

// AddTraffic starts to route an app, whose Services and route are named after it.
func (c *Cluster) AddTraffic(app string) *Traffic {
	t := &Traffic{App: app}
	c.apps = append(c.apps, t)
	return t
}

// SetDemand sets how many pods all of an app's requests need.
func (c *Cluster) SetDemand(t *Traffic, pods int) {
	c.Logf("load", "%s needs %d pods", t.App, pods)
	t.demand = pods
	c.wakeScalers()
}

func (c *Cluster) routesChanged(change Change) {
	if change.By == "gateway" {
		return
	}
	for _, t := range c.apps {
		if !strings.HasPrefix(change.Name, t.App) {
			continue
		}
		routing := c.readRouting(t.App)
		t.Written = routing
		t.updates.send(c.Clock, c.ProxyLag(), func() {
			if t.Served != routing {
				c.Logf("proxy", "%s: %s", t.App, routing)
				t.Served = routing
				c.wakeScalers()
			}
			if change.Resource == HTTPRoutes && change.New != nil {
				c.accept(change.New)
			}
		})
	}
}

func (c *Cluster) readRouting(app string) Routing {
	selects := func(service string) string {
		return At[string](c.API.Fields(Key{Services, service}), "spec", "selector", "app")
	}
	r := Routing{Apex: selects(app), Primary: selects(app + "-primary"), Canary: selects(app + "-canary")}
	if At[string](c.API.Fields(Key{Services, app}), "spec", "selector", PoolLabel) == app {
		r.Apex, r.Pooled = app+"-primary", true
	}
	r.readTraefik(app, c.API)
	r.readRules(app, c.API.Fields(Key{HTTPRoutes, app}))
	r.readRules(app, c.API.Fields(Key{HTTPRoutes, app + OwnRouteSuffix}))
	return r
}

// readTraefik takes it that an IngressRoute names the app's TraefikService, unless there is one to say otherwise.
func (r *Routing) readTraefik(app string, api *API) {
	split := api.Fields(Key{TraefikServices, app})
	backend := At[Fields](api.Fields(Key{IngressRoutes, app + OwnRouteSuffix}), "spec", "routes", "0", "services", "0")
	if backend != nil && backend["kind"] != "TraefikService" {
		r.Routed, r.ViaApex, r.Split = true, true, split != nil
		return
	}
	r.Weight, r.ViaApex = canaryWeight(app, Items(split, "spec", "weighted", "services"))
	r.Routed, r.Split, r.Dangling = split != nil, split != nil, backend != nil && split == nil
}

func (r *Routing) readRules(app string, httpRoute Fields) {
	isCookie := func(header Fields) bool { return strings.EqualFold(At[string](header, "name"), "cookie") }
	isMirror := func(filter Fields) bool { return filter["type"] == "RequestMirror" }
	for _, rule := range Items(httpRoute, "spec", "rules") {
		weight, viaApex := canaryWeight(app, Items(rule, "backendRefs"))
		switch headers := Items(rule, "matches", "0", "headers"); {
		case slices.ContainsFunc(headers, isCookie):
			r.Pinned = r.Pinned || weight > 0
		case !r.Routed || weight > r.Weight:
			r.Routed, r.Weight, r.Matched = true, weight, len(headers) > 0 && weight > 0
		}
		r.ViaApex = r.ViaApex || viaApex
		r.Mirrored = r.Mirrored || slices.ContainsFunc(Items(rule, "filters"), isMirror)
	}
}

func canaryWeight(app string, backends []Fields) (percent int, viaApex bool) {
	var total, canary int64
	for _, backend := range backends {
		weight, set := backend["weight"].(int64)
		if !set {
			weight = 1
		}
		if total += weight; backend["name"] == app+CanarySuffix {
			canary += weight
		}
		viaApex = viaApex || backend["name"] == app
	}
	return int(100 * canary / max(total, 1)), viaApex
}

// accept reports that the gateway serves one generation of a route.
func (c *Cluster) accept(route *Object) {
	live := c.API.Get(route.Key)
	if live == nil || live.UID != route.UID {
		return
	}
	c.API.setStatus("gateway", live, Fields{"parents": []any{Fields{
		"parentRef":  At[Fields](route.Fields, "spec", "parentRefs", "0"),
		"conditions": []any{Fields{"type": "Accepted", "status": "True", "observedGeneration": route.Generation}},
	}}})
}
