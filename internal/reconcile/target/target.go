// Package target holds the kinds of workload that a Canary can release, each an implementation of snapshot.Target.
//
// A kind that is released through a copy of itself, as a Deployment is, needs only a workload.Kind and a row in
// workload.Kinds: package clone does the rest. Any other kind is a file here, and a row in Kinds.
package target

import (
	"context"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/reconcile/target/clone"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Kinds is the table of target kinds. A Canary gets the first row that selects it.
var Kinds = append([]snapshot.Kind{
	statefulSetKind,
	knativeKind,
}, clone.Kinds()...)

// ownRevisions is the snapshot.RevisionStore of a kind whose own controller keeps its revisions.
type ownRevisions struct{}

func (ownRevisions) Source() revision.Source                               { return revision.Source{} }
func (ownRevisions) StoreRevision(context.Context) ([]kube.Change, error)  { return nil, nil }
func (ownRevisions) NeedsRecovery() bool                                   { return false }
func (ownRevisions) Recover(context.Context) ([]kube.Change, error)        { return nil, nil }
func (ownRevisions) NeedsReplacement(rollout.Decision, []kube.Change) bool { return false }
func (ownRevisions) Replace(context.Context) ([]kube.Change, error)        { return nil, nil }
func (ownRevisions) RenamedStatus() (_ v1beta1.CanaryStatus, ok bool) {
	return v1beta1.CanaryStatus{}, false
}
func (ownRevisions) MakeRoom(kube.Change, error, *snapshot.Memory, time.Time) []kube.Change {
	return nil
}
func (ownRevisions) AdoptedCopies() []kube.OwnedObject { return nil }
