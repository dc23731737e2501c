package rollout

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Restarts and readiness flaps count against a revision, beyond those that the primary shows in the same time.

const (
	// podFailureWindow is how long a failure counts, so that stray ones do not add up behind a gate.
	podFailureWindow = 10 * time.Minute
	// podFailureLimit is for a small canary beside a primary with no failures.
	podFailureLimit = 3
	// podsPerStrayFailure raises the limit of a large canary, which has more stray failures.
	podsPerStrayFailure = 20
	// primaryMargin multiplies the primary's rate, since one incident does not strike all pods alike.
	primaryMargin = 2
	// primaryReach is how far apart the minutes of two failures may be for one incident to have caused both.
	primaryReach = 2 * time.Minute
	// primaryGrace is how much later an incident may show in the primary: the default period of a probe.
	primaryGrace = 10 * time.Second
	// podQuietTime is how long a promotion waits after a failure, to see whether it repeats.
	podQuietTime = 30 * time.Second
)

// judgesPodHealth is true from when the candidate has only pods of its own revision, until the primary gets that.
func (d *decision) judgesPodHealth() bool {
	run := d.Status.Run
	return !before(run.Step, v1beta1.StepPreRollout) && !Promoting(run) && !d.unjudged()
}

// beginPodHealth records what the pods have done so far, so that none of it counts.
func (d *decision) beginPodHealth() {
	run, pods := d.Status.Run, d.obs.Pods
	if !d.judgesPodHealth() {
		run.PodHealth = nil
		return
	}
	if run.PodHealth != nil || !pods.Known {
		return
	}
	run.PodHealth = &v1beta1.PodHealth{
		Since:          metav1.NewTime(d.now.Truncate(time.Second)),
		Canary:         v1beta1.SideHealth{Pods: recordPods(pods.Candidate)},
		Primary:        v1beta1.SideHealth{Pods: recordPods(pods.Stable)},
		NewestReadyPod: newestReady(pods.Candidate, nil),
	}
}

// countPodFailures adds what is new in one look at the pods.
func (d *decision) countPodFailures(pods Pods) {
	health := d.Status.Run.PodHealth
	if health == nil || !pods.Known || !d.judgesPodHealth() {
		return
	}
	counter := podCounter{since: health.Since.Time, now: d.now, startedUp: d.now}
	health.Primary, _ = counter.count(health.Primary, pods.Stable)
	if counter.startedUp = (time.Time{}); health.NewestReadyPod != nil {
		counter.startedUp = health.NewestReadyPod.Time
	}
	var failure string
	health.Canary, failure = counter.count(health.Canary, pods.Candidate)
	health.NewestReadyPod = newestReady(pods.Candidate, health.NewestReadyPod)
	if failure == "" {
		return
	}
	health.LastFailure, health.LastFailureAt = failure, d.after(0)
	d.warn("In the canary of %s, %s", d.canaryName(), failure)
	// Only a new failure starts this, or a side that is scaled could tip an old incident over the limit.
	if health.ExceededAt == nil && d.podFailuresExceeded() {
		health.ExceededAt = d.after(0)
	}
}

// judgePodHealth rolls back a run whose failures have stayed at their limit for the primary's grace.
func (d *decision) judgePodHealth() {
	health := d.Status.Run.PodHealth
	switch {
	case health == nil || health.ExceededAt == nil || !d.obs.Pods.Known || !d.judgesPodHealth():
	case !d.podFailuresExceeded():
		health.ExceededAt = nil
	case d.reached(health.ExceededAt.Add(primaryGrace)):
		d.rollBack("pods keep failing", fmt.Sprintf("the canary had %s, and the primary %s; last, %s",
			describeHealth(health.Canary, d.obs.Pods.Candidate), describeHealth(health.Primary, d.obs.Pods.Stable),
			health.LastFailure))
	}
}

// awaitQuietPods reports whether the candidate's last failure, if the primary does not explain it, is long enough ago.
func (d *decision) awaitQuietPods() bool {
	health := d.Status.Run.PodHealth
	if health == nil {
		return true
	}
	failure := d.lateStartupExit()
	if health.LastFailureAt != nil && d.excessPodFailures() > 0 &&
		(!d.reached(health.LastFailureAt.Add(podQuietTime)) || health.ExceededAt != nil) {
		failure = health.LastFailure
	}
	if failure != "" {
		d.Status.Message = fmt.Sprintf("waiting for the canary's pods to run for %s with no failure, since %s",
			podQuietTime, failure)
	}
	return failure == ""
}

// lateStartupExit describes an exit that did not count, but may yet prove to be the start of a crash loop.
func (d *decision) lateStartupExit() string {
	for _, pod := range d.obs.Pods.Candidate {
		if pod.exitedInStartup() && pod.restartCounts().mostSince(nil) <= startupRestarts &&
			!d.reached(pod.StartedAt.Add(podQuietTime)) {
			return pod.describeExit()
		}
	}
	return ""
}

func (d *decision) podFailuresExceeded() bool {
	return d.excessPodFailures() >= float64(podFailureLimit+countServed(d.obs.Pods.Candidate)/podsPerStrayFailure)
}

// excessPodFailures returns the candidate's failures, less those that the primary's explain for so many pods.
// A failure of the primary explains only what is within reach of it, and is spent on the oldest first.
func (d *decision) excessPodFailures() (excess float64) {
	health, pods := d.Status.Run.PodHealth, d.obs.Pods
	// Both sides are in parts of a failure, so that no rounding leaves an excess.
	parts := float64(max(countServed(pods.Stable), 1))
	credit := make([]float64, len(health.Primary.Minutes))
	for i, minute := range health.Primary.Minutes {
		credit[i] = primaryMargin * float64(max(countServed(pods.Candidate), 1)) * failuresIn(minute)
	}
	for _, minute := range health.Canary.Minutes {
		left := parts * failuresIn(minute)
		for i, primary := range health.Primary.Minutes {
			if minute.Start.Sub(primary.Start.Time).Abs() <= primaryReach {
				explained := min(left, credit[i])
				left, credit[i] = left-explained, credit[i]-explained
			}
		}
		if (podCounter{now: d.now}).counts(minute) {
			excess += left
		}
	}
	return excess / parts
}

// countServed counts the pods that have been ready, since no other can have a failure.
func countServed(pods []Pod) (n int) {
	for _, pod := range pods {
		if pod.HasBeenReady {
			n++
		}
	}
	return n
}

func newestReady(pods []Pod, newest *metav1.Time) *metav1.Time {
	for _, pod := range pods {
		if pod.HasBeenReady && (newest == nil || pod.CreatedAt.After(newest.Time)) {
			newest = &metav1.Time{Time: pod.CreatedAt}
		}
	}
	return newest
}

func describeHealth(side v1beta1.SideHealth, pods []Pod) string {
	number := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	var counts []string
	if side.Restarts > 0 || side.ReadinessFlaps == 0 {
		counts = append(counts, number(int(side.Restarts), "restart"))
	}
	if side.ReadinessFlaps > 0 {
		counts = append(counts, number(int(side.ReadinessFlaps), "readiness flap"))
	}
	return strings.Join(counts, " and ") + " in " + number(countServed(pods), "pod")
}
