package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// startupRestarts is how many restarts of a container may be put down to its start.
	startupRestarts = 2
	// startupRun is the longest that a container runs before an exit that is part of its start. It is short,
	// since a pod that has run for longer may have had requests.
	startupRun = 5 * time.Second
	// startupAge is the oldest that its pod is by then. It allows for a new node, and the pull of an image.
	startupAge = 5 * time.Minute
	// podEventTime is how far apart one event may end a pod's containers: the default grace period, and a margin.
	podEventTime = 45 * time.Second
)

// newExits returns how many times a pod has failed since its record. Containers that exit together count once.
func newExits(was v1beta1.PodRecord, pod Pod) int32 {
	now, known := pod.restartCounts(), recordedRestarts(was)
	if pod.exitedInStartup() {
		forgiven := slices.Clone(now)
		for i := range forgiven {
			forgiven[i] = min(forgiven[i], startupRestarts)
		}
		known = known.raisedTo(forgiven)
	}
	before := eventOf(was, pod).Before
	return min(now.mostSince(before)-known.mostSince(before), pod.Restarts-was.Restarts)
}

// exitedInStartup does not go by readiness, which a pod with no probe has at once. Waiting mends no OOM kill.
func (p Pod) exitedInStartup() bool {
	exit := p.LastExit
	return !exit.StartedAt.IsZero() && exit.Reason != "OOMKilled" && !exit.lostWithNode() &&
		exit.FinishedAt.Sub(exit.StartedAt) <= startupRun && exit.FinishedAt.Sub(p.CreatedAt) <= startupAge
}

// eventOf returns the event that a pod's last exit is part of, since one can take several observations to show.
func eventOf(was v1beta1.PodRecord, pod Pod) *v1beta1.PodEvent {
	at := cmp.Or(pod.LastExit.FinishedAt, pod.StartedAt, pod.CreatedAt)
	if was.Event != nil && at.Sub(was.Event.At.Time) <= podEventTime {
		return was.Event
	}
	return &v1beta1.PodEvent{At: metav1.NewTime(at), Before: recordedRestarts(was)}
}

// restartCounts has a number for each container of a pod. Any that is left off the end is 0.
type restartCounts []int32

func (p Pod) restartsByContainer() bool { return p.ContainerRestarts != ContainerRestarts{} }

func (p Pod) restartCounts() restartCounts {
	if !p.restartsByContainer() {
		return restartCounts{p.Restarts}
	}
	counts := p.ContainerRestarts[:]
	for counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	return counts
}

func recordedRestarts(record v1beta1.PodRecord) restartCounts {
	if len(record.Containers) == 0 {
		return restartCounts{record.Restarts}
	}
	return record.Containers
}

func (r restartCounts) at(i int) int32 {
	if i < len(r) {
		return r[i]
	}
	return 0
}

// mostSince returns the most that any one container has gained.
func (r restartCounts) mostSince(before restartCounts) (most int32) {
	for i, n := range r {
		most = max(most, n-before.at(i))
	}
	return most
}

func (r restartCounts) raisedTo(other restartCounts) restartCounts {
	raised := make(restartCounts, max(len(r), len(other)))
	for i := range raised {
		raised[i] = max(r.at(i), other.at(i))
	}
	return raised
}
