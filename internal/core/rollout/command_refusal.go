package rollout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Verbs lists every command.
var Verbs = []v1beta1.CommandVerb{
	v1beta1.VerbApprove, v1beta1.VerbPromote, v1beta1.VerbPromoteFull, v1beta1.VerbPause, v1beta1.VerbResume,
	v1beta1.VerbAbort, v1beta1.VerbRetry, v1beta1.VerbUndo, v1beta1.VerbPromoteConfig,
}

// NewCommand returns a command that is meant for the state that c is in. It lacks its id and sender.
func NewCommand(c *v1beta1.Canary, verb v1beta1.CommandVerb) v1beta1.Command {
	s := &c.Status
	command := v1beta1.Command{UID: c.UID, Verb: verb, Revision: s.TakenRevision}
	if n := len(s.History); n > 0 {
		command.Run = s.History[n-1].ID
	}
	if s.Run != nil {
		command.Run, command.Revision = s.Run.ID, s.Run.Revision
	}
	switch {
	case s.Run != nil && (verb == v1beta1.VerbApprove || verb == v1beta1.VerbPromote):
		command.Step, command.Hold = s.Run.Step, s.Run.Steering.Hold
	case verb == v1beta1.VerbUndo:
		command.Revision, command.To = s.PromotedRevision, s.PreviousRevision
	case verb == v1beta1.VerbPromoteConfig:
		command.Revision = s.PromotedRevision
	}
	return command
}

// Refusal returns why a command does not apply to c, or nothing if it does as far as c can tell.
// Senders ask it to fail early, and the controller asks it again.
func Refusal(c *v1beta1.Canary, command v1beta1.Command) string {
	s := &c.Status
	switch {
	case c.DeletionTimestamp != nil:
		return "the Canary is being deleted"
	case s.PromotedRevision == "":
		return "the Canary is not initialized yet"
	case c.Spec.Suspend && command.Verb != v1beta1.VerbAbort:
		return "the Canary is suspended: clear spec.suspend first"
	}
	for _, p := range s.Problems {
		if p.Effect == v1beta1.EffectHalt && command.Verb != v1beta1.VerbAbort {
			return p.Message
		}
	}
	kind, _, _ := strings.Cut(s.Target, "/")
	if reason := unsupportedCommands[kind][command.Verb]; reason != "" {
		return reason
	}
	if s.Run == nil || isDirect(command.Verb) && onHold(s.Run) {
		return cmp.Or(outdated(c, command), refusalAtRest(s, command))
	}
	return cmp.Or(outdated(c, command), refusalInRun(c, command.Verb))
}

// outdated says how the state has moved on from the one that a command was meant for.
func outdated(c *v1beta1.Canary, command v1beta1.Command) string {
	now := NewCommand(c, command.Verb)
	switch {
	case command.Run != now.Run || command.Revision != now.Revision:
		return fmt.Sprintf("it was meant for run %d and revision %s, and the Canary has moved on: "+
			"look at its status again", command.Run, command.Revision)
	case now.Step.Name != "" && (command.Step != now.Step || command.Hold != now.Hold):
		return fmt.Sprintf("run %d has moved on from the step that it was meant for: look at its status again", now.Run)
	default:
		return ""
	}
}

func refusalAtRest(s *v1beta1.CanaryStatus, command v1beta1.Command) string {
	watching := s.Watch != nil && s.Watch.State == v1beta1.WatchRunning
	switch verb := command.Verb; {
	case watching && verb == v1beta1.VerbPromote:
		return ""
	case watching && verb == v1beta1.VerbAbort:
		return fmt.Sprintf("revision %s is already in production, and is being watched: use undo", s.Watch.Revision)
	case s.Watch.Open() && !watching && verb != v1beta1.VerbUndo:
		return fmt.Sprintf("revision %s has failed its watch, and is about to be undone", s.Watch.Revision)
	}
	switch command.Verb {
	case v1beta1.VerbRetry, v1beta1.VerbPromoteFull:
		if s.TakenRevision == s.PromotedRevision {
			return "no run is under way, and the target is the promoted revision"
		}
	case v1beta1.VerbUndo:
		if command.To == "" {
			return "no revision was promoted before this one with another template or other ConfigMaps: " +
				"name one with --to-revision"
		}
		if command.To == s.PromotedRevision {
			return fmt.Sprintf("the primary already runs revision %s", command.To)
		}
	case v1beta1.VerbPromoteConfig:
	default:
		return "no run is under way"
	}
	return ""
}

func refusalInRun(c *v1beta1.Canary, verb v1beta1.CommandVerb) string {
	run := c.Status.Run
	switch steering := run.Steering; {
	case verb == v1beta1.VerbAbort:
	case verb == v1beta1.VerbRetry || isDirect(verb):
		return fmt.Sprintf("run %d is under way: abort it, or let it end", run.ID)
	case steering.Override != "" || !before(run.Step, v1beta1.StepCover):
		return fmt.Sprintf("revision %s is already being promoted: only abort applies", run.Revision)
	case verb == v1beta1.VerbPromoteFull:
	case verb == v1beta1.VerbResume:
		if steering.PausedBy == "" {
			return fmt.Sprintf("run %d is not paused", run.ID)
		}
	case steering.PausedBy != "":
		return fmt.Sprintf("run %d was paused by %s, and waits for resume", run.ID, steering.PausedBy)
	case verb != v1beta1.VerbPause && steering.Hold == v1beta1.HoldGroup && c.Status.Group != nil:
		return fmt.Sprintf("run %d waits for its group: see the status of group/%s, or use promote --full",
			run.ID, c.Status.Group.Name)
	case verb == v1beta1.VerbApprove && steering.Hold == "" && run.Gate != "":
		return fmt.Sprintf("run %d waits for a webhook, and not for a manual gate: promote overrules the webhook",
			run.ID)
	case verb == v1beta1.VerbApprove && steering.Hold == "":
		return fmt.Sprintf("run %d is not waiting for approval", run.ID)
	case verb == v1beta1.VerbPromote && run.StepBack != nil:
		return fmt.Sprintf("run %d has stepped back: let it resume, or use promote --full or abort", run.ID)
	case verb == v1beta1.VerbPromote && run.Step.Name == v1beta1.StepPreStart:
		return fmt.Sprintf("run %d waits for a pre-start Job, which cannot be skipped", run.ID)
	case verb == v1beta1.VerbPromote && steering.Hold == "" && kindOf(run.Step).required:
		return fmt.Sprintf("run %d waits for pods or a route, which cannot be skipped", run.ID)
	}
	return ""
}

// onHold is true for a run that waits for a person, a gate, a window or a slot, and so may wait for days.
func onHold(run *v1beta1.Run) bool {
	waits := run.Steering.Hold != "" || run.Steering.PausedBy != "" || run.Gate != ""
	return waits && run.Steering.Override == "" && before(run.Step, v1beta1.StepCover)
}
