package group

import (
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// countEndedRuns takes into a member's state whatever has ended since the last decision.
func (d *decision) countEndedRuns(m member) {
	if m.inOtherShard {
		return
	}
	if m.canary == nil || m.canary.UID != m.UID {
		if m.UID = ""; m.unfinished() && d.status.Release.Active() {
			d.memberFailed(m, m.Name+" was deleted, or is no longer the group's")
		}
		if m.canary == nil {
			return
		}
		m.UID, m.LastRun, m.Instruction = m.canary.UID, m.lastRun().ID, v1alpha1.Instruction{}
	}
	for _, run := range m.canary.Status.History {
		if run.ID > m.LastRun && m.inRelease() {
			d.countRun(m, run)
		}
	}
	m.LastRun = m.lastRun().ID
	switch release := d.status.Release; {
	case m.State == v1alpha1.MemberPromoted && m.failedWatch():
		d.memberFailed(m, describeWatch(m))
	case m.InProduction && m.undoesItself() && release.Active() && release.Failure == nil:
		d.memberFailed(m, m.Name+" is being taken back by itself")
	}
}

func describeWatch(m member) string {
	return m.Name + " failed its watch: " + m.canary.Status.Watch.Reason
}

func (d *decision) countRun(m member, run v1beta1.RunRecord) {
	promoted := rollout.WasPromoted(run)
	switch {
	case run.Command == v1beta1.VerbUndo, run.Command == v1beta1.ByRollbackWindow && m.InProduction:
		d.countUndo(m, run)
	case promoted && (run.Group != "" || run.Command == v1beta1.VerbPromoteFull):
		m.Revision, m.Images, m.InProduction, m.UndoneByGroup = run.Revision, run.Images, run.Revision != m.From, false
		if !m.hasFailed() { // or a person has forced its fix
			m.State, m.Message = v1alpha1.MemberPromoted, ""
		}
	case run.Group == "" || !m.unfinished():
	case run.Outcome == v1beta1.OutcomeWithdrawn:
		m.State = v1alpha1.MemberWaiting
	case run.Command == v1beta1.ByGroup:
		m.State, m.Message = v1alpha1.MemberRolledBack, ""
	default:
		d.memberFailed(m, m.Name+" was rolled back: "+run.Reason)
	}
}

// countUndo follows a run that has taken production back. One that the group did not ask for fails the release,
// unless a person sent it after that had ended.
func (d *decision) countUndo(m member, run v1beta1.RunRecord) {
	asked, watched := m.Instruction.Action == v1alpha1.ActionUndo, m.InProduction && m.canary.Status.Watch.Failed()
	switch release := d.status.Release; {
	case m.hasFailed():
	case watched && !asked:
		d.memberFailed(m, describeWatch(m))
	case release.Active() && release.Failure == nil:
		d.memberFailed(m, m.Name+" was "+run.Reason)
	default:
		m.State, m.Message = v1alpha1.MemberUndone, ""
		m.UndoneByGroup = asked && release.Failure != nil && release.Failure.Command != v1beta1.VerbUndo
	}
	m.InProduction, m.Instruction = false, v1alpha1.Instruction{}
}
