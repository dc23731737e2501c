package rollout

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// rollBackForGroup is an abort, so neither a suspension nor a halt stands in its way.
func (d *decision) rollBackForGroup() {
	if d.instruction().Action != v1alpha1.ActionRollBack || d.deleted() || d.placement.irreversible(d.state) {
		return
	}
	group, outcome := "CanaryGroup "+d.status.Group.Name, v1beta1.OutcomeRolledBack
	if Promoting(d.status.Run) {
		outcome = v1beta1.OutcomePromotionFailed
	}
	reason := group + " was taken back"
	if failure := d.obs.Group.release().Failure; failure != nil {
		reason = because(reason, failure.Reason)
	}
	d.out.warn("Rolling back %s since %s", d.canaryName(), reason)
	d.status.FailedChecks, d.status.Aborting = 0, d.canary.Spec.Suspend
	d.finishRun(outcome, reason, "Rolled back with "+group)
	d.recordCommand(v1beta1.ByGroup)
}

// followGroup carries out the other instructions that start or end a run, and an approval that the group was sent.
func (d *decision) followGroup() {
	run, member := d.status.Run, d.obs.Group.Member
	switch asked := member.Instruction; {
	case d.obs.Group.awaitsUndo(d.status):
		d.undoForGroup()
	case d.instruction().Action == v1alpha1.ActionRestart && before(run.Step, v1beta1.StepCover):
		d.withdraw("an earlier stage of CanaryGroup " + d.status.Group.Name + " has changed")
	case run == nil:
		if asked.Action == v1alpha1.ActionRetry && asked.Run == d.lastRun().ID && d.canRetry() {
			d.startRun()
		}
	case member.Gate != nil &&
		*member.Gate == v1alpha1.Gate{Run: run.ID, Step: run.Step, Hold: run.Steering.Hold, Approved: true}:
		*run = d.approved(*run)
	}
}

func (s state) canRetry() bool {
	source := s.obs.Source.Revision
	return source == s.status.TakenRevision && source != s.status.PromotedRevision && !s.status.Aborting &&
		!s.holdsNewRuns() && s.problem(v1beta1.EffectNoNewRun) == nil
}

// awaitsUndo is true while the group asks for an undo that a status has yet to answer.
func (g Group) awaitsUndo(status *v1beta1.CanaryStatus) bool {
	asked := g.Member.Instruction
	return asked.Action == v1alpha1.ActionUndo && status.Group != nil && asked.ID > status.Group.LastUndo
}

// Undo returns the undo that the group asks of c, once nothing of c's own comes first.
func (g Group) Undo(c *v1beta1.Canary) *v1beta1.Command {
	if !g.awaitsUndo(&c.Status) || c.Status.Run != nil || WatchUndo(c) != nil {
		return nil
	}
	command := NewCommand(c, v1beta1.VerbUndo)
	command.To, command.By = g.Member.From, sentByGroup(g.Object.Name)
	return &command
}

func sentByGroup(name string) string { return "CanaryGroup " + name }

// undoForGroup starts that undo, or says why it cannot. A run that is in its way starts again afterwards.
func (d *decision) undoForGroup() {
	if run := d.status.Run; run != nil {
		if !Promoting(run) {
			d.withdraw(fmt.Sprintf("it gave way to an undo from CanaryGroup %s", d.status.Group.Name))
		}
		return
	}
	command := d.obs.Group.Undo(d.canary)
	if command == nil || WatchUndo(d.stored()) != nil || d.recreatingAfterAbort() && !d.stableRunsPromoted() {
		return
	}
	if started, refusal := d.startUndo(*command); started || refusal != "" {
		Truncate(&refusal, textLimit)
		d.status.Group.LastUndo, d.status.Group.UndoRefusal = d.obs.Group.Member.Instruction.ID, refusal
	}
}
