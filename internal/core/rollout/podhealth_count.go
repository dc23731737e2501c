package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// podRecordLimit is for each side, and bounds the status. A pod that finds no room is not counted.
	podRecordLimit = 250
)

// podCounter turns the state of pods into counts. A record only moves forward, so an observation that is
// repeated, or is older than the last, counts nothing.
type podCounter struct {
	since, now time.Time
	// startedUp is the creation time up to which pods are known to have finished starting.
	startedUp time.Time
}

// count returns a side's health after an observation of its pods, and describes the last new failure if there is one.
func (c podCounter) count(side v1beta1.SideHealth, pods []Pod) (_ v1beta1.SideHealth, failure string) {
	records := c.keptRecords(side, pods)
	places := make(map[types.UID]int, len(records))
	for i, record := range records {
		places[record.UID] = i
	}
	minutes := slices.Clone(side.Minutes)
	var exited *Pod
	for i, pod := range pods {
		place, known := places[pod.UID]
		if !known {
			if !needsRecord(pod) || len(records) >= podRecordLimit {
				continue
			}
			place, records = len(records), append(records, c.firstRecord(pod))
		}
		was := records[place]
		records[place] = nextRecord(was, pod)
		if n := c.restarts(was, pod); n > 0 {
			last := cmp.Or(pod.LastExit.FinishedAt, c.now)
			others := cmp.Or(pod.LastExit.StartedAt, last) // they came before its last run
			minutes = append(minutes, c.failuresAt(others, n-1, 0), c.failuresAt(last, 1, 0))
			if exited == nil || pod.LastExit.FinishedAt.After(exited.LastExit.FinishedAt) {
				exited = &pods[i]
			}
		} else if c.flapped(was, pod) {
			minutes = append(minutes, c.failuresAt(pod.ReadySince, 0, 1))
			failure = "pod " + pod.Name + " lost its readiness and regained it"
		}
	}
	if exited != nil {
		failure = exited.describeExit()
	}
	side = c.sum(minutes)
	side.Pods = records
	return side, failure
}

// keptRecords drops the records of pods that are gone, but not while the side has failures: a live read
// may have counted a pod that the cache has yet to show.
func (c podCounter) keptRecords(side v1beta1.SideHealth, pods []Pod) []v1beta1.PodRecord {
	records := slices.Clone(side.Pods)
	if len(records) < podRecordLimit && slices.ContainsFunc(side.Minutes, c.counts) {
		return records
	}
	return slices.DeleteFunc(records, func(r v1beta1.PodRecord) bool {
		return !slices.ContainsFunc(pods, func(p Pod) bool { return p.UID == r.UID })
	})
}

// firstRecord is what a pod with no record is taken to have been at the last observation.
func (c podCounter) firstRecord(pod Pod) v1beta1.PodRecord {
	record := v1beta1.PodRecord{UID: pod.UID}
	if !pod.CreatedAt.After(c.startedUp) || !pod.HasBeenReady {
		return record
	}
	for _, n := range pod.restartCounts() { // nobody watched it start
		if pod.ReadySince.IsZero() { // its last exit may be what ended its readiness
			n = max(n-1, 0)
		}
		n = min(n, startupRestarts)
		if record.Restarts += n; pod.restartsByContainer() {
			record.Containers = append(record.Containers, n)
		}
	}
	return record
}

// restarts returns how many of a pod's restarts are new, and count.
func (c podCounter) restarts(was v1beta1.PodRecord, pod Pod) int32 {
	n, exit := newExits(was, pod), pod.LastExit
	switch {
	case n <= 0 || was.Starting || !pod.HasBeenReady || exit.lostWithNode():
		return 0
	case !c.recent(cmp.Or(exit.FinishedAt, c.now)):
		return 0
	case !exit.StartedAt.IsZero() && exit.StartedAt.Before(c.now.Add(-podFailureWindow)):
		return 1 // any others came before that start
	default:
		return n
	}
}

func (c podCounter) flapped(was v1beta1.PodRecord, pod Pod) bool {
	return was.LostReadiness && regainedReadiness(was, pod) && c.recent(pod.ReadySince)
}

func regainedReadiness(was v1beta1.PodRecord, pod Pod) bool {
	return pod.Restarts == was.Restarts && was.ReadySince != nil && pod.ReadySince.After(was.ReadySince.Time)
}

func (c podCounter) recent(t time.Time) bool {
	return !t.Before(c.since) && t.After(c.now.Add(-podFailureWindow))
}

func (c podCounter) counts(minute v1beta1.PodFailures) bool {
	return c.now.Before(minute.Start.Add(podFailureWindow))
}

// failuresAt goes by when they happened, so that a late observation does not bring those of the two sides together.
func (c podCounter) failuresAt(t time.Time, restarts, flaps int32) v1beta1.PodFailures {
	if t.After(c.now) {
		t = c.now
	}
	start := metav1.NewTime(t.Truncate(time.Minute))
	return v1beta1.PodFailures{Start: start, Restarts: restarts, ReadinessFlaps: flaps}
}

// sum merges the minutes, and adds up those that still count. It keeps any that is within incidentSpan of one of those.
func (c podCounter) sum(minutes []v1beta1.PodFailures) (side v1beta1.SideHealth) {
	slices.SortFunc(minutes, func(a, b v1beta1.PodFailures) int { return a.Start.Compare(b.Start.Time) })
	for _, minute := range minutes {
		if failuresIn(minute) == 0 || !c.now.Before(minute.Start.Add(podFailureWindow+incidentSpan)) {
			continue
		}
		if c.counts(minute) {
			side.Restarts += minute.Restarts
			side.ReadinessFlaps += minute.ReadinessFlaps
		}
		if last := len(side.Minutes) - 1; last >= 0 && minute.Start.Equal(&side.Minutes[last].Start) {
			side.Minutes[last].Restarts += minute.Restarts
			side.Minutes[last].ReadinessFlaps += minute.ReadinessFlaps
		} else {
			side.Minutes = append(side.Minutes, minute)
		}
	}
	return side
}

func failuresIn(minute v1beta1.PodFailures) float64 {
	return float64(minute.Restarts + minute.ReadinessFlaps)
}

// needsRecord is false of a pod that has had no trouble, so that healthy pods cost no write.
func needsRecord(pod Pod) bool {
	return pod.Restarts > 0 || pod.HasBeenReady && pod.ReadySince.IsZero()
}

// nextRecord leaves ReadySince unset through a restart, and through the loss of readiness that began the
// record. So neither ends in a flap, which is a loss that repeats.
func nextRecord(record v1beta1.PodRecord, pod Pod) v1beta1.PodRecord {
	if pod.Restarts < record.Restarts || record.Starting && !pod.HasBeenReady {
		return record
	}
	// With no restart, only a loss of readiness can have begun the record.
	record.LostReadiness = record.LostReadiness || pod.Restarts == 0 || regainedReadiness(record, pod)
	if pod.Restarts > record.Restarts {
		if pod.restartsByContainer() {
			record.Event = eventOf(record, pod)
			record.Containers = recordedRestarts(record).raisedTo(pod.restartCounts())
		}
		record.Restarts, record.ReadySince = pod.Restarts, nil
	}
	record.Starting = !pod.HasBeenReady
	if !pod.ReadySince.IsZero() && (record.ReadySince == nil || pod.ReadySince.After(record.ReadySince.Time)) {
		record.ReadySince = &metav1.Time{Time: pod.ReadySince}
	}
	return record
}

// recordPods returns the records of pods that nothing is held against yet.
func recordPods(pods []Pod) (records []v1beta1.PodRecord) {
	for _, pod := range pods {
		if needsRecord(pod) && len(records) < podRecordLimit {
			records = append(records, nextRecord(v1beta1.PodRecord{UID: pod.UID}, pod))
		}
	}
	return records
}
