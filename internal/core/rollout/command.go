package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const commandLimit = 20

// Commands is what people have asked for.
type Commands struct {
	// Pending is the one that is yet to be answered.
	Pending *v1beta1.Command
	// Direct is set for an undo or a promote-config that applies.
	Direct *DirectRevision
	Freeze *v1beta1.Freeze
	// PromotedImages are those of the promoted revision.
	PromotedImages []string
}

// DirectRevision is a revision that the primary would be given with no analysis.
type DirectRevision struct {
	// Revision is empty while it is yet to be stored.
	Revision string
	Images   []string
	// Secrets names those of which a rotation brings new data.
	Secrets []string
	// Changes and Warnings are clauses for the sender of a command.
	Changes, Warnings []string
	// Obstacle is why it cannot be had.
	Obstacle string
}

// readCommand comes before all else, so that nothing stands in the way of an abort.
func (d *decision) readCommand() {
	status := d.status
	if status.Freeze = d.obs.Commands.Freeze.DeepCopy(); status.Freeze != nil {
		Truncate(&status.Freeze.By, nameLimit)
		Truncate(&status.Freeze.Reason, textLimit)
	}
	status.Aborting = status.Aborting && d.canary.Spec.Suspend && !d.cleanedUp()
	if command := d.obs.Commands.Pending; command != nil {
		if d.command = TruncateCommand(*command); d.command.Verb == v1beta1.VerbAbort {
			d.applyCommand()
		}
	}
}

// cleanedUp reports whether nothing is left of the last run, so that a suspension can hold again.
func (s state) cleanedUp() bool {
	status, candidate := s.status, s.obs.Candidate
	return !s.halted() && status.Drain == nil && status.Capacity == nil &&
		(candidate.Podless || candidate.Desired == 0) && s.obs.Stable.Revision == status.PromotedRevision
}

// applyCommand answers the pending command. Its effect and its acknowledgement are one write of the status,
// so a crash can neither lose nor repeat it.
func (d *decision) applyCommand() {
	if d.command == nil {
		return
	}
	answer := v1beta1.CommandRecord{Command: *d.command, Time: d.second(), Message: d.refusal(*d.command)}
	switch wanted := d.obs.Commands.Direct; {
	case answer.Message != "":
		d.out.warn("Refused %s from %s: %s", answer.Verb, answer.By, answer.Message)
	case answer.Verb == v1beta1.VerbRetry && d.obs.Group.Unknown:
		return
	case wanted != nil && wanted.Revision == "":
		d.out.storeRevision = true // the answer waits for that
		return
	default:
		answer = d.execute(answer)
		reportCommand(d.out, answer)
	}
	Truncate(&answer.Message, textLimit)
	Truncate(&answer.Warning, textLimit)
	d.status.Commands, d.command = appendLimited(d.status.Commands, answer, commandLimit), nil
}

// refuseUnusedCommand answers a command that came when the Canary was in no state to take one.
func (d *decision) refuseUnusedCommand() {
	if d.command != nil && d.refusal(*d.command) != "" {
		d.applyCommand()
	}
}

// refusal judges a command by the status as it now stands, so that a run which a newer revision
// has just withdrawn takes none.
func (s state) refusal(command v1beta1.Command) string {
	run := s.status.Run
	switch reason, p := Refusal(s.stored(), command), s.problem(v1beta1.EffectNoNewRun); {
	case !slices.Contains(Verbs, command.Verb):
		return fmt.Sprintf("%q is not a command that this version of Haldane knows", command.Verb)
	case s.placement.irreversible(s):
		return "every pod has revision " + run.Revision +
			" by now, and cannot be taken back: put the earlier template back"
	case reason != "" || run != nil && !isDirect(command.Verb):
		return reason
	case isDirect(command.Verb) && s.recreatingAfterAbort() && s.obs.Stable.Revision != s.status.PromotedRevision:
		return "the primary is about to go back from the aborted promotion: send it again in a moment"
	case isDirect(command.Verb) && s.obs.Commands.Direct == nil:
		return "the Canary changed as it arrived: send it again"
	case isDirect(command.Verb):
		return s.obs.Commands.Direct.Obstacle
	case command.Verb == v1beta1.VerbPromote: // it ends the watch
		return ""
	case s.holdsNewRuns():
		return "the Canary changed as it arrived: send it again"
	case p != nil && (command.Verb == v1beta1.VerbRetry || p.Effect != v1beta1.EffectNoNewRun):
		return p.Message
	case s.obs.Source.Revision != command.Revision:
		return fmt.Sprintf("it was meant for revision %s, and the target has changed since", command.Revision)
	default:
		return ""
	}
}

// execute carries out a command that applies, and completes its answer.
func (d *decision) execute(answer v1beta1.CommandRecord) v1beta1.CommandRecord {
	if w := d.status.Watch; answer.Verb == v1beta1.VerbPromote && d.status.Run == nil {
		d.endWatch(answer.By + " sent promote")
		answer.Accepted, answer.ActedOn, answer.Message = true, w.Run, "the watch of revision "+w.Revision+" is ended"
		return answer
	}
	if isDirect(answer.Verb) {
		answer.Warning = d.startDirectRun(answer.Command)
	} else if d.status.Run == nil {
		d.startRun()
	}
	run := d.status.Run
	if answer.Accepted, answer.ActedOn = true, run.ID; answer.Verb == v1beta1.VerbAbort {
		answer.Message = d.abort(answer.Command)
	} else {
		*run, answer.Message = d.commanded(*run, answer.Command)
	}
	return answer
}

// commanded returns a run with a command applied, and what the sender is told.
func (s state) commanded(run v1beta1.Run, command v1beta1.Command) (_ v1beta1.Run, message string) {
	switch command.Verb {
	case v1beta1.VerbUndo:
		return run, describeUndo(command.To, *s.obs.Commands.Direct)
	case v1beta1.VerbPromoteConfig:
		return run, "the primary gets the current config, as revision " + run.Revision + ", with no analysis"
	case v1beta1.VerbApprove:
		run, message = s.approved(run), "is approved "+describeApproval(command)
	case v1beta1.VerbPromote:
		run, message = s.skipped(run, command.By), "goes on to its next step"
	case v1beta1.VerbPromoteFull:
		run.Steering = v1beta1.Steering{Override: command.Verb, OverriddenBy: command.By}
		message = "is promoted with no further checks or gates, once its pods are ready"
	case v1beta1.VerbPause:
		run.Steering.PausedBy = command.By
		if message = fmt.Sprintf("%d%% of traffic", run.Weight); s.trafficEntry().selective() {
			message = describeEntry(s.trafficEntry())
		}
		message = "is paused at " + message + ", and its checks go on"
	case v1beta1.VerbResume:
		run.Steering.PausedBy, message = "", "is resumed"
	case v1beta1.VerbRetry:
		run.Steering.Approved = []v1beta1.Hold{v1beta1.HoldUndone}
		message = fmt.Sprintf("is tried again, as run %d", run.ID)
	case v1beta1.VerbAbort, v1beta1.ByRollbackWindow, v1beta1.ByGroup: // one ends the run, and the rest are never sent
	}
	return run, "revision " + run.Revision + " " + message
}

// approved lifts the hold that a run is at. To let it through a freeze is also to approve its start.
func (s state) approved(run v1beta1.Run) v1beta1.Run {
	switch steering := &run.Steering; steering.Hold {
	case "":
	case v1beta1.HoldWeight:
		steering.ApprovedWeight = run.Step.Weight
	case v1beta1.HoldStep:
		steering.ApprovedStep = run.Step.Index
	case v1beta1.HoldFreeze, v1beta1.HoldUndone, v1beta1.HoldWindow:
		steering.Approved = append(steering.Approved, steering.Hold, v1beta1.HoldStart)
	case v1beta1.HoldEvidence:
		steering.Approved, run.DueAt = append(steering.Approved, steering.Hold), s.after(0)
	default:
		steering.Approved = append(steering.Approved, steering.Hold)
	}
	return run
}

// skipped waives a run's current step: its hold, its webhooks and its round of checks.
func (s state) skipped(run v1beta1.Run, by string) v1beta1.Run {
	if run.Steering.Hold == v1beta1.HoldEvidence { // only this step is waived, and the next needs its own
		run.Steering.Hold, run.Steering.HeldSince = "", nil
	}
	if run.Steering.Hold == "" || run.Steering.Recheck {
		run.Steering.SkippedBy = by
	}
	run.Interim, run.Steering.Skip, run.Steering.Recheck = nil, !kindOf(run.Step).required, false
	return s.approved(run)
}

// abort fails the run at any step, and says what follows. Once the promotion has begun, the
// primary has to go back, and the candidate may have to cover for it: that is a failed promotion.
func (d *decision) abort(command v1beta1.Command) string {
	status, run := d.status, d.status.Run
	outcome, follows := v1beta1.OutcomeRolledBack, d.traits.words.aborted(d.state)
	if Promoting(run) {
		outcome, follows = v1beta1.OutcomePromotionFailed, "the primary goes back to revision "+status.PromotedRevision
		if d.halted() {
			follows += " once the problem that halts the Canary is mended"
		}
	}
	d.out.warn("Rolling back %s aborted by %s", d.canaryName(), command.By)
	status.FailedChecks, status.Aborting = 0, d.canary.Spec.Suspend
	d.finishRun(outcome, "aborted by "+sender(command), "Aborted by "+command.By)
	d.recordCommand(v1beta1.VerbAbort)
	return fmt.Sprintf("revision %s is aborted, and %s", run.Revision, follows)
}
