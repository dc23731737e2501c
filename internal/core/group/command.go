package group

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

const commandLimit = 20

// applyCommand answers the pending command, and reports whether it was carried out. Its effect and its
// acknowledgement are one write of the status, so a crash can neither lose nor repeat it.
func (d *decision) applyCommand() bool {
	pending, err := d.group.PendingCommand()
	if err != nil {
		d.status.Problems = append(d.status.Problems, problem.Notice("InvalidCommand", "the annotation %s is ignored: "+
			"%v: remove it, or send a command with kubectl haldane", v1beta1.CommandAnnotation, err))
	}
	if pending == nil {
		return false
	}
	now := *d.group
	now.Status = *d.status
	answer := v1beta1.CommandRecord{Command: *rollout.TruncateCommand(*pending), Time: d.second()}
	if answer.Message = Refusal(&now, answer.Command); answer.Message != "" {
		d.warn("Refused %s from %s: %s", answer.Verb, answer.By, answer.Message)
	} else {
		answer.Accepted, answer.Message = true, d.execute(answer.Command)
		answer.ActedOn = d.status.Release.ID
		d.event("%s sent %s: %s", answer.By, answer.Verb, answer.Message)
	}
	d.status.Commands = appendLimited(d.status.Commands, answer, commandLimit)
	return answer.Accepted
}

// execute carries out a command that applies, and returns what its sender is told.
func (d *decision) execute(command v1beta1.Command) string {
	release, sender := d.status.Release, command.By
	if command.Reason != "" {
		sender += " (" + command.Reason + ")"
	}
	switch command.Verb {
	case v1beta1.VerbAbort:
		d.fail(v1alpha1.Failure{Reason: "aborted by " + sender, Command: command.Verb, Undo: d.undoesOnFailure()})
		return fmt.Sprintf("release %d is aborted", release.ID)
	case v1beta1.VerbUndo:
		promoted := d.where(func(m member) bool { return m.InProduction })
		for _, m := range promoted {
			m.State, m.Message = v1alpha1.MemberPromoted, ""
		}
		d.fail(v1alpha1.Failure{Reason: "undone by " + sender, Command: command.Verb, Undo: true})
		slices.Reverse(promoted)
		return fmt.Sprintf("release %d is being undone, the last stage first: %s", release.ID, names(promoted))
	case v1beta1.VerbRetry:
		again := d.where(func(m member) bool { return m.inRelease() && m.rejected() })
		for _, m := range again {
			m.UndoneByGroup = true // as with a Canary's retry, that is the approval
		}
		d.beginRelease(again)
		return fmt.Sprintf("release %d is tried again, as release %d", release.ID, d.status.Release.ID)
	default:
		return d.approve()
	}
}

func (d *decision) approve() string {
	release := d.status.Release
	if release.Hold != "" && release.Hold != v1alpha1.HoldApproval {
		release.Approved = append(release.Approved, release.Hold)
		return fmt.Sprintf("release %d is approved, past the hold %s", release.ID, release.Hold)
	}
	gated := d.where(func(m member) bool { return awaitsApproval(*m.Member) })
	for _, m := range gated {
		m.Gate.Approved = true
	}
	return fmt.Sprintf("release %d is approved for %s", release.ID, names(gated))
}
