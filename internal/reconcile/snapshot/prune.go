package snapshot

import (
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// quotaLag is how long a quota gets to count a deletion, before more is deleted for it.
const quotaLag = 3 * time.Second

// serving returns the revisions that a status has pods for, or is about to.
func serving(status v1beta1.CanaryStatus) []string {
	ids := []string{status.PromotedRevision}
	if run := status.Run; run != nil {
		ids = append(ids, run.Revision)
	}
	if r := status.Rotation; r != nil {
		ids = append(ids, r.From, r.To, r.Fallback)
	}
	return ids
}

// remembered returns the other revisions that a status names, with the one for an undo last.
func remembered(status v1beta1.CanaryStatus) []string {
	return []string{status.Revision, status.TakenRevision, status.PreviousRevision}
}

// needed returns the revisions that not even a quota may take.
func (w *World) needed(status v1beta1.CanaryStatus) []string {
	obs := &w.Observation
	ids := append(serving(status), obs.Stable.Revision, obs.Source.Revision)
	for _, wanted := range []*rollout.Wanted{obs.Orders.Wanted, obs.Config.Rotated} {
		if wanted != nil {
			ids = append(ids, wanted.Revision)
		}
	}
	if w.derived != nil {
		ids = append(ids, w.derived.From.View.ID)
	}
	// It is what tells a rotation from a push.
	if obs.Config.Change != nil || obs.Source.Revision == "" && !obs.Source.NewTemplate {
		ids = append(ids, status.TakenRevision)
	}
	return ids
}

// pruneRevisions deletes the oldest revisions, and the config copies that no other needs.
func (w *World) pruneRevisions(status v1beta1.CanaryStatus) []kube.Change {
	kept, surplus := w.revisions.Split(append(w.needed(status), remembered(status)...)...)
	changes := deleteRevisions(surplus)
	for _, kind := range []workload.ConfigKind{workload.ConfigMap, workload.Secret} {
		changes = append(changes, w.deleteUnread(kind, kept, status.PromotedRevision)...)
	}
	return append(changes, w.pruneSecrets(kept, status)...)
}

// storing returns the config of the revisions that may be about to be stored.
func (w *World) storing() []revision.Config {
	configs := slices.Clone(w.source.Configs)
	for _, d := range []*revision.Derivation{w.derived, w.migration.successor} {
		if d != nil {
			configs = append(configs, d.Configs...)
		}
	}
	return configs
}

func deleteRevisions(set revision.Set) (changes []kube.Change) {
	for _, r := range set {
		changes = append(changes, kube.Delete(revision.Revisions.Resource, r.Meta()))
	}
	return changes
}

// deleteUnread deletes the copies of one kind that none of kept reads.
func (w *World) deleteUnread(kind workload.ConfigKind, kept revision.Set, promoted string) (changes []kube.Change) {
	// Without the promoted revision there is no telling which copies old pods still read.
	if !w.TrackConfig || kept.Find(promoted) == nil {
		return nil
	}
	for _, config := range kube.List(w.reader, revision.ConfigTypes[kind], kube.KeyOf(w.canary)) {
		name := workload.ConfigName{Kind: kind, Name: config.Name}
		ours := kube.Owns(w.canary, config.Meta()) && !revision.IsWitness(config.Name) // that goes after its copy
		if ours && !kept.Reads(name) && !w.migration.successor.Reads(name) {
			changes = append(changes, kube.Delete(revision.ConfigTypes[kind].Resource, config.Meta()))
		}
	}
	return changes
}

// MakeRoom returns the deletions that free a place, if a quota is why a change that stores a revision failed.
// Old revisions go first, then those of the namespace's other Canaries, and last the one for an undo.
func (w *World) MakeRoom(failed kube.Change, cause error, memory *Memory, now time.Time) []kube.Change {
	// The error has no reason of its own.
	overQuota := apierrors.IsForbidden(cause) && strings.Contains(cause.Error(), "exceeded quota")
	if !overQuota || now.Before(memory.madeRoomAt.Add(quotaLag)) {
		return nil
	}
	memory.madeRoomAt = now
	status := w.canary.Status
	spare := w.revisions.Spare(append(w.needed(status), remembered(status)...)...)
	if changes := w.free(failed.Resource, spare); len(changes) > 0 {
		return changes
	}
	if changes := w.freeFromNeighbours(failed.Resource); len(changes) > 0 {
		return changes
	}
	if !w.Observation.Stable.RolledOut { // it may have pods of the previous revision
		return nil
	}
	for _, id := range remembered(status) {
		r := w.revisions.Find(id)
		if r != nil && !slices.Contains(spare, r) && !slices.Contains(w.needed(status), id) {
			spare = append(spare, r)
		}
	}
	return w.free(failed.Resource, spare)
}

// free deletes an object of one type, with the first of the spare revisions that can give one up.
func (w *World) free(resource kube.Resource, spare revision.Set) []kube.Change {
	if resource == revision.Revisions.Resource {
		return deleteRevisions(spare[:min(len(spare), 1)])
	}
	kind, storing := workload.ConfigKind(resource.Kind), w.storing()
	for n := range len(spare) + 1 {
		given := func(r *revision.Stored) bool { return slices.Contains(spare[:n], r) }
		kept := slices.DeleteFunc(slices.Clone(w.revisions), given)
		for _, change := range w.deleteUnread(kind, kept, w.canary.Status.PromotedRevision) {
			if !slices.ContainsFunc(storing, func(c revision.Config) bool { return c.Copy == change.Name }) {
				readers := spare.Reading(workload.ConfigName{Kind: kind, Name: change.Name})
				return append(deleteRevisions(readers), change)
			}
		}
	}
	return nil
}

// freeFromNeighbours deletes the oldest spare revision of another Canary, which then prunes the copies itself.
// Its newest two are left, since its status may be yet to name them.
func (w *World) freeFromNeighbours(resource kube.Resource) []kube.Change {
	sets := map[string]revision.Set{}
	var names []string
	for _, r := range kube.List(w.reader, revision.Revisions, revision.NamespaceKey(w.canary.Namespace)) {
		if owner := metav1.GetControllerOfNoCopy(r); owner != nil && owner.Name != w.canary.Name && r.Err == nil {
			sets[owner.Name], names = append(sets[owner.Name], r), append(names, owner.Name)
		}
	}
	for _, name := range slices.Compact(names) {
		neighbour := kube.Get(w.reader, Canaries, w.canary.Namespace, name)
		if neighbour == nil || neighbour.Foreign() || neighbour.Err != nil ||
			neighbour.View.Status.PromotedRevision == "" {
			continue
		}
		all, status := sets[name].Spare(), neighbour.View.Status
		spare := all[:max(len(all)-2, 0)].Spare(append(serving(status), remembered(status)...)...)
		for _, r := range spare {
			frees := func(c revision.Config) bool {
				name := workload.ConfigName{Kind: c.Kind, Name: c.Copy}
				alone := len(spare.Reading(name)) == len(all.Reading(name))
				return string(c.Kind) == resource.Kind && alone && !r.View.HasPruned(c)
			}
			if resource == revision.Revisions.Resource || slices.ContainsFunc(r.View.Configs, frees) {
				return deleteRevisions(revision.Set{r})
			}
		}
	}
	return nil
}
