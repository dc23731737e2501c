package clone

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// placement is how the candidate gets its share of the work: by a route, or by a share of the pods. The third way,
// in place, needs no clone, and belongs to the kinds that have it.
type placement interface {
	// checkSpec reports what the Canary asks for that the placement cannot do.
	checkSpec(*app)
	// needsService reports whether the Canary must have spec.service.
	needsService() bool
	// observe comes after the workloads, their revisions and the scaler.
	observe(*app)
	// planInterceptor works out the primary's routes in KEDA's HTTP add-on.
	planInterceptor(*app, kedahttp.App) kedahttp.Plan
	// sharesSignal reports whether both sides are meant to scale on one signal.
	sharesSignal() bool
	// portProblems is for a next revision that listens on other ports than the promoted one.
	portProblems(c *v1beta1.Canary, next string, from, to service.Side) []v1beta1.Problem
	// apexServes reports whether requests reach the pods through the app's own Service.
	apexServes(provider string) bool
	// apexLeads says where that Service leads at a weight.
	apexLeads(a *app, weight int32) service.Leads
	// deletedRoutes wants the routes of a deleted Canary, until the target takes over.
	deletedRoutes(*app, routing) []kube.Change
	// podsAlwaysWork reports whether the target's pods take work for as long as they exist, which makes it urgent to
	// remove them.
	podsAlwaysWork() bool
}

func placementFor(provider string) placement {
	if provider == router.ReplicasProvider {
		return replicaSplit{}
	}
	return byRoute{}
}

// byRoute gives the candidate its share in the routes of a mesh or a gateway.
type byRoute struct{}

func (byRoute) needsService() bool                  { return true }
func (byRoute) sharesSignal() bool                  { return false }
func (byRoute) podsAlwaysWork() bool                { return false }
func (byRoute) apexServes(provider string) bool     { return provider == "kubernetes" }
func (byRoute) apexLeads(*app, int32) service.Leads { return service.ToPrimary }
func (byRoute) observe(*app)                        {}

func (byRoute) portProblems(_ *v1beta1.Canary, _ string, _, _ service.Side) []v1beta1.Problem {
	return nil
}

func (byRoute) checkSpec(a *app) { a.Report(service.CheckName(a.Canary)...) }

// planInterceptor refuses routes that would lead past the interceptor.
func (byRoute) planInterceptor(a *app, routes kedahttp.App) kedahttp.Plan {
	plan := routes.Plan(a.Reader)
	if !plan.Intercepts || !a.Routers.Features().Splits || a.Routers.ThroughInterceptor(a.Canary) {
		return plan
	}
	refuse := problem.NoRun
	if a.ProviderName() == "traefik" { // initialization moves no route of the user's off the interceptor
		refuse = problem.NoNewRun
	}
	plan.Problems = append(plan.Problems, refuse(kedahttp.Reason,
		"the routes of provider %s lead past the HTTP add-on's interceptor, which then neither counts requests "+
			"nor wakes the primary: set spec.service.interceptorRef, with provider traefik or gatewayapi:v1 "+
			"and no routeRefs, or use provider kubernetes or replicas", a.ProviderName()))
	return plan
}

// deletedRoutes makes none again that is gone or going.
func (byRoute) deletedRoutes(a *app, t routing) []kube.Change {
	gone := func(c kube.Change) bool { return c.Live == nil || c.Live.DeletionTimestamp != nil }
	return slices.DeleteFunc(a.wantedRoutes(t), gone)
}
