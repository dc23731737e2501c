package sim

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 16 and 17: a member waits for the stages before it, and for the rest of its own.

// A member that has passed all of its steps is ready for any that the others have, and at last for its promotion.
const (
	anyStep    = 6
	promotable = anyStep + 1
)

// onTrial reports whether requests or work reach the target's pods, on a version that the primary has not been given.
func (a *app) onTrial() bool {
	route := a.traffic.Written
	reached := route.Weight > 0 || route.Mirrored || route.Pooled || a.covering() || a.spec.worker
	return reached && a.handedOver && a.deletedAt == 0 && slices.ContainsFunc(a.target.Pods, func(p *model.Pod) bool {
		return p.Ready && p.Version != a.live && p.Version != a.promoted
	})
}

// trafficStep returns the step whose traffic the canary has. Only the first of a blue/green run shows in a route.
func (a *app) trafficStep() int {
	switch {
	case a.spec.stepped():
		return max(a.progress.at, 1)
	case a.required.blueGreen:
		return 1
	default:
		return max(slices.Index(a.spec.ladder, a.weight)+1+a.mirrorSteps(a.weight > 0), 1)
	}
}

// mirrorSteps counts the step on copies that comes before the first weight, if it has been taken.
func (a *app) mirrorSteps(taken bool) int {
	if a.spec.mirror && taken {
		return 1
	}
	return 0
}

// readyFor returns the last step that the app gives the others no reason to hold back from, by the answers in its run.
func (a *app) readyFor() int {
	v, run := a.grant.version, a.member.run
	t, replaced := a.recordOf(v), v != a.desired() && a.pushedAt < a.group.knownUntil()
	switch {
	case !a.awaited() || a.deletedAt > 0 || !a.handedOver:
		return promotable
	case a.status.Run == nil || replaced || !run.hadPods && !a.spec.pooled() && !a.grant.all:
		return 0
	case a.grant.all || a.progress.waived || a.skipping() || a.skippedAt >= a.runSince || run.committed:
		return promotable
	case !a.hooksApproved(t, v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook):
		return 0
	}
	rounds := t.passed[run.rounds:]
	gated := a.spec.manual != nil && a.spec.manual.BeforePromotion && !a.grant.allows(v1beta1.HoldPromotion)
	if a.passed(t, rounds) && !gated {
		return promotable
	}
	done, all := a.stepsPassed(rounds)+a.mirrorSteps(len(rounds) > 0), a.required.steps+a.mirrorSteps(true)
	if a.spec.stepped() {
		done, all = a.progress.done, len(a.plans.inForce.plan.steps)
	} else if a.required.blueGreen {
		done, all = len(rounds), min(all, a.required.iterations)
		if !a.required.weighted {
			all = a.required.iterations
		}
	}
	if done >= all {
		return anyStep
	}
	return done + 1
}

// checkTraffic judges a member whose canary has traffic. Rule 4 outranks the group, and so does a person's override.
func (g *group) checkTraffic(a *app) {
	run := &a.member.run
	if !a.onTrial() || run.committed || a.grant.all || !primaryCanTakeOver(a.history.last()) {
		run.blockedSince = 0
		return
	}
	if step := a.trafficStep(); step > run.step && rollout.Started(a.status.Run) &&
		!a.recently(appState.primaryDown) {
		run.step = step
		g.checkMove(a, step, fmt.Sprint("gets the traffic of step ", step))
	}
	known := min(g.knownUntil(), a.knownUntil()) // a suspended member keeps its traffic
	i := slices.IndexFunc(g.apps, func(o *app) bool {
		failed := o.status.Run == nil && o.member.failed == o.desired() && o.member.failedAt > a.runSince
		return o.awaited() && (g.always(known, precedes(o, a)) || failed && g.always(run.knownAtStart, beside(o, a)))
	})
	switch {
	case i < 0:
		run.blockedSince = 0
	case run.blockedSince == 0:
		run.blockedSince = g.Now()
	case run.blockedSince >= known:
	case g.always(known, precedes(g.apps[i], a)):
		g.violate(16, "%s keeps its traffic, and %s has had %s to release since %.3f", a.name, g.apps[i].name,
			g.apps[i].desired(), run.blockedSince.Seconds())
	default:
		g.violate(18, "%s keeps its traffic, and %s failed at %.3f", a.name, g.apps[i].name,
			g.apps[i].member.failedAt.Seconds())
	}
}

// checkPrimary judges a primary that has been given another version.
func (g *group) checkPrimary(a *app) {
	m, from := &a.member, a.member.live
	if m.live = a.live; from == a.live || a.live == a.promoted || !a.handedOver || a.deletedAt > 0 {
		return
	}
	switch {
	case m.run.undoForGroup:
		g.checkUndoOrder(a, from)
	case a.grant.all:
		delete(m.restsOn, a.live)
	default:
		g.checkMove(a, promotable, "is promoted")
		if m.restsOn == nil {
			m.restsOn = map[model.Version]map[*app]model.Version{}
		}
		m.restsOn[a.live] = g.production()
	}
}

// checkMove judges a step or a promotion by all that the controller may have taken for true as it resolved on that.
func (g *group) checkMove(a *app, step int, move string) {
	known := a.member.run.knownAtMove
	for _, o := range g.apps {
		earlier, same := g.always(known, precedes(o, a)), g.always(known, beside(o, a))
		if o.member.behindUntil > a.runSince && earlier {
			g.Group.Checked[16]++
		} else if o.member.behindUntil > a.runSince && same {
			g.Group.Checked[17]++
		}
		switch {
		case earlier && o.member.settledUntil < known:
			g.violate(16, "%s %s, and %s has yet to promote %s", a.name, move, o.name, o.desired())
		case same && o.member.readyUntil[step] < known:
			g.violate(17, "%s %s, and %s is ready only for step %d", a.name, move, o.name, o.readyFor())
		case (earlier || same) && g.syncHasYetToReach(o, a):
			g.violate(16, "%s %s, and the sync that pushed to it has yet to reach %s", a.name, move, o.name)
		}
	}
}

// syncHasYetToReach reports whether a release of a must wait for the rest of the sync that brought its version. A
// controller that has lapsed cannot tell how far apart the pushes were, and a person may approve a version's hold.
func (g *group) syncHasYetToReach(o, a *app) bool {
	sync := g.lastSync
	return slices.Contains(sync.due, o) && a.member.askedAt[a.grant.version] >= sync.since &&
		max(
			g.downtime.until,
			o.downtime.until,
			g.steeredAt,
			g.liftedAt[v1alpha1.HoldVersion],
			o.member.overriddenAt,
		) < sync.since
}
