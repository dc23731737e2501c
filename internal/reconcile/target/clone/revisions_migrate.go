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
func (w *workloads) readSuccessors(memory *state, now time.Time) {
	m, status := &w.migration, w.Canary.Status
	for _, r := range slices.Clone(w.revisions) {
		if r.View.Replaces == "" {
			continue
		}
		old := w.revisions.Predecessor(r)
		named := r.View.Replaces != r.View.ID &&
			slices.Contains(append(presentIDs(status), pastIDs(status)...), r.View.Replaces)
		switch {
		case named && old != nil && status.Run != nil: // a write that was given up came through after all
			old, m.replaced = r, append(m.replaced, r)
		case named:
			m.renamed = fields.Merge(m.renamed, map[string]string{r.View.Replaces: r.View.ID})
		case old != nil:
			if m.replaced = append(m.replaced, old); old.DeletionTimestamp == nil {
				memory.madeRoomAt = now // the next gets its place, once a quota has counted that
			}
		}
		w.revisions = slices.DeleteFunc(w.revisions, func(other *revision.Stored) bool { return other == old })
	}
	w.Observation.Stable.Revision = w.revisions.Current(w.Observation.Stable.Revision)
}

// nextSuccessor describes the next revision to replace. The primary's is the last, since its id is surely in the
// status.
func (w *workloads) nextSuccessor() *revision.Derivation {
	running := w.revisions.Find(w.Canary.Status.PromotedRevision)
	if running == nil || len(w.migration.replaced) > 0 || !w.Observation.Stable.RolledOut ||
		w.Observation.Stable.Revision != running.View.ID {
		return nil
	}
	for _, r := range append(w.revisions.Unused(running.View.ID), running) {
		keepCopies := r == running || !w.TrackConfig
		if r.View.Replaces == "" && (r.View.NamedByDigest || r.View.HoldsDigest() && !keepCopies) {
			return revision.SuccessorOf(r, w.secrets, keepCopies)
		}
	}
	return nil
}

// NeedsReplacement reports whether a revision holds a digest of a Secret, and a decision leaves the Canary at rest.
// What its changes prune goes first, since that need not be replaced.
func (w *workloads) NeedsReplacement(d rollout.Decision, changes []kube.Change) bool {
	prunes := func(c kube.Change) bool {
		return c.Verb == kube.VerbDelete && !c.Met() &&
			(c.Resource == revision.Revisions.Resource || c.Resource == revision.ConfigTypes[workload.Secret].Resource)
	}
	if w.migration.successor == nil || slices.ContainsFunc(changes, prunes) {
		return false
	}
	s := d.Status
	working := slices.ContainsFunc(s.Jobs, func(j v1beta1.JobRecord) bool { return !j.State.Final() })
	resting := s.Run == nil && s.Rotation == nil && s.Drain == nil && len(s.Outbox) == 0 && !working
	served := w.Canary.DeletionTimestamp == nil && !d.Intent.Frozen && !snapshot.Halts(s.Problems)
	return resting && served && s.PromotedRevision == w.Canary.Status.PromotedRevision
}

// Replace stores its successor.
func (w *workloads) Replace(ctx context.Context) ([]kube.Change, error) {
	return w.withOwners(w.Revisions.Replace(ctx, w.secrets, w.migration.successor, w.configCopy))
}

// RenamedStatus returns the status with the ids of successors, if it has yet to take them. That must be stored
// before anything is decided.
func (w *workloads) RenamedStatus() (renamed v1beta1.CanaryStatus, ok bool) {
	if len(w.migration.renamed) == 0 {
		return renamed, false
	}
	status := w.Canary.Status
	ids := fields.Merge(w.forgottenIDs(), w.migration.renamed)
	// The name of a Job follows from the id.
	status.Jobs = slices.DeleteFunc(slices.Clone(status.Jobs), func(j v1beta1.JobRecord) bool {
		return ids[j.Revision] != "" && j.State.Final() && status.Run == nil
	})
	// Messages have ids too, so it is done on the text.
	err := json.Unmarshal([]byte(revision.ReplaceIDs(string(kube.JSON(status)), ids)), &renamed)
	return renamed, err == nil
}

// forgottenIDs gives new ids to the revisions that only the history has, which may be from format 1 too.
func (w *workloads) forgottenIDs() map[string]string {
	s, ids := w.Canary.Status, map[string]string{}
	for i, id := range pastIDs(s) {
		if w.revisions.Find(id) == nil && !slices.Contains(presentIDs(s), id) && id != "" {
			ids[id] = w.revisions.OpaqueID(string(w.Canary.UID), w.Canary.ResourceVersion, strconv.Itoa(i))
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
func (w *workloads) renderMigration() []kube.Change {
	changes, command := deleteRevisions(w.migration.replaced), w.Canary.Annotations[v1beta1.CommandAnnotation]
	successors := slices.DeleteFunc(slices.Clone(w.revisions), func(r *revision.Stored) bool {
		return r.View.Replaces == ""
	})
	if len(changes) > 0 || len(successors) == 0 {
		return changes
	}
	if w.Observation.Commands.Pending == nil && len(w.revisions.Unstored(command)) > 0 { // the status has its answer
		return []kube.Change{
			kube.Patch(snapshot.Canaries.Resource, w.Meta, snapshot.Annotate(v1beta1.CommandAnnotation, nil)),
		}
	}
	for _, r := range successors {
		if r.View.Replaces == r.View.ID || !w.workloadsMention(r.View.Replaces) {
			changes = append(changes, revision.ForgetReplaced(r))
		}
	}
	return changes
}

// workloadsMention reports whether the primary's annotation or the target's record has an id.
func (w *workloads) workloadsMention(id string) bool {
	r, _ := snapshot.RecordOn(w.target.Meta())
	return r.Promoted == id || r.Rejected == id ||
		w.primary != nil && w.primary.Annotations[workload.RevisionAnnotation] == id
}
