package group

import (
	"fmt"
	"math"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// advance gives the members of a release that has not failed their instructions.
func (d *decision) advance() {
	release := d.status.Release
	d.addChanges()
	d.status.Message = ""
	settled := d.awaitSettled()
	if settled {
		d.dropReverted()
	}
	if release.Failure != nil {
		return
	}
	release.Alone = len(d.where(member.inRelease)) == 1 && (settled || release.Alone)
	remaining := d.where(func(m member) bool {
		return m.unfinished() && (m.obstacle() == "" || !d.approved(v1alpha1.HoldMember))
	})
	if len(remaining) == 0 {
		d.succeed()
		return
	}
	release.Stage = remaining[0].Stage
	stage := slices.DeleteFunc(remaining, func(m member) bool { return m.Stage != release.Stage })
	mayStart := settled && d.awaitAdmission(stage)
	step, promotable := readyStep(stage)
	release.Step = step
	for _, m := range d.members {
		m.Instruction = d.instruct(m, mayStart, settled && promotable)
		d.readGate(m)
	}
	d.status.HoldsSlot = d.obs.Limited && d.needsSlot()
	d.reportStage(stage)
}

// readyStep returns the step that all of a stage are ready for, and whether they could all be promoted. A member that
// has no step left holds nobody back.
func readyStep(stage []member) (step int32, promotable bool) {
	slowest, furthest := int32(math.MaxInt32), int32(0)
	for _, m := range stage {
		own, done := m.readyStep()
		if furthest = max(furthest, own); !done {
			slowest = min(slowest, own)
		}
	}
	return min(slowest, furthest), slowest == math.MaxInt32
}

// readyStep is that of the member's latest change, which has no run while an earlier one is being promoted.
func (m member) readyStep() (step int32, promotable bool) {
	if m.run() == nil || m.target() == v1beta1.TargetChanged {
		return 0, false
	}
	step, promotable = rollout.ReadyStep(m.run())
	return step, promotable && m.obstacle() == ""
}

func (d *decision) instruct(m member, mayStart, mayPromote bool) v1alpha1.Instruction {
	release, run, last := d.status.Release, m.run(), m.Instruction
	hadTurn := run != nil && last.Run == run.ID &&
		(last.Action == v1alpha1.ActionProceed || last.Action == v1alpha1.ActionAlone && release.Alone)
	switch {
	case !m.unfinished():
	case run == nil:
		if m.rejected() { // at once, or the sync that brought the fix would find it still Failed
			return v1alpha1.Instruction{Action: v1alpha1.ActionRetry, Run: m.lastRun().ID}
		}
	case m.Stage > release.Stage && m.started() && run.Steering.Override == "":
		return v1alpha1.Instruction{Action: v1alpha1.ActionRestart, Run: run.ID}
	case m.Stage != release.Stage:
	case !mayStart && !m.started() && !hadTurn:
	case release.Alone:
		return v1alpha1.Instruction{Action: v1alpha1.ActionAlone, Run: run.ID}
	case mayPromote:
		return v1alpha1.Instruction{Action: v1alpha1.ActionPromote, Run: run.ID}
	default:
		return v1alpha1.Instruction{Action: v1alpha1.ActionProceed, Run: run.ID, Step: release.Step}
	}
	return v1alpha1.Instruction{}
}

// readGate shows what a member waits for, if that is a person. An approval stays until the run has moved on.
func (d *decision) readGate(m member) {
	run, was := m.run(), m.Gate
	if m.Gate = nil; !m.unfinished() {
		return
	}
	if m.Message = truncated(m.obstacle()); run == nil {
		return
	}
	if hold := run.Steering.Hold; hold != "" && hold != v1beta1.HoldGroup && hold != v1beta1.HoldPaused {
		m.Gate = &v1alpha1.Gate{Run: run.ID, Step: run.Step, Hold: hold, Approved: true}
		m.Gate.Approved = was != nil && *was == *m.Gate
	}
	if m.heldByItself() {
		m.Message = truncated(m.canary.Status.Message)
	}
	if warning := run.Group.Warning; warning != nil {
		d.warnOnce(fmt.Sprint(m.Stage, run.Step, warning.Name), m.Name+": "+warning.Name, warning.Value)
	}
}

// heldByItself is true of a member that waits at a gate of its own, for a person or a webhook.
func (m member) heldByItself() bool {
	run := m.run()
	return run != nil && run.Steering.Hold != v1beta1.HoldGroup && rollout.Held(&m.canary.Status)
}

// reportStage sets the phase, and the message unless a wait has.
func (d *decision) reportStage(stage []member) {
	status, release := d.status, d.status.Release
	moving := func(m member) bool { return m.run() == nil || m.run().Steering.Hold == "" }
	gated := d.where(func(m member) bool { return awaitsApproval(*m.Member) })
	if release.Hold == "" && len(gated) > 0 && !slices.ContainsFunc(stage, moving) {
		release.Hold = v1alpha1.HoldApproval
	}
	begun := stageBegun(status, release.Stage) || d.any(func(m member) bool { return m.InProduction })
	if status.Phase = v1alpha1.PhaseWaiting; release.Hold == "" && begun {
		status.Phase = v1alpha1.PhaseProgressing
	}
	if status.Message == "" {
		status.Message = d.describeStage(stage)
	}
	status.Message = fmt.Sprintf("release %d, stage %d of %d: %s", release.ID, release.Stage,
		len(d.group.Spec.Stages), status.Message)
}

func (d *decision) announceStage() {
	release := d.status.Release
	if release.Active() && stageBegun(d.status, release.Stage) && !stageBegun(&d.group.Status, release.Stage) {
		stage := d.where(func(m member) bool { return m.Stage == release.Stage && m.unfinished() })
		d.event("Release %d starts stage %d, with %s", release.ID, release.Stage, names(stage))
	}
}

// stageBegun reports whether a status lets a member of a stage run.
func stageBegun(status *v1alpha1.CanaryGroupStatus, stage int32) bool {
	return slices.ContainsFunc(status.Members, func(m v1alpha1.Member) bool {
		action := m.Instruction.Action
		return m.Stage == stage &&
			(action == v1alpha1.ActionAlone || action == v1alpha1.ActionProceed || action == v1alpha1.ActionPromote)
	})
}

func (d *decision) describeStage(stage []member) string {
	release := d.status.Release
	only := func(holds func(member) bool) []member {
		return slices.DeleteFunc(slices.Clone(stage), func(m member) bool { return !holds(m) })
	}
	slowest := only(func(m member) bool {
		step, promotable := m.readyStep()
		return !promotable && step == release.Step
	})
	switch held := only(member.heldByItself); {
	case len(held) > 0:
		return names(held) + ": " + held[0].Message
	case release.Alone:
		return "releasing " + names(stage) + ", which is the only member that has changed"
	case len(slowest) == 0:
		return "promoting " + names(stage)
	case release.Step == 0:
		return "waiting for " + names(slowest) + " to start"
	default:
		return fmt.Sprintf("waiting for %s to pass step %d", names(slowest), release.Step)
	}
}
