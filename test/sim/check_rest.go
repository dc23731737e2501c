package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 9, and rule 4's repair: where it all ends, once the faults have stopped.

func (s *sim) checkRest() {
	for _, a := range s.apps {
		a.checkVerdict()
		a.checkObjects()
		a.checkScaler()
		a.checkSize()
		a.checkPoolAtRest()
		a.checkJobsAtRest()
		a.checkSecretAtRest()
		a.checkRouteAtRest()
		a.checkBudget()
		a.checkInterceptorAtRest()
	}
	if s.group != nil {
		s.group.checkAtRest()
	}
	s.checkNoRequestsAtRest()
}

// repair pushes a good version to an app that cannot get well without one, and expects it to be promoted.
func (a *app) repair() {
	neverCloned := !a.starts(a.primary.Name, a.live)
	if a.Violation != nil || !a.damaged && !neverCloned {
		return
	}
	a.spec.refusals, a.repairing = 0, true
	fix := release{image: good}
	if a.spec.config {
		fix.config = good
	}
	a.push(fix)
	a.settle()
	if a.promoted != a.desired() {
		a.violate(4, "the repair %s is not released: %s is %s: %s", a.desired(), a.name, a.status.Phase,
			a.status.Message)
	}
}

// checkVerdict makes sure that the last push has been dealt with. checkOutcome has judged how.
func (a *app) checkVerdict() {
	status := a.status
	failed := status.Phase == v1beta1.PhaseFailed
	rejected := slices.ContainsFunc(status.History, func(r v1beta1.RunRecord) bool {
		return a.revisions[r.Revision] == a.desired() &&
			(r.Outcome == v1beta1.OutcomeRolledBack || r.Outcome == v1beta1.OutcomePromotionFailed)
	})
	switch {
	case status.Run != nil || status.Watch.Open() || !failed && status.Phase != v1beta1.PhaseSucceeded &&
		status.Phase != v1beta1.PhaseInitialized:
		a.violate(9, "%s is stuck in %s: %s", a.name, status.Phase, status.Message)
	case a.desired() != a.promoted && !slices.Contains(a.overruled, a.desired()) && (!failed || !rejected):
		a.violate(9, "%s asks for %s, which is neither promoted nor rejected: %s", a.name, a.desired(), status.Message)
	case slices.ContainsFunc(status.Problems, func(p v1beta1.Problem) bool { return !a.expectsProblem(p) }):
		a.violate(9, "%s reports %v", a.name, status.Problems)
	case len(a.undelivered) > 0:
		a.violate(8, "%s never delivers %v", a.name, a.undelivered)
	}
}

// expectsProblem reports whether a problem is one that the user has asked for.
func (a *app) expectsProblem(p v1beta1.Problem) bool {
	return p.Reason == "NoHandBack" && !a.spec.handBack && a.spec.route == namedRoute
}

func (a *app) checkObjects() {
	served := model.Routing{
		Apex: a.primary.Name, Primary: a.primary.Name, Canary: a.name,
		Routed: a.spec.provider != kubernetes && !a.spec.pooled(),
	}
	served.Split = a.spec.provider == traefik
	if served.ViaApex = a.spec.route != madeRoute && a.spec.provider == gatewayAPI; a.spec.worker {
		served = model.Routing{}
	}
	wrong := slices.IndexFunc(a.primary.Pods, func(p *model.Pod) bool { return !p.Ready || p.Version != a.promoted })
	switch {
	case a.traffic.Served != served:
		a.violate(9, "%s ends up routed as %+v", a.name, a.traffic.Served)
	case a.versionOf(a.primary.Template) != a.promoted:
		a.violate(2, "%s ends up set to run %s, and %s is promoted", a.primary.Name, a.versionOf(a.primary.Template),
			a.promoted)
	case wrong >= 0:
		a.violate(9, "pod %s is left, and %s is promoted", a.primary.Pods[wrong], a.promoted)
	case a.target.Paused:
		a.violate(9, "%s is left paused", a.name)
	case len(a.target.Pods) > 0:
		a.violate(9, "%s is left with %d pods", a.name, len(a.target.Pods))
	}
}

// checkScaler makes sure that both scalers are as the user wrote them, with no floor of ours left in either.
func (a *app) checkScaler() {
	if a.spec.scaler == "" {
		return
	}
	original := a.key(a.spec.scaler, "")
	if path := missing(a.API.Fields(original), a.wrote[original]); path != "" {
		a.violate(6, "%s is left without the user's %s", original, path)
	}
	wanted := model.Merge(model.At[jsonObject](a.wrote[original], "spec"),
		jsonObject{"triggers": nil, "scaleTargetRef": jsonObject{"name": a.primary.Name}})
	if path := missing(model.At[jsonObject](a.API.Fields(a.key(a.spec.scaler, "-primary")), "spec"),
		wanted); path != "" {
		a.violate(9, "the copy of %s is left without the user's %s", original, path)
	}
}

// checkSize makes sure that a primary with no scaler has the size that the user last set before
// the promoted version was pushed. A smaller size that came with no revision does not count.
func (a *app) checkSize() {
	settled := a.resizedAt == 0 || a.resizedAt < a.pushedAt && a.desired() == a.promoted && a.runSince > a.pushedAt
	shrinkDropped := a.resizedAt != 0 && a.primary.Replicas > a.spec.replicas
	if a.spec.scaler == "" && settled && !a.recreated && a.primary.Replicas != a.spec.replicas && !shrinkDropped {
		a.violate(6, "%s is left with %d pods, and the user asked for %d", a.primary.Name, a.primary.Replicas,
			a.spec.replicas)
	}
}

// checkNoRequestsAtRest makes sure that neither another pass nor a new process makes a request.
func (s *sim) checkNoRequestsAtRest() {
	if s.Violation != nil {
		return
	}
	s.crashAt = 0
	resting, before := s.process, s.process.requests
	for _, a := range s.apps {
		resting.enqueue(types.NamespacedName{Namespace: model.Namespace, Name: a.name})
	}
	if s.group != nil {
		resting.enqueue(groupKey)
	}
	if s.settle(); resting.watches.Scoped() > 0 {
		s.violate(9, "%d watches of one app are left at rest", resting.watches.Scoped())
	}
	resting.crash()
	s.settle()
	if n := resting.requests - before + s.process.requests; n > 0 {
		s.violate(9, "%d requests are made at rest", n)
	}
}
