package sim

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	groups "github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// groupCommands is what the operator has sent to the present group.
type groupCommands struct {
	sent     []groupCommand
	answered int64
	approval *model.Timer
}

// groupCommand is a command, with the members as its sender saw them.
type groupCommand struct {
	v1beta1.Command
	seen []v1alpha1.Member
}

// read returns the group as the operator reads it, or nil.
func (g *group) read() *v1alpha1.CanaryGroup {
	o := g.API.Get(shop)
	if o == nil {
		return nil
	}
	text := model.At[string](o.Fields, "metadata", "annotations", v1beta1.CommandAnnotation)
	return &v1alpha1.CanaryGroup{
		ObjectMeta: metav1.ObjectMeta{
			UID: types.UID(o.UID), Annotations: map[string]string{v1beta1.CommandAnnotation: text},
		},
		Status: g.status,
	}
}

func (g *group) newCommand(verb v1beta1.CommandVerb) groupCommand {
	return groupCommand{groups.NewCommand(g.read(), verb), g.status.Members}
}

// sendAny sends a command that mostly applies. Some come late.
func (g *group) sendAny() bool {
	read := g.read()
	if read == nil {
		return false
	}
	verbs := slices.DeleteFunc(slices.Clone(groups.Verbs),
		func(verb v1beta1.CommandVerb) bool { return groups.Refusal(read, groups.NewCommand(read, verb)) != "" })
	if len(verbs) == 0 || g.Rand.IntN(8) == 0 {
		verbs = groups.Verbs
	}
	command := g.newCommand(pick(g.Rand, verbs...))
	g.After(pick(g.Rand, 0, 0, 0, 3*time.Second), func() { g.send(command) })
	return true
}

// send fills the group's one slot once that is free.
func (g *group) send(command groupCommand) {
	read := g.read()
	if read == nil || read.UID != command.UID {
		return
	}
	if pending, _ := read.PendingCommand(); pending != nil {
		g.After(200*time.Millisecond, func() { g.send(command) })
		return
	}
	command.ID, command.By = v1beta1.LastCommandID(g.status.Commands)+1, operator
	g.Logf(operator, "sends the group %+v", command.Command)
	g.sent = append(g.sent, command)
	text, _ := json.Marshal(command.Command) // it is plain data
	g.API.Patch(operator, shop, model.Nest(string(text), "metadata", "annotations", v1beta1.CommandAnnotation))
}

// abortIfPolling ends a run that a failed release has held for long. It would ask its rollback hooks for as long as it
// waits, like a run at any gate, so the cluster would never come to rest.
func (g *group) abortIfPolling(a *app) {
	run := a.status.Run
	if run == nil || run.Steering.Hold != v1beta1.HoldGroup || run.RollbackAskedAt == nil || a.member.abort.Pending() {
		return
	}
	command := rollout.NewCommand(a.readCanary(), v1beta1.VerbAbort)
	if g.status.Phase == v1alpha1.PhaseFailed && g.Now() > a.runSince+20*time.Second && !a.abortWaits() {
		a.member.abort, g.disturbed = g.After(0, func() { a.send(command) }), true
	}
}

// approveLater approves half of the members' gates through the group, and now and then a hold that would end by
// itself. The operator also approves each gate on its member, so either may come first.
func (g *group) approveLater(old *v1alpha1.Release) {
	release := g.status.Release
	if !release.Active() || release.Hold == "" || old != nil && old.Hold == release.Hold || g.approval.Pending() {
		return
	}
	if release.Hold == v1alpha1.HoldApproval && g.Rand.IntN(2) == 0 || len(g.faults) > 0 && g.Rand.IntN(8) == 0 {
		command := g.newCommand(v1beta1.VerbApprove)
		g.disturbed = g.disturbed || release.Hold != v1alpha1.HoldApproval
		g.approval = g.After(g.Between(100*time.Millisecond, time.Second), func() { g.send(command) })
	}
}
