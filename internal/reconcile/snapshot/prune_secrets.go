package snapshot

import (
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// pruneSecrets deletes the Secret data that only old revisions have, and notes on each what it has lost.
// A credential that was replaced may still work, so it is kept no longer than something needs it.
func (w *World) pruneSecrets(kept revision.Set, status v1beta1.CanaryStatus) (changes []kube.Change) {
	// A primary that is not rolled out has pods of an earlier revision, and a restore may be yet to bring the rest.
	settled := w.Observation.Stable.RolledOut && !w.Observation.Source.Unstorable
	if !w.TrackConfig || !settled || kept.Find(status.PromotedRevision) == nil {
		return nil
	}
	needed, unneeded, witnesses := w.neededSecrets(status), map[string]bool{}, map[string]bool{}
	for _, r := range kept {
		var pruned []string
		for _, config := range r.View.Configs {
			if config.Kind != workload.Secret {
				continue
			}
			// Flagger's copy is shared, and the caches cannot tell who else reads it.
			inUse := needed[config.Copy] || config.IsFlaggers() || w.canCopy(config)
			if unneeded[config.Copy] = !inUse; !inUse || r.View.HasPruned(config) && w.configCopy(config) == nil {
				pruned = append(pruned, config.Name)
			}
			if w.configCopy(config) != nil || !r.View.HasPruned(config) {
				witnesses[w.secrets.WitnessName(config)] = true
			}
		}
		changes = append(changes, revision.NotePruned(r, pruned))
	}
	for _, copied := range w.secrets.Made {
		if unneeded[copied.Name] || revision.IsWitness(copied.Name) && !witnesses[copied.Name] {
			changes = append(changes, kube.Delete(revision.ConfigTypes[workload.Secret].Resource, copied.Meta()))
		}
	}
	return changes
}

// neededSecrets names the copies that pods read or are about to, that tell a rotation, or that an undo returns to.
func (w *World) neededSecrets(status v1beta1.CanaryStatus) map[string]bool {
	configs := w.storing()
	for _, id := range append(w.needed(status), status.TakenRevision, status.PreviousRevision) {
		if r := w.revisions.Find(id); r != nil {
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
