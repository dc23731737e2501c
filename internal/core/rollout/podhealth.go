package rollout

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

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
	// incidentSpan is how far apart the minutes of two failures may be for one incident to have caused both.
	incidentSpan = 2 * time.Minute
	// primaryGrace is how much later an incident may show in the primary: the default period of a probe.
	primaryGrace = 10 * time.Second
	// podQuietTime is how long a promotion waits after a failure, to see whether it repeats.
	podQuietTime = 30 * time.Second
)

// judgesPodHealth is true from when the candidate has only pods of its own revision, until the primary gets that.
func (s state) judgesPodHealth() bool {
	return between(s.status.Run.Step, v1beta1.StepPreRollout, v1beta1.StepPromote) && !s.unjudged()
}

// initialPodHealth records what the pods have done so far, so that none of it counts. It keeps a record that exists.
func (s state) initialPodHealth() *v1beta1.PodHealth {
	switch health, pods := s.status.Run.PodHealth, s.obs.Pods; {
	case !s.judgesPodHealth():
		return nil
	case health != nil || !pods.Known:
		return health
	default:
		return &v1beta1.PodHealth{
			Since:          s.second(),
			Canary:         v1beta1.SideHealth{Pods: recordPods(pods.Candidate)},
			Primary:        v1beta1.SideHealth{Pods: recordPods(pods.Stable)},
			NewestReadyPod: newestReady(pods.Candidate, nil),
		}
	}
}

// countPodFailures adds what is new in one observation of the pods.
func countPodFailures(s state, out *effects, pods Pods) *v1beta1.PodHealth {
	if s.status.Run.PodHealth == nil || !pods.Known || !s.judgesPodHealth() {
		return s.status.Run.PodHealth
	}
	health := *s.status.Run.PodHealth
	counter := podCounter{since: health.Since.Time, now: s.now, startedUp: s.now}
	health.Primary, _ = counter.count(health.Primary, pods.Stable)
	counter.startedUp = ptr.Deref(health.NewestReadyPod, metav1.Time{}).Time
	var failure string
	health.Canary, failure = counter.count(health.Canary, pods.Candidate)
	if health.NewestReadyPod = newestReady(pods.Candidate, health.NewestReadyPod); failure == "" {
		return &health
	}
	health.LastFailure, health.LastFailureAt = failure, s.after(0)
	out.warn("In the canary of %s, %s", s.canaryName(), failure)
	// Only a new failure starts this, or a side that is scaled could tip an old incident over the limit.
	if health.ExceededAt == nil && s.podFailuresExceeded(&health) {
		health.ExceededAt = s.after(0)
	}
	return &health
}

// judgePodHealth rolls back a run whose failures have stayed at their limit for the primary's grace.
func judgePodHealth(s state, out *effects) (*v1beta1.PodHealth, *ending) {
	health, pods := s.status.Run.PodHealth, s.obs.Pods
	switch {
	case health == nil || health.ExceededAt == nil || !pods.Known || !s.judgesPodHealth():
	case !s.podFailuresExceeded(health):
		recovered := *health
		recovered.ExceededAt = nil
		return &recovered, nil
	case out.waitUntil(health.ExceededAt.Add(primaryGrace)):
		return health, rolledBack("pods keep failing", fmt.Sprintf("the canary had %s, and the primary %s; last, %s",
			describeHealth(health.Canary, pods.Candidate), describeHealth(health.Primary, pods.Stable),
			health.LastFailure))
	}
	return health, nil
}

// waitForQuietPods describes a recent failure of the candidate that the primary does not explain, or returns nothing.
func waitForQuietPods(s state, out *effects) (failure string) {
	health := s.status.Run.PodHealth
	if health == nil {
		return ""
	}
	for _, pod := range s.obs.Pods.Candidate { // an exit that did not count may yet be the start of a crash loop
		if pod.exitedInStartup() && pod.restartCounts().mostSince(nil) <= startupRestarts &&
			!out.waitUntil(pod.StartedAt.Add(podQuietTime)) {
			failure = pod.describeExit()
			break
		}
	}
	if health.LastFailureAt != nil && s.excessPodFailures(health) > 0 &&
		(!out.waitUntil(health.LastFailureAt.Add(podQuietTime)) || health.ExceededAt != nil) {
		return health.LastFailure
	}
	return failure
}

func (s state) podFailuresExceeded(health *v1beta1.PodHealth) bool {
	return s.excessPodFailures(health) >= float64(podFailureLimit+countServed(s.obs.Pods.Candidate)/podsPerStrayFailure)
}

// excessPodFailures returns the candidate's failures, less those that the primary's explain for so many pods.
// A failure of the primary explains only what is within incidentSpan of it, and is spent on the oldest first.
func (s state) excessPodFailures(health *v1beta1.PodHealth) (excess float64) {
	// Both sides are in parts of a failure, so that no rounding leaves an excess.
	parts := float64(max(countServed(s.obs.Pods.Stable), 1))
	credit := make([]float64, len(health.Primary.Minutes))
	for i, minute := range health.Primary.Minutes {
		credit[i] = primaryMargin * float64(max(countServed(s.obs.Pods.Candidate), 1)) * failuresIn(minute)
	}
	for _, minute := range health.Canary.Minutes {
		left := parts * failuresIn(minute)
		for i, primary := range health.Primary.Minutes {
			if minute.Start.Sub(primary.Start.Time).Abs() <= incidentSpan {
				explained := min(left, credit[i])
				left, credit[i] = left-explained, credit[i]-explained
			}
		}
		if (podCounter{now: s.now}).counts(minute) {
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
