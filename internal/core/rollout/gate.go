package rollout

import (
	"cmp"
	"fmt"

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
	rolloutGate = gate{
		v1beta1.ConfirmRolloutHook, "Confirm-rollout", "approval", v1beta1.PhaseWaiting,
		"Canary is waiting for approval.",
	}
	trafficGate = gate{
		v1beta1.ConfirmTrafficIncreaseHook, "Confirm-traffic-increase", "traffic increase approval",
		v1beta1.PhaseProgressing, "Canary traffic increase is waiting for approval.",
	}
	promotionGate = gate{
		v1beta1.ConfirmPromotionHook, "Confirm-promotion", "promotion approval",
		v1beta1.PhaseWaitingPromotion, "Canary promotion is waiting for approval.",
	}
)

// awaitGate waits for the step's gate to open. While it is closed the analysis goes on, and the
// gate is asked again only after a round that passed.
func (r *runner) awaitGate() bool {
	run, g := r.run, kindOf(r.run.Step).gate
	switch {
	case len(r.canary.Hooks(g.hook)) == 0:
		return true
	case run.Gate == v1beta1.GateOpen:
		return r.analyse()
	case run.Gate == v1beta1.GateClosed && (r.inRounds() && r.analyse() || !r.inRounds() && r.awaitTimer()):
		run.Gate = v1beta1.GateAsking
	}
	r.explain(fmt.Sprintf("waiting for the %s hooks to approve", g.hook))
	if run.Gate == v1beta1.GateClosed {
		return false
	}
	task := Task{Hook: g.hook}
	if g == &rolloutGate {
		task.Phase = r.status.Phase
	}
	result, ok := r.call(task)
	if !ok {
		return false
	}
	if _, refused := result.firstFailure(); refused {
		r.setPhase(g.closed)
		*run, r.ending = g.close(r.state, r.out, *run, result)
		return false
	}
	run.Replies = withReplies(run.Replies, g.hook, result)
	r.out.reportPassedHooks(g.title, result)
	// The last round that passed is out of date if a later one has not passed, or is due.
	if at, ok := r.scheduleInterimRound(); ok && (r.passed(at) || lastInterimRoundFailed(run)) {
		run.Gate, run.GateSince, run.DueAt = v1beta1.GateOpen, nil, r.after(0)
		return r.analyse()
	}
	return true
}

// close returns a run that is held at the gate, and rolls it back if the hook has held it for too long.
// Only a fresh refusal does that, so an approval given in time always counts.
func (g *gate) close(s state, out *effects, run v1beta1.Run, result Result) (v1beta1.Run, *ending) {
	called := int32(len(result.Hooks))       //nolint:gosec // the schema allows 256
	hook := s.canary.Hooks(g.hook)[called-1] // the first refusal ends the list
	if called > run.GateHook {               // each hook has its own approver to tell, and its own time limit
		run.GateHook, run.GateSince = called, nil
		out.warnHalt("waiting for " + g.subject + " " + hook.Name)
		if !hook.MuteAlert {
			out.alert(v1beta1.SeverityWarn, g.waiting, fact("Webhook", hook.Name))
		}
	}
	run.Replies = reportBrokenHooks(out, run.Replies, g.hook, result)
	run.GateSince = cmp.Or(run.GateSince, s.after(0))
	wait := s.canary.Interval()
	if limit := s.canary.GateTimeout(hook); limit > 0 {
		if wait = min(wait, limit-s.now.Sub(run.GateSince.Time)); wait <= 0 {
			reply := describeReply(replyOf(g.hook, result.Hooks[called-1]))
			return run, rolledBack(fmt.Sprintf("no %s within %s", g.subject, limit), reply)
		}
	}
	if last := run.Interim; last != nil { // rounds keep their pace
		wait = min(wait, last.Time.Add(s.canary.Interval()).Sub(s.now))
	}
	run.Gate, run.DueAt = v1beta1.GateClosed, s.after(wait)
	return run, nil
}
