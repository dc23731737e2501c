package rollout

import (
	"cmp"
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
	bare.Spec.Analysis.Webhooks = slices.Concat(c.Hooks(v1beta1.PostRolloutHook), c.JobHooks(v1beta1.PostRolloutHook), c.Hooks(v1beta1.EventHook))
	return &bare
}

// advanceAsSteered is advance, under the terms that people have set for the run.
func (d *decision) advanceAsSteered() {
	c := d.canary
	d.canary = overridden(c, d.Status.Run)
	d.advance()
	if d.canary = c; direct(d.Status.Run) {
		d.drained() // what an earlier run left
	}
}

// direct is true for a run that goes straight to the primary, since the target does not hold its revision.
func direct(run *v1beta1.Run) bool {
	return run != nil && isDirect(run.Steering.Override)
}

// beginDirect starts a run at its promotion, and returns what its sender should be warned of.
// The revision last taken up stays so, which keeps the target from being released again.
func (d *decision) beginDirect(command v1beta1.Command) string {
	s, wanted := &d.Status, d.obs.Orders.Wanted
	warnings := slices.Clone(wanted.Warnings)
	if s.Run != nil {
		warnings = append(warnings, d.setAside(command))
	}
	s.Run = &v1beta1.Run{
		ID: d.lastRun().ID + 1, Revision: wanted.Revision, Images: wanted.Images, Unjudged: true,
		Strategy: StrategyOf(d.canary, d.obs.Route.Features), StartedAt: *d.after(0),
		Step: v1beta1.Step{Name: v1beta1.StepPromote}, StepSince: d.after(0),
		Steering: v1beta1.Steering{Override: command.Verb, OverriddenBy: command.By},
	}
	s.FailedChecks, s.Iterations, s.Checks = 0, 0, nil
	s.Capacity = cmp.Or(s.Capacity, &v1beta1.Capacity{})
	s.Capacity.Primary = max(s.Capacity.Primary, d.obs.Stable.Desired, 1)
	s.Capacity.Baseline = cmp.Or(s.Capacity.Baseline, s.Capacity.Primary)
	d.noteRequestedSize()
	d.setPhase(v1beta1.PhasePromoting)
	return strings.Join(warnings, "; ")
}

// setAside withdraws a held run for a direct one, and says what becomes of it. One that a person
// has paused must not start again by itself.
func (d *decision) setAside(command v1beta1.Command) string {
	run := d.Status.Run
	d.withdraw(fmt.Sprintf("it gave way to %s from %s", command.Verb, command.By))
	if run.Steering.PausedBy != "" {
		d.Status.TakenRevision = run.Revision
		return fmt.Sprintf("run %d, which was paused, is withdrawn: retry starts revision %s again", run.ID, run.Revision)
	}
	d.Status.TakenRevision = d.obs.Orders.Wanted.Revision // so that even a revert to the present one is released
	return fmt.Sprintf("run %d is withdrawn, and revision %s starts again afterwards, with its gates", run.ID, run.Revision)
}

// sizeAsSteered amends the intent for what commands have asked.
func (d *decision) sizeAsSteered() {
	if direct(d.Status.Run) && d.Status.Drain == nil {
		d.Intent.Candidate, d.Intent.CandidateFloor = Parked, 0
	}
	d.drainBeforeRecreating()
	d.surge()
}

// concludeSteered ends a promoted run in which a person set checks aside, and reports whether it was one.
func (d *decision) concludeSteered() bool {
	run := d.Status.Run
	d.noteUndone()
	switch steering := run.Steering; {
	case steering.Override != "":
		reason := map[v1beta1.CommandVerb]string{
			v1beta1.VerbPromoteFull:   "promoted in full by ",
			v1beta1.VerbPromoteConfig: "given the current config by ",
			v1beta1.VerbUndo:          "brought back by an undo from ",
		}[steering.Override] + steering.OverriddenBy
		d.conclude(v1beta1.OutcomeSkippedAnalysis, reason, fmt.Sprintf("Revision %s was %s.", run.Revision, reason))
		d.credit(steering.Override)
	case steering.SkippedBy != "" && !run.Unjudged:
		d.conclude(v1beta1.OutcomePromoted, "it passed its analysis, but for steps that "+steering.SkippedBy+" skipped"+d.withoutProof(),
			"Canary analysis completed successfully, promotion finished.")
	default:
		return false
	}
	return true
}

// noteUndone remembers the images that undo has taken out of production, until the target is next promoted.
func (d *decision) noteUndone() {
	s, run := &d.Status, d.Status.Run
	switch {
	case !direct(run):
		s.UndoneImages = nil
	case run.Steering.Override == v1beta1.VerbUndo:
		undone := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.UndoneImages, d.obs.Orders.PromotedImages))))
		s.UndoneImages = slices.DeleteFunc(undone, func(image string) bool { return slices.Contains(run.Images, image) })
	}
}

// bringsBackUndone is true for a run that has an undone image and no new one. A rotated Secret or
// a restart makes such a run, with nobody meaning to release that image.
func (d *decision) bringsBackUndone() bool {
	undone := func(image string) bool { return slices.Contains(d.Status.UndoneImages, image) }
	isNew := func(image string) bool { return !undone(image) && !slices.Contains(d.obs.Orders.PromotedImages, image) }
	return slices.ContainsFunc(d.Status.Run.Images, undone) && !slices.ContainsFunc(d.Status.Run.Images, isNew)
}
