package sim

import (
	"slices"

	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1, 2, 4, 6 and 8, for a Canary that is deleted.

// checkHandBack judges the first write that sends the app's requests to the target again.
func (a *app) checkHandBack() {
	a.handedOver = false
	switch {
	case !a.recently(func(m appState) bool {
		size := a.history.least(a.deletedAt-reactionTime, primarySize)
		if a.target.RefusedAt > a.deletedAt { // the sides share what room there is
			size /= 2
		}
		return m.targetReady >= a.needs(size, 100)
	}):
		a.violate(1, "%s's Service is handed back to %d ready pods, from a primary of %d", a.name, a.target.Ready(),
			a.primary.Replicas)
	case a.editedAndPutBack():
	case !a.damaged &&
		!a.recently(func(m appState) bool { return m.version == a.promoted && m.versionReady == m.targetReady }):
		a.violate(2, "%s's Service is handed back to %v, and %s is promoted", a.name, a.target.Pods, a.promoted)
	}
}

// editedAndPutBack reports whether the target's pods differ from the promoted version only by config that the user
// had in place for a while during the hand-back. Nothing shows afterwards which pod read it.
func (a *app) editedAndPutBack() bool {
	if len(a.pushed) < 3 || a.desired() != a.promoted || a.pushed[len(a.pushed)-3] != a.promoted ||
		a.pushedBeforeAt < a.deletedAt {
		return false
	}
	edited := a.pushed[len(a.pushed)-2]
	return edited.Image == a.promoted.Image && !slices.ContainsFunc(a.target.Pods, func(p *model.Pod) bool {
		return p.Version != a.promoted && p.Version != edited
	})
}

// checkAfterDeletion judges what a Canary leaves behind. Without a hand-back, that is an outage of the user's choosing.
func (a *app) checkAfterDeletion(c model.Change) {
	if !a.spec.handBack {
		a.notePodLoss(0)
	}
	if !a.spec.handBack || a.abandoned {
		return
	}
	a.checkRouteGivenBack()
	if a.traffic.Written.Apex == a.primary.Name || a.target.Replicas == 0 && a.handedOver {
		a.violate(4, "%s goes, and takes with it the primary that serves", c.Key)
	}
	if c.Old.Deleting() && len(a.undelivered) > 0 {
		a.violate(8, "%s goes without delivering %v", c.Key, a.undelivered)
	}
	for _, key := range []model.Key{a.key(model.Services, ""), a.key(a.spec.scaler, "")} {
		if path := missing(a.API.Fields(key), a.kept(key, a.wrote[key])); path != "" {
			a.violate(6, "%s is handed back without the user's %s", key, path)
		}
	}
	if scaler := a.API.Get(a.key(model.ScaledObjects, "")); scaler != nil {
		a.checkPauses(scaler, 6)
	}
}
