package rollout

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// QueuedMessage gives no place in line, or each start would rewrite the status of all that wait.
const QueuedMessage = "queued until another release ends, since the controller's -max-concurrent-releases is reached"

// scaleFromZeroTime is how long a stable side that scales to zero may lack ready pods without being broken.
const scaleFromZeroTime = time.Minute

// Running reports whether a status has canary pods to answer for, and so counts towards the limit.
func Running(c *v1beta1.Canary, s *v1beta1.CanaryStatus) bool {
	return c.DeletionTimestamp == nil && (s.HoldsSlot || Admitted(s.Run) && !releasedWithOthers(s.Run))
}

// Queued reports whether a status has a run that lacks only a slot.
func Queued(c *v1beta1.Canary, s *v1beta1.CanaryStatus) bool {
	if s.Run == nil || s.Run.Steering.Hold != v1beta1.HoldQueue || s.HoldsSlot || c.Spec.Suspend ||
		c.DeletionTimestamp != nil {
		return false
	}
	return !slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect == v1beta1.EffectHalt })
}

// queued is true for a run that has passed its gates, which are not asked again while it stays in line.
func (s state) queued() bool {
	return s.status.Run != nil && s.status.Run.Steering.Hold == v1beta1.HoldQueue
}

// awaitSlot queues a run that is about to get pods, until it has a slot.
func (r *runner) awaitSlot() bool {
	run, start := r.run, r.obs.Start
	waived := run.Steering.Override != "" || slices.Contains(run.Steering.Approved, v1beta1.HoldQueue) ||
		r.waivedByGroup(v1beta1.HoldQueue)
	if !start.Limited || start.Granted || waived || r.awaitStableOutage() {
		run.Steering.Hold, run.PrimaryDownSince, run.ScaledUpAt = "", nil, r.after(0)
		return true
	}
	if !r.queued() {
		run.Steering.Hold, run.Gate, run.GateHook, run.GateSince, run.DueAt = v1beta1.HoldQueue, "", 0, nil, nil
		r.out.event("%s", r.haltMessage(QueuedMessage))
	}
	r.setPhase(v1beta1.PhaseWaiting)
	r.status.Message = QueuedMessage
	return false
}

// awaitSlotRelease waits for the last run to give up its slot. That is not handed down, or an app that is
// pushed to without pause would keep it.
func (r *runner) awaitSlotRelease() bool {
	r.syncSlot(false)
	if !r.status.HoldsSlot || r.awaitStableOutage() {
		return true
	}
	r.setPhase(v1beta1.PhaseProgressing)
	r.status.Message = "waiting for the pods of " + r.obs.Candidate.Name + " from the last run to stop"
	return false
}

// awaitStableOutage waits for the stable side to count as broken, so that this run may be the
// repair. That is when it has under half of its least size: pods that a scaler has just added prove nothing.
func (r *runner) awaitStableOutage() bool {
	run, stable := r.run, r.obs.Stable
	least := stable.Desired
	if stable.Limits != nil {
		least = min(least, within(stable.Limits, 1))
	}
	down := 2*stable.Available < least
	if r.status.RoutedWeight > 0 || r.onlyCandidateCanServe() || down && !r.obs.Start.StableScalesToZero {
		return true
	}
	run.PrimaryDownSince = r.sinceIf(down, run.PrimaryDownSince)
	return down && r.out.waitUntil(run.PrimaryDownSince.Add(scaleFromZeroTime))
}

// syncSlot holds the slot of a run until its pods are gone. Pods that will not go keep it only for
// the progress deadline, or one Canary could stop all others.
func (d draft) syncSlot(frozen bool) {
	status, candidate := d.status, d.obs.Candidate
	if !d.queued() && status.Run != nil {
		status.Run.PrimaryDownSince = nil
	}
	switch {
	case !d.obs.Start.Limited || d.deleted():
		status.HoldsSlot = false
	case Admitted(status.Run): // or the group has one, for all of its members
		status.HoldsSlot = !releasedWithOthers(status.Run)
	case !status.HoldsSlot, !frozen && status.Drain != nil:
	case candidate.Podless || candidate.Missing || candidate.Desired+candidate.Pods == 0:
		status.HoldsSlot = false
	default:
		status.HoldsSlot = !d.out.waitUntil(d.lastRun().EndedAt.Add(d.canary.Drain() + d.canary.ProgressDeadline()))
	}
}
