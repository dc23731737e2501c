package rollout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func reportCommand(out *effects, answer v1beta1.CommandRecord) {
	out.event("Command %s from %s: %s", answer.Verb, sender(answer.Command), answer.Message)
	facts := []v1beta1.Fact{fact("Command", string(answer.Verb)), fact("Sent by", answer.By)}
	if answer.Reason != "" {
		facts = append(facts, fact("Reason", answer.Reason))
	}
	if answer.Warning != "" {
		out.warn("%s", answer.Warning)
		facts = append(facts, fact("Warning", answer.Warning))
	}
	if answer.Verb != v1beta1.VerbAbort { // its outcome has an alert of its own
		out.alert(v1beta1.SeverityInfo, capitalize(answer.Message)+".", facts...)
	}
}

func sender(command v1beta1.Command) string {
	if command.Reason == "" {
		return command.By
	}
	return fmt.Sprintf("%s (%s)", command.By, command.Reason)
}

func describeUndo(to string, wanted DirectRevision) string {
	text := "the primary goes back to revision " + to
	if wanted.Revision != to {
		text += ", stored as " + wanted.Revision + " with the current Secret data"
	}
	if text += ", with no analysis"; len(wanted.Changes) > 0 {
		text += ": " + strings.Join(wanted.Changes, "; ")
	}
	return text
}

// describeApproval says how far an approval goes.
func describeApproval(command v1beta1.Command) string {
	return cmp.Or(map[v1beta1.Hold]string{
		v1beta1.HoldWeight:    fmt.Sprintf("for %d%% of traffic", command.Step.Weight),
		v1beta1.HoldStep:      fmt.Sprintf("to go on from step %d", command.Step.Index),
		v1beta1.HoldPromotion: "for promotion",
		v1beta1.HoldEvidence:  "to go on with the evidence that it gets",
		v1beta1.HoldFreeze:    "to start in spite of the freeze",
		v1beta1.HoldWindow:    "to start outside its release windows",
		v1beta1.HoldQueue:     "to start ahead of the queue",
	}[command.Hold], "to start")
}
