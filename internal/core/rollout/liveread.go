package rollout

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Rounds measure whatever pods the target has, and only the caches say that those run the revision.
// So an approved run asks the API server itself before it is promoted.

// LiveRead is the Hook of the Task that does so.
const LiveRead v1beta1.HookType = "live-read"

const (
	// liveReadRetry is the wait after the first read that confirms nothing. It doubles up to liveReadLifetime.
	liveReadRetry = time.Second
	// liveReadLifetime is how long after it was due a read may still lead to a promotion.
	liveReadLifetime = 20 * time.Second
)

// LiveResult is how the API server's objects compare with the cached ones. The zero value confirms nothing.
type LiveResult struct {
	// Confirmed is true if the target and its config are as cached.
	Confirmed bool
	// Changed names what makes the target another revision, if anything does.
	Changed string
	// Failure is why neither could be told.
	Failure string
	// PodsReplaced is true if the cache is wrong about which pods run the revision.
	PodsReplaced bool
	Pods         Pods
}

// approvePromotion is confirmPromotion, but does not ask the gate again while the live read is awaited.
func (d *decision) approvePromotion() bool {
	if d.Status.Run.LiveRead == nil {
		return d.confirmPromotion()
	}
	return d.awaitCandidate(d.candidateFloor()) && !d.awaitPassingRound()
}

// mayPromote reports whether a step that is done may be left. Only the last before the promotion is held.
func (d *decision) mayPromote() bool {
	run := d.Status.Run
	if run == nil || run.Step.Name != v1beta1.StepConfirmPromotion {
		return true
	}
	if !d.unjudged() {
		if run.LiveRead == nil {
			run.LiveRead = &v1beta1.LiveRead{DueAt: *d.after(0)}
		}
		if !d.awaitQuietPods() || !d.awaitLiveRead() {
			return false
		}
	}
	run.LiveRead = nil
	return true
}

// awaitLiveRead reports whether a fresh read has confirmed the revision, and asks for one until it has.
func (d *decision) awaitLiveRead() bool {
	run := d.Status.Run
	read := run.LiveRead
	result, answered := d.obs.Results[d.liveReadTask().ID]
	switch live := result.Live; {
	// An answer outlasts a status that cannot be stored, and the user may have reverted since.
	case !d.now.Before(read.DueAt.Add(liveReadLifetime)), answered && !d.obs.UnstoredSince.IsZero():
		read.Attempt, read.DueAt = read.Attempt+1, *d.after(0)
	case !answered:
	case live.Confirmed:
		return true
	default:
		read.DueAt = *d.after(min(liveReadRetry<<min(read.Attempt, 5), liveReadLifetime))
		read.Attempt, read.Failure = read.Attempt+1, live.Failure
		if clip(&read.Failure, textLimit); live.PodsReplaced { // the last round may have measured other pods
			run.Steering.Recheck, run.DueAt = true, d.after(d.canary.Interval())
			d.recheck()
			return false
		}
	}
	d.Status.Message = because("confirming that "+d.obs.Candidate.Name+" still runs this revision", read.Failure)
	if d.reached(read.DueAt.Time) && !d.reached(read.DueAt.Add(liveReadLifetime)) {
		d.Tasks = append(d.Tasks, d.liveReadTask())
	}
	return false
}

// hearLiveRead takes what a read has found against the run, however old that is.
func (d *decision) hearLiveRead() {
	if d.Status.Run.LiveRead == nil || d.unjudged() {
		return
	}
	live := d.obs.Results[d.liveReadTask().ID].Live
	if live.Changed != "" {
		d.withdraw(live.Changed + " has changed, so pods of another revision may have been judged")
	} else if d.reviewTargetVersion(live.Pods); d.Status.Run != nil {
		d.countPodFailures(live.Pods)
	}
}

// liveReadTask has another id once the cache has moved, as by an edit of ours, so that the two are compared anew.
func (d *decision) liveReadTask() Task {
	run := d.Status.Run
	id := fmt.Sprintf("run-%d/%s/%d/%s", run.ID, LiveRead, run.LiveRead.Attempt, d.obs.Pods.Fingerprint)
	return Task{ID: TaskID(id), Hook: LiveRead, Revision: run.Revision}
}
