package model

import (
	"fmt"
	"maps"
	"slices"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// StatefulSets is the type that a StatefulSet acts on.
const StatefulSets Resource = "statefulsets"

// StatefulSet is Kubernetes' controller for one StatefulSet, and the kubelet of its pods.
// A revision is named after its image.
type StatefulSet struct {
	*Cluster
	Key
	// Starts reports whether a revision can become ready at a place, which counts from ordinals.start.
	Starts func(revision string, index int) bool

	sync *Timer
}

// Member is a pod of a StatefulSet.
type Member struct {
	*Object
	Index           int
	Revision        string
	Ready, Stopping bool
}

// Serves reports whether the pod is ready, and not terminating.
func (m Member) Serves() bool { return m.Ready && !m.Stopping }

// AddStatefulSet starts a controller for the object of that name, which the caller then makes.
func (c *Cluster) AddStatefulSet(name string, boots func(string, int) bool) *StatefulSet {
	s := &StatefulSet{Cluster: c, Key: Key{StatefulSets, name}, Starts: boots}
	c.API.Watch(func(change Change) {
		if change.Resource == Pods && change.New != nil && change.New.Deleting() && !change.Old.Deleting() {
			s.later(change.New, c.Between(50*time.Millisecond, time.Second), Nest(nil, "metadata", "finalizers"))
		}
		if (change.Resource == Pods || change.Key == s.Key) && !s.sync.Pending() {
			s.sync = c.After(c.Between(time.Millisecond, 2*syncDelay), s.syncOnce)
		}
	})
	return s
}

func (s *StatefulSet) number(path ...string) int { return int(At[int64](s.API.Fields(s.Key), path...)) }

// Replicas is from the spec.
func (s *StatefulSet) Replicas() int { return s.number("spec", "replicas") }

// Partition is from the spec.
func (s *StatefulSet) Partition() int {
	return s.number("spec", "updateStrategy", "rollingUpdate", "partition")
}

// Current is from the status.
func (s *StatefulSet) Current() string {
	return At[string](s.API.Fields(s.Key), "status", "currentRevision")
}

// Update is the revision of the template.
func (s *StatefulSet) Update() string {
	return s.Name + "-" + TemplateOf(At[Fields](s.API.Fields(s.Key), "spec", "template")).Image
}

// MemberOf reads a pod.
func (s *StatefulSet) MemberOf(o *Object) Member {
	var ordinal int
	_, err := fmt.Sscanf(o.Name, s.Name+"-%d", &ordinal)
	utilruntime.Must(err)
	return Member{
		Object: o, Index: ordinal - s.number("spec", "ordinals", "start"),
		Revision: At[string](o.Fields, "metadata", "labels", "controller-revision-hash"),
		Ready:    At[string](o.Fields, "status", "conditions", "0", "status") == "True", Stopping: o.Deleting(),
	}
}

// Members returns the pods, from the first up.
func (s *StatefulSet) Members() (members []Member) {
	for _, o := range s.API.List(func(o *Object) bool { return o.Resource == Pods }) {
		members = append(members, s.MemberOf(o))
	}
	slices.SortFunc(members, func(a, b Member) int { return a.Index - b.Index })
	return members
}

func (s *StatefulSet) syncOnce() {
	object, update, members := s.API.Get(s.Key), s.Update(), s.Members()
	if key := (Key{Revisions, update}); s.API.Get(key) == nil {
		template := Merge(At[Fields](object.Fields, "spec", "template"), Fields{"$patch": "replace"})
		s.API.Patch("kube", key, Fields{
			"metadata": Fields{"namespace": Namespace, "name": update}, "data": Nest(template, "spec", "template"),
		})
	}
	current := s.Current()
	if current == "" {
		current = update
	}
	if s.fill(object, members, current) {
		s.roll(members)
	}
	s.report(object, members, current)
}

// fill makes the missing pods and removes the surplus. Under OrderedReady it stops at the first pod
// that does not serve, and reports that nothing may be updated.
func (s *StatefulSet) fill(set *Object, members []Member, current string) bool {
	ordered := At[string](set.Fields, "spec", "podManagementPolicy") != "Parallel"
	for index := range s.Replicas() {
		i := slices.IndexFunc(members, func(m Member) bool { return m.Index == index })
		switch {
		case i < 0 && index < s.Partition():
			s.create(set, index, current)
		case i < 0:
			s.create(set, index, s.Update())
		}
		if ordered && (i < 0 || !members[i].Serves()) {
			return false
		}
	}
	firstDown := slices.IndexFunc(members, func(m Member) bool { return !m.Serves() })
	for i, m := range slices.Backward(members) {
		if m.Index < s.Replicas() {
			break
		}
		if !ordered || m.Ready || i == firstDown {
			s.API.Delete("kube", m.Key)
		}
		if ordered {
			return false
		}
	}
	return true
}

// roll deletes the highest old pod, once those above it serve. It looks at none below the partition.
func (s *StatefulSet) roll(members []Member) {
	for index := s.Replicas() - 1; index >= s.Partition(); index-- {
		i := slices.IndexFunc(members, func(m Member) bool { return m.Index == index })
		if i >= 0 && members[i].Revision != s.Update() && !members[i].Stopping {
			s.API.Delete("kube", members[i].Key)
			return
		}
		if i < 0 || !members[i].Serves() {
			return
		}
	}
}

// report counts the pods as they were before this sync, and completes a rollout.
func (s *StatefulSet) report(set *Object, members []Member, current string) {
	var ready int
	byRevision := map[string]int{}
	for _, m := range members {
		if m.Ready {
			ready++
		}
		if !m.Stopping {
			byRevision[m.Revision]++
		}
	}
	update, n := s.Update(), s.Replicas()
	if byRevision[update] == n && ready == n && len(members) == n {
		current = update
	}
	s.API.setStatus("kube", set, Fields{
		"observedGeneration": set.Generation, "currentRevision": current, "updateRevision": update,
		"availableReplicas": int64(ready),
		"currentReplicas":   int64(byRevision[current]), "updatedReplicas": int64(byRevision[update]),
	})
}

// create gives the pod a finalizer, which stands for its grace period.
func (s *StatefulSet) create(set *Object, index int, revision string) {
	name := fmt.Sprintf("%s-%d", s.Name, index+s.number("spec", "ordinals", "start"))
	labels := maps.Clone(At[Fields](set.Fields, "spec", "template", "metadata", "labels"))
	labels["controller-revision-hash"], labels["statefulset.kubernetes.io/pod-name"] = revision, name
	pod := s.API.Patch("kube", Key{Pods, name}, Fields{"metadata": Fields{
		"namespace": Namespace, "name": name, "labels": labels, "finalizers": []any{"kubelet"},
		"ownerReferences": []any{Fields{"kind": "StatefulSet", "name": s.Name, "uid": set.UID, "controller": true}},
	}})
	s.Logf("pod", "%s runs %s", name, revision)
	if s.Starts(revision, index) {
		s.later(pod, s.Startup, readiness("True"))
	}
}

// MakeUnready makes a pod that serves unready for a while.
func (s *StatefulSet) MakeUnready(m Member, downFor time.Duration) {
	s.later(s.API.Patch("kubelet", m.Key, readiness("False")), downFor, readiness("True"))
}

// later patches a pod, unless it is gone by then.
func (s *StatefulSet) later(pod *Object, delay time.Duration, patch Fields) {
	s.After(delay, func() {
		if live := s.API.Get(pod.Key); live != nil && live.UID == pod.UID {
			s.API.Patch("kubelet", pod.Key, patch)
		}
	})
}

func readiness(status string) Fields {
	return Fields{"status": Fields{
		"phase": "Running", "ready": status, "conditions": []any{Fields{"type": "Ready", "status": status}},
	}}
}
