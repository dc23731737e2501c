package snapshot

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Kind is a row of the table of target kinds.
type Kind struct {
	// Name is the kind in status.target.
	Name string
	// Selects reports whether a spec asks for this kind. The first row that does is chosen, and the last must.
	Selects func(ref v1beta1.LocalObjectReference, provider string) bool
	// Qualifies is for a kind whose name another API group has too. It picks the references that go by Name.
	Qualifies func(ref v1beta1.LocalObjectReference) bool
	// Owner finds a target, to be the second owner of what is made for its Canary. It is nil if nothing is.
	Owner func(r *kube.Reader, namespace, name string) (kube.Resource, *kube.Object)
	// New returns the target of a snapshot, with nothing read yet.
	New func(*Snapshot) Target
}

// Target is what a kind of workload can be asked. One is made for each pass.
//
// Observe and ObserveStored fill in the snapshot's Observation. The rest only answer, and the changes that they return
// are all that is wanted, met or not, in the order in which to write them.
type Target interface {
	// Observe reads the target that the spec names: its two sides, its revision and its traffic. It sets the Routers,
	// and calls CompileChecks unless the Canary is halted first.
	Observe(Pass)
	// ObserveStored reads what a retreat needs of the target that a halted Canary's status names.
	ObserveStored(name string)

	// Source is the template and the tracked config that would be stored as a revision, if the kind stores any.
	Source() revision.Source
	// Template is the target's, as cached. It is zero if the target was not found.
	Template() Template
	Pods() Pods

	// Release carries out a decision for a Canary that is not being deleted: it parks or resumes the candidate,
	// gives it its share, and promotes it.
	Release(rollout.Decision) []kube.Change
	// TakeBack takes all traffic off the candidate. It goes by a status and the live objects, not by the spec.
	TakeBack(v1beta1.CanaryStatus) []kube.Change
	// HandBack carries out the stage that the hand-back of a deleted Canary has reached.
	HandBack(rollout.Decision) []kube.Change
	// Finalize is its last stage, which leaves nothing that depends on the Canary. The finalizer goes once that is met.
	Finalize(rollout.Decision) []kube.Change
	// Abandon stands in for both if the Canary is deleted with no hand-back.
	Abandon(rollout.Decision) []kube.Change

	RevisionStore
}

// Planner reads from the API server, and returns the changes that store a revision. They must be written in order.
type Planner func(context.Context) ([]kube.Change, error)

// RevisionStore keeps a target's revisions.
type RevisionStore interface {
	// StoreRevision is the Planner of the revision that Intent.StoreRevision asks for.
	StoreRevision(context.Context) ([]kube.Change, error)
	// Recovery is nil unless production runs a revision that is not stored.
	Recovery() Planner
	// Replacement is nil unless a revision of an older format can get its successor after a decision and its changes.
	Replacement(rollout.Decision, []kube.Change) Planner
	// RenamedStatus returns the status with the ids of such successors, if it has yet to take them.
	RenamedStatus() (v1beta1.CanaryStatus, bool)
	// MakeRoom returns the deletions that free a place, if a quota is why one of those changes failed.
	MakeRoom(failed kube.Change, cause error, now time.Time) []kube.Change
	// AdoptedCopies lists the config copies that revisions read, and that have no label of ours to be found by.
	AdoptedCopies() []kube.OwnedObject
}

// Template identifies what a target's pods are made from, so that a live read can tell whether it has changed.
type Template struct {
	Resource    kube.Resource
	Fingerprint string
	// Labels are the target's own, and PodLabels those of its template, if it has one.
	Labels, PodLabels map[string]string
	// FingerprintOf gives the same of a fetched target. It is called after the pass has ended.
	FingerprintOf func(*unstructured.Unstructured) string
}

// Pods says how to find a target's pods.
type Pods struct {
	// Identity is zero unless a label of the app's tells the sides apart. Selector, if any, selects both.
	Identity workload.Identity
	Selector map[string]string
	// Watched selects the pods whose health is judged.
	Watched PodSelection
	// Pattern is the expression by which queries name the candidate's pods. PatternOf gives the same of a fetched
	// target and its pods, after the pass has ended. Both are zero if queries are given none.
	Pattern   string
	PatternOf func(target *unstructured.Unstructured, pods []unstructured.Unstructured, revision string) string
	// HaveServices is true if each side has a Service.
	HaveServices bool
	// BehindApex is true if requests reach them through the app's own Service, and not by a route.
	BehindApex bool
	// StartByThemselves is true if a new revision has pods whatever its run does.
	StartByThemselves bool
	// Source is zero for a target that has no pod template.
	Source PodSource
}

// PodSource is what a Job takes its revision's own pod from.
type PodSource struct {
	// Labels are the target's own, and Containers names those of its template.
	Labels     map[string]string
	Containers []string
	// Template returns a read of the pod template that a revision runs with. That may be made after the pass.
	Template func(revision string) func(context.Context) (map[string]any, error)
}

// Memory is what a target carries from one pass over a Canary to the next. A restart may lose it.
type Memory struct{ value any }

// Recall returns the T that m holds, which starts as the zero value. Each kind of target has its own T.
func Recall[T any](m *Memory) *T {
	value, ok := m.value.(*T)
	if !ok {
		value = new(T)
		m.value = value
	}
	return value
}

// Target returns the target that the snapshot renders: the spec's, or for a halted Canary the one in its status.
func (s *Snapshot) Target() Target { return s.target }

// kindNamed returns nil if the table has no such row.
func (s *Snapshot) kindNamed(name string) *Kind {
	if i := slices.IndexFunc(s.Kinds, func(k Kind) bool { return k.Name == name }); i >= 0 && name != "" {
		return &s.Kinds[i]
	}
	return nil
}

// kindName returns the kind of a reference as status.target has it.
func (s *Snapshot) kindName(ref v1beta1.LocalObjectReference) string {
	for _, kind := range s.Kinds {
		if kind.Qualifies != nil && kind.Qualifies(ref) {
			return kind.Name
		}
	}
	return ref.Kind
}

// observeStoredTarget finds the two sides of a halted Canary by its status, as its spec may name others or none.
func (s *Snapshot) observeStoredTarget() {
	kindName, name, _ := strings.Cut(s.Canary.Status.Target, "/")
	kind := s.kindNamed(kindName)
	if kind == nil {
		return
	}
	if kind != s.kind && !s.targetKept {
		s.kind, s.target = kind, kind.New(s)
	}
	s.target.ObserveStored(name)
}

// CheckTargetKept halts a Canary whose spec names another target than its status.
func (s *Snapshot) CheckTargetKept() {
	was, now := s.Canary.Status.Target, s.Observation.Target
	if s.targetKept = was == "" || was == now; !s.targetKept {
		s.Report(problem.Halt("TargetChanged", "spec.targetRef was %s, whose primary may be serving: "+
			"change it back, and give %s a Canary of its own", was, now))
	}
}

// ReasonTargetTaken is the reason of a Canary whose target is not its own to release.
const ReasonTargetTaken = "TargetTaken"

// CheckHolder halts the Canary, and returns false, if another has its target: the one that owns the primary, which may
// be nil, or else the oldest.
func (s *Snapshot) CheckHolder(described string, primary *kube.Object) bool {
	c, kind := s.Canary, s.kindName(s.Canary.Spec.TargetRef)
	otherKind := func(r *Canary) bool { return s.kindName(r.View.Spec.TargetRef) != kind }
	rivals := slices.DeleteFunc(kube.List(s.Reader, Canaries, targetKey(c)), otherKind)
	ownsPrimary := func(r *Canary) bool { return primary != nil && kube.Owns(r.View, primary) }
	holder := c.Name
	if i := slices.IndexFunc(rivals, ownsPrimary); i >= 0 {
		holder = rivals[i].Name
	} else if len(rivals) > 0 {
		holder = slices.MinFunc(rivals, func(a, b *Canary) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		}).Name
	}
	if holder != c.Name {
		s.Report(problem.Halt(ReasonTargetTaken, "Canary %s/%s already releases %s: delete one of the two Canaries",
			c.Namespace, holder, described))
	}
	return holder == c.Name
}
