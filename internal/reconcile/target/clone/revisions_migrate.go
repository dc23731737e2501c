package clone

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A revision that holds a digest of a Secret is replaced while the Canary is at rest, so that no run sees its id
// change. They go one at a time, which takes room for only one more. Each step follows from what is stored:
//
//  1. Its successor is stored, and names it.
//  2. The status takes the new id.
//  3. It is deleted, and the primary and the target's record take the new id.
//  4. The successor stops naming it.

// migration is the state of those steps.
type migration struct {
	// successor describes the next revision to store, if any.
	successor *revision.Derivation
	// renamed maps the ids that the status is yet to give up to their successors'.
	renamed map[string]string
	// replaced holds the revisions that are only left to delete.
	replaced revision.Set
}

// readSuccessors keeps only one of each pair of a revision and its successor: the one that the status names.
func (a *app) readSuccessors(now time.Time) {
	m, status := &a.migration, a.Canary.Status
	for _, r := range slices.Clone(a.revisions) {
		if r.View.Replaces == "" {
			continue
		}
		old := a.revisions.Predecessor(r)
		named := r.View.Replaces != r.View.ID &&
			slices.Contains(append(presentIDs(status), pastIDs(status)...), r.View.Replaces)
		switch {
		case named && old != nil && status.Run != nil: // a write that was given up came through after all
			old, m.replaced = r, append(m.replaced, r)
		case named:
			m.renamed = fields.Merge(m.renamed, map[string]string{r.View.Replaces: r.View.ID})
		case old != nil:
			if m.replaced = append(m.replaced, old); old.DeletionTimestamp == nil {
				a.memory.madeRoomAt = now // the next gets its place, once a quota has counted that
			}
		}
		a.revisions = slices.DeleteFunc(a.revisions, func(other *revision.Stored) bool { return other == old })
	}
	a.Observation.Stable.Revision = a.revisions.Current(a.Observation.Stable.Revision)
}

// nextSuccessor describes the next revision to replace. The primary's is the last, since its id is surely in the
// status.
func (a *app) nextSuccessor() *revision.Derivation {
	running := a.revisions.Find(a.Canary.Status.PromotedRevision)
	if running == nil || len(a.migration.replaced) > 0 || !a.Observation.Stable.RolledOut ||
		a.Observation.Stable.Revision != running.View.ID {
		return nil
	}
	for _, r := range append(a.revisions.Unused(running.View.ID), running) {
		keepCopies := r == running || !a.TrackConfig
		if r.View.Replaces == "" && (r.View.NamedByDigest || r.View.HoldsDigest() && !keepCopies) {
			return revision.SuccessorOf(r, a.secrets, keepCopies)
		}
	}
	return nil
}

// Replacement stores the successor of a revision that holds a digest of a Secret, if a decision leaves the Canary at
// rest. What its changes prune goes first, since that need not be replaced.
func (a *app) Replacement(d rollout.Decision, changes []kube.Change) snapshot.Planner {
	prunes := func(c kube.Change) bool {
		return c.Verb == kube.VerbDelete && !c.Met() &&
			(c.Resource == revision.Revisions.Resource || c.Resource == revision.ConfigTypes[workload.Secret].Resource)
	}
	if a.migration.successor == nil || slices.ContainsFunc(changes, prunes) {
		return nil
	}
	s := d.Status
	working := slices.ContainsFunc(s.Jobs, func(j v1beta1.JobRecord) bool { return !j.State.Final() })
	resting := s.Run == nil && !s.Watch.Open() && s.Rotation == nil && s.Drain == nil && len(s.Outbox) == 0 && !working
	served := a.Canary.DeletionTimestamp == nil && !d.Intent.Frozen && !snapshot.Halts(s.Problems)
	if !resting || !served || s.PromotedRevision != a.Canary.Status.PromotedRevision {
		return nil
	}
	return func(ctx context.Context) ([]kube.Change, error) {
		return a.Revisions.Replace(ctx, a.secrets, a.migration.successor, a.configCopy)
	}
}

// RenamedStatus returns the status with the ids of successors, if it has yet to take them. That must be stored
// before anything is decided.
func (a *app) RenamedStatus() (renamed v1beta1.CanaryStatus, ok bool) {
	if len(a.migration.renamed) == 0 {
		return renamed, false
	}
	status := a.Canary.Status
	ids := fields.Merge(a.forgottenIDs(), a.migration.renamed)
	// The name of a Job follows from the id.
	status.Jobs = slices.DeleteFunc(slices.Clone(status.Jobs), func(j v1beta1.JobRecord) bool {
		return ids[j.Revision] != "" && j.State.Final() && status.Run == nil
	})
	// Messages have ids too, so it is done on the text.
	err := json.Unmarshal([]byte(revision.ReplaceIDs(string(kube.JSON(status)), ids)), &renamed)
	return renamed, err == nil
}

// forgottenIDs gives new ids to the revisions that only the history has, which may be from format 1 too.
func (a *app) forgottenIDs() map[string]string {
	s, ids := a.Canary.Status, map[string]string{}
	for i, id := range pastIDs(s) {
		if a.revisions.Find(id) == nil && !slices.Contains(presentIDs(s), id) && id != "" {
			ids[id] = a.revisions.OpaqueID(string(a.Canary.UID), a.Canary.ResourceVersion, strconv.Itoa(i))
		}
	}
	return ids
}

// presentIDs returns the ids on which decisions, or Flagger's, depend.
func presentIDs(s v1beta1.CanaryStatus) []string {
	return append(servingRevisions(s), s.TakenRevision, s.LastAppliedSpec, s.LastPromotedSpec)
}

// pastIDs returns the other ids that a status has.
func pastIDs(s v1beta1.CanaryStatus) []string {
	ids := []string{s.Revision, s.PreviousRevision}
	for _, earlier := range s.EarlierRevisions {
		ids = append(ids, earlier.Revision)
	}
	for _, run := range s.History {
		ids = append(ids, run.Revision)
	}
	for _, command := range s.Commands {
		ids = append(ids, command.Revision, command.To)
	}
	for _, job := range s.Jobs {
		ids = append(ids, job.Revision)
	}
	return ids
}

// renderMigration takes the last two steps.
func (a *app) renderMigration() []kube.Change {
	changes, command := deleteRevisions(a.migration.replaced), a.Canary.Annotations[v1beta1.CommandAnnotation]
	original := func(r *revision.Stored) bool { return r.View.Replaces == "" }
	successors := slices.DeleteFunc(slices.Clone(a.revisions), original)
	if len(changes) > 0 || len(successors) == 0 {
		return changes
	}
	if a.Observation.Commands.Pending == nil && len(a.revisions.Unstored(command)) > 0 { // the status has its answer
		return a.AnnotateCanary(v1beta1.CommandAnnotation, nil)
	}
	for _, r := range successors {
		if r.View.Replaces == r.View.ID || !a.workloadsMention(r.View.Replaces) {
			changes = append(changes, revision.ForgetReplaced(r))
		}
	}
	return changes
}

// workloadsMention reports whether the primary's annotation or the target's record has an id.
func (a *app) workloadsMention(id string) bool {
	return a.record.Promoted == id || a.record.Rejected == id ||
		a.primary != nil && a.primary.Annotations[workload.RevisionAnnotation] == id
}
