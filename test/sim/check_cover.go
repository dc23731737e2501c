package sim

import (
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1, 3 and 4, for a canary that takes every request because the primary can serve none.

func (m appState) primaryDown() bool { return m.primaryReady == 0 || m.primaryLost }

// inheritsCover is true for pods that had traffic under an earlier Canary, whose successor cannot know their share.
func (a *app) inheritsCover(m appState) bool {
	return m.primaryDown() && m.versionReady > 0 && m.version == a.inherited
}

// needsCover reports whether a promotion leaves the primary's Service with no pod for a while.
func (a *app) needsCover() bool { return a.primary.MayStopAll() || a.wiring.moved }

// covering reports whether the app's own Service, which has been handed over, selects the target's pods.
func (a *app) covering() bool { return a.handedOver && a.traffic.Written.Apex == a.name }

func (a *app) primaryLost() bool {
	if a.spec.worker {
		return false
	}
	if !a.Lists(a.primary.Name) {
		a.primaryListedAt = model.Never
		return true
	}
	// The pods that it lists have gone, or are about to.
	if a.covering() && (!a.ListsLive(a.primary.Name) || a.needsCover() && !a.primary.RolledOut()) {
		a.primaryListedAt = model.Never
		return true
	}
	a.primaryListedAt = min(a.primaryListedAt, a.Now())
	return a.covering() && a.Now() <= max(a.primaryListedAt, a.downtime.until)+drain+reactionTime
}

// checkCover judges the write that points the app's own Service at the canary.
func (a *app) checkCover() {
	a.coveredAt = a.Now()
	if v := a.currentState().version; a.skipping() {
		a.recordOf(v).approved = true
	}
	switch {
	case !a.recently(func(m appState) bool { return m.targetReady > 0 }):
		a.violate(1, "Service %s is pointed at a canary with no ready pod", a.name)
	case a.recently(a.inheritsCover):
	case !a.recently(func(m appState) bool {
		return m.versionReady > 0 && a.mayCover(m) && a.allowedWeight(m.version) == 100
	}):
		a.violateForVersion(a.currentState().version, 3, "Service %s is pointed at %v, which may not stand in", a.name,
			a.target.Pods)
	}
}

// checkUncover judges the write that points it at the primary again.
func (a *app) checkUncover() {
	if !a.recently(a.primaryHasMinimum) {
		a.violate(1, "Service %s is pointed back at a primary with %d ready pods", a.name, a.primary.Ready())
	}
}

// checkCovered makes sure that no share is left to a primary with no pod, while the canary has both pods and traffic.
func (a *app) checkCovered() {
	replaced := a.deletedAt > 0 || a.status.Run != nil && a.status.Run.Step.Name == v1beta1.StepStart
	if a.covering() && a.wiring.moved && a.outageExcused && (replaced || !a.Lists(a.name+model.CanarySuffix)) {
		a.wiring.broken = true // the canary's pods go while the primary cannot take over
	}
	m := a.history.last()
	split := m.splits() && m.route.Weight < 100 && a.handedOver && a.deletedAt == 0
	stranded := split && m.primaryReady == 0 && m.targetReady > 0 && a.Lists(a.name+model.CanarySuffix)
	if a.overdue(&a.since.uncovered, stranded && m.route.Primary != "") {
		a.violate(4, "%d%% of %s's traffic is left to a primary with no ready pod", 100-m.route.Weight, a.name)
	}
}
