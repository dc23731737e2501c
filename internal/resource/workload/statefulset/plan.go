package statefulset

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
)

// Closed is the partition that lets no pod be updated, however far the StatefulSet is scaled up.
const Closed int32 = 1_000_000

// Goal is what the pods should run.
type Goal struct {
	// Revision is for every pod, but for Weight percent of them, which are for Trial.
	Revision, Trial string
	Weight          int32
	// Repair lets an old pod that is not ready be replaced out of turn, so that it cannot block Revision.
	Repair bool
}

// Plan is the next move towards a Goal.
type Plan struct {
	Partition int32
	// Delete lists the pods to delete now, for Kubernetes to make again.
	Delete []*Pod
	// Wanted is how many pods are to run the update revision, and Reverting how many are yet to go back to the current
	// one.
	Wanted, Reverting int32
	// Waiting says what stands between the pods and the goal. It is empty once each pod has its
	// revision, ready or not, and the partition is closed.
	Waiting string
}

// Share returns how many pods a weight stands for: rounded down, but at least one, and never all.
func Share(replicas, weight int32) int32 {
	if weight <= 0 || replicas < 2 {
		return 0
	}
	return min(max(int32(int64(replicas)*int64(weight)/100), 1), replicas-1) //nolint:gosec // a weight is at most 100
}

// Plan returns the next move. A revision that is neither the current one nor the template's is one
// that Kubernetes cannot make pods of, so then no pod is touched.
func (s *Set) Plan(g Goal) Plan {
	p := Plan{Partition: Closed}
	if s.View.OnDelete { // no partition would keep a deleted pod from being updated
		return p
	}
	switch v := s.View; g.Revision {
	case v.Current:
		if g.Trial == v.Update && v.Update != v.Current {
			p.Wanted = Share(v.Replicas, g.Weight)
		}
		s.planShare(&p)
	case v.Update:
		s.planAll(&p, g.Repair)
	}
	if p.Waiting == "" && !s.partitionIs(Closed) {
		p.Waiting = "waiting for the partition of " + s.String() + " to be raised"
	}
	return p
}

// keptAndStrays keeps the highest of the updated pods. Any other that lacks the current revision is a stray,
// which must be rolled back.
// So is the first pod, or scaling down could leave only updated pods, which Kubernetes would take for a promotion.
func (s *Set) keptAndStrays(wanted int32) (kept, strays []*Pod) {
	for _, pod := range s.pods {
		switch revision := pod.View.Revision; {
		case revision == s.View.Current:
		case revision != s.View.Update || wanted == 0:
			strays = append(strays, pod)
		case terminating(pod) || !s.inRange(pod):
			if !pod.View.Ready && !terminating(pod) { // it may block the scaling that is to remove it
				strays = append(strays, pod)
			}
		case s.index(pod) > 0 && size(kept) < wanted:
			kept = append(kept, pod)
		default:
			strays = append(strays, pod)
		}
	}
	return kept, strays
}

// planShare rolls back the strays, and only then updates more pods.
func (s *Set) planShare(p *Plan) {
	kept, strays := s.keptAndStrays(p.Wanted)
	if len(strays) > 0 {
		s.planRollback(p, strays)
		return
	}
	missing := p.Wanted - size(kept)
	if missing == 0 {
		// One has yet to reach the cache.
		if v := s.View; v.Update != v.Current && v.UpdatedPods > p.Wanted && len(s.pods) <= int(v.Replicas) {
			p.Waiting = "waiting for the status of " + s.String() + " to agree with its pods"
		}
		return
	}
	partition := s.View.Replicas - missing
	for _, pod := range kept { // those that scaling up has left lower down stay as they are
		if s.index(pod) >= partition {
			partition--
		}
	}
	p.Partition = s.lowerPartition(partition, false)
	p.Waiting = fmt.Sprintf("waiting for %s to have %d of its %d pods updated%s", s, p.Wanted, s.View.Replicas,
		s.notReadySuffix())
}

// planRollback deletes at once the strays that serve nobody, since Kubernetes would wait on them for
// ever. A ready one goes only while every pod is available.
func (s *Set) planRollback(p *Plan, strays []*Pod) {
	p.Reverting = size(strays)
	p.Waiting = fmt.Sprintf("returning the updated pods of %s to revision %s, with %d to go%s", s, s.View.Current,
		p.Reverting, s.notReadySuffix())
	switch {
	case !s.partitionIs(Closed): // they would come back updated
	case s.canSpareOne():
		p.Delete = strays[len(strays)-1:]
	default:
		p.Delete = slices.DeleteFunc(strays, func(pod *Pod) bool { return pod.View.Ready || terminating(pod) })
	}
}

func (s *Set) planAll(p *Plan, repair bool) {
	v := s.View
	p.Wanted, p.Partition = v.Replicas, s.lowerPartition(0, repair)
	_, ready := s.Count(v.Update)
	p.Waiting = fmt.Sprintf("waiting for %s to update every pod, with %d of %d ready%s", s, ready, v.Replicas,
		s.notReadySuffix())
	if _, pod := s.firstUnready(); repair && s.partitionIs(0) && pod != nil && !terminating(pod) &&
		pod.View.Revision != v.Update {
		p.Delete = []*Pod{pod}
	}
}

// lowerPartition returns the wanted partition, or the present one if this is no time to lower it. That takes a
// status which names the template's revision, and pods to spare: under Parallel, Kubernetes looks
// at none below the partition.
func (s *Set) lowerPartition(wanted int32, regardless bool) int32 {
	stopsOne := slices.ContainsFunc(s.pods, func(p *Pod) bool {
		return s.inRange(p) && s.index(p) >= wanted && serves(p) && p.View.Revision != s.View.Update
	})
	if s.View.Observed && (regardless || !stopsOne || s.canSpareOne()) {
		return wanted
	}
	return max(wanted, ptr.Deref(s.View.Partition, 0))
}

// partitionIs reports whether the StatefulSet's controller is known to go by a partition.
func (s *Set) partitionIs(partition int32) bool {
	return s.View.Observed && ptr.Deref(s.View.Partition, 0) == partition
}

// notReadySuffix names the first pod that does not serve, as the end of a sentence.
func (s *Set) notReadySuffix() string {
	if gap, _ := s.firstUnready(); gap < s.View.Replicas {
		return fmt.Sprintf(": pod %s-%d is not ready", s.Name, int64(s.View.Start)+int64(gap))
	}
	return ""
}
