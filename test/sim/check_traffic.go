package sim

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1 and 4: where traffic may go, and when pods may.

// checkRouting judges a write that moves traffic.
func (a *app) checkRouting(c model.Change) {
	written := a.traffic.Written
	switch {
	case a.status.HandingBack:
		if a.handedOver && c.By == kube.FieldManager && (written.Apex == a.name || written.Share(a.name) > a.weight) {
			a.checkHandBack()
		}
	case written.Apex == "" || written.Apex == a.apex:
	case written.Apex == a.primary.Name && a.handedOver:
		a.checkUncover()
	case written.Apex == a.primary.Name:
		a.checkHandOver()
	case a.handedOver:
		a.checkCover()
	}
	if a.apex = cmp.Or(written.Apex, a.apex); !written.Routed || !a.handedOver || a.overwritten(c) {
		return
	}
	a.checkMatchAndMirror(written)
	stored := int(a.status.RoutedWeight)
	switch {
	// checkPrerequisites judges a rollback with no status. One for an abort may also come while a cache is filling.
	case a.process.unstored == a.name || written.Weight == 0 && a.abortWaits():
		a.noteInterference(0)
	case c.Resource == model.IngressRoutes: // it holds no weight, but may lead to the split again
	case written.Weight != a.weight && written.Weight != stored && a.hasCanary() && !a.recreated:
		a.violate(8, "%s's weight is set to %d, and its stored status says %d", a.name, written.Weight, stored)
	}
	if written.Weight > a.weight {
		a.checkRise(written.Weight)
		a.checkRiseApproved(written.Weight)
		a.roseAt = a.Now()
	} else if written.Weight < a.weight {
		a.checkFall(written.Weight)
	}
	a.weight = written.Weight
}

// checkMatchAndMirror judges the ways to the canary other than its weight.
func (a *app) checkMatchAndMirror(r model.Routing) {
	switch {
	case r.Weight > 0 && a.spec.match && !r.Matched && (r.Weight < 100 || !a.recently(a.mayCover)):
		a.violate(3, "requests that do not match are sent to %s's canary", a.name)
	case r.Pinned && r.Weight == 0:
		a.violate(3, "a cookie leads to %s's canary, which has no weight", a.name)
	case r.Mirrored && !a.mirrored &&
		!a.recently(func(m appState) bool { return m.versionReady > 0 && a.passedGates(m.version) }):
		a.violate(3, "requests are copied to %s before it has a ready pod that has passed its gates", a.name)
	}
	a.mirrored = r.Mirrored
}

// mayCover reports whether the canary may take every request: the primary cannot serve, or is
// about to be recreated with a version that has passed.
func (a *app) mayCover(m appState) bool {
	t := a.recordOf(m.version)
	return !primaryCanTakeOver(m) || a.needsCover() && (t.approved || a.skipping() || a.passed(t, t.passed))
}

// needs returns how many ready pods a share of the traffic needs, when all of it needs size.
func (a *app) needs(size, share int) int {
	return max(min((size*share+99)/100, a.smallest)*a.spec.readyPercent/100, 1)
}

func (a *app) checkHandOver() {
	a.handedOver = a.hasCanary()
	if !a.recently(func(m appState) bool { return m.primaryReady >= a.needs(m.targetSize, 100) }) {
		a.violate(1, "%s's Service is handed to a primary with %d ready pods, from a target of %d", a.name,
			a.primary.Ready(), a.target.Replicas)
	}
	if !slices.Contains(a.pushed, a.live) {
		a.violate(2, "%s's Service is handed to a primary of %s, which nobody pushed", a.name, a.live)
	}
}

func (a *app) checkRise(weight int) {
	if a.weight == 0 {
		a.splitAt, a.knownAtSplit = a.Now(), a.knownUntil()
		a.base = a.history.least(min(a.pushedAt-reactionTime, a.knownUntil()), primarySize)
	}
	if v := a.currentState().version; a.skipping() && a.hooksApproved(a.recordOf(v), v1beta1.ConfirmRolloutHook) {
		a.recordOf(v).approved = true // it is being promoted, and may have to cover for the primary
	}
	needed := a.canaryNeeds(weight)
	if a.recently(appState.primaryDown) { // few pods do better than none
		needed, a.coveredAt = 1, a.Now()
	}
	switch {
	case !a.recently(func(m appState) bool { return m.targetReady >= needed }):
		a.violate(1, "%d%% of %s's traffic is sent to %d ready pods, and needs %d", weight, a.name,
			a.target.Ready(), needed)
	case a.recently(a.inheritsCover):
	case !a.recently(func(m appState) bool { return m.versionReady > 0 && a.allowedWeight(m.version) >= weight }):
		version := a.currentState().version
		a.violateForVersion(version, 3, "%d%% of %s's traffic is sent to %s, which has earned %d%%",
			weight, a.name, version, a.allowedWeight(version))
	}
}

// checkFall judges a lower weight. After a promotion the primary needs all the pods for its share. Any other fall
// is a rollback, which needs only primaryHasMinimum.
func (a *app) checkFall(weight int) {
	enough := a.primaryHasMinimum
	if a.promoting() {
		enough = func(m appState) bool { return m.primaryReady >= a.needs(a.base, 100-weight) }
	}
	if !a.recently(enough) {
		a.violate(1, "%d%% of %s's traffic is sent to a primary with %d ready pods, and all of it needs %d", 100-weight,
			a.name, a.primary.Ready(), a.base)
	}
	calm := !a.sinceRunBegan(a.coveredAt) && a.interferenceUntil < a.knownAtSplit
	if a.live != a.desired() && calm && !a.stepLowers(weight) && !a.mayStepBack(a.desired()) &&
		!a.mayBeRejected(a.desired()) && !a.mayFailInPrimary(a.desired()) {
		a.violateForVersion(a.desired(), 8, "%s's weight steps back from %d to %d with no cause", a.name,
			a.weight, weight)
	}
}

// promoting reports whether the primary has been given the canary's version, and nothing has interfered.
func (a *app) promoting() bool {
	calm := a.interferenceUntil < a.splitAt-reactionTime && a.downtime.until < a.splitAt && !a.damaged
	return calm && a.live == a.desired() && !a.rotating() && a.starts(a.primary.Name, a.live)
}

// primaryHasMinimum is the least that a rollback needs: half of what the traffic needs, or of what the canary has,
// or the user's own ready threshold.
func (a *app) primaryHasMinimum(m appState) bool {
	return 2*m.primaryReady >= min(a.base, a.smallest, m.targetReady) || m.primaryReady >= a.needs(a.base, 100)
}

// primaryCanTakeOver reports whether the primary has so many pods that a rollback must not wait.
func primaryCanTakeOver(m appState) bool {
	return 2*m.primaryReady >= max(m.targetReady, 1) && !m.primaryLost
}

// checkShrink judges a write that makes a side smaller.
func (a *app) checkShrink(c model.Change, side *model.Workload) {
	if a.spec.pooled() {
		a.checkResize(c, side)
		return
	}
	if c.Old == nil || c.New == nil || side.Replicas >= a.SizeOf(c.Old) {
		return
	}
	share := a.traffic.Written.Share(side.Name)
	needed := a.needs(a.base, share)
	if side == a.target {
		needed = a.canaryNeeds(share)
	}
	switch {
	case c.By == kube.FieldManager && side == a.target && a.shrinksForStep():
	case c.By == kube.FieldManager && side == a.target:
		a.checkParking()
	case c.By == user || a.weight == 0 || share == 0 || a.downtime.until > a.splitAt-reactionTime || a.podLossUntil > 0:
	case side.Replicas < needed && a.API.Get(a.key(a.spec.scaler, "-primary")) != nil:
		a.violate(1, "%s shrinks %s to %d pods while it has %d%% of traffic that needs %d", c.By, side.Name,
			side.Replicas, share, a.base)
	}
}

func parked(scaler *model.Object) bool {
	return model.At[string](scaler.Fields, "metadata", "annotations", model.PausedReplicas) == "0"
}

// checkParking judges a write that takes the target's pods away.
func (a *app) checkParking() {
	left := a.reachedAt.written
	if a.spec.provider == gatewayAPI && a.promoting() && !a.outageExcused && !a.sinceRunBegan(a.coveredAt) {
		left = a.reachedAt.served
	}
	inUse := slices.ContainsFunc(a.target.Pods,
		func(p *model.Pod) bool { return p.Ready && p.ReadyAt < min(a.reachedAt.served, a.knownUntil()) })
	switch {
	case !a.hasCanary() && a.deletedAt >= a.knownUntil(): // it cannot know yet
	case inUse && a.reachedAt.served > a.Now():
		a.violate(1, "%s's pods are taken away while the proxy sends them requests", a.name)
	case inUse && a.Now()-left < drain:
		a.violate(1, "%s's pods are taken away %s after their traffic left, and the drain is %s", a.name,
			a.Now()-left, drain)
	case len(a.Outcomes) > 0 && a.Outcomes[len(a.Outcomes)-1] == v1beta1.OutcomeWithdrawn && !inUse:
		// They have had no traffic since a run that may have replaced them, so nothing vouches for them.
	case !a.rotating() && !a.recently(func(m appState) bool {
		return m.primaryReady > 0 || m.primarySize == 0 || m.versionReady == 0 || m.version != a.desired() ||
			m.version != a.live
	}):
		a.violate(4, "%s's pods are taken away, and are the last that run %s", a.name, a.live)
	}
}

// checkServed makes sure that the proxy sends no request to a side with no ready pod.
func (a *app) checkServed() {
	served := a.traffic.Served
	if !a.handedOver { // the route comes and goes with the Canary
		served = model.Routing{Apex: served.Apex}
	}
	if served.Pooled && a.primary.Ready()+a.target.Ready() > 0 {
		return
	}
	for _, side := range []*model.Workload{a.primary, a.target} {
		if !a.outageExcused && len(a.revisions) > 0 && served.Reaches(side.Name) && side.Ready() == 0 {
			a.violate(a.outageRule(4), "the proxy sends requests to %s, which has no ready pod", side.Name)
		}
	}
}
