package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const commandLimit = 20

// Orders is what people have asked for.
type Orders struct {
	// Command is the one that is yet to be answered.
	Command *v1beta1.Command
	// Wanted is set for an undo or a promote-config that applies.
	Wanted *Wanted
	Freeze *v1beta1.Freeze
	// PromotedImages are those of the promoted revision.
	PromotedImages []string
}

// Wanted is a revision that the primary would be given with no analysis.
type Wanted struct {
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

// hearOrders comes before all else, so that nothing stands in the way of an abort.
func (d *decision) hearOrders() {
	s := &d.Status
	if s.Freeze = d.obs.Orders.Freeze.DeepCopy(); s.Freeze != nil {
		clip(&s.Freeze.By, nameLimit)
		clip(&s.Freeze.Reason, textLimit)
	}
	if command := d.obs.Orders.Command; command != nil {
		d.obs.Orders.Command = bounded(*command)
	}
	s.Aborting = s.Aborting && d.canary.Spec.Suspend && !d.backAtRest()
	if command := d.obs.Orders.Command; command != nil && command.Verb == v1beta1.VerbAbort {
		d.obey()
	}
}

// obey answers the pending command. Its effect and its acknowledgement are one write of the status,
// so a crash can neither lose nor repeat it.
func (d *decision) obey() {
	command := d.obs.Orders.Command
	if command == nil {
		return
	}
	answer := v1beta1.CommandRecord{Command: *command, Time: metav1.NewTime(d.now.Truncate(time.Second))}
	if answer.Message = d.refusal(*command); answer.Message != "" {
		d.warn("Refused %s from %s: %s", command.Verb, command.By, answer.Message)
		d.acknowledge(answer)
		return
	}
	if wanted := d.obs.Orders.Wanted; wanted != nil && wanted.Revision == "" {
		d.Intent.Admit = true // the answer waits for that
		return
	}
	answer.Accepted = true
	d.carryOut(&answer)
	d.event("%s: %s", sent(*command), answer.Message)
	facts := []v1beta1.Fact{fact("Command", string(command.Verb)), fact("Sent by", command.By)}
	if command.Reason != "" {
		facts = append(facts, fact("Reason", command.Reason))
	}
	if answer.Warning != "" {
		d.warn("%s", answer.Warning)
		facts = append(facts, fact("Warning", answer.Warning))
	}
	if command.Verb != v1beta1.VerbAbort { // its outcome has an alert of its own
		d.alert(v1beta1.SeverityInfo, strings.ToUpper(answer.Message[:1])+answer.Message[1:]+".", facts...)
	}
	d.acknowledge(answer)
}

// refuseRest answers a command that no part of the decision could hear.
func (d *decision) refuseRest() {
	if command := d.obs.Orders.Command; command != nil && d.refusal(*command) != "" {
		d.obey()
	}
}

// refusal judges a command by the status as it now stands, so that a run which a newer revision
// has just withdrawn hears none.
func (d *decision) refusal(command v1beta1.Command) string {
	now := *d.canary
	now.Status = d.Status
	if !slices.Contains(Verbs, command.Verb) {
		return fmt.Sprintf("%q is not a command that this version of Haldane knows", command.Verb)
	}
	if d.pastReturn() {
		return fmt.Sprintf("every pod has revision %s by now, and cannot be taken back: put the earlier template back", d.Status.Run.Revision)
	}
	if reason := Refusal(&now, command); reason != "" || d.Status.Run != nil && !isDirect(command.Verb) {
		return reason
	}
	if isDirect(command.Verb) && d.recreatingAfterAbort() && d.obs.Stable.Revision != d.Status.PromotedRevision {
		return "the primary is about to go back from the aborted promotion: send it again in a moment"
	}
	if isDirect(command.Verb) {
		return cmp.Or(d.obs.Orders.Wanted, &Wanted{Obstacle: "the Canary changed as it arrived: send it again"}).Obstacle
	}
	if p := d.problem(v1beta1.EffectNoNewRun); p != nil && (command.Verb == v1beta1.VerbRetry || p.Effect != v1beta1.EffectNoNewRun) {
		return p.Message
	}
	if d.obs.Source.Revision != command.Revision {
		return fmt.Sprintf("it was meant for revision %s, and the target has changed since", command.Revision)
	}
	return ""
}

func (d *decision) carryOut(answer *v1beta1.CommandRecord) {
	s, command := &d.Status, answer.Command
	switch {
	case isDirect(command.Verb):
		answer.Warning = d.beginDirect(command)
	case s.Run == nil:
		d.begin()
	}
	run := s.Run
	answer.ActedOn = run.ID
	switch command.Verb {
	case v1beta1.VerbAbort:
		answer.Message = d.abort(command)
	case v1beta1.VerbApprove:
		d.lift()
		answer.Message = fmt.Sprintf("revision %s is approved %s", run.Revision, scope(command))
	case v1beta1.VerbPromote:
		d.skip(command.By)
		answer.Message = fmt.Sprintf("revision %s goes on to its next step", run.Revision)
	case v1beta1.VerbPromoteFull:
		run.Steering = v1beta1.Steering{Override: command.Verb, OverriddenBy: command.By}
		answer.Message = fmt.Sprintf("revision %s is promoted with no further checks or gates, once its pods are ready", run.Revision)
	case v1beta1.VerbPause:
		run.Steering.PausedBy = command.By
		answer.Message = fmt.Sprintf("revision %s is paused at %d%% of traffic, and its checks go on", run.Revision, run.Weight)
	case v1beta1.VerbResume:
		run.Steering.PausedBy = ""
		answer.Message = fmt.Sprintf("revision %s is resumed", run.Revision)
	case v1beta1.VerbRetry:
		run.Steering.Approved = []v1beta1.Hold{v1beta1.HoldUndone}
		answer.Message = fmt.Sprintf("revision %s is tried again, as run %d", run.Revision, run.ID)
	case v1beta1.VerbUndo:
		answer.Message = describeUndo(command.To, *d.obs.Orders.Wanted)
	case v1beta1.VerbPromoteConfig:
		answer.Message = fmt.Sprintf("the primary gets the current config, as revision %s, with no analysis", run.Revision)
	}
}

func describeUndo(to string, wanted Wanted) string {
	text := "the primary goes back to revision " + to
	if wanted.Revision != to {
		text += ", stored as " + wanted.Revision + " with the current Secret data"
	}
	if text += ", with no analysis"; len(wanted.Changes) > 0 {
		text += ": " + strings.Join(wanted.Changes, "; ")
	}
	return text
}

func (d *decision) acknowledge(answer v1beta1.CommandRecord) {
	s := &d.Status
	clip(&answer.Message, textLimit)
	clip(&answer.Warning, textLimit)
	s.Commands = append(s.Commands[max(0, len(s.Commands)+1-commandLimit):], answer)
	d.obs.Orders.Command = nil
}

// bounded cuts a command's texts to length, since the status repeats them.
func bounded(command v1beta1.Command) *v1beta1.Command {
	command.By = cmp.Or(command.By, "unknown")
	for _, name := range []*string{&command.By, &command.Revision, &command.To, (*string)(&command.Verb), (*string)(&command.Hold), (*string)(&command.Step.Name)} {
		clip(name, nameLimit)
	}
	clip(&command.Reason, 2*nameLimit)
	return &command
}

// sent words a command for an Event.
func sent(command v1beta1.Command) string {
	return fmt.Sprintf("Command %s from %s", command.Verb, sender(command))
}

func sender(command v1beta1.Command) string {
	if command.Reason == "" {
		return command.By
	}
	return fmt.Sprintf("%s (%s)", command.By, command.Reason)
}
