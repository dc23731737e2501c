package rollout

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// queuedMessage gives no place in line, or each start would rewrite the status of all that wait.
const queuedMessage = "queued until another release ends, since the controller's -max-concurrent-releases is reached"

// wakingTime is how long a stable side that scales to zero may lack ready pods without being broken.
const wakingTime = time.Minute

// Running reports whether a status has canary pods to answer for, and so counts towards the limit.
func Running(c *v1beta1.Canary, s *v1beta1.CanaryStatus) bool {
	return c.DeletionTimestamp == nil && (s.HoldsSlot || Started(s.Run))
}

// Queued reports whether a status has a run that lacks only a slot.
func Queued(c *v1beta1.Canary, s *v1beta1.CanaryStatus) bool {
	if s.Run == nil || s.Run.Steering.Hold != v1beta1.HoldQueue || s.HoldsSlot || c.Spec.Suspend || c.DeletionTimestamp != nil {
		return false
	}
	return !slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect == v1beta1.EffectHalt })
}

// Started reports whether a run has asked for pods of the canary.
func Started(run *v1beta1.Run) bool {
	return run != nil && !before(run.Step, v1beta1.StepStart) && !direct(run)
}

// queued is true for a run that has passed its gates, which are not asked again while it stays in line.
func (d *decision) queued() bool {
	return d.Status.Run != nil && d.Status.Run.Steering.Hold == v1beta1.HoldQueue
}

// mayStart is the last word on a step that is done. It queues a run that is about to get pods, and has no slot.
func (d *decision) mayStart() bool {
	run, start := d.Status.Run, d.obs.Start
	if run != nil && run.Step.Name == v1beta1.StepClear {
		return d.gaveUpSlot()
	}
	if run == nil || run.Step.Name != v1beta1.StepConfirmRollout {
		return true
	}
	waived := run.Steering.Override != "" || slices.Contains(run.Steering.Approved, v1beta1.HoldQueue)
	if !start.Limited || start.Granted || waived || d.repairs() {
		run.Steering.Hold, run.PrimaryDownSince, run.ScaledUpAt = "", nil, d.after(0)
		return true
	}
	if !d.queued() {
		run.Steering.Hold, run.Gate, run.GateHook, run.GateSince, run.DueAt = v1beta1.HoldQueue, "", 0, nil, nil
		d.event("Halt %s advancement %s", d.canaryName(), queuedMessage)
	}
	d.setPhase(v1beta1.PhaseWaiting)
	d.Status.Message = queuedMessage
	return false
}

// gaveUpSlot reports whether the last run's slot is free. It is not handed down, or an app that is
// pushed to without pause would keep it.
func (d *decision) gaveUpSlot() bool {
	if d.keepSlot(); !d.Status.HoldsSlot || d.repairs() {
		return true
	}
	d.setPhase(v1beta1.PhaseProgressing)
	d.Status.Message = "waiting for the pods of " + d.obs.Candidate.Name + " from the last run to stop"
	return false
}

// repairs reports whether the stable side is broken, so that this run may be what mends it. That
// is when it has under half of its least size: pods that a scaler has just added prove nothing.
func (d *decision) repairs() bool {
	run, stable := d.Status.Run, d.obs.Stable
	least := stable.Desired
	if stable.Limits != nil {
		least = min(least, within(stable.Limits, 1))
	}
	switch {
	case d.Status.RoutedWeight > 0 || d.leaningOnCandidate():
		return true
	case 2*stable.Available >= least:
		run.PrimaryDownSince = nil
		return false
	case !d.obs.Start.StableSleeps:
		return true
	case run.PrimaryDownSince == nil:
		run.PrimaryDownSince = d.after(0)
	}
	return d.reached(run.PrimaryDownSince.Add(wakingTime))
}

// keepSlot holds the slot of a run until its pods are gone. Pods that will not go keep it only for
// the progress deadline, or one Canary could stop all others.
func (d *decision) keepSlot() {
	s, candidate := &d.Status, d.obs.Candidate
	if !d.queued() && s.Run != nil {
		s.Run.PrimaryDownSince = nil
	}
	switch {
	case !d.obs.Start.Limited || d.canary.DeletionTimestamp != nil:
		s.HoldsSlot = false
	case Started(s.Run):
		s.HoldsSlot = true
	case !s.HoldsSlot:
	case !d.Intent.Frozen && s.Drain != nil:
	case candidate.Podless || candidate.Missing || candidate.Desired+candidate.Pods == 0:
		s.HoldsSlot = false
	default:
		s.HoldsSlot = !d.reached(d.lastRun().EndedAt.Add(d.canary.Drain() + d.canary.ProgressDeadline()))
	}
}
