package rollout

import (
	"cmp"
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

// awaitConfirmation waits for the pods to be quiet, for the rest of a group's stage, and then for a live read to
// confirm the pods' revision.
func (r *runner) awaitConfirmation() bool {
	if !r.unjudged() {
		r.run.LiveRead = cmp.Or(r.run.LiveRead, &v1beta1.LiveRead{DueAt: *r.after(0)})
		if failure := waitForQuietPods(r.state, r.out); failure != "" {
			r.status.Message = fmt.Sprintf("waiting for the canary's pods to run for %s with no failure, since %s",
				podQuietTime, failure)
			return false
		}
	}
	if !r.awaitStage() || !r.unjudged() && !r.awaitLiveRead() {
		return false
	}
	r.run.LiveRead = nil
	return true
}

// awaitLiveRead requests a read until a fresh one has confirmed the revision.
func (r *runner) awaitLiveRead() bool {
	read := r.run.LiveRead
	result, answered := r.obs.Results[r.liveReadTask().ID]
	switch live := result.Live; {
	// A result outlasts a status that cannot be stored, and the user may have reverted since.
	case r.passed(read.DueAt.Add(liveReadLifetime)), answered && !r.unstoredSince.IsZero():
		read.Attempt, read.DueAt = read.Attempt+1, *r.after(0)
	case !answered:
	case live.Confirmed:
		return true
	default:
		read.DueAt = *r.after(min(liveReadRetry<<min(read.Attempt, 5), liveReadLifetime))
		read.Attempt, read.Failure = read.Attempt+1, live.Failure
		Truncate(&read.Failure, textLimit)
		if live.PodsReplaced { // the last round may have measured other pods
			r.run.Steering.Recheck, r.run.DueAt = true, r.after(r.canary.Interval())
			r.recheck()
			return false
		}
	}
	r.status.Message = because("confirming that "+r.obs.Candidate.Name+" still runs this revision", read.Failure)
	if r.out.waitUntil(read.DueAt.Time) && !r.out.waitUntil(read.DueAt.Add(liveReadLifetime)) {
		r.out.request(r.liveReadTask())
	}
	return false
}

// liveReadTask has another id once the cache has moved, as by an edit of ours, so that the two are compared anew.
func (s state) liveReadTask() Task {
	run := s.status.Run
	id := fmt.Sprintf("run-%d/%s/%d/%s", run.ID, LiveRead, run.LiveRead.Attempt, s.obs.Pods.Fingerprint)
	return Task{ID: TaskID(id), Hook: LiveRead, Revision: run.Revision}
}
