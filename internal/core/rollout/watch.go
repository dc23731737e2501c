package rollout

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A watch judges the primary once a run has promoted its revision and ended. It is no step of that run: it has no
// candidate and holds no slot, and its failure starts a run of its own, as an undo does. watch_rounds.go judges.

// byWatch is the sender of that undo.
const byWatch = "the watch"

// watchAfterPromotion returns the watch of the run that is being promoted, if it is to have one. Old Secret data may
// have been revoked, so a revision that has nothing else to undo has none.
func (s state) watchAfterPromotion() *v1beta1.Watch {
	run, length := s.status.Run, s.canary.Watch()
	if length == 0 || s.unjudged() || s.obs.Config.SecretsOnly {
		return nil
	}
	w := &v1beta1.Watch{
		Run: run.ID, Revision: run.Revision, Fallback: s.status.PromotedRevision, State: v1beta1.WatchRunning,
		Since: *s.after(0), Until: *s.after(length),
	}
	w.DueAt = s.nextWatchRound(w)
	return w
}

// startWatch follows the report of the promotion, which has the run's results.
func (d *decision) startWatch(w *v1beta1.Watch) {
	d.status.Watch, d.status.FailedChecks, d.status.Checks = w, 0, nil
	d.out.event("Watching revision %s of %s in production for %s", w.Revision, d.targetName(), d.canary.Watch())
	d.out.requeueAt(w.DueAt.Time)
	d.reportWatch()
}

// syncWatch takes the watch on. The only run that can be beside it is that of a rotated Secret.
func (d *decision) syncWatch() {
	switch w, source := d.status.Watch, d.obs.Source; {
	case !w.Open():
	case w.State == v1beta1.WatchUndoing:
		d.undoWatched()
	case !source.Unstorable && !d.resembles(d.status.PromotedRevision): // a rotated or missing Secret is no push
		d.endWatch("the target has changed")
	case d.canary.Watch() == 0 || d.canary.Spec.SkipAnalysis:
		d.endWatch("the spec no longer asks for it")
	case Promoting(d.status.Run): // an undo could not take the primary from it
	default:
		d.judgePrimary()
	}
}

// holdsNewRuns is true while the undo of a failed watch or of a group has yet to start, and for the one pass in which a
// plan that was kept is still in force.
func (s state) holdsNewRuns() bool {
	switch w := s.status.Watch; {
	case s.obs.Group.awaitsUndo(s.status):
		return true
	case w.Open():
		return w.State == v1beta1.WatchUndoing
	default:
		return s.obs.Plan.Outdated
	}
}

// endWatch cuts a watch short, if one is running.
func (d *decision) endWatch(why string) {
	if w := d.status.Watch; w != nil && w.State == v1beta1.WatchRunning {
		d.closeWatch(v1beta1.WatchEnded, why)
		d.out.event("The watch of revision %s of %s has ended, since %s", w.Revision, d.targetName(), why)
	}
}

func (d *decision) closeWatch(final v1beta1.WatchState, reason string) {
	w := d.status.Watch
	Truncate(&reason, textLimit)
	w.State, w.Reason, w.DueAt, w.Pods = final, reason, nil, nil
	if d.status.Run == nil {
		d.status.FailedChecks = 0
	}
	for i, run := range d.status.History {
		if run.ID == w.Run {
			d.status.History[i].Watch = final
		}
	}
}

// failWatch stores the verdict. The next observation then has the revision for its undo.
func (d *decision) failWatch(reason string, checks []v1beta1.CheckStatus) {
	status, w := d.status, d.status.Watch
	if run := status.Run; run != nil {
		doubted := onHold(run) || status.FailedChecks > 0
		d.withdraw("the revision in production has failed its watch")
		if doubted { // or its Secret data would follow the undo as a rotation does, past the gate or the checks
			status.TakenRevision = run.Revision
		}
	}
	w.Revision, status.Checks = status.PromotedRevision, checks
	d.closeWatch(v1beta1.WatchUndoing, reason)
	status.EarlierRevisions = d.earlierAtUndo(w.Fallback)
	d.reportLastRun()
	d.out.warn("Revision %s of %s has failed its watch: %s", w.Revision, d.targetName(), reason)
	d.out.alert(v1beta1.SeverityError, fmt.Sprintf("Revision %s has failed its watch in production.", w.Revision),
		append([]v1beta1.Fact{fact("Reason", reason)}, checkFacts(status.Checks)...)...)
}

// WatchUndo returns the undo that a failed watch has yet to start, or nil.
func WatchUndo(c *v1beta1.Canary) *v1beta1.Command {
	w := c.Status.Watch
	if w == nil || w.State != v1beta1.WatchUndoing || c.Status.Run != nil {
		return nil
	}
	command := NewCommand(c, v1beta1.VerbUndo)
	command.To, command.By = w.Fallback, byWatch
	return &command
}

// undoWatched starts that undo, or gives it up.
func (d *decision) undoWatched() {
	command, checks := WatchUndo(d.canary), d.status.Checks
	if command == nil {
		return
	}
	if _, refusal := d.startUndo(*command); refusal != "" {
		d.abandonUndo(refusal)
	}
	d.status.Checks = checks // the undo makes none, and these show why it came
}

func (d *decision) abandonUndo(why string) {
	w := d.status.Watch
	d.closeWatch(v1beta1.WatchFailed, w.Reason+"; it is still in production: "+why)
	d.out.warn("Revision %s of %s cannot be undone: %s", w.Revision, d.targetName(), why)
	d.out.alertDirectly(v1beta1.SeverityError, fmt.Sprintf("Revision %s cannot be undone, and is still in production.",
		w.Revision), fact("Reason", why))
	d.reportWatch()
}

// concludeWatch follows a run that has ended with a verdict. That is either the undo, or the start of another story.
func (d *decision) concludeWatch(ended v1beta1.RunRecord) {
	switch w := d.status.Watch; {
	case w == nil:
	case w.State == v1beta1.WatchRunning: // it made no round while that run was being promoted
		w.Until.Time = w.Until.Add(max(d.now.Sub(w.DueAt.Time), 0))
		d.out.requeueAt(latest(w.DueAt.Time, d.now.Add(time.Microsecond)))
	case w.State != v1beta1.WatchUndoing:
		d.status.Watch = nil
	case WasPromoted(ended):
		d.closeWatch(v1beta1.WatchUndone, w.Reason)
	default:
		d.abandonUndo("the undo failed: " + ended.Reason)
	}
}

// failedInWatch is true while the target asks for a revision that has failed its watch, or production still has it.
func (s state) failedInWatch() bool {
	w, promoted := s.status.Watch, s.status.PromotedRevision
	return w.Failed() && (promoted == w.Revision || s.obs.Source.Revision != promoted)
}

// reportWatch adds the watch to a status that describes the last run.
func (d *decision) reportWatch() {
	status, w := d.status, d.status.Watch
	switch {
	case d.failedInWatch():
		status.Phase, status.Revision, status.Message = v1beta1.PhaseFailed, w.Revision, d.describeWatch()
	case w.Open():
		w.Revision, status.FailedChecks = status.PromotedRevision, w.FailedChecks // a rotation may have come since
		status.Message += "; " + d.describeWatch()
	case w != nil && w.Revision == status.Revision:
		status.Message += "; " + d.describeWatch()
	}
}

func (s state) describeWatch() string {
	w := s.status.Watch
	failed := "revision " + w.Revision + " failed its watch"
	switch w.State {
	case v1beta1.WatchRunning:
		text := "watching production until " + w.Until.UTC().Format(time.RFC3339) + s.describeFailedChecks()
		if message := s.firstUnpassedCheck(); message != "" {
			text += "; " + message
		}
		return text
	case v1beta1.WatchPassed:
		return "it has passed its watch"
	case v1beta1.WatchInconclusive:
		return "its watch had no result, since " + w.Reason
	case v1beta1.WatchUndoing:
		return failed + ", and is being undone: " + w.Reason
	case v1beta1.WatchUndone:
		return failed + ", and production is back on " + s.status.PromotedRevision + ": " + w.Reason
	case v1beta1.WatchFailed:
		return failed + ": " + w.Reason
	default:
		return "its watch ended early, since " + w.Reason
	}
}
