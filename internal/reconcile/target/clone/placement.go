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
	checkSpec(*workloads)
	// serviceProblems says whether the Canary may do without spec.service.
	serviceProblems(*v1beta1.Canary) []v1beta1.Problem
	// observe comes after the workloads, their revisions and the scaler.
	observe(*workloads)
	// planInterceptor works out the primary's routes in KEDA's HTTP add-on.
	planInterceptor(*workloads, kedahttp.App) kedahttp.Plan
	// scalerProblems keeps those of the primary's scaler that matter.
	scalerProblems([]v1beta1.Problem) []v1beta1.Problem
	// portProblems is for a next revision that listens on other ports than the promoted one.
	portProblems(c *v1beta1.Canary, next string, from, to service.Side) []v1beta1.Problem
	// apexServes reports whether requests reach the pods through the app's own Service.
	apexServes(provider string) bool
	// apexLeads says where that Service leads at a weight.
	apexLeads(w *workloads, weight int32) service.Leads
	// deletedRoutes wants the routes of a deleted Canary, until the target takes over.
	deletedRoutes(*workloads, routing) []kube.Change
	// prioritize sets the urgency of a change that takes pods from the target.
	prioritize(kube.Change) kube.Change
}

func placementFor(provider string) placement {
	if provider == router.ReplicasProvider {
		return replicaSplit{}
	}
	return byRoute{}
}

// byRoute gives the candidate its share in the routes of a mesh or a gateway.
type byRoute struct{}

func (byRoute) checkSpec(w *workloads) { w.Report(service.CheckName(w.Canary)...) }

func (byRoute) serviceProblems(c *v1beta1.Canary) []v1beta1.Problem {
	if c.Spec.Service != nil {
		return nil
	}
	return []v1beta1.Problem{
		problem.Halt("NoService", "spec.service is missing: add it, with the port that the app serves on"),
	}
}

func (byRoute) observe(*workloads) {}

// planInterceptor refuses routes that would lead past the interceptor.
func (byRoute) planInterceptor(w *workloads, app kedahttp.App) kedahttp.Plan {
	plan := app.Plan(w.Reader)
	if !plan.Intercepts || !w.Routers.Features().Splits || w.Routers.ThroughInterceptor(w.Canary) {
		return plan
	}
	refuse := problem.NoRun
	if w.ProviderName() == "traefik" { // initialization moves no route of the user's off the interceptor
		refuse = problem.NoNewRun
	}
	plan.Problems = append(plan.Problems, refuse(kedahttp.Reason,
		"the routes of provider %s lead past the HTTP add-on's interceptor, which then neither counts requests "+
			"nor wakes the primary: set spec.service.interceptorRef, with provider traefik or gatewayapi:v1 "+
			"and no routeRefs, or use provider kubernetes or replicas", w.ProviderName()))
	return plan
}

func (byRoute) scalerProblems(problems []v1beta1.Problem) []v1beta1.Problem { return problems }

func (byRoute) portProblems(_ *v1beta1.Canary, _ string, _, _ service.Side) []v1beta1.Problem {
	return nil
}

func (byRoute) apexServes(provider string) bool { return provider == "kubernetes" }

func (byRoute) apexLeads(*workloads, int32) service.Leads { return service.ToPrimary }

// deletedRoutes makes none again that is gone or going.
func (byRoute) deletedRoutes(w *workloads, t routing) []kube.Change {
	gone := func(c kube.Change) bool { return c.Live == nil || c.Live.DeletionTimestamp != nil }
	return slices.DeleteFunc(w.wantedRoutes(t), gone)
}

// prioritize leaves it as it is, since pods that no route leads to do no harm.
func (byRoute) prioritize(change kube.Change) kube.Change { return change }
