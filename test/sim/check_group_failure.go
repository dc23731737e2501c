package sim

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 18: a release is taken back whole and in reverse order, and is released whole after a fix.

func (g *group) production() map[*app]model.Version {
	versions := map[*app]model.Version{}
	for _, a := range g.apps {
		versions[a] = a.promoted
	}
	return versions
}

// checkUndoOrder judges the write that takes a member's primary back from a version, on the group's word.
func (g *group) checkUndoOrder(a *app, from model.Version) {
	known := a.member.run.knownAtStart
	for _, o := range g.apps {
		if !g.always(a.member.promotedRun, precedes(a, o)) || o.member.overriddenAt >= a.member.promotedRun {
			continue
		}
		g.Group.Checked[18]++
		needs := func(p *model.Pod) bool {
			return p.Ready && o.member.restsOn[p.Version][a] == from &&
				(p.Version == o.live || o.spec.readyPercent == 100)
		}
		if i := slices.IndexFunc(o.primary.Pods, needs); i >= 0 {
			g.violate(18, "%s is undone, and pod %s was promoted after its %s", a.name, o.primary.Pods[i], from)
		} else if o.member.hiddenUntil < known && !o.damaged { // rule 4 keeps that traffic for good
			g.violate(18, "%s is undone while the canary of %s has traffic", a.name, o.name)
		}
	}
}

// noteRest comes before each sync. A release that failed is remembered, and so is what came before it.
func (g *group) noteRest() {
	if !slices.ContainsFunc(g.members(), (*app).behind) {
		g.cuts, g.restedAt = nil, g.Now()
	}
	g.cuts, g.disturbed = append(g.cuts, g.production()), false
	for _, a := range g.apps {
		a.member.restedOn = a.desired()
	}
	g.alerts.verdicts, g.alerts.syncedAt = 0, g.Now()
}

// noteCut comes before each push. That begins another release if the controller may take the last to have ended.
func (g *group) noteCut() {
	known := g.knownUntil()
	ended := !slices.ContainsFunc(g.members(), func(a *app) bool {
		return a.member.settledUntil < known && !a.member.run.committed
	})
	if ended {
		cut := g.production()
		for _, a := range g.apps {
			if a.status.Run != nil && a.member.run.committed {
				cut[a] = a.grant.version
			}
		}
		g.cuts, g.cutAt = append(g.cuts, cut), g.Now()
	}
}

// checkAllOrNone judges a cluster at rest. It leaves out a member that has come or gone, or that a person has
// overridden, and one that has to stay because it or a later one cannot go back.
func (g *group) checkAllOrNone() {
	judged := slices.DeleteFunc(g.members(), func(a *app) bool {
		return !g.always(g.restedAt, has(a)) || a.member.overriddenAt > g.restedAt || a.behind() && !a.awaited()
	})
	if !slices.ContainsFunc(judged, (*app).behind) {
		return
	}
	if !g.troubled(g.restedAt) && !slices.ContainsFunc(g.apps, g.needsFix) {
		g.violate(18, "nothing has failed, and the group comes to rest with %s: %s", describeVersions(judged),
			g.status.Message)
	}
	if !g.always(g.restedAt, func(w writtenGroup) bool { return w.undoes }) {
		return
	}
	judged = slices.DeleteFunc(judged, func(a *app) bool {
		return slices.ContainsFunc(g.apps, func(o *app) bool {
			return o.member.stuckAt > g.restedAt && (o == a || g.ever(g.restedAt, precedes(a, o)))
		})
	})
	g.Group.Checked[18]++
	if !slices.ContainsFunc(g.cuts, func(cut map[*app]model.Version) bool {
		return !slices.ContainsFunc(judged, func(a *app) bool { return a.promoted != cut[a] })
	}) {
		g.violate(18, "the group comes to rest neither all new nor all old, with %s: %s", describeVersions(judged),
			g.status.Message)
	}
}

func describeVersions(apps []*app) (text []string) {
	for _, a := range apps {
		text = append(text, fmt.Sprintf("%s on %s for %s", a.name, a.promoted, a.desired()))
	}
	return text
}

// needsFix reports whether an app cannot come to run what its user has asked for, short of another push.
func (g *group) needsFix(a *app) bool {
	v, t := a.desired(), a.recordOf(a.desired())
	spoilt := a.faulty(v) || latent.is(v.Image) || t.aborted || !a.starts(a.primary.Name, v)
	// What may depend on a change that has left the release does not go without it.
	left := max(a.member.goneAt, a.member.revertedAt) > g.restedAt && !a.behind()
	if left &&
		slices.ContainsFunc(g.apps, func(o *app) bool { return o.behind() && g.always(g.Now(), precedes(a, o)) }) {
		return true
	}
	// Another's fix changes the ConfigMap, and so releases again whatever reads it.
	return a.damaged || !a.starts(a.primary.Name, a.live) || spoilt && (a.spec.config || v == a.member.failed) ||
		a.behind() && (spoilt || v == a.member.failed || v == a.member.waived || !g.always(g.restedAt, has(a)))
}

// checkFixed follows a fix.
func (g *group) checkFixed() {
	if slices.ContainsFunc(g.apps, (*app).behind) {
		g.violate(18, "the fix leaves %s: %s", describeVersions(g.apps), g.status.Message)
	}
}

// checkAtRest makes sure that the status tells the truth at the end of the story.
func (g *group) checkAtRest() {
	if g.API.Get(shop) != nil && (g.status.Release.Active() || g.status.HoldsSlot || len(g.status.Problems) > 0 ||
		g.status.Phase == v1alpha1.PhaseFailed || len(g.status.Alerts) > 0) {
		g.violate(9, "every member is in production, and the group is left as %+v", g.status)
	}
	g.checkAlertsDelivered()
}
