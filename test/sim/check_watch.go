package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2, 3, 8, 9 and 14, for what follows a promotion: the watch, and the rollback window.

// watchRecord is what the oracle knows of the latest watch.
type watchRecord struct {
	version, fallback model.Version
	// runSince is when its run began.
	since, runSince model.Instant
	// last is the answer to the round that is due, and failures counts the rounds before it that failed.
	last     v1beta1.CheckResult
	failures int
	// passed is true if the last round that had a result passed.
	passed bool
	// failedAt is when the controller cannot have known of later pushes, as the watch failed.
	failedAt     model.Instant
	failingSince model.Instant
}

// earlier is what the oracle knows of the versions that production has had under the present Canary.
type earlier struct {
	// open lists, oldest first, those that nothing keeps out of the rollback window.
	open, undone []model.Version
}

func (a *app) failsInProduction(v model.Version) bool { return latent.is(v.Image) || a.faulty(v) }

// measurePrimary answers a round of the watch.
func (a *app) measurePrimary() v1beta1.CheckResult {
	w := &a.watch
	switch failing := func(p *model.Pod) bool { return p.Ready && a.failsInProduction(p.Version) }; {
	case a.Now() < a.providerDownUntil:
		w.last = v1beta1.CheckError
	case a.primary.Ready() == 0:
		w.last = v1beta1.CheckNoData
	case slices.ContainsFunc(a.primary.Pods, failing):
		w.last = v1beta1.CheckFail
	default:
		w.last = v1beta1.CheckPass
	}
	return w.last
}

func watching(w *v1beta1.Watch) bool { return w != nil && w.State == v1beta1.WatchRunning }

// checkWatch follows each write of the status, once the runs that it ends are known.
func (a *app) checkWatch(old v1beta1.CanaryStatus) {
	now, was, w := a.status.Watch, old.Watch, &a.watch
	if now == nil || was == nil || was.Run != now.Run {
		if was.Open() && a.deletedAt == 0 && now == nil {
			a.violate(8, "the watch of %s is dropped", w.version)
		}
		return
	}
	if watching(was) && !was.DueAt.Equal(now.DueAt) { // it has taken the answer
		if w.last == v1beta1.CheckFail {
			w.failures++
		}
		w.passed, w.last = w.last == v1beta1.CheckPass || w.passed && w.last != v1beta1.CheckFail, ""
	}
	if now.State != was.State {
		a.Watches = append(a.Watches, now.State)
		if !a.explainsWatch(now.State) {
			a.violate(8, "the watch of %s becomes %s with no cause: %s; the oracle has %+v", w.version, now.State,
				now.Reason, *w)
		}
	}
	if watching(now) && w.failures >= a.required.maxThreshold {
		a.violate(14, "%s has failed %d rounds of its watch, which goes on", w.version, w.failures)
	}
	if now.State == v1beta1.WatchUndoing && watching(was) {
		w.failedAt = a.knownUntil()
		a.noteUndone(w.version, w.fallback)
	}
}

// explainsWatch reports whether what has happened is cause for a watch's new state.
func (a *app) explainsWatch(state v1beta1.WatchState) bool {
	w := a.watch
	over := a.Now() >= w.since+a.spec.plan.watch-time.Microsecond
	switch state {
	case v1beta1.WatchPassed:
		return over && w.passed && w.failures < a.required.maxThreshold
	case v1beta1.WatchInconclusive:
		return over && (!w.passed || a.downtime.until > w.since+time.Minute)
	case v1beta1.WatchUndoing:
		return w.failures >= a.required.threshold || a.damaged || a.podLossUntil >= w.since
	case v1beta1.WatchUndone:
		return a.promoted == w.fallback || a.grant.all && a.sentAt >= w.since
	case v1beta1.WatchFailed:
		return a.mayFailInPrimary(w.fallback) || a.wiring.moved || a.deletedAt > 0
	case v1beta1.WatchEnded:
		return a.desired() != w.version || a.skipping() || a.deletedAt > 0 || a.member.run.undoForGroup ||
			max(a.pushedAt, a.sentAt, a.secrets.rotatedAt) >= w.runSince
	default:
		return false
	}
}

// checkWatchBegins follows a promotion, which took production from one version to another.
func (a *app) checkWatchBegins(run v1beta1.RunRecord, from, to model.Version) {
	begun := watching(a.status.Watch) && a.status.Watch.Run == run.ID
	wanted := a.spec.plan.watch > 0 && run.Outcome == v1beta1.OutcomePromoted && from != to
	if begun != wanted && (begun || a.deletedAt == 0 && !a.skipping()) {
		a.violate(8, "%s ends as %s, in place of %s, and has a watch: %t", to, run.Outcome, from, begun)
	}
	if begun {
		a.watch = watchRecord{version: to, fallback: from, since: a.Now(), runSince: a.runSince}
	}
}

// checkWatchFails makes sure that a version which fails every measurement in production soon fails its watch.
func (a *app) checkWatchFails() {
	w := &a.watch
	judged := watching(a.status.Watch) && !rollout.Promoting(a.status.Run)
	if !judged || !a.failsInProduction(w.version) || a.primary.Ready() == 0 || a.deletedAt > 0 {
		w.failingSince = 0
		return
	}
	w.failingSince = cmp.Or(w.failingSince, a.Now())
	since := max(w.failingSince, a.downtime.until, a.editedAt, a.providerDownUntil)
	if a.Now() > since+time.Duration(a.required.maxThreshold+1)*(a.required.maxInterval+reactionTime) {
		a.violate(14, "%s has failed in production since %.3f, and its watch goes on", w.version, since.Seconds())
	}
}

// checkNoTimer follows a pass that asks for another. Nothing else needs one after a watch that passed undisturbed.
func (a *app) checkNoTimer(delay time.Duration) {
	w, s := a.watch, a.status
	calm := max(a.interferenceUntil, a.downtime.until, a.editedAt, a.sentAt) < w.since
	busy := s.Run != nil || s.ScalerCheck != nil || s.Settling != nil || len(s.Outbox) > 0 || len(s.Problems) > 0 ||
		slices.ContainsFunc(s.Jobs, func(j v1beta1.JobRecord) bool { return !j.State.Final() })
	if s.Watch != nil && s.Watch.State == v1beta1.WatchPassed && calm && !busy && delay > time.Second {
		a.violate(9, "%s has passed its watch, and asks for a pass in %s", a.name, delay)
	}
}

// noteOverride judges a new run that no command has started, and that is to have no analysis.
func (a *app) noteOverride(old v1beta1.CanaryStatus) {
	run, v, e := a.status.Run, a.grant.version, a.earlier
	commanded := a.answered != lastAnswered(old)
	switch window := e.open[max(len(e.open)-a.spec.plan.window, 0):]; {
	case run.Steering.Override == v1beta1.ByRollbackWindow:
		if !slices.Contains(window, v) || slices.Contains(e.undone, v) {
			a.violate(2, "%s skips its analysis; the rollback window has %v, and %v were undone", v, window, e.undone)
		}
		a.grant.all = true
		a.Returns++
	case run.Steering.Override == v1beta1.VerbUndo && !a.grant.all:
		forWatch := old.Watch != nil && old.Watch.State == v1beta1.WatchUndoing && v == a.watch.fallback
		if !forWatch && !a.group.explainsUndo(a, v) {
			a.violate(2, "an undo to %s starts with no command, and no watch that has failed for it", v)
		}
		a.runsAllowed++
		a.noteGrant(v1beta1.Command{Verb: v1beta1.VerbUndo}, v, old)
	case a.watch.failedAt > 0 && v == a.watch.version && v != a.promoted && !commanded &&
		max(a.pushedAt, a.sentAt) < a.watch.failedAt && !a.recreated && !a.member.run.repeated:
		a.violate(3, "%s has failed its watch, and is tried again though nobody has asked for that", v)
	}
}

func lastAnswered(s v1beta1.CanaryStatus) int64 {
	if n := len(s.Commands); n > 0 {
		return s.Commands[n-1].ID
	}
	return 0
}

// noteUndone follows the start of an undo.
func (a *app) noteUndone(from, to model.Version) {
	a.earlier.dropAfter(to)
	a.earlier.undone = append(a.earlier.undone, from)
}

// notePromoted follows the end of a run that took production from one version to another.
func (a *app) notePromoted(run v1beta1.RunRecord, from, to model.Version) {
	a.checkWatchBegins(run, from, to)
	if run.Outcome == v1beta1.OutcomeSkippedAnalysis && run.Command == v1beta1.ByRollbackWindow {
		a.earlier.dropAfter(to)
	} else if a.earlier.drop(from); !slices.Contains(a.earlier.undone, from) {
		a.earlier.open = append(a.earlier.open, from)
	}
	a.earlier.drop(to)
}

func (e *earlier) drop(v model.Version) {
	e.open = slices.DeleteFunc(e.open, func(other model.Version) bool { return other == v })
}

// dropAfter drops the versions that a return to one leaves behind.
func (e *earlier) dropAfter(v model.Version) {
	if i := slices.Index(e.open, v); i >= 0 {
		e.open = e.open[:i+1]
	}
}
