package sim

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// operator is the person who sends commands. They go by the status, as the plugin does.
const operator = "operator"

var frozen = model.Key{Resource: "leases", Name: freeze.Name}

func drawManualGates(r *rand.Rand, s spec) *v1beta1.ManualGates {
	if r.IntN(5) > 0 {
		return nil
	}
	gates := &v1beta1.ManualGates{BeforeStart: r.IntN(2) == 0, BeforePromotion: r.IntN(2) == 0}
	if s.weighted && r.IntN(2) == 0 {
		gates.AtWeights = []int32{int32(pick(r, 0, s.ladder[0], s.ladder[0]+1))}
	}
	return gates
}

// readCanary returns the Canary as the operator reads it, or nil.
func (a *app) readCanary() *v1beta1.Canary {
	o := a.API.Get(a.key(model.Canaries, ""))
	if o == nil {
		return nil
	}
	text := model.At[string](o.Fields, "metadata", "annotations", v1beta1.CommandAnnotation)
	return &v1beta1.Canary{
		ObjectMeta: metav1.ObjectMeta{
			UID: types.UID(o.UID), Annotations: map[string]string{v1beta1.CommandAnnotation: text},
		},
		Status: a.status,
	}
}

// sendAny sends a command that mostly applies. Some come after a new push, and some are followed at once by another.
func (a *app) sendAny() bool {
	c := a.readCanary()
	if c == nil {
		return false
	}
	verbs := slices.DeleteFunc(slices.Clone(rollout.Verbs),
		func(verb v1beta1.CommandVerb) bool { return rollout.Refusal(c, rollout.NewCommand(c, verb)) != "" })
	if len(verbs) == 0 || a.Rand.IntN(8) == 0 {
		verbs = rollout.Verbs
	}
	command := rollout.NewCommand(c, pick(a.Rand, verbs...))
	switch a.Rand.IntN(6) {
	case 0:
		a.pushAgain()
		a.After(a.Between(0, pick(a.Rand, 50*time.Millisecond, 8*time.Second)), func() { a.send(command) })
	case 1:
		a.send(command)
		a.send(rollout.NewCommand(c, pick(a.Rand, rollout.Verbs...)))
	default:
		a.send(command)
	}
	return true
}

// send fills the Canary's one slot once that is free. An abort does not wait.
func (a *app) send(command v1beta1.Command) {
	c := a.readCanary()
	if c == nil || c.UID != command.UID || a.deletedAt > 0 {
		return
	}
	command.ID, command.By = c.LastCommandID()+1, operator
	if pending, _ := c.PendingCommand(); pending != nil {
		if command.Verb != v1beta1.VerbAbort {
			a.After(200*time.Millisecond, func() { a.send(command) })
			return
		}
		command.ID = pending.ID + 1
	}
	a.Logf(operator, "sends %+v", command)
	a.sent, a.sentAt = append(a.sent, command), a.Now()
	a.annotate(command)
}

func (a *app) annotate(command v1beta1.Command) {
	text, _ := json.Marshal(command) // it is plain data
	a.API.Patch(operator, a.key(model.Canaries, ""),
		model.Nest(string(text), "metadata", "annotations", v1beta1.CommandAnnotation))
}

// replayCommand is a GitOps sync of a manifest that was exported with an old command in it.
func (a *app) replayCommand() bool {
	c := a.readCanary()
	if c == nil {
		return false
	}
	if pending, _ := c.PendingCommand(); pending == nil && len(a.sent) > 0 {
		a.annotate(pick(a.Rand, a.sent...))
	}
	return true
}

func (a *app) freeze() bool {
	if a.frozenAt > 0 {
		return false
	}
	a.frozenAt = a.Now()
	a.API.Patch(operator, frozen, manifest(frozen.Name, jsonObject{"spec": jsonObject{"holderIdentity": operator}}))
	a.After(a.Between(time.Second, 30*time.Second), func() {
		a.frozenAt = 0
		a.API.Delete(operator, frozen)
	})
	return true
}

// approveLater lifts a hold a while after seeing it, by when the run may be another.
func (a *app) approveLater() {
	run := a.status.Run
	if run == nil || run.Steering.Hold == "" || a.approval.Pending() || a.leavesHold(run.Steering.Hold) {
		return
	}
	verb := v1beta1.VerbApprove
	if run.Steering.PausedBy != "" {
		verb = v1beta1.VerbResume
	}
	command, delay := rollout.NewCommand(a.readCanary(), verb), a.Between(200*time.Millisecond, gateTimeout-time.Second)
	if a.repairing && a.spec.timedGates { // two slow answers in a row would outlast the gate
		delay /= 4
	}
	a.approval = a.After(delay, func() {
		if c := a.readCanary(); c != nil {
			if pending, _ := c.PendingCommand(); pending == nil {
				a.send(command)
			}
		}
	})
}
