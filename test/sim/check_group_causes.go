package sim

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2, 3, 7, 8 and 9, for what a group makes a member do, and for what it lets one do. Each needs a cause.

// repeats follows the start of an app's run, and reports whether the group has cause to repeat its version.
// It may be called on nil.
func (g *group) repeats(a *app, run *v1beta1.Run) bool {
	if g == nil {
		return false
	}
	m, v := &a.member, a.revisions[run.Revision]
	m.run = memberRun{knownAtStart: g.knownUntil(), rounds: len(a.recordOf(v).passed), direct: isDirect(run)}
	if m.run.direct {
		m.run.undoForWatch = a.status.Watch.Failed()
		return false
	}
	since, tried := m.lastRun, m.tried
	m.lastRun, m.tried = m.run.knownAtStart, v
	if n := len(a.status.History); n == 0 || a.status.History[n-1].Outcome != v1beta1.OutcomeWithdrawn {
		m.joint = false
	}
	if v == m.waived {
		m.waived = model.Version{}
	}
	// One that has failed itself is tried again only for a change to what it may depend on, or to another that failed.
	asks := func(o *app) bool {
		return o != a && o.pushedAt >= since && o.inGroup(since) &&
			(v != m.failed || m.failedAt < since || o.member.failedAt >= since || g.ever(since, precedes(o, a)) ||
				g.takenBackAt >= since)
	}
	m.run.repeated = v == tried && a.inGroup(since) && (g.steeredAt >= since || slices.ContainsFunc(g.apps, asks))
	if m.run.repeated {
		a.runsAllowed++
	}
	return m.run.repeated
}

// explainsEnd follows the end of an app's run, and reports whether the group had cause to end it.
// It may be called on nil.
func (g *group) explainsEnd(a *app, run v1beta1.RunRecord) (caused bool) {
	if g == nil {
		return false
	}
	m, v := &a.member, a.revisions[run.Revision]
	since := m.run.knownAtStart
	troubled := a.inGroup(since) && g.troubled(since)
	switch failed := run.Outcome == v1beta1.OutcomeRolledBack || run.Outcome == v1beta1.OutcomePromotionFailed; {
	case failed && run.Command == v1beta1.ByGroup:
		if caused = troubled; caused {
			a.noteAborted(v, run.ID)
			a.noteTakenBack(v)
		}
	case failed && m.run.direct:
		m.stuckAt = g.Now()
	case failed:
		m.failed, m.failedAt, g.troubleAt = v, g.Now(), g.Now()
		a.noteTakenBack(v)
	case run.Outcome == v1beta1.OutcomeWithdrawn:
		caused = troubled || slices.ContainsFunc(g.apps, func(o *app) bool {
			return o.member.behindUntil >= since && g.ever(since, precedes(o, a))
		})
		if caused {
			a.noteInterference(0)
			a.runsAllowed++
		}
	case !m.run.direct && v != a.promoted:
		m.promotedRun = since
	}
	return caused
}

// troubled reports whether a release may fail for what has happened since then. A revert does so once it settles.
func (g *group) troubled(since model.Instant) bool {
	return g.troubleAt >= min(since, g.failingSince) ||
		slices.ContainsFunc(g.apps, func(a *app) bool { return a.member.revertedAt > g.restedAt })
}

// explainsUndo reports whether the group has cause for an undo to a version. It may be called on nil.
func (g *group) explainsUndo(a *app, to model.Version) bool {
	if g == nil {
		return false
	}
	since := a.member.promotedRun
	undoes := g.ever(since, func(w writtenGroup) bool { return w.undoes }) && g.troubled(since)
	a.member.run.undoForGroup = a.inGroup(g.knownUntil()) && (undoes || g.undoSentAt >= min(since, g.failingSince)) &&
		slices.Contains(a.pushed, to)
	if a.member.run.undoForGroup {
		a.noteUndone(a.promoted, to)
		a.noteTakenBack(a.promoted)
	}
	return a.member.run.undoForGroup
}

// checkCommands follows each write of the group's status.
func (g *group) checkCommands(old v1alpha1.CanaryGroupStatus) {
	for _, answer := range g.status.Commands {
		if answer.ID <= v1beta1.LastCommandID(old.Commands) {
			continue
		}
		g.Logf("ANSWER", "to the group's %s: %s", answer.Verb, answer.Message)
		i := slices.IndexFunc(g.sent, func(c groupCommand) bool { return c.Command == answer.Command })
		if i < 0 || answer.ID <= g.answered {
			g.violate(8, "the group's command %d, %s, is answered twice, or was never sent", answer.ID, answer.Verb)
			return
		}
		if g.answered = answer.ID; answer.Accepted {
			g.Group.Accepted = append(g.Group.Accepted, answer.Verb)
			g.noteAccepted(g.sent[i])
		}
	}
}

func (g *group) noteAccepted(c groupCommand) {
	switch c.Verb {
	case v1beta1.VerbApprove:
		g.noteApproval(c)
	case v1beta1.VerbUndo:
		g.undoSentAt = g.Now()
		fallthrough
	case v1beta1.VerbAbort:
		g.troubleAt, g.takenBackAt = g.Now(), g.Now()
	default:
		g.steeredAt = g.Now()
	}
}

// noteApproval grants what its sender saw waiting.
func (g *group) noteApproval(c groupCommand) {
	if g.liftedAt == nil {
		g.liftedAt = map[v1beta1.Hold]model.Instant{}
	}
	g.liftedAt[c.Hold] = g.Now()
	for _, seen := range c.seen {
		a := g.appNamed(seen.Name)
		if c.Hold == v1alpha1.HoldMember && seen.Message != "" {
			a.member.waived, a.member.overriddenAt = a.desired(), g.Now()
		}
		if gate := seen.Gate; gate != nil && gate.Run == a.grant.run {
			command := v1beta1.Command{Verb: v1beta1.VerbApprove, Hold: gate.Hold, Step: gate.Step}
			a.noteGrant(command, a.grant.version, a.status)
		}
	}
}

// admits reports whether a run may start in spite of a hold, since its group's release was not held by that when it
// began, or was approved. It may be called on nil.
func (g *group) admits(a *app, hold v1beta1.Hold) bool {
	if g == nil || !a.inGroup(g.knownUntil()) {
		return false
	}
	since := a.member.askedAt[a.grant.version]
	switch joint := slices.ContainsFunc(g.apps, func(o *app) bool { return o != a && o.member.behindUntil >= since }); {
	case hold == v1beta1.HoldQueue: // a release keeps its place through a later push
		return g.liftedAt[hold] > g.restedAt
	case g.liftedAt[hold] > since:
		return true
	case hold == v1beta1.HoldFreeze:
		return joint && g.thawedUntil >= since-reactionTime
	default: // the minute is even, and the last window ended as it began
		return joint && g.Now().Truncate(time.Minute) > since
	}
}

// sharesSlot reports whether two apps are released as one, or a person has let either's release past the limit.
// It may be called on nil.
func (g *group) sharesSlot(a, other *app) bool {
	return g != nil && (a.inGroup(g.knownUntil()) && other.inGroup(other.member.run.knownAtStart) ||
		g.admits(a, v1beta1.HoldQueue) || g.admits(other, v1beta1.HoldQueue))
}

// checkNoTimer follows a pass over the group that asks for another. It may wait a moment to see its own write.
func (g *group) checkNoTimer(delay time.Duration) {
	since := g.knownUntil() - g.settleTime
	busy := func(a *app) bool { return max(a.member.busyUntil, a.pushedAt, a.editedAt, g.steeredAt) >= since }
	if delay > reactionTime && !g.status.Release.Active() && !slices.ContainsFunc(g.members(), busy) {
		g.violate(9, "the group is at rest, and asks for a pass in %s", delay)
	}
}
