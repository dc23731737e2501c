package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// watchGrace is how late the last round may be. After that, a fault has less and less to do with the promotion.
const watchGrace = time.Minute

// nextWatchRound is an interval away, or at the end if that is sooner or there is nothing to measure.
func (s state) nextWatchRound(w *v1beta1.Watch) *metav1.MicroTime {
	if next := s.after(s.canary.Interval()); next.Before(&w.Until) && len(s.canary.Spec.Analysis.Metrics) > 0 {
		return next
	}
	return new(w.Until)
}

// judgePrimary follows the primary's pods, and makes a round of checks whenever one is due.
func (d *decision) judgePrimary() {
	w, c := d.status.Watch, d.canary
	overtime := watchGrace + time.Duration(min(c.Threshold(), 100))*c.Interval()
	if d.passed(w.Until.Add(overtime)) { // this needs no timer, since a round is due or under way by then
		d.leaveWatchInconclusive("it was not being judged when its time was up")
		return
	}
	var failure string
	if w.Pods, failure = watchPods(d.state, d.out); failure != "" {
		d.failWatch(failure, d.status.Checks)
		return
	}
	if !d.out.waitUntil(w.DueAt.Time) {
		return
	}
	task, result, answered := d.watchTask(), Result{}, true
	if len(c.Spec.Analysis.Metrics) > 0 {
		result, answered = d.out.call(task)
	}
	if answered {
		d.recordWatchRound(task, result)
	}
}

// watchPods counts the primary's failures, and describes them once a new one has reached the limit.
func watchPods(s state, out *effects) (_ *v1beta1.SideHealth, exceeded string) {
	w, pods := s.status.Watch, s.obs.Pods
	switch {
	case !pods.Known:
		return w.Pods, ""
	case w.Pods == nil:
		return &v1beta1.SideHealth{Pods: recordPods(pods.Stable)}, ""
	}
	since := w.Since.Truncate(time.Second) // the precision of a pod's times
	health, failure := podCounter{since: since, now: s.now, startedUp: since}.count(*w.Pods, pods.Stable)
	if failure == "" {
		return &health, ""
	}
	out.warn("In the primary of %s, %s", s.canaryName(), failure)
	if int(health.Restarts+health.ReadinessFlaps) >= podFailureLimit+countServed(pods.Stable)/podsPerStrayFailure {
		exceeded = fmt.Sprintf("pods keep failing: the primary had %s; last, %s", describeHealth(health, pods.Stable),
			failure)
	}
	return &health, exceeded
}

func (s state) watchTask() Task {
	w := s.status.Watch
	// The revision before may have been failing, and this one its fix.
	e := compare.Exposure{
		Since: w.Since.Time, PrecededUntil: w.Since.Time, GatherSince: w.Since.Time, AfterFailure: true, Weight: 100,
	}
	if w.FailedAt != nil { // or the same bad request would fail every round
		e.GatherSince = w.FailedAt.Time
	}
	id := fmt.Sprintf("watch-%d/%d/spec-%d", w.Run, w.DueAt.UnixMicro(), s.canary.Generation)
	return Task{ID: TaskID(id), Hook: Metrics, Measure: true, Watch: true, Exposure: e, Revision: w.Revision}
}

// recordWatchRound stores a round's checks, and ends the watch if they fail it or its time is up.
func (d *decision) recordWatchRound(task Task, result Result) {
	status, w, c := d.status, d.status.Watch, d.canary
	checks, failed := withTrails(result.Checks, status.Checks, 100, d.second()), task.indexes(c, result, fails)
	for _, i := range failed {
		checks[i].Message = strings.TrimPrefix(checks[i].Message, d.haltMessage("")) // nothing advances in a watch
		d.out.warn("In the watch of %s: %s", d.canaryName(), checks[i].Message)
	}
	if status.Run == nil { // or they are the run's
		status.Checks = checks
	}
	judged := w.Pods != nil || slices.ContainsFunc(checks, func(c v1beta1.CheckStatus) bool { return !c.DryRun })
	if judged && len(task.indexes(c, result, passes)) == len(checks) {
		w.PassedAt = d.after(0)
	}
	switch {
	case len(failed) > 0:
		w.FailedChecks, w.FailedAt, w.DueAt = w.FailedChecks+1, d.after(0), d.after(c.Interval())
		if w.FailedChecks >= c.Threshold() {
			d.failWatch(because(fmt.Sprintf("failed checks threshold reached %d", w.FailedChecks),
				checks[failed[0]].Message), checks)
		}
	case !d.passed(w.Until.Time):
		w.DueAt = d.nextWatchRound(w)
	case w.PassedAt != nil && (w.FailedAt == nil || w.FailedAt.Before(w.PassedAt)):
		d.closeWatch(v1beta1.WatchPassed, "")
		d.out.event("Revision %s of %s has passed its watch", w.Revision, d.targetName())
	default:
		d.leaveWatchInconclusive(because("no round passed", firstUnpassed(checks)))
	}
	if w.DueAt != nil {
		d.out.requeueAt(w.DueAt.Time)
	}
}

func (d *decision) leaveWatchInconclusive(why string) {
	revision := d.status.Watch.Revision
	d.closeWatch(v1beta1.WatchInconclusive, why)
	d.out.warn("The watch of revision %s of %s had no result, since %s", revision, d.targetName(), why)
	d.out.alert(v1beta1.SeverityWarn, fmt.Sprintf("The watch of revision %s had no result.", revision),
		fact("Reason", why))
}
