package rollout

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// gate is a type of webhook that holds a run for as long as it refuses.
type gate struct {
	hook v1beta1.HookType
	// title and subject are its words in Events.
	title, subject string
	// closed is the phase while it refuses.
	closed v1beta1.CanaryPhase
	// waiting is the alert for when it first does.
	waiting string
}

var (
	rolloutGate   = gate{v1beta1.ConfirmRolloutHook, "Confirm-rollout", "approval", v1beta1.PhaseWaiting, "Canary is waiting for approval."}
	trafficGate   = gate{v1beta1.ConfirmTrafficIncreaseHook, "Confirm-traffic-increase", "traffic increase approval", v1beta1.PhaseProgressing, "Canary traffic increase is waiting for approval."}
	promotionGate = gate{v1beta1.ConfirmPromotionHook, "Confirm-promotion", "promotion approval", v1beta1.PhaseWaitingPromotion, "Canary promotion is waiting for approval."}
)

// pass reports whether a gate has opened. While it is closed the analysis goes on, and the
// gate is asked again only after a round that passed.
func (d *decision) pass(g gate) bool {
	s, run := &d.Status, d.Status.Run
	if len(d.canary.Hooks(g.hook)) == 0 {
		return true
	}
	if run.Gate == v1beta1.GateOpen {
		return d.judge()
	}
	if run.Gate == v1beta1.GateClosed && d.mayAskAgain() {
		run.Gate = v1beta1.GateAsking
	}
	if s.Run == nil {
		return false
	}
	if !d.awaited {
		s.Message = fmt.Sprintf("waiting for the %s hooks to approve", g.hook)
	}
	if run.Gate == v1beta1.GateClosed {
		return false
	}
	task := Task{Hook: g.hook}
	if g == rolloutGate {
		task.Phase = s.Phase
	}
	result, ok := d.call(task)
	if !ok {
		return false
	}
	if _, refused := result.refusal(); refused {
		d.refuse(g, result)
		return false
	}
	run.Replies = withReplies(run.Replies, g.hook, result)
	d.announcePassed(g.title, result)
	if d.passIsStale() {
		run.Gate, run.GateSince, run.DueAt = v1beta1.GateOpen, nil, d.after(0)
		return d.judge()
	}
	return true
}

// refuse holds the run at a gate, or rolls it back if the hook has held it for too long.
// Only a fresh refusal does that, so an approval given in time is always heard.
func (d *decision) refuse(g gate, result Result) {
	run := d.Status.Run
	place := int32(len(result.Hooks))       //nolint:gosec // the schema allows 256
	hook := d.canary.Hooks(g.hook)[place-1] // the first refusal ends the list
	d.setPhase(g.closed)
	if place > run.GateHook { // each hook has its own approver to tell, and its own time limit
		run.GateHook, run.GateSince = place, nil
		d.warn("Halt %s advancement waiting for %s %s", d.canaryName(), g.subject, hook.Name)
		if !hook.MuteAlert {
			d.alert(v1beta1.SeverityWarn, g.waiting, fact("Webhook", hook.Name))
		}
	}
	d.noteReplies(g.hook, result)
	if run.GateSince == nil {
		run.GateSince = d.after(0)
	}
	wait := d.canary.Interval()
	if limit := d.canary.GateTimeout(hook); limit > 0 {
		if wait = min(wait, limit-d.now.Sub(run.GateSince.Time)); wait <= 0 {
			d.rollBack(fmt.Sprintf("no %s within %s", g.subject, limit),
				describeReply(replyOf(g.hook, result.Hooks[place-1])))
			return
		}
	}
	if last := run.Interim; last != nil { // rounds keep their pace
		wait = min(wait, last.Time.Add(d.canary.Interval()).Sub(d.now))
	}
	run.Gate, run.DueAt = v1beta1.GateClosed, d.after(wait)
}

func (d *decision) mayAskAgain() bool {
	if d.judged() {
		return d.judge()
	}
	return d.due()
}

// judged reports whether rounds of checks have begun in this run, and are not over.
func (d *decision) judged() bool {
	run := d.Status.Run
	if run.Step.Name == v1beta1.StepConfirmIncrease {
		return run.Weight > 0 || run.Mirror
	}
	return !before(run.Step, v1beta1.StepAnalyse) && before(run.Step, v1beta1.StepPromote)
}

func (d *decision) announcePassed(title string, result Result) {
	for _, hook := range result.Hooks {
		if hook.Failure == "" {
			d.event("%s check %s passed", title, hook.Name)
		}
	}
}

// byHook is the cause of a rollback that a hook asked for.
const byHook = "manual webhook invoked"

// The rollback hooks are polled beside the steps, so that they are heard while a run waits for
// pods or a gate. A step's round does not begin until they have had their say, and interim rounds go on meanwhile.

func (d *decision) pollsRollbackHooks() bool {
	run := d.Status.Run
	return run != nil && before(run.Step, v1beta1.StepPromote) && !d.canary.Spec.SkipAnalysis &&
		len(d.canary.Hooks(v1beta1.RollbackHook)) > 0
}

func (d *decision) rollbackAskedAt() time.Time {
	if at := d.Status.Run.RollbackAskedAt; at != nil {
		return at.Time
	}
	return d.Status.Run.StartedAt.Time
}

// rollbackHooksOwed reports whether the rollback hooks are still to be asked for the round that is next due.
func (d *decision) rollbackHooksOwed() bool {
	due := d.Status.Run.DueAt
	return d.pollsRollbackHooks() && due != nil && d.rollbackAskedAt().Before(due.Time)
}

func (d *decision) rollbackTask() Task {
	run := d.Status.Run
	return Task{
		ID:   TaskID(fmt.Sprintf("run-%d/rollback/%d", run.ID, d.rollbackAskedAt().UnixMicro())),
		Hook: v1beta1.RollbackHook, Phase: d.Status.Phase, Revision: run.Revision, Images: run.Images,
	}
}

func (d *decision) askRollbackHooks() {
	if !d.pollsRollbackHooks() {
		return
	}
	interval := d.canary.Interval()
	at := d.rollbackAskedAt().Add(interval)
	// One call serves both the poll and the next round, if they fall close together.
	if due := d.Status.Run.DueAt; d.rollbackHooksOwed() && due.Time.Before(at.Add(interval/2)) {
		at = due.Time
	}
	if d.reached(at) {
		d.Tasks = append(d.Tasks, d.rollbackTask())
	}
}

func (d *decision) hearRollbackHooks() {
	if !d.pollsRollbackHooks() {
		return
	}
	result, ok := d.obs.Results[d.rollbackTask().ID]
	if !ok {
		return
	}
	d.Status.Run.RollbackAskedAt = d.after(0)
	d.noteReplies(v1beta1.RollbackHook, result)
	for _, hook := range result.Hooks {
		if hook.Failure == "" {
			d.warn("Rollback check %s passed", hook.Name)
			d.rollBack(byHook, hook.Name)
			return
		}
		d.event("Rollback hook %s not signaling a rollback", hook.Name)
	}
}
