package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// overridden returns c as it applies to a run: with no checks and no gates, if a person has waived them.
func overridden(c *v1beta1.Canary, run *v1beta1.Run) *v1beta1.Canary {
	if run == nil || run.Steering.Override == "" {
		return c
	}
	bare := *c
	bare.Spec.SkipAnalysis, bare.Spec.Analysis.ManualGates = true, nil
	bare.Spec.Analysis.Steps = slices.Clone(c.Spec.Analysis.Steps) // the run may still have the traffic of one
	for i := range bare.Spec.Analysis.Steps {
		step := &bare.Spec.Analysis.Steps[i]
		step.Approve, step.Webhooks = false, nil
	}
	bare.Spec.Analysis.Webhooks = slices.Concat(c.Hooks(v1beta1.PostRolloutHook), c.JobHooks(v1beta1.PostRolloutHook),
		c.Hooks(v1beta1.EventHook))
	if run.Steering.Override == v1beta1.VerbPromoteFull { // its revision may never have run
		bare.Spec.Analysis.Webhooks = append(bare.Spec.Analysis.Webhooks, c.JobHooks(v1beta1.PreStartHook)...)
	}
	return &bare
}

// skipsAnalysis is true if the spec or a person has waived the run's checks.
func (s state) skipsAnalysis() bool {
	return s.canary.Spec.SkipAnalysis || s.status.Run.Steering.Override != ""
}

// direct is true for a run that goes straight to the primary, since the target does not hold its revision.
func direct(run *v1beta1.Run) bool { return run != nil && isDirect(run.Steering.Override) }

// isDirect is true for a command that gives the primary a revision which the target does not hold.
func isDirect(verb v1beta1.CommandVerb) bool {
	return verb == v1beta1.VerbUndo || verb == v1beta1.VerbPromoteConfig
}

// startDirectRun starts a run at its promotion, and returns what its sender should be warned of.
// The last revision that was tried stays so, which keeps the target from being released again.
func (d *decision) startDirectRun(command v1beta1.Command) string {
	wanted := d.obs.Commands.Direct
	warnings := slices.Clone(wanted.Warnings)
	if d.status.Run != nil {
		warnings = append(warnings, d.withdrawFor(command))
	}
	d.endWatch(fmt.Sprintf("%s sent %s", command.By, command.Verb))
	if command.Verb == v1beta1.VerbUndo {
		d.status.EarlierRevisions = d.earlierAtUndo(command.To)
	}
	run := d.newRun(wanted.Revision, wanted.Images, v1beta1.StepPromote)
	run.Unjudged, run.StepSince = true, d.after(0)
	run.Steering = v1beta1.Steering{Override: command.Verb, OverriddenBy: command.By}
	d.status.Capacity = d.baselineCapacity()
	d.syncRequestedReplicas()
	d.setPhase(v1beta1.PhasePromoting)
	return strings.Join(warnings, "; ")
}

// startUndo starts an undo that no person has sent. If it returns nothing, a later decision is to try again.
func (d *decision) startUndo(command v1beta1.Command) (started bool, refusal string) {
	switch wanted := d.obs.Commands.Direct; {
	case d.obs.Commands.Pending != nil: // the observation is not about it yet
	case Refusal(d.stored(), command) != "":
		return false, Refusal(d.stored(), command)
	case Refusal(d.canary, command) != "": // nor is it while the stored status has a halt that is over
	case wanted == nil:
		return false, "the target cannot be read"
	case wanted.Obstacle != "":
		return false, wanted.Obstacle
	case wanted.Revision == "":
		d.out.storeRevision = true
	default:
		d.out.event("Undoing revision %s of %s: %s", d.status.PromotedRevision, d.targetName(),
			describeUndo(command.To, *wanted))
		if warning := d.startDirectRun(command); warning != "" {
			d.out.warn("%s", warning)
		}
		return true, ""
	}
	return false, ""
}

// withdrawFor withdraws a held run for a direct one, and says what becomes of it. One that a person
// has paused must not start again by itself.
func (d *decision) withdrawFor(command v1beta1.Command) string {
	run := d.status.Run
	d.withdraw(fmt.Sprintf("it gave way to %s from %s", command.Verb, command.By))
	if run.Steering.PausedBy != "" {
		d.status.TakenRevision = run.Revision
		return fmt.Sprintf("run %d, which was paused, is withdrawn: retry starts revision %s again", run.ID,
			run.Revision)
	}
	d.status.TakenRevision = d.obs.Commands.Direct.Revision // so that even a revert to the present one is released
	return fmt.Sprintf("run %d is withdrawn, and revision %s starts again afterwards, with its gates", run.ID,
		run.Revision)
}

// undoneImages returns, at a promotion, the images that undo has taken out of production since the target's last.
func (s state) undoneImages() []string {
	switch run := s.status.Run; {
	case !direct(run):
		return nil
	case run.Steering.Override == v1beta1.VerbUndo:
		undone := slices.Concat(s.status.UndoneImages, s.obs.Commands.PromotedImages)
		slices.Sort(undone)
		return slices.DeleteFunc(slices.Compact(undone),
			func(image string) bool { return slices.Contains(run.Images, image) })
	default:
		return s.status.UndoneImages
	}
}

// bringsBackUndoneImage is true for a run that has an undone image and no new one. A rotated Secret or
// a restart makes such a run, with nobody meaning to release that image.
func (s state) bringsBackUndoneImage() bool {
	undone := func(image string) bool { return slices.Contains(s.status.UndoneImages, image) }
	isNew := func(image string) bool {
		return !undone(image) && !slices.Contains(s.obs.Commands.PromotedImages, image)
	}
	return slices.ContainsFunc(s.status.Run.Images, undone) && !slices.ContainsFunc(s.status.Run.Images, isNew)
}
