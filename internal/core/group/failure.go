package group

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// memberFailed fails the release. It is news to one that has failed already only if that was to keep the member.
func (d *decision) memberFailed(m member, reason string) {
	m.State, m.Message = v1alpha1.MemberFailed, truncated(reason)
	switch release := d.status.Release; {
	case release.Failure == nil:
		d.fail(v1alpha1.Failure{Reason: reason, Undo: d.undoesOnFailure()})
	case m.InProduction && (!release.Active() || !release.Failure.Undo):
		failure := *release.Failure
		failure.Reason += "; then " + reason
		d.fail(failure)
	}
}

// undoesOnFailure is false for a member that is alone, which keeps an earlier push as it would with no group.
func (d *decision) undoesOnFailure() bool {
	return d.group.Spec.OnFailure != v1alpha1.OnFailureStop && !d.status.Release.Alone
}

// fail has the release taken back, even if it had ended. Its one alert goes out now, since that may take long.
func (d *decision) fail(failure v1alpha1.Failure) {
	release := d.status.Release
	failure.Reason = truncated(failure.Reason)
	release.Failure, release.Outcome, release.ChangedAt = &failure, "", nil
	follows := "No other member is promoted."
	if others := d.where(func(m member) bool { return m.InProduction && !m.hasFailed() }); len(others) > 0 {
		if follows = "Production keeps " + names(others) + "."; failure.Undo {
			follows = "Undoing " + names(others) + "."
		}
	}
	d.warn("Release %d is being taken back: %s", release.ID, failure.Reason)
	d.alert(v1beta1.SeverityError, fmt.Sprintf("Release %d is being taken back. %s", release.ID, follows),
		v1beta1.Fact{Name: "Reason", Value: failure.Reason})
}

// awaitsRollback is true of a run that belongs to a release which has failed. A run of a later push may be the fix.
func (m member) awaitsRollback() bool {
	run := m.run()
	return m.unfinished() && run != nil && (m.hasRevision(run) || m.started())
}

// takeBack rolls back every run at once, and then undoes the stages that were promoted, the last one first.
func (d *decision) takeBack() {
	status, release := d.status, d.status.Release
	status.Phase = v1alpha1.PhaseRollingBack
	busy, doing := d.rollBackRuns(), "rolling back "
	if len(busy) == 0 {
		status.HoldsSlot = false
		busy, doing = d.undoStages(), "undoing "
	}
	if len(busy) > 0 {
		status.Message = fmt.Sprintf("release %d failed: %s; %s", release.ID, release.Failure.Reason, doing+names(busy))
		if stuck := d.where(member.holdsUndo); len(stuck) > 0 {
			status.Message += "; that waits, since " + stuck[0].obstacle()
			d.warnOnce("undo", fmt.Sprintf("The undo of release %d is waiting.", release.ID), stuck[0].obstacle())
		}
		return
	}
	kept := d.where(func(m member) bool { return m.InProduction })
	switch stuck := d.where(func(m member) bool { return m.State == v1alpha1.MemberUndoFailed }); {
	case len(kept) == 0:
		d.endRelease(v1alpha1.OutcomeRolledBack, release.Failure.Reason)
	case len(stuck) == 0:
		d.endRelease(v1alpha1.OutcomeStopped, release.Failure.Reason+"; production keeps "+names(kept))
	default:
		d.endRelease(v1alpha1.OutcomeStopped, fmt.Sprintf("%s; %s, so production keeps %s",
			release.Failure.Reason, stuck[0].Message, names(kept)))
		d.warn("Release %d cannot be undone: %s", release.ID, stuck[0].Message)
		d.alert(v1beta1.SeverityError, fmt.Sprintf("Release %d cannot be undone, and production keeps %s.",
			release.ID, names(kept)), v1beta1.Fact{Name: "Reason", Value: stuck[0].Message})
	}
}

// rollBackRuns returns the members whose run has yet to end, or whose revision may still serve.
func (d *decision) rollBackRuns() (busy []member) {
	for _, m := range d.where(member.inRelease) {
		last := m.Instruction
		if m.Gate = nil; last.Action != v1alpha1.ActionUndo {
			m.Instruction = v1alpha1.Instruction{}
		}
		switch {
		case m.awaitsRollback():
			m.Instruction = v1alpha1.Instruction{Action: v1alpha1.ActionRollBack, Run: m.run().ID}
		case !m.unfinished() || m.unavailable != "": // a run that a halt has withdrawn is rolled back when it returns
		case last.Action == v1alpha1.ActionRetry && last.Run == m.lastRun().ID && m.rejected() && m.obstacle() == "":
			m.Instruction = last // it may have been read already, and its run must not pass for a push
		default:
			m.State, m.Message = v1alpha1.MemberRolledBack, ""
		}
		waits := m.Instruction.Action != "" && m.Instruction.Action != v1alpha1.ActionUndo
		if waits || m.canary != nil && m.canary.Status.Group.RollingBack {
			busy = append(busy, m)
		}
	}
	return busy
}

// undoStages returns the members that are on their way back. One that cannot go back keeps the stages before it.
func (d *decision) undoStages() (busy []member) {
	promoted, release := d.where(func(m member) bool { return m.InProduction }), d.status.Release
	for _, m := range promoted {
		switch last := promoted[len(promoted)-1].Stage; {
		case m.undoesItself():
		case !release.Failure.Undo || m.Stage < last || m.State == v1alpha1.MemberUndoFailed:
			continue
		case m.undoFailure() != "":
			m.State, m.Message = v1alpha1.MemberUndoFailed, truncated(m.Name+" cannot be undone: "+m.undoFailure())
			m.Instruction = v1alpha1.Instruction{}
			continue
		case m.Instruction.Action != v1alpha1.ActionUndo:
			d.status.Sequence++
			m.Instruction, release.Stage = v1alpha1.Instruction{
				Action: v1alpha1.ActionUndo,
				ID:     d.status.Sequence,
			}, last
			if !m.hasFailed() {
				m.State = v1alpha1.MemberUndoing
			}
		}
		busy = append(busy, m)
	}
	return busy
}

// holdsUndo is true of a member that cannot take its undo until a person has acted.
func (m member) holdsUndo() bool {
	return m.Instruction.Action == v1alpha1.ActionUndo && !m.joining && (m.unavailable != "" || m.canary.Spec.Suspend)
}

// undoesItself is true while a member's watch is taking it back, or any undo or rollback is under way.
func (m member) undoesItself() bool {
	if m.canary == nil {
		return false
	}
	run, watch := m.canary.Status.Run, m.canary.Status.Watch
	return watch != nil && watch.State == v1beta1.WatchUndoing ||
		run != nil && (run.Steering.Override == v1beta1.VerbUndo || run.Steering.Override == v1beta1.ByRollbackWindow)
}

// undoFailure says why a member that is still in production, with no undo under way, will stay there.
func (m member) undoFailure() string {
	switch {
	case m.inOtherShard:
		return ""
	case m.canary == nil:
		return m.unavailable
	case m.Instruction.Action != v1alpha1.ActionUndo || m.canary.Status.Group.LastUndo < m.Instruction.ID:
		return ""
	default:
		return cmp.Or(m.canary.Status.Group.UndoRefusal, m.lastRun().Reason)
	}
}
