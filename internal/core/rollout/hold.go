package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// awaitHolds keeps the run at its step while it waits for a person. As behind a webhook's gate, the
// analysis goes on, and the run leaves only if the last round passed. It may end the run instead.
func (r *runner) awaitHolds() bool {
	r.reviewPromotable()
	steering, hold := &r.run.Steering, r.currentHold()
	r.run.WindowOpensAt = watchWindows(r.state, r.out, hold)
	r.reportStep(hold)
	if hold == "" && (r.queued() || steering.Hold == v1beta1.HoldEvidence) { // these follow the step's own work
		return true
	}
	if hold != steering.Hold {
		if steering.Hold, steering.HeldSince = hold, nil; hold != "" {
			r.beginHold()
		}
	}
	if hold == "" && !steering.Recheck {
		return true
	}
	r.recheck()
	if r.ending != nil || hold == "" {
		return r.ending == nil && !steering.Recheck
	}
	r.explain(r.describeHold())
	steering.HeldSince = cmp.Or(steering.HeldSince, r.after(0))
	limit := r.canary.Spec.Analysis.GateTimeout.Or(0)
	if isManualGate(hold) && limit > 0 && r.out.waitUntil(steering.HeldSince.Add(limit)) {
		r.fail(fmt.Sprintf("no approval within %s", limit), "manual gate")
	}
	return false
}

// Held reports whether a run waits at a gate of any kind: for a person, a webhook's approval, a window, a slot or
// its turn in a group. One that only keeps in step with others is progressing.
func Held(status *v1beta1.CanaryStatus) bool {
	run := status.Run
	if Admitted(run) && run.Steering.Hold == v1beta1.HoldGroup {
		return false
	}
	return run != nil && (run.Steering.Hold != "" || run.Gate == v1beta1.GateClosed || run.Gate == v1beta1.GateAsking)
}

// currentHold returns the first reason for which the current step waits for a person.
func (s state) currentHold() v1beta1.Hold {
	run, kind := s.status.Run, kindOf(s.status.Run.Step)
	// A run is held only where it is about to be given more: pods, traffic or the primary.
	gives := kind.gate != nil || kind.manual || kind.addsTraffic != nil && kind.addsTraffic(run)
	switch {
	case run.Steering.Override != "":
		return ""
	case !gives && s.heldByGroup():
		return v1beta1.HoldGroup
	case !gives:
		return ""
	}
	starting := run.Step.Name == v1beta1.StepConfirmRollout
	gate := ManualGate(s.canary, run.Step, run.Steering.ApprovedWeight)
	unapproved := func(hold v1beta1.Hold) bool {
		return !slices.Contains(run.Steering.Approved, hold) && !s.waivedByGroup(hold)
	}
	switch {
	case run.Steering.PausedBy != "":
		return v1beta1.HoldPaused
	case starting && s.heldByGroup():
		return v1beta1.HoldGroup
	case starting && s.status.Freeze != nil && unapproved(v1beta1.HoldFreeze):
		return v1beta1.HoldFreeze
	case starting && (s.bringsBackUndoneImage() || s.bringsBackUndoneRevision()) && unapproved(v1beta1.HoldUndone):
		return v1beta1.HoldUndone
	case starting && s.outsideWindows() && unapproved(v1beta1.HoldWindow):
		return v1beta1.HoldWindow
	case gate == v1beta1.HoldStep && (s.canary.Spec.SkipAnalysis || run.Steering.ApprovedStep >= run.Step.Index):
		return ""
	case gate != "" && (gate != v1beta1.HoldWeight || !s.canary.Spec.SkipAnalysis) && unapproved(gate):
		return gate
	case s.heldByGroup():
		return v1beta1.HoldGroup
	default:
		return ""
	}
}

// ManualGate returns the gate of the spec that stands in front of a step, for a run that has been
// approved up to a weight. A gate at the last weight is the same as one before the promotion.
func ManualGate(c *v1beta1.Canary, step v1beta1.Step, approved int32) v1beta1.Hold {
	gates := ptr.Deref(c.Spec.Analysis.ManualGates, v1beta1.ManualGates{})
	approves := func(s v1beta1.CanaryStep) bool { return s.Approve }
	skipsApproval := c.Spec.SkipAnalysis && slices.ContainsFunc(c.Spec.Analysis.Steps, approves)
	below := func(limit int32) bool {
		return slices.ContainsFunc(gates.AtWeights, func(w int32) bool { return approved <= w && w < limit })
	}
	switch name := step.Name; {
	case name == v1beta1.StepConfirmRollout && gates.BeforeStart:
		return v1beta1.HoldStart
	case name == v1beta1.StepConfirmStep:
		return v1beta1.HoldStep
	case (name == v1beta1.StepConfirmIncrease || name == v1beta1.StepShift) && below(step.Weight):
		return v1beta1.HoldWeight
	case (name == v1beta1.StepConfirmSwitch || name == v1beta1.StepConfirmPromotion) &&
		(gates.BeforePromotion || below(101) || skipsApproval):
		return v1beta1.HoldPromotion
	default:
		return ""
	}
}

func isManualGate(hold v1beta1.Hold) bool {
	return hold == v1beta1.HoldStart || hold == v1beta1.HoldWeight || hold == v1beta1.HoldStep ||
		hold == v1beta1.HoldPromotion
}

// beginHold reports the hold that has just been set.
func (r *runner) beginHold() {
	run, hold := r.run, r.run.Steering.Hold
	if run.Step.Name == v1beta1.StepConfirmRollout {
		r.setPhase(v1beta1.PhaseWaiting)
	} else if hold == v1beta1.HoldPromotion {
		r.setPhase(v1beta1.PhaseWaitingPromotion)
	}
	run.GateSince = nil // a webhook that is not asked is not late
	if run.DueAt == nil && r.underAnalysis() {
		run.DueAt = r.after(r.canary.Interval())
	}
	switch why := r.describeHold(); hold {
	case v1beta1.HoldPaused: // its command has said so
	case v1beta1.HoldGroup: // the group's own Events say why
	case v1beta1.HoldWindow: // the wait is planned and needs nobody, so it is no warning
		r.out.event("%s", r.haltMessage(why))
		r.out.alert(v1beta1.SeverityInfo, "Canary is waiting for a release window.", fact("Reason", why))
	default:
		r.out.warnHalt(why)
		r.out.alert(v1beta1.SeverityWarn, "Canary is waiting for approval.", fact("Reason", why))
	}
}

// recheck runs the rounds of checks behind a hold, and remembers whether the last one passed.
func (r *runner) recheck() {
	if attempt := r.run.Attempt; !r.underAnalysis() {
		r.run.Steering.Recheck = false
	} else if passed := r.analyse(); r.run.Attempt != attempt {
		r.run.Steering.Recheck = !passed
	}
}

// describeHold says what a run waits for, in a hold that currentHold has returned.
func (s state) describeHold() string {
	run, text := s.status.Run, "waiting for approval"
	switch run.Steering.Hold {
	case v1beta1.HoldPaused:
		at := s.describeTraffic()
		text = fmt.Sprintf("paused by %s at %s: waiting for resume", run.Steering.PausedBy, at)
	case v1beta1.HoldFreeze:
		text += ", since " + DescribeFreeze(*s.status.Freeze)
	case v1beta1.HoldUndone:
		if !s.bringsBackUndoneImage() {
			return text + ", since this revision was undone"
		}
		text += ", since this revision has an image that was undone"
	case v1beta1.HoldWindow:
		text = s.describeWindow()
	case v1beta1.HoldGroup:
		text = s.describeGroupHold()
	case v1beta1.HoldWeight:
		text += fmt.Sprintf(" to go from %d%% to %d%% of traffic", run.Weight, run.Step.Weight)
	case v1beta1.HoldStep:
		text += fmt.Sprintf(" of step %d, with %s", run.Step.Index, describeEntry(s.trafficEntry()))
	case v1beta1.HoldPromotion:
		text += " to promote"
	default:
		text += " to start"
	}
	return text + s.describeFailedChecks()
}

// describeTraffic words what the run has earned.
func (s state) describeTraffic() string {
	if e := s.trafficEntry(); e.selective() {
		return describeEntry(e)
	}
	return s.placement.describeWeight(s, s.status.Run.Weight)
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

// warnOfLongHold says, once for each step, that the step has overrun by spec.analysis.holdAlertAfter.
func (r *runner) warnOfLongHold() {
	run, limit := r.run, r.canary.HoldAlertAfter()
	if run.HoldAlerted || limit == 0 {
		return
	}
	// These waits need nobody, or else the group says so.
	planned := r.queued() || run.Steering.Hold == v1beta1.HoldWindow || run.Steering.Hold == v1beta1.HoldGroup
	if run.StepSince = r.sinceIf(!planned, run.StepSince); planned {
		return
	}
	due := run.StepSince.Add(limit)
	if kindOf(run.Step).analyses || run.Step.Name == v1beta1.StepReturn {
		due = due.Add(entryDuration(r.canary, run.Step) + r.canary.Spec.Analysis.Warmup.Or(0))
	}
	if run.HoldAlerted = r.out.waitUntil(due); run.HoldAlerted {
		why := r.status.Message
		r.out.warn("Run of %s has been held for %s: %s", r.canaryName(), limit, why)
		r.out.alert(v1beta1.SeverityWarn, fmt.Sprintf("Canary has been held for %s.", limit), fact("Reason", why))
	}
}
