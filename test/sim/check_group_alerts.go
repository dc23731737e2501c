package sim

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 19: a release has one verdict. All members have the same receiver, so that is one delivery.

// groupAlerts is what that receiver has had, and is to have.
type groupAlerts struct {
	// received names each announcement, since one may be delivered again after a crash.
	received []string
	// verdicts counts those since the last sync began at syncedAt, the members' own included.
	verdicts int
	syncedAt model.Instant
	// tallies has one for each release that the present group claims.
	tallies map[int64]*tally
}

// tally counts the verdicts on one release.
type tally struct {
	claimed, delivered int
	// heard is true if a member that could deliver the last one took part, and claimedAt is when that was due.
	heard     bool
	claimedAt model.Instant
}

// noteReleases follows each write of the group's status. A release has a verdict when it succeeds or fails, and another
// if it is taken back later or cannot be undone.
func (g *group) noteReleases(old v1alpha1.CanaryGroupStatus) {
	for _, r := range g.status.History {
		i := slices.IndexFunc(old.History, func(was v1alpha1.ReleaseRecord) bool { return was.ID == r.ID })
		if i >= 0 && old.History[i].Reason == r.Reason && (!old.Release.Active() || old.Release.ID != r.ID) ||
			g.status.Release.Active() && g.status.Release.ID == r.ID {
			continue
		}
		g.Logf("OUTCOME", "release %d: %s: %s", r.ID, r.Outcome, r.Reason)
		g.Group.Outcomes = append(g.Group.Outcomes, r.Outcome)
		told := failureOf(old, r.ID) != nil && old.Release.Active()
		if r.Outcome != v1alpha1.OutcomeWithdrawn && !told {
			g.claimVerdict(r.ID, r.Members)
		}
		if slices.ContainsFunc(r.Members, func(m v1alpha1.MemberRecord) bool {
			return m.State == v1alpha1.MemberUndoFailed
		}) {
			g.claimVerdict(r.ID, r.Members)
		}
	}
	if r := g.status.Release; r.Active() && r.Failure != nil && (failureOf(old, r.ID) == nil || !old.Release.Active()) {
		var members []v1alpha1.MemberRecord
		for _, m := range g.status.Members {
			if m.State != v1alpha1.MemberUnchanged {
				members = append(members, v1alpha1.MemberRecord{Name: m.Name})
			}
		}
		g.claimVerdict(r.ID, members)
	}
}

func failureOf(status v1alpha1.CanaryGroupStatus, id int64) *v1alpha1.Failure {
	if status.Release == nil || status.Release.ID != id {
		return nil
	}
	return status.Release.Failure
}

func (g *group) tally(release int64) *tally {
	if g.alerts.tallies == nil {
		g.alerts.tallies = map[int64]*tally{}
	}
	if g.alerts.tallies[release] == nil {
		g.alerts.tallies[release] = &tally{}
	}
	return g.alerts.tallies[release]
}

func (g *group) claimVerdict(release int64, members []v1alpha1.MemberRecord) {
	t := g.tally(release)
	t.claimed, t.claimedAt = t.claimed+1, g.knownUntil()
	t.heard = len(members) > 1 &&
		slices.ContainsFunc(members, func(m v1alpha1.MemberRecord) bool { return g.appNamed(m.Name).spec.alerts })
}

// noteAlerts follows each call that a member makes. It may be called on nil.
func (g *group) noteAlerts(a *app, c call) {
	if g == nil || c.Hook != rollout.Alerts {
		return
	}
	for _, e := range c.Events {
		name := a.name + " " + e.ID
		if slices.Contains(g.alerts.received, name) {
			continue
		}
		g.alerts.received = append(g.alerts.received, name)
		g.Logf("alert", "from %s: %s", a.name, e.Message)
		ownVerdict := len(e.Facts) > 0 &&
			slices.ContainsFunc(
				a.status.History,
				func(r v1beta1.RunRecord) bool { return r.Reason == e.Facts[0].Value },
			)
		if e.Group != "" && e.Severity != v1beta1.SeverityWarn {
			g.checkVerdictAlert(a, e)
		} else if ownVerdict && a.inGroup(g.Now()) {
			g.alerts.verdicts++
		}
	}
}

func (g *group) checkVerdictAlert(a *app, e v1beta1.Announcement) {
	g.alerts.verdicts++
	var release int64
	if _, err := fmt.Sscanf(e.Message, "Release %d", &release); err != nil {
		g.violate(19, "an alert names no release: %s", e.Message)
	}
	t := g.tally(release)
	if t.delivered++; t.delivered > t.claimed && g.always(0, exists) { // or it may be an earlier group's
		g.violate(19, "%s sends another verdict on release %d: %s", a.name, release, e.Message)
	}
}

func exists(w writtenGroup) bool { return len(w.stages) > 0 }

// alertsFor reports whether a run's outcome may be left to its group's alert. It may be called on nil.
func (g *group) alertsFor(a *app, run v1beta1.RunRecord) bool {
	if g == nil || !a.inGroup(a.member.run.knownAtStart) {
		return false
	}
	joint := slices.ContainsFunc(g.apps, func(o *app) bool { return o != a && o.member.behindUntil >= g.restedAt })
	return a.member.run.undoForGroup || joint && (run.Group != "" || a.member.run.undoForWatch) ||
		run.Command == v1beta1.ByGroup
}

// checkVerdictAlerts counts without the group's status, after a sync that met no fault and so was one release.
func (g *group) checkVerdictAlerts() {
	since, most := g.alerts.syncedAt, 1
	changed := slices.DeleteFunc(g.members(), func(a *app) bool {
		return a.member.behindUntil <= since || a.runSince <= since || a.desired() == a.member.waived
	})
	some := func(test func(*app) bool) bool { return slices.ContainsFunc(changed, test) }
	split := some(func(a *app) bool { // a failure in mid-sync makes the rest another release
		return a.member.failedAt > since && some(func(o *app) bool { return o.pushedAt > a.member.failedAt })
	})
	if g.disturbed || split || len(changed) < 2 || !some(func(a *app) bool { return a.spec.alerts }) ||
		!some(func(a *app) bool { return a.endedAt > since }) {
		return
	}
	if some(func(a *app) bool { return a.watch.failedAt > since }) { // the release may have succeeded before
		most++
	}
	if some(func(a *app) bool { return a.member.stuckAt > since }) {
		most++
	}
	if g.Group.Checked[19]++; g.alerts.verdicts < 1 || g.alerts.verdicts > most {
		g.violate(19, "one release of %d members has had %d verdicts", len(changed), g.alerts.verdicts)
	}
}

// checkAlertsDelivered is for the end of a story. An alert is lost with a member that goes before it has sent that.
func (g *group) checkAlertsDelivered() {
	for release := range int64(len(g.status.History) + 1) {
		t := g.tally(release)
		left := func(a *app) bool {
			return a.member.goneAt >= t.claimedAt || a.inGroup(t.claimedAt) && !g.always(t.claimedAt, has(a))
		}
		if t.heard && t.delivered == 0 && !slices.ContainsFunc(g.apps, left) {
			g.violate(19, "release %d never has its alert", release)
		}
	}
}
