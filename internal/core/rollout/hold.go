package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// held reports whether the run stays at its step for a person. As behind a webhook's gate, the
// analysis goes on, and the run leaves only if the last round passed. It may end the run instead.
func (d *decision) held() bool {
	run := d.Status.Run
	steering := &run.Steering
	hold := d.hold()
	d.noteWindow(hold)
	if hold == "" && (d.queued() || steering.Hold == v1beta1.HoldEvidence) { // these follow the step's own work
		return false
	}
	if hold != steering.Hold {
		steering.Hold, steering.HeldSince = hold, nil
		d.beginHold()
	}
	if steering.Hold == "" && !steering.Recheck {
		return false
	}
	d.recheck()
	if d.Status.Run == nil || steering.Hold == "" {
		return d.Status.Run == nil || steering.Recheck
	}
	if !d.awaited {
		d.Status.Message = d.holding()
	}
	d.timeHold()
	return true
}

// hold returns the first reason for which the current step waits for a person.
func (d *decision) hold() v1beta1.Hold {
	run := d.Status.Run
	if run.Steering.Override != "" || !atThreshold(run) {
		return ""
	}
	if run.Steering.PausedBy != "" {
		return v1beta1.HoldPaused
	}
	var holds []v1beta1.Hold
	if run.Step.Name == v1beta1.StepConfirmRollout && d.Status.Freeze != nil {
		holds = append(holds, v1beta1.HoldFreeze)
	}
	if run.Step.Name == v1beta1.StepConfirmRollout && d.bringsBackUndone() {
		holds = append(holds, v1beta1.HoldUndone)
	}
	if run.Step.Name == v1beta1.StepConfirmRollout && d.outsideWindows() {
		holds = append(holds, v1beta1.HoldWindow)
	}
	if gate := ManualGate(d.canary, run.Step, run.Steering.ApprovedWeight); gate != v1beta1.HoldWeight || !d.canary.Spec.SkipAnalysis {
		holds = append(holds, gate)
	}
	for _, hold := range holds {
		if !slices.Contains(run.Steering.Approved, hold) {
			return hold
		}
	}
	return ""
}

// atThreshold is true for a run that is about to be given more: pods, traffic or the primary.
func atThreshold(run *v1beta1.Run) bool {
	switch run.Step.Name {
	case v1beta1.StepConfirmRollout, v1beta1.StepConfirmIncrease, v1beta1.StepConfirmTopWeight, v1beta1.StepConfirmSwitch, v1beta1.StepConfirmPromotion:
		return true
	case v1beta1.StepShift, v1beta1.StepSwitch:
		return run.Weight < run.Step.Weight
	case v1beta1.StepMirror:
		return !run.Mirror
	default:
		return false
	}
}

// beginHold announces the hold that has just been set.
func (d *decision) beginHold() {
	run := d.Status.Run
	switch hold := run.Steering.Hold; {
	case hold == "":
		return
	case run.Step.Name == v1beta1.StepConfirmRollout:
		d.setPhase(v1beta1.PhaseWaiting)
	case hold == v1beta1.HoldPromotion:
		d.setPhase(v1beta1.PhaseWaitingPromotion)
	}
	run.GateSince = nil // a webhook that is not asked is not late
	if run.DueAt == nil && d.underAnalysis() {
		run.DueAt = d.after(d.canary.Interval())
	}
	if run.Steering.Hold == v1beta1.HoldWindow {
		d.announceWindow()
	} else if run.Steering.Hold != v1beta1.HoldPaused { // its command has said so
		d.warn("Halt %s advancement %s", d.canaryName(), d.holding())
		d.alert(v1beta1.SeverityWarn, "Canary is waiting for approval.", fact("Reason", d.holding()))
	}
}

func (d *decision) underAnalysis() bool {
	run := d.Status.Run
	return !d.canary.Spec.SkipAnalysis && (d.judged() || run.Weight > 0 || run.Mirror)
}

// recheck runs the rounds of checks behind a hold, and remembers whether the last one passed.
func (d *decision) recheck() {
	run := d.Status.Run
	if !d.underAnalysis() {
		run.Steering.Recheck = false
		return
	}
	attempt := run.Attempt
	if passed := d.judge(); run.Attempt != attempt {
		run.Steering.Recheck = !passed
	}
}

// timeHold rolls back a run that a gate of the spec has held for too long.
func (d *decision) timeHold() {
	steering := &d.Status.Run.Steering
	if steering.HeldSince == nil {
		steering.HeldSince = d.after(0)
	}
	limit := d.canary.Spec.Analysis.GateTimeout.Or(0)
	if isManualGate(steering.Hold) && limit > 0 && d.reached(steering.HeldSince.Add(limit)) {
		d.rollBack(fmt.Sprintf("no approval within %s", limit), "manual gate")
	}
}

func isManualGate(hold v1beta1.Hold) bool {
	return hold == v1beta1.HoldStart || hold == v1beta1.HoldWeight || hold == v1beta1.HoldPromotion
}

// holding says what a held run waits for.
func (d *decision) holding() string {
	s, run := &d.Status, d.Status.Run
	var text string
	switch run.Steering.Hold {
	case v1beta1.HoldPaused:
		text = fmt.Sprintf("paused by %s at %s: waiting for resume", run.Steering.PausedBy, d.exposure(run.Weight))
	case v1beta1.HoldFreeze:
		text = "waiting for approval, since " + DescribeFreeze(*s.Freeze)
	case v1beta1.HoldUndone:
		text = "waiting for approval, since this revision has an image that was undone"
	case v1beta1.HoldWindow:
		text = d.awaitedWindow()
	case v1beta1.HoldQueue:
		text = queuedMessage
	case v1beta1.HoldStart:
		text = "waiting for approval to start"
	case v1beta1.HoldWeight:
		text = fmt.Sprintf("waiting for approval to go from %d%% to %d%% of traffic", run.Weight, run.Step.Weight)
	case v1beta1.HoldPromotion:
		text = "waiting for approval to promote"
	case v1beta1.HoldEvidence:
		text = awaitingApproval + d.missingEvidence()
	}
	if s.FailedChecks > 0 {
		text += fmt.Sprintf("; %d of %d failed checks", s.FailedChecks, d.canary.Threshold())
	}
	return text
}

// DescribeFreeze words a freeze as a clause.
func DescribeFreeze(f v1beta1.Freeze) string {
	text := "the namespace is frozen"
	if f.Cluster {
		text = "the cluster is frozen"
	}
	if f.By != "" {
		text += " by " + f.By
	}
	if f.Reason != "" {
		text += " (" + f.Reason + ")"
	}
	return text
}

// lift approves the hold that the run is at. To let a run through a freeze is also to approve its start.
func (d *decision) lift() {
	run := d.Status.Run
	switch steering := &run.Steering; steering.Hold {
	case "":
	case v1beta1.HoldWeight:
		steering.ApprovedWeight = run.Step.Weight
	case v1beta1.HoldFreeze, v1beta1.HoldUndone, v1beta1.HoldWindow:
		steering.Approved = append(steering.Approved, steering.Hold, v1beta1.HoldStart)
	case v1beta1.HoldEvidence:
		steering.Approved, run.DueAt = append(steering.Approved, steering.Hold), d.after(0)
	default:
		steering.Approved = append(steering.Approved, steering.Hold)
	}
}

// scope says how far an approval goes.
func scope(command v1beta1.Command) string {
	switch command.Hold {
	case v1beta1.HoldWeight:
		return fmt.Sprintf("for %d%% of traffic", command.Step.Weight)
	case v1beta1.HoldPromotion:
		return "for promotion"
	case v1beta1.HoldEvidence:
		return "to go on with the evidence that it gets"
	case v1beta1.HoldFreeze:
		return "to start in spite of the freeze"
	case v1beta1.HoldWindow:
		return "to start outside its release windows"
	case v1beta1.HoldQueue:
		return "to start ahead of the queue"
	default:
		return "to start"
	}
}

// skip waives the current step: its hold, its webhooks and its round of checks.
func (d *decision) skip(by string) {
	run := d.Status.Run
	if run.Steering.Hold == v1beta1.HoldEvidence { // only this step is waived, and the next needs its own
		run.Steering.Hold, run.Steering.HeldSince = "", nil
	}
	if run.Steering.Hold == "" || run.Steering.Recheck {
		run.Steering.SkippedBy = by
	}
	d.lift()
	run.Interim = nil
	run.Steering.Skip, run.Steering.Recheck = skippable(run.Step), false
}

// skipped reports whether a step that was waived is done. Nobody can waive the pods.
func (d *decision) skipped() bool {
	return d.Status.Run.Step.Name == v1beta1.StepConfirmRollout || d.awaitCandidate(d.candidateFloor())
}
