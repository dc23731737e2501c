package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// The safety rules, as they apply to a StatefulSet.

// aboveEveryPod is a partition that no story's scaling reaches.
const aboveEveryPod = 1000

// inPlaceRecord is what the oracle has seen.
type inPlaceRecord struct {
	// admitted revisions may have pods, and passed ones may have all of them.
	admitted, passed map[string]bool
	// unguarded is a revision that was pushed while the partition was down, until it is up again.
	unguarded map[string]bool
	// Before podChangeUnseenUntil, the controller may not know of a pod that has just failed.
	// watchStalledUntil ends a stalled watch.
	podChangeUnseenUntil, watchStalledUntil model.Instant
	hadFault, deleted                       bool
}

func (s *inPlace) beginRecord() {
	first := s.set.Current()
	s.admitted, s.passed, s.unguarded = map[string]bool{first: true}, map[string]bool{first: true}, map[string]bool{}
	s.API.Watch(s.checkWrite)
}

func (s *inPlace) notePodChange() {
	s.podChangeUnseenUntil = max(s.Now(), s.watchStalledUntil) + 200*time.Millisecond
}

func (s *inPlace) noteApproval(task rollout.Task) {
	if task.Hook == v1beta1.ConfirmRolloutHook {
		s.admitted[task.Revision] = true
		return
	}
	if s.passed[task.Revision] = true; bad.is(task.Revision) || dead.is(task.Revision) {
		s.violate(2, "%s gets through its analysis", task.Revision)
	}
}

func (s *inPlace) checkWrite(c model.Change) {
	switch {
	case c.Key == s.canary:
		s.noteStatus(c)
	case c.Key == s.set.Key:
		s.checkSet(c)
	case c.Resource == model.Pods && c.Old == nil:
		if m := s.set.MemberOf(c.New); !s.admitted[m.Revision] && !s.unguarded[m.Revision] {
			s.violate(3, "pod %s gets %s before its gate", m.Name, m.Revision)
		}
	case c.Resource == model.Pods && c.By == kube.FieldManager:
		s.checkDeletion(s.set.MemberOf(c.Old))
	case c.By == kube.FieldManager:
		s.violate(6, "%s is written to", c.Key)
	}
}

func (s *inPlace) noteStatus(c model.Change) {
	if c.New == nil {
		return
	}
	old := s.web.status
	s.web.status = v1beta1.CanaryStatus{}
	if err := fields.Decode(&unstructured.Unstructured{Object: c.New.Fields}, &s.web.status, "status"); err != nil {
		panic(err)
	}
	if run := s.web.status.Run; run != nil && run.Steering.Override == v1beta1.VerbPromoteFull {
		s.admitted[run.Revision], s.passed[run.Revision] = true, true
	}
	for _, record := range s.web.status.History {
		if n := len(old.History); n == 0 || record.ID > old.History[n-1].ID {
			s.Outcomes = append(s.Outcomes, record.Outcome)
		}
	}
}

func (s *inPlace) checkSet(c model.Change) {
	set := s.set
	switch partition := set.Partition(); {
	case partition >= aboveEveryPod:
		if c.By == "kube" && set.Current() == model.At[string](c.Old.Fields, "status", "currentRevision") &&
			!slices.ContainsFunc(set.Members(), s.isUnguarded) {
			clear(s.unguarded)
		}
	case c.By == user:
		s.unguarded[set.Update()] = true
	case c.By == kube.FieldManager &&
		partition < int(model.At[int64](c.Old.Fields, "spec", "updateStrategy", "rollingUpdate", "partition")):
		s.checkLowerPartition(partition)
	}
	if current := set.Current(); s.unguarded[current] {
		s.admitted[current], s.passed[current] = true, true
	} else if !s.passed[current] {
		s.violate(2, "%s becomes the current revision", current)
	}
	if path := missing(c.New.Fields,
		model.Merge(s.wrote[set.Key], model.Nest(nil, "spec", "updateStrategy"))); path != "" && !s.deleted {
		s.violate(6, "%s loses the user's %s", c.Key, path)
	}
}

func (s *inPlace) isUnguarded(m model.Member) bool { return s.unguarded[m.Revision] }

// checkLowerPartition checks a lower partition against the weight, unless the revision has passed.
func (s *inPlace) checkLowerPartition(partition int) {
	update, replicas := s.set.Update(), s.set.Replicas()
	if s.passed[update] {
		return
	}
	updated := replicas - partition
	for _, m := range s.set.Members() {
		if m.Index < partition && m.Revision == update && !m.Stopping {
			updated++
		}
	}
	switch share := max(replicas*int(s.web.status.RoutedWeight)/100, 1); {
	case !s.admitted[update]:
		s.violate(3, "the partition falls to %d for %s, before its gate", partition, update)
	case partition < 1 || updated >= replicas:
		s.violate(4, "partition %d leaves none of %d pods old", partition, replicas)
	case updated > share:
		s.violate(1, "partition %d updates %d of %d pods at a weight of %d", partition, updated, replicas,
			s.web.status.RoutedWeight)
	}
}

// checkDeletion lets a pod that serves go only while all others do, and only if it is not the promoted revision's.
func (s *inPlace) checkDeletion(gone model.Member) {
	others := slices.DeleteFunc(s.set.Members(),
		func(m model.Member) bool { return m.Index == gone.Index || m.Index >= s.set.Replicas() || !m.Serves() })
	switch unsure := s.Now() < max(s.podChangeUnseenUntil, s.watchStalledUntil+200*time.Millisecond) ||
		s.Now()-gone.Created < s.Startup+200*time.Millisecond; {
	case !gone.Serves() || unsure:
	case gone.Revision == s.set.Current():
		s.violate(4, "pod %s is deleted, which serves the current revision", gone.Name)
	case len(others) < s.set.Replicas()-1:
		s.violate(4, "pod %s is deleted while only %d others serve", gone.Name, len(others))
	}
}

func (s *inPlace) checkRest() {
	if s.Violation != nil {
		return
	}
	if s.deleted {
		s.checkHandBack()
		return
	}
	if last := s.set.Update(); !s.hadFault && good.is(last) != (s.set.Current() == last) {
		s.violate(9, "with nothing amiss, %s ends as %s: %s", last, s.web.status.Phase, s.web.status.Message)
	}
	s.write(s.set.Key, model.Nest(int64(max(s.set.Replicas(), 2)), "spec", "replicas"))
	s.settle()
	s.checkPods()
	s.checkNoRequestsAtRest()
	s.push(good)
	if s.settle(); s.set.Current() != s.set.Update() {
		s.violate(4, "the repair %s is not released: the Canary is %s: %s", s.set.Update(), s.web.status.Phase,
			s.web.status.Message)
	}
	s.checkPods()
}

// checkPods finds every pod serving the promoted revision, behind a partition that lets none change.
func (s *inPlace) checkPods() {
	status, members := s.web.status, s.set.Members()
	wrong := slices.IndexFunc(members,
		func(m model.Member) bool { return !m.Serves() || m.Revision != status.PromotedRevision })
	switch {
	case status.Run != nil || status.Drain != nil || len(status.Problems) > 0:
		s.violate(9, "the Canary is stuck in %s, with problems %v: %s", status.Phase, status.Problems, status.Message)
	case wrong >= 0:
		s.violate(9, "pod %s is left with %s, and %s is promoted", members[wrong].Name, members[wrong].Revision,
			status.PromotedRevision)
	case len(members) != s.set.Replicas():
		s.violate(9, "%d of %d pods are left", len(members), s.set.Replicas())
	case s.set.Partition() < aboveEveryPod:
		s.violate(3, "the partition rests at %d", s.set.Partition())
	}
}

func (s *inPlace) checkHandBack() {
	switch promoted := s.web.status.PromotedRevision; {
	case s.API.Get(s.canary) != nil:
		s.violate(9, "the Canary is never let go: %s", s.web.status.Message)
	case s.set.Partition() != 0 ||
		model.At[string](s.API.Fields(s.set.Key), "metadata", "annotations", kube.OriginalAnnotation) != "":
		s.violate(6, "the StatefulSet is left with our mark, or with partition %d", s.set.Partition())
	case s.set.Update() != promoted:
		s.violate(2, "the StatefulSet is left with the template of %s, and %s is promoted", s.set.Update(), promoted)
	case good.is(promoted) && slices.ContainsFunc(s.set.Members(),
		func(m model.Member) bool { return !m.Serves() || m.Revision != promoted }):
		s.violate(9, "not every pod is handed back serving %s", promoted)
	}
}
