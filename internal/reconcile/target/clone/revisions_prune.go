package clone

import (
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// quotaLag is how long a quota gets to count a deletion, before more is deleted for it.
const quotaLag = 3 * time.Second

// servingRevisions returns the revisions that a status has pods for, or is about to.
func servingRevisions(status v1beta1.CanaryStatus) []string {
	ids := []string{status.PromotedRevision}
	if run := status.Run; run != nil {
		ids = append(ids, run.Revision)
	}
	if r := status.Rotation; r != nil {
		ids = append(ids, r.From, r.To, r.Fallback)
	}
	if status.Watch.Open() {
		ids = append(ids, status.Watch.Fallback)
	}
	for _, job := range status.Jobs {
		if !job.State.Final() { // it may be made from its revision, and read its copies
			ids = append(ids, job.Revision)
		}
	}
	return ids
}

// otherNamedRevisions returns the other revisions that a status names, with the one for an undo last.
func otherNamedRevisions(status v1beta1.CanaryStatus) []string {
	return []string{status.Revision, status.TakenRevision, status.PreviousRevision}
}

// neededRevisions returns the revisions that not even a quota may take.
func (a *app) neededRevisions(status v1beta1.CanaryStatus) []string {
	obs := &a.Observation
	ids := append(servingRevisions(status), obs.Stable.Revision, obs.Source.Revision)
	for _, wanted := range []*rollout.DirectRevision{obs.Commands.Direct, obs.Config.Rotated} {
		if wanted != nil {
			ids = append(ids, wanted.Revision)
		}
	}
	if a.derived != nil {
		ids = append(ids, a.derived.From.View.ID)
	}
	// The revision last taken up tells a rotation from a push.
	if obs.Config.Change != nil || obs.Source.Revision == "" && !obs.Source.NewTemplate {
		ids = append(ids, status.TakenRevision)
	}
	return ids
}

// pruneRevisions deletes the oldest revisions, and the config copies that no other needs.
func (a *app) pruneRevisions(status v1beta1.CanaryStatus) []kube.Change {
	kept, surplus := a.revisions.KeptAndSurplus(slices.Concat(
		a.neededRevisions(status), otherNamedRevisions(status), rollout.RollbackWindow(a.Canary, &status))...)
	return slices.Concat(deleteRevisions(surplus), a.deleteUnread(workload.ConfigMap, kept, status.PromotedRevision),
		a.deleteUnread(workload.Secret, kept, status.PromotedRevision), a.pruneSecrets(kept, status))
}

// configToStore returns the config of the revisions that may be about to be stored.
func (a *app) configToStore() []revision.Config {
	configs := slices.Clone(a.source.Configs)
	for _, d := range []*revision.Derivation{a.derived, a.migration.successor} {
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
func (a *app) deleteUnread(kind workload.ConfigKind, kept revision.Set, promoted string) (changes []kube.Change) {
	// Without the promoted revision there is no telling which copies old pods still read.
	if !a.TrackConfig || kept.Find(promoted) == nil {
		return nil
	}
	for _, config := range list(a, revision.ConfigTypes[kind]) {
		name := workload.ConfigName{Kind: kind, Name: config.Name}
		ours := kube.Owns(a.Canary, config.Meta()) && !revision.IsWitness(config.Name) // that goes after its copy
		if ours && !kept.Reads(name) && !a.migration.successor.Reads(name) {
			changes = append(changes, kube.Delete(revision.ConfigTypes[kind].Resource, config.Meta()))
		}
	}
	return changes
}

// MakeRoom returns the deletions that free a place, if a quota is why a change that stores a revision failed.
// Old revisions go first, then those of the namespace's other Canaries, and last the one for an undo.
func (a *app) MakeRoom(failed kube.Change, cause error, now time.Time) []kube.Change {
	// The error has no reason of its own.
	overQuota := apierrors.IsForbidden(cause) && strings.Contains(cause.Error(), "exceeded quota")
	if !overQuota || now.Before(a.memory.madeRoomAt.Add(quotaLag)) {
		return nil
	}
	a.memory.madeRoomAt = now
	status := a.Canary.Status
	spare := a.revisions.Unused(append(a.neededRevisions(status), otherNamedRevisions(status)...)...)
	if changes := a.freeQuota(failed.Resource, spare); len(changes) > 0 {
		return changes
	}
	if changes := a.freeFromNeighbours(failed.Resource); len(changes) > 0 {
		return changes
	}
	if !a.Observation.Stable.RolledOut { // it may have pods of the previous revision
		return nil
	}
	for _, id := range otherNamedRevisions(status) {
		r := a.revisions.Find(id)
		if r != nil && !slices.Contains(spare, r) && !slices.Contains(a.neededRevisions(status), id) {
			spare = append(spare, r)
		}
	}
	return a.freeQuota(failed.Resource, spare)
}

// freeQuota deletes an object of one type, with the first of the spare revisions that can give one up.
func (a *app) freeQuota(resource kube.Resource, spare revision.Set) []kube.Change {
	if resource == revision.Revisions.Resource {
		return deleteRevisions(spare[:min(len(spare), 1)])
	}
	kind, storing := workload.ConfigKind(resource.Kind), a.configToStore()
	for n := range len(spare) + 1 {
		given := func(r *revision.Stored) bool { return slices.Contains(spare[:n], r) }
		kept := slices.DeleteFunc(slices.Clone(a.revisions), given)
		for _, change := range a.deleteUnread(kind, kept, a.Canary.Status.PromotedRevision) {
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
func (a *app) freeFromNeighbours(resource kube.Resource) []kube.Change {
	sets := map[string]revision.Set{}
	var names []string
	for _, r := range kube.List(a.Reader, revision.Revisions, revision.NamespaceKey(a.Canary.Namespace)) {
		if owner := metav1.GetControllerOfNoCopy(r); owner != nil && owner.Name != a.Canary.Name && r.Err == nil {
			sets[owner.Name], names = append(sets[owner.Name], r), append(names, owner.Name)
		}
	}
	for _, name := range slices.Compact(names) {
		neighbour := kube.Get(a.Reader, snapshot.Canaries, a.Canary.Namespace, name)
		if neighbour == nil || neighbour.Foreign() || neighbour.Err != nil ||
			neighbour.View.Status.PromotedRevision == "" {
			continue
		}
		all, status := sets[name].Unused(), neighbour.View.Status
		spare := all[:max(len(all)-2, 0)].Unused(append(servingRevisions(status), otherNamedRevisions(status)...)...)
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

// pruneSecrets deletes the Secret data that only old revisions have, and notes on each what it has lost.
// A credential that was replaced may still work, so it is kept no longer than something needs it.
func (a *app) pruneSecrets(kept revision.Set, status v1beta1.CanaryStatus) (changes []kube.Change) {
	// A primary that is not rolled out has pods of an earlier revision, and a restore may be yet to bring the rest.
	settled := a.Observation.Stable.RolledOut && !a.Observation.Source.Unstorable
	if !a.TrackConfig || !settled || kept.Find(status.PromotedRevision) == nil {
		return nil
	}
	needed, unneeded, witnesses := a.neededSecrets(status), map[string]bool{}, map[string]bool{}
	for _, r := range kept {
		var pruned []string
		for _, config := range r.View.Configs {
			if config.Kind != workload.Secret {
				continue
			}
			// Flagger's copy is shared, and the caches cannot tell who else reads it.
			inUse := needed[config.Copy] || config.IsFlaggers() || a.canCopy(config)
			if unneeded[config.Copy] = !inUse; !inUse || r.View.HasPruned(config) && a.configCopy(config) == nil {
				pruned = append(pruned, config.Name)
			}
			if a.configCopy(config) != nil || !r.View.HasPruned(config) {
				witnesses[a.secrets.WitnessName(config)] = true
			}
		}
		changes = append(changes, revision.RecordPruned(r, pruned))
	}
	for _, copied := range a.secrets.Copies {
		if unneeded[copied.Name] || revision.IsWitness(copied.Name) && !witnesses[copied.Name] {
			changes = append(changes, kube.Delete(revision.ConfigTypes[workload.Secret].Resource, copied.Meta()))
		}
	}
	return changes
}

// neededSecrets names the copies that pods read or are about to, that tell a rotation, or that an undo returns to.
func (a *app) neededSecrets(status v1beta1.CanaryStatus) map[string]bool {
	configs := a.configToStore()
	for _, id := range append(a.neededRevisions(status), status.TakenRevision, status.PreviousRevision) {
		if r := a.revisions.Find(id); r != nil {
			configs = append(configs, r.View.Configs...)
		}
	}
	names := map[string]bool{}
	for _, config := range configs {
		if config.Kind == workload.Secret {
			names[config.Copy] = true
		}
	}
	return names
}
