package statefulset

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-cd/haldane/internal/kube"
)

// Set is a StatefulSet with its pods.
type Set struct {
	*kube.Cached[View]
	// pods are in the order in which Kubernetes updates them, from the highest ordinal down.
	pods []*Pod
}

// Read returns nil if there is no such StatefulSet.
func Read(r *kube.Reader, namespace, name string) *Set {
	live := kube.Get(r, Sets, namespace, name)
	if live == nil {
		return nil
	}
	return New(live, kube.List(r, Pods, namespace+"/"+string(live.UID)))
}

// New joins a StatefulSet with the pods that it owns. Like Kubernetes, it passes over one that has no ordinal.
func New(live *kube.Cached[View], pods []*Pod) *Set {
	pods = slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool { return p.Err != nil })
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Compare(b.View.Ordinal, a.View.Ordinal) })
	return &Set{Cached: live, pods: pods}
}

// String names the StatefulSet.
func (s *Set) String() string { return Sets.Describe(s.Namespace, s.Name) }

// Count returns how many pods run a revision, and how many of those are ready. It leaves out those that are on their way out.
func (s *Set) Count(revision string) (pods, ready int32) {
	running := s.running(revision)
	return size(running), count(running, serves)
}

// Warming counts the ready pods that are yet to last for minReadySeconds.
func (s *Set) Warming() int32 { return max(count(s.pods, serves)-s.View.AvailablePods, 0) }

// Pattern returns a regular expression for the names of the pods that run a revision. It needs no escaping in a string.
func (s *Set) Pattern(revision string) string {
	var ordinals []string
	for _, p := range slices.Backward(s.running(revision)) {
		ordinals = append(ordinals, strconv.Itoa(int(p.View.Ordinal)))
	}
	return strings.ReplaceAll(regexp.QuoteMeta(s.Name), `\.`, "[.]") + "-(" + cmp.Or(strings.Join(ordinals, "|"), "none") + ")"
}

func (s *Set) running(revision string) []*Pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(p *Pod) bool { return p.View.Revision != revision || stopping(p) || !s.wants(p) })
}

// index is a pod's place as the partition counts it.
func (s *Set) index(p *Pod) int32 { return p.View.Ordinal - s.View.Start }

// wants is false of a pod that scaling has condemned.
func (s *Set) wants(p *Pod) bool { return s.index(p) >= 0 && s.index(p) < s.View.Replicas }

// firstGap returns the lowest index at which no pod serves, with the pod there if there is one.
// It is Replicas if all serve.
func (s *Set) firstGap() (int32, *Pod) {
	var next int32
	for _, p := range slices.Backward(s.pods) {
		switch {
		case !s.wants(p):
		case s.index(p) != next:
			return next, nil
		case !serves(p):
			return next, p
		default:
			next++
		}
	}
	return next, nil
}

// whole reports whether one more pod can be spared: every pod is available, by the status and by
// the pods themselves. The two caches lag apart, so they must also agree on who runs what.
func (s *Set) whole() bool {
	v := s.View
	gap, _ := s.firstGap()
	current, _ := s.Count(v.Current)
	updated, _ := s.Count(v.Update)
	return v.Observed && gap == v.Replicas && len(s.pods) == int(v.Replicas) &&
		v.AvailablePods == v.Replicas && v.CurrentPods == current && v.UpdatedPods == updated
}

func stopping(p *Pod) bool { return p.DeletionTimestamp != nil }

func serves(p *Pod) bool { return p.View.Ready && !stopping(p) }

func count(pods []*Pod, chosen func(*Pod) bool) (n int32) {
	for _, p := range pods {
		if chosen(p) {
			n++
		}
	}
	return n
}

func size(pods []*Pod) int32 { return count(pods, func(*Pod) bool { return true }) }
