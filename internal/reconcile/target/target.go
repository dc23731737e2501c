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
var Kinds = append([]snapshot.Kind{statefulSetKind, knativeKind}, clone.Kinds()...)

// ownRevisions is the snapshot.RevisionStore of a kind whose own controller keeps its revisions.
type ownRevisions struct{}

func (ownRevisions) Source() revision.Source                                      { return revision.Source{} }
func (ownRevisions) StoreRevision(context.Context) ([]kube.Change, error)         { return nil, nil }
func (ownRevisions) Recovery() snapshot.Planner                                   { return nil }
func (ownRevisions) Replacement(rollout.Decision, []kube.Change) snapshot.Planner { return nil }
func (ownRevisions) RenamedStatus() (none v1beta1.CanaryStatus, ok bool)          { return none, false }
func (ownRevisions) AdoptedCopies() []kube.OwnedObject                            { return nil }
func (ownRevisions) MakeRoom(kube.Change, error, time.Time) []kube.Change         { return nil }
