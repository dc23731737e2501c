package group

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

const historyLimit = 10

// takenBack returns the members that the last release has left out of production, if it was of several or had yet to
// get the rest of its version.
func (d *decision) takenBack() []member {
	ahead := func(m member) bool { return m.inRelease() && m.version() != "" && m.version() != d.status.Version }
	if len(d.where(member.inRelease)) < 2 && !d.any(ahead) || d.status.Release.Failure == nil {
		return nil
	}
	return d.where(func(m member) bool { return m.inRelease() && m.rejected() })
}

// pushed is true of a member that has a run which no release has had.
func (m member) pushed() bool { return m.run() != nil && !m.awaitsRollback() }

// releaseIsDue reports whether a release is to begin. A revision that has failed is tried again only if something that
// it depends on has changed. What may depend on it does not go without it, and no unrelated push brings back what a
// person has taken back.
func (d *decision) releaseIsDue() bool {
	pushed := d.where(func(m member) bool { return m.pushed() && m.obstacle() == "" })
	takenBack := d.takenBack()
	if len(takenBack) == 0 {
		return len(pushed) > 0
	}
	if d.status.Release.Failure.Command != "" {
		return slices.ContainsFunc(pushed, member.inRelease)
	}
	unfixed := d.where(func(m member) bool {
		return m.hasFailed() && (m.target() != v1beta1.TargetPromoted || m.InProduction && m.failedWatch() ||
			!m.InProduction && m.Stage < takenBack[len(takenBack)-1].Stage)
	})
	if len(unfixed) == 0 {
		return len(pushed) > 0 || d.any(member.hasFailed)
	}
	return slices.ContainsFunc(pushed,
		func(m member) bool { return m.hasFailed() || m.Stage < unfixed[len(unfixed)-1].Stage })
}

// recallFailure gives a group that has no past, as after a restore, the set that its members show was taken back.
// Nobody knows why, so it is treated as an abort.
func (d *decision) recallFailure() {
	rejected := d.where(func(m member) bool { return m.rejected() && m.canary.Status.Run == nil })
	if d.status.Release != nil || len(rejected) < 2 {
		return
	}
	for _, m := range rejected {
		m.State, m.Revision = v1alpha1.MemberRolledBack, m.canary.Status.TakenRevision
	}
	failure := v1alpha1.Failure{
		Reason: names(rejected) + " were taken back before this group was made", Command: v1beta1.VerbAbort,
	}
	d.status.Release = &v1alpha1.Release{ID: 1, StartedAt: d.second(), Failure: &failure}
	d.endRelease(v1alpha1.OutcomeRolledBack, failure.Reason)
}

// beginRelease starts one with the members that are to be tried again. advance adds those that have changed.
func (d *decision) beginRelease(again []member) {
	release := &v1alpha1.Release{ID: 1, StartedAt: d.second()}
	if last := d.status.Release; last != nil {
		release.ID = last.ID + 1
	}
	d.status.Release = release
	for _, m := range d.members {
		*m.Member = v1alpha1.Member{
			Name: m.Name, Stage: m.Stage, State: v1alpha1.MemberUnchanged, UID: m.UID, LastRun: m.LastRun,
			CannotUndo: m.CannotUndo, UndoneByGroup: m.UndoneByGroup && m.target() != v1beta1.TargetPromoted,
		}
	}
	for _, m := range again {
		m.State = v1alpha1.MemberWaiting
	}
	d.noteChange()
	d.event("Release %d has begun", release.ID)
}

// succeed ends a release that has no member left to promote.
func (d *decision) succeed() {
	for _, m := range d.where(member.unfinished) { // a person has let the release go on without them
		m.State = v1alpha1.MemberUnchanged
	}
	promoted, id := d.where(member.inRelease), d.status.Release.ID
	if len(promoted) == 0 {
		d.endRelease(v1alpha1.OutcomeWithdrawn, "no change was left to release")
		return
	}
	d.endRelease(v1alpha1.OutcomePromoted, "promoted "+names(promoted))
	d.alert(v1beta1.SeverityInfo, fmt.Sprintf("Release %d has promoted %s.", id, names(promoted)))
}

// endRelease records the outcome. A release that is taken back after it had succeeded has its record replaced.
func (d *decision) endRelease(outcome v1alpha1.Outcome, reason string) {
	status, release := d.status, d.status.Release
	release.Outcome, release.Hold, release.ChangedAt, release.Alerted = outcome, "", nil, nil
	record := v1alpha1.ReleaseRecord{
		ID: release.ID, Outcome: outcome, Reason: truncated(reason), Version: status.Version,
		StartedAt: release.StartedAt, EndedAt: d.second(),
	}
	for _, m := range d.where(member.inRelease) {
		record.Members = append(
			record.Members,
			v1alpha1.MemberRecord{Name: m.Name, Revision: m.Revision, State: m.State},
		)
	}
	status.History = slices.DeleteFunc(status.History, func(r v1alpha1.ReleaseRecord) bool { return r.ID == record.ID })
	status.History = appendLimited(status.History, record, historyLimit)
	d.event("Release %d has ended: %s", release.ID, record.Reason)
}

// rest describes a group that has no release under way.
func (d *decision) rest() {
	status := d.status
	status.HoldsSlot = false
	for _, m := range d.members {
		if m.Instruction, m.Gate = (v1alpha1.Instruction{}), nil; m.awaitsRollback() {
			m.Instruction = v1alpha1.Instruction{Action: v1alpha1.ActionRollBack, Run: m.run().ID}
		}
	}
	if version, behind, _ := d.versions(); len(behind) == 0 && !d.any(member.changed) {
		status.Version = version
	}
	status.Phase, status.Message = d.describeRest()
}

func (d *decision) describeRest() (v1alpha1.GroupPhase, string) {
	history := d.status.History
	if len(history) == 0 {
		return v1alpha1.PhaseInitialized, "no member has changed"
	}
	last := history[len(history)-1]
	behind := func(m member) bool {
		return m.inRelease() && m.canary != nil && (m.target() != v1beta1.TargetPromoted || m.run() != nil) ||
			m.InProduction && (m.State == v1alpha1.MemberUndoFailed || m.hasFailed() && m.failedWatch())
	}
	switch undone := d.where(func(m member) bool { return m.State == v1alpha1.MemberUndone }); {
	case last.Outcome == v1alpha1.OutcomePromoted && len(undone) > 0:
		return v1alpha1.PhaseSucceeded,
			fmt.Sprintf("release %d %s; a person has since undone %s", last.ID, last.Reason, names(undone))
	case last.Outcome == v1alpha1.OutcomePromoted:
		return v1alpha1.PhaseSucceeded, fmt.Sprintf("release %d %s", last.ID, last.Reason)
	case last.Outcome == v1alpha1.OutcomeWithdrawn:
		return v1alpha1.PhaseSucceeded, fmt.Sprintf("release %d was withdrawn, since %s", last.ID, last.Reason)
	case !d.any(behind):
		return v1alpha1.PhaseSucceeded,
			fmt.Sprintf("every member runs what its target asks for; release %d failed before", last.ID)
	}
	message := fmt.Sprintf("release %d failed: %s", last.ID, last.Reason)
	if waiting := d.where(member.pushed); len(waiting) > 0 {
		message += "; the change to " + names(waiting) + " waits for a fix, a revert or retry"
	}
	return v1alpha1.PhaseFailed, message
}

func (m member) failedWatch() bool { return m.canary != nil && m.canary.Status.Watch.Failed() }
