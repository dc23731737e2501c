package clone

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// readSecrets gives the stored revisions the hashes of their Secrets, which only the copies can tell.
func (w *workloads) readSecrets(memory *state) {
	secrets := revision.ConfigTypes[workload.Secret]
	w.secrets.Seen = memory.secrets
	w.joinSecrets(memory)
	if w.TrackConfig {
		foreign := func(copied *kube.Cached[revision.Content]) bool { return !kube.Owns(w.Canary, copied.Meta()) }
		w.secrets.Copies = slices.DeleteFunc(kube.List(w.Reader, secrets, kube.KeyOf(w.Canary)), foreign)
	}
}

// joinSecrets also remembers what each copy that is kept holds, for when someone deletes it.
func (w *workloads) joinSecrets(memory *state) {
	seen := map[string]string{}
	for i, r := range w.revisions {
		w.revisions[i] = w.secrets.WithHashes(r)
		for _, config := range w.revisions[i].View.Configs {
			if config.Kind == workload.Secret && !config.IsUnknown() && !r.View.HasPruned(config) {
				seen[config.Copy] = config.Hash
			}
		}
	}
	memory.secrets, w.secrets.Stored = fields.Merge(seen), w.revisions
}

// readSource reads what the target and its config amount to.
//
// A copy that went while no controller ran, or that a backup left out, leaves nothing to compare its original with.
// The last revision that was made of the target had the original's data, so it is taken to have it still,
// unless that was written since. Otherwise production could start no pod, and a rejected revision would pass for new.
func (w *workloads) readSource(memory *state, now time.Time) {
	read := func() { w.source = revision.ReadSource(w.Reader, w.secrets, w.target.View.Template, w.TrackConfig) }
	read()
	defer w.reportAssumed(memory)
	last := w.lastRevisionOfTarget()
	if last == nil || w.restoring(now) {
		return
	}
	for _, config := range w.source.Configs {
		own, _ := revision.ConfigNamed(last.View.Configs, config.ConfigName)
		if !own.IsUnknown() || own.Unproven || w.configCopy(own) != nil || !w.secretUnchangedSince(last, config) {
			continue
		}
		w.secrets.Seen = fields.Merge(w.secrets.Seen, map[string]string{own.Copy: config.Hash})
		own.Hash = config.Hash
		memory.assumed = append(memory.assumed, own)
		w.joinSecrets(memory)
		read()
	}
}

// reportAssumed lasts until the copy is there, so a status has announced it before any pod can read that.
func (w *workloads) reportAssumed(memory *state) {
	over := func(config revision.Config) bool { return w.configCopy(config) != nil || !w.canCopy(config) }
	memory.assumed = slices.DeleteFunc(memory.assumed, over)
	for _, config := range memory.assumed {
		w.Report(problem.Notice("ConfigCopyAssumed", "Secret %s/%s is gone, and is made again from %s with no "+
			"analysis, since nothing shows that its data has changed: check that it has the data that you expect",
			w.Canary.Namespace, config.Copy, config.Name))
	}
}

// secretUnchangedSince reports whether nothing shows that a Secret's present data came after a revision.
func (w *workloads) secretUnchangedSince(r *revision.Stored, present revision.Config) bool {
	_, copied := w.secrets.CopyWithHash(present.ConfigName, present.Hash, func(revision.Config) bool { return true })
	original, since := w.originalConfig(present), r.CreationTimestamp.Time // a restore makes both anew
	if w.awaitsRestoredConfig(r) {
		since = snapshot.Later(since, original.CreationTimestamp.Time)
	}
	written := snapshot.Later(original.View.WrittenAt, original.CreationTimestamp.Time)
	return !copied && !written.After(since.Add(restoreQuietTime))
}

// awaitsRestoredConfig reports whether a revision came back with a restore, and production has no pod.
// A slow restore brings the Secrets long after, and no run would bring production up if the target is rejected.
func (w *workloads) awaitsRestoredConfig(r *revision.Stored) bool {
	stable := w.Observation.Stable
	// A first revision comes before its primary, unless it was recovered from that.
	recovered := r.View.Number == 1 && w.primary != nil && w.primary.CreationTimestamp.Before(&r.CreationTimestamp)
	return (r.View.Restored || recovered) && (stable.Missing || stable.Desired > 0 && stable.Available == 0)
}

// lastRevisionOfTarget returns the revision that was last made of the target, as far as can be told without its
// Secrets.
func (w *workloads) lastRevisionOfTarget() *revision.Stored {
	promoted := cmp.Or(w.Canary.Status.PromotedRevision, w.Observation.Stable.Revision)
	if taken := w.revisions.Find(w.takenRevision()); taken != nil && taken.View.ID != promoted {
		return taken
	}
	// A backup does not name the revision of a run.
	for _, r := range slices.Backward(w.revisions.Unused()) {
		sameMaps := len(revision.ChangedData(r.View.Configs, w.source.Configs, workload.ConfigMap)) == 0
		if r.View.HasTemplate(w.source) && sameMaps && len(r.View.Pruned) == 0 {
			return r
		}
	}
	return w.revisions.Find(promoted)
}
