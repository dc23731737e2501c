package rollout

import (
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// proxyLag is the time that proxies get to learn of a pod, or to forget one. kube-proxy syncs at most once a second.
const proxyLag = 5 * time.Second

// await holds the step for a reason that must end within the progress deadline, and fails the
// run if it does not. stalledAt is when the workload waited for gave up by its own deadline.
func (d *decision) await(reason string, stalledAt time.Time) {
	run := d.Status.Run
	d.Status.Message = reason
	overdue := d.overdue()
	// A condition from before this wait is about an earlier template. It has a precision of seconds.
	stalled := stalledAt.After(run.WaitingSince.Time)
	switch {
	case !overdue && !stalled:
	case before(run.Step, v1beta1.StepPromote):
		d.rollBack("progress deadline exceeded", reason)
	default:
		d.failPromotion(reason)
	}
}

// awaitPods is await, for the pods of a side. A person's pause says nothing of the revision, so it has no deadline.
func (d *decision) awaitPods(side Side, size int32) {
	if side.PausedByUser && !side.RolledOut {
		d.Status.Message, d.Status.Run.WaitingSince, d.awaited = waitingForPods(side, size), nil, true
		return
	}
	d.await(waitingForPods(side, size), side.StalledAt)
}

// writeFailure returns why an object cannot be written, if that is known.
func (d *decision) writeFailure(object string) string {
	for _, p := range d.obs.Problems {
		if p.Reason == "WriteFailed" && strings.Contains(p.Message, object+":") {
			return p.Message
		}
	}
	return ""
}

// overdue runs the progress deadline's clock, and reports whether it has run out.
func (d *decision) overdue() bool {
	run := d.Status.Run
	d.awaited = true
	if run.WaitingSince == nil {
		run.WaitingSince = d.after(0)
	}
	since := run.WaitingSince.Time
	if since.Before(d.obs.WatchingSince) {
		since = d.obs.WatchingSince
	}
	// No run goes on without a status, so the first one that is stored again gives that time back.
	if failed := d.obs.UnstoredSince; !failed.IsZero() && failed.Before(since.Add(d.canary.ProgressDeadline())) {
		run.WaitingSince = d.after(-max(failed.Sub(since), 0).Truncate(time.Microsecond))
		since, d.obs.UnstoredSince = run.WaitingSince.Time, time.Time{} // only once
	}
	return d.reached(since.Add(d.canary.ProgressDeadline()))
}

// overdueSince reports whether a progress deadline has passed under a controller.
func (d *decision) overdueSince(began time.Time) bool {
	if d.obs.WatchingSince.After(began) {
		began = d.obs.WatchingSince
	}
	return d.reached(began.Add(d.canary.ProgressDeadline()))
}

// awaitCandidate reports whether the candidate is ready at the given size.
func (d *decision) awaitCandidate(size int32) bool {
	if d.obs.InPlace != nil {
		return d.awaitShare()
	}
	if d.podsWithheld() {
		return true
	}
	if !d.awaitScalers() {
		return false
	}
	if size = d.withinRoom(size); ready(d.obs.Candidate, size, d.canary.CanaryReadyThreshold()) {
		return true
	}
	d.awaitPods(d.obs.Candidate, size)
	return false
}

// awaitOldPods reports whether a hook that calls the candidate at once can no longer be answered by a pod of
// an earlier revision. Such a pod may take hours to stop, so the wait ends when proxies have had time to drop it.
func (d *decision) awaitOldPods() bool {
	c, run, candidate := d.canary, d.Status.Run, d.obs.Candidate
	hooks := len(c.Hooks(v1beta1.PreRolloutHook)) + len(c.JobHooks(v1beta1.PreRolloutHook)) + len(c.JobHooks(v1beta1.RolloutHook))
	if candidate.Leaving == 0 || hooks == 0 || c.Spec.SkipAnalysis {
		return true
	}
	if latest := d.after(max(c.Drain(), proxyLag)); run.DueAt == nil || run.DueAt.After(latest.Time) {
		run.DueAt = latest
	}
	d.Status.Message = "waiting for the old pods of " + candidate.Name + " to leave its Service, so that hooks reach new ones"
	return d.reached(run.DueAt.Time)
}

// awaitStable reports whether the stable side is ready with the run's revision.
func (d *decision) awaitStable() bool {
	if d.obs.InPlace != nil {
		return d.awaitEveryPod()
	}
	if d.stableReady(d.Status.Run.Revision) {
		return true
	}
	d.makeRoom()
	d.awaitPods(d.obs.Stable, d.stableFloor())
	return false
}

// awaitRoute reports whether the gateway is serving the current weight.
func (d *decision) awaitRoute() bool {
	switch {
	case d.obs.InPlace != nil:
		return d.awaitShare()
	case !d.routeWritten():
		d.await("waiting for the route to be written", time.Time{})
	case d.obs.Route.Pending != "":
		d.await(d.obs.Route.Pending, time.Time{})
	default:
		return true
	}
	return false
}

// awaitDrain holds the step for a drain. Once that has begun it is sure to end, so it has no deadline.
func (d *decision) awaitDrain() {
	if d.Status.Message = d.draining(); d.Status.Drain.Since == nil {
		d.await(d.Status.Message, time.Time{})
	}
}

// due reports whether the step's timer, if it has one, has run out.
func (d *decision) due() bool {
	run := d.Status.Run
	if run.DueAt == nil {
		return true
	}
	// An interval that was shortened applies to the wait under way.
	if latest := d.after(d.canary.Interval() + d.canary.Spec.Analysis.Warmup.Or(0)); run.DueAt.After(latest.Time) {
		run.DueAt = latest
	}
	return d.reached(run.DueAt.Time)
}
