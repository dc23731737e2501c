package sim

import (
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1 and 9, for the primary's route in KEDA's HTTP add-on.

const interceptorRoutes model.Resource = "interceptorroutes"

// intercepted is true of some blue/green apps, whose requests all pass the interceptor.
func (s spec) intercepted() bool {
	return s.httpAddOn && s.provider == kubernetes && s.scaler == model.ScaledObjects
}

func httpTrigger(route string) jsonObject {
	return jsonObject{"type": "external-push", "metadata": jsonObject{"interceptorRoute": route}}
}

func (a *app) writeInterceptorRoute() {
	a.write(a.key(interceptorRoutes, ""), manifest(a.name, jsonObject{"spec": jsonObject{
		"target": jsonObject{"service": a.name, "port": int64(80)}, "rules": []any{jsonObject{"hosts": []any{a.name}}},
	}}))
}

// checkInterceptorWrite makes sure that a route, which takes requests at once, is first made for a primary that has had
// pods.
func (a *app) checkInterceptorWrite(c model.Change) {
	made := c.By == kube.FieldManager && c.Key == a.key(interceptorRoutes, "-primary") && c.Old == nil
	if made && a.status.PromotedRevision == "" &&
		!a.history.ever(0, func(m appState) bool { return m.primaryReady > 0 }) {
		a.violate(1, "%s is made before the primary has a pod", c.Key)
	}
}

func (a *app) checkInterceptorAtRest() {
	if !a.spec.intercepted() {
		return
	}
	leadsTo := model.At[string](a.API.Fields(a.key(interceptorRoutes, "-primary")), "spec", "target", "service")
	triggers := fields.Items(model.At[jsonObject](a.API.Fields(a.key(model.ScaledObjects, "-primary")), "spec"),
		"triggers")
	if leadsTo != a.primary.Name || len(triggers) != 2 || missing(triggers[0], httpTrigger(a.primary.Name)) != "" {
		a.violate(9, "the route of %s is left leading to %q, with the triggers %v", a.primary.Name, leadsTo, triggers)
	}
}
