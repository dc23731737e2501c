package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// What the oracle knows of a group and its members. The other check_group files judge by that.

// groupRecord comes from the members' pods, routes and answers, and from what people did.
type groupRecord struct {
	// written lists each spec that the group has had. One that is deleted has no stages.
	written []writtenGroup
	// downtime covers that of the group and of every member, since each waits for the others' reports.
	downtime downtime
	// troubleAt is when something last happened for which a release may be taken back.
	troubleAt model.Instant
	// failingSince is the time from which such a cause counts for the release that is being taken back.
	failingSince model.Instant
	// steeredAt is when a person last edited the group, or had it retry.
	steeredAt model.Instant
	// takenBackAt is when a person last had it abort or undo, and undoSentAt when that was an undo.
	takenBackAt, undoSentAt model.Instant
	// liftedAt holds when each of the group's own holds was last approved.
	liftedAt map[v1beta1.Hold]model.Instant
	// thawedUntil is when the namespace was last without a freeze.
	thawedUntil model.Instant
	// restedAt is when the cluster was last at rest, and disturbed is true once a fault has come since.
	restedAt  model.Instant
	disturbed bool
	// cuts lists what the members had in production at each moment at which a release may have begun.
	cuts []map[*app]model.Version
	// cutAt is when a push last came at such a moment.
	cutAt  model.Instant
	alerts groupAlerts
}

type writtenGroup struct {
	stages map[string]int32
	undoes bool
	// until is Never for the last.
	until model.Instant
}

// member is what the oracle knows of an app's part in a group.
type member struct {
	// restedOn is what its user had asked for when the cluster was last at rest.
	restedOn model.Version
	// askedAt holds when each version was first pushed.
	askedAt map[model.Version]model.Instant
	// waived is a version that a person has let the others go on without.
	waived model.Version
	// joint is true if its latest version is known to have been released with others.
	joint bool
	// failed is the last version to fail on its own account, and failedAt when it did.
	failed   model.Version
	failedAt model.Instant
	// tried is that of its last run, other than an undo, and stuckAt is when an undo last failed.
	tried   model.Version
	stuckAt model.Instant
	// overriddenAt is when it last changed production, or lost its Canary, with no say from the group.
	overriddenAt model.Instant
	// goneAt is when it was last without its Canary, and revertedAt when it last lost a change that others may need.
	goneAt, revertedAt model.Instant
	// busyUntil is when it last had a run or a problem, or was not initialized.
	busyUntil model.Instant
	// These are the last times at which it had no change to release, had one, and had no traffic on one.
	settledUntil, behindUntil, hiddenUntil model.Instant
	// readyUntil is the last time at which it was ready for each step, from 1, and then for its promotion.
	readyUntil [promotable + 1]model.Instant
	// restsOn holds, for each version that the group let it promote, what the others then had in production.
	restsOn map[model.Version]map[*app]model.Version
	// live is the primary's version when it was last judged.
	live model.Version
	// promotedRun and lastRun are knownAtStart of the last run that passed, and of the last that was no undo.
	promotedRun, lastRun model.Instant
	run                  memberRun
	// abort is pending while the operator is about to end that run.
	abort *model.Timer
}

// memberRun is what the oracle knows of a member's latest run.
type memberRun struct {
	// knownAtStart and knownAtMove are the group's knownUntil as the run began, and as it last resolved on a move.
	knownAtStart, knownAtMove model.Instant
	// rounds counts those that its version had passed in earlier runs.
	rounds int
	// step is the highest whose traffic it has had.
	step                       int
	direct, hadPods, committed bool
	// repeated is true if the group had cause to run its version again.
	repeated bool
	// An undo that no person has asked for is for the group, or for a watch of its own.
	undoForGroup, undoForWatch bool
	// blockedSince is when it began to have traffic that another member's state forbids.
	blockedSince model.Instant
}

// relayTime is what a change takes, beyond reactionTime, to go from one member through the group to another.
const relayTime = reactionTime

func (g *group) knownUntil() model.Instant {
	if g.Now() <= g.downtime.until+reactionTime+relayTime {
		return g.downtime.from - reactionTime - relayTime
	}
	return g.Now() - reactionTime - relayTime
}

// noteDowntime may be called on nil. It lasts until the others have heard what the time had kept from them.
func (g *group) noteDowntime(lasting time.Duration) {
	if g != nil {
		g.downtime.extend(g.Now(), lasting+relayTime)
	}
}

func (g *group) noteSpec(spec v1alpha1.CanaryGroupSpec) {
	w := writtenGroup{map[string]int32{}, spec.OnFailure != v1alpha1.OnFailureStop, model.Never}
	for stage, name := range spec.Members() {
		w.stages[name] = stage
	}
	if n := len(g.written); n > 0 {
		g.written[n-1].until, g.steeredAt = g.Now(), g.Now()
		for _, a := range g.apps { // what was rejected outside the group is no part of its releases
			if g.written[n-1].stages[a.name] == 0 && a.behind() && a.status.Run == nil {
				a.member.waived = a.desired()
			}
		}
	}
	g.written = append(g.written, w)
}

// always reports whether a test held of every spec from since until now, and ever whether it held of any.
func (g *group) always(since model.Instant, test func(writtenGroup) bool) bool {
	return !g.ever(since, func(w writtenGroup) bool { return !test(w) })
}

func (g *group) ever(since model.Instant, test func(writtenGroup) bool) bool {
	return slices.ContainsFunc(g.written, func(w writtenGroup) bool { return w.until >= since && test(w) })
}

func has(a *app) func(writtenGroup) bool {
	return func(w writtenGroup) bool { return w.stages[a.name] > 0 }
}

func precedes(a, b *app) func(writtenGroup) bool {
	return func(w writtenGroup) bool { return w.stages[a.name] > 0 && w.stages[a.name] < w.stages[b.name] }
}

func beside(a, b *app) func(writtenGroup) bool {
	return func(w writtenGroup) bool {
		return a != b && w.stages[a.name] > 0 && w.stages[a.name] == w.stages[b.name]
	}
}

func (g *group) members() []*app {
	return slices.DeleteFunc(slices.Clone(g.apps), func(a *app) bool { return !g.always(g.Now(), has(a)) })
}

// inGroup reports whether the app has been a member at any time since then.
func (a *app) inGroup(since model.Instant) bool { return a.group != nil && a.group.ever(since, has(a)) }

// behind reports whether the user has asked for a version that is not in production.
func (a *app) behind() bool { return a.desired() != a.promoted }

// awaited reports whether the others have to wait for that.
func (a *app) awaited() bool { return a.behind() && a.desired() != a.member.waived }

// noteTakenBack follows the failure of a version. One that was released alone holds no later release.
func (a *app) noteTakenBack(v model.Version) {
	if !a.member.joint {
		a.member.waived = v
	}
}

// checkState is called after every event.
func (g *group) checkState() {
	g.noteUntil(&g.thawedUntil, g.frozenAt == 0)
	for _, a := range g.apps {
		m := &a.member
		m.run.hadPods = m.run.hadPods || rollout.Started(a.status.Run) && a.history.last().version == a.grant.version
		m.joint = m.joint || a.status.Run != nil && !m.run.direct && g.othersHaveChanged(a)
		g.noteUntil(&m.settledUntil, !a.awaited())
		g.noteUntil(&m.behindUntil, a.behind())
		g.noteUntil(&m.hiddenUntil, !a.onTrial())
		g.noteUntil(&m.busyUntil, !a.managed() || a.status.Run != nil || len(a.status.Problems) > 0 || a.spec.suspend)
		ready := a.readyFor()
		for step := range m.readyUntil {
			g.noteUntil(&m.readyUntil[step], step <= ready)
		}
		if a.deletedAt > 0 { // its next Canary is no part of the release
			m.waived = a.desired()
			m.goneAt, m.overriddenAt, g.troubleAt = g.Now(), g.Now(), g.Now()
		}
	}
	for _, a := range g.apps {
		g.checkTraffic(a)
		g.checkPrimary(a)
	}
}

// othersHaveChanged reports whether the controller must know that a release has more members, or is still to get the
// rest of a version.
func (g *group) othersHaveChanged(a *app) bool {
	known := g.knownUntil()
	return a.pushedAt < known && g.always(known, has(a)) && slices.ContainsFunc(g.apps, func(o *app) bool {
		changed := o.member.settledUntil < known && o.status.Run != nil
		coming := g.labelled && g.lastSync != nil && g.syncHasYetToReach(o, a)
		return o != a && g.always(known, has(o)) && o.deletedAt == 0 && (changed || coming)
	})
}

// notePush is called before the app's user asks for another version. It may be called on nil.
func (g *group) notePush(a *app, v model.Version) {
	if g == nil {
		return
	}
	if a.member.askedAt == nil {
		a.member.askedAt = map[model.Version]model.Instant{}
	}
	if a.member.askedAt[v] == 0 {
		a.member.askedAt[v] = g.Now()
	}
	leaves := v == a.promoted || slices.Contains(a.pushed, v) && a.member.settledUntil >= g.knownUntil()
	if leaves && slices.ContainsFunc(g.apps, func(o *app) bool { return g.ever(g.knownUntil(), precedes(a, o)) }) {
		a.member.revertedAt = g.Now()
	}
	g.noteCut()
}

// groupChanged follows each write of the group.
func (g *group) groupChanged(c model.Change) {
	old := g.status
	if g.status = (v1alpha1.CanaryGroupStatus{}); c.New == nil {
		g.groupCommands = groupCommands{}
		g.alerts.tallies = nil
		return
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(model.At[jsonObject](c.New.Fields, "status"),
		&g.status); err != nil {
		panic(err)
	}
	if c.By == kube.FieldManager {
		g.Group.Writes = append(g.Group.Writes, g.Writes)
	}
	for _, p := range g.status.Problems {
		if p.Reason == "InternalError" {
			g.violate(10, "a pass over the group panics: %s", p.Message)
		}
	}
	g.checkCommands(old)
	if release := g.status.Release; !release.Active() || release.Failure == nil {
		g.failingSince = g.knownUntil()
	}
	g.noteReleases(old)
	g.approveLater(old.Release)
	g.triggerFaults()
}

// memberChanged follows each write of an app's status, once the oracle has dealt with that as any app's.
func (g *group) memberChanged(a *app, old v1beta1.CanaryStatus) {
	m, run := &a.member, a.status.Run
	if run != nil && (begins(run, old.Run) || run.Weight != old.Run.Weight || run.Mirror != old.Run.Mirror ||
		run.TrafficStep != old.Run.TrafficStep) && !m.run.committed {
		m.run.knownAtMove = g.knownUntil()
	}
	if run != nil && !m.run.committed && (run.Step.Name == v1beta1.StepCover || rollout.Promoting(run)) {
		m.run.committed, m.run.knownAtMove = true, g.knownUntil()
	}
	if a.status.Watch != nil && a.status.Watch.State == v1beta1.WatchUndoing && watching(old.Watch) {
		m.failed, m.failedAt, g.troubleAt = a.watch.version, g.Now(), g.Now()
		if g.cutAt >= m.run.knownAtMove { // the next release has begun, and the last is no longer taken back
			m.joint, m.overriddenAt = false, g.Now()
		}
		a.noteTakenBack(a.watch.version)
	}
	refused := a.status.Group != nil && a.status.Group.UndoRefusal != "" &&
		(old.Group == nil || old.Group.LastUndo != a.status.Group.LastUndo)
	if refused && (a.wiring.moved || a.damaged) {
		m.stuckAt = g.Now()
	}
	g.abortIfPolling(a)
	if run != nil && a.grant.all && !m.run.undoForGroup && (!m.run.undoForWatch || a.sentAt >= m.run.knownAtStart) {
		m.overriddenAt = g.Now()
		if isDirect(run) { // a person has put another version in place of the one that was asked for
			m.waived, g.troubleAt = a.desired(), g.Now()
		}
	}
	g.triggerFaults()
}
