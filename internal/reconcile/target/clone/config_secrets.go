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
func (a *app) readSecrets() {
	a.secrets.Seen = a.memory.secrets
	a.joinSecrets()
	if a.TrackConfig {
		foreign := func(copied *kube.Cached[revision.Content]) bool { return !kube.Owns(a.Canary, copied.Meta()) }
		a.secrets.Copies = slices.DeleteFunc(list(a, revision.ConfigTypes[workload.Secret]), foreign)
	}
}

// joinSecrets also remembers what each copy that is kept holds, for when someone deletes it.
func (a *app) joinSecrets() {
	seen := map[string]string{}
	for i, r := range a.revisions {
		a.revisions[i] = a.secrets.WithHashes(r)
		for _, config := range a.revisions[i].View.Configs {
			if config.Kind == workload.Secret && !config.IsUnknown() && !r.View.HasPruned(config) {
				seen[config.Copy] = config.Hash
			}
		}
	}
	a.memory.secrets, a.secrets.Stored = fields.Merge(seen), a.revisions
}

// readSource reads what the target and its config amount to.
//
// A copy that went while no controller ran, or that a backup left out, leaves nothing to compare its original with.
// The last revision that was made of the target had the original's data, so it is taken to have it still,
// unless that was written since. Otherwise production could start no pod, and a rejected revision would pass for new.
func (a *app) readSource(now time.Time) {
	read := func() { a.source = revision.ReadSource(a.Reader, a.secrets, a.target.View.Template, a.TrackConfig) }
	read()
	defer a.reportAssumed()
	last := a.lastRevisionOfTarget()
	if last == nil || a.restoring(now) {
		return
	}
	for _, config := range a.source.Configs {
		own, _ := revision.ConfigNamed(last.View.Configs, config.ConfigName)
		if !own.IsUnknown() || own.Unproven || a.configCopy(own) != nil || !a.secretUnchangedSince(last, config) {
			continue
		}
		a.secrets.Seen = fields.Merge(a.secrets.Seen, map[string]string{own.Copy: config.Hash})
		own.Hash = config.Hash
		a.memory.assumed = append(a.memory.assumed, own)
		a.joinSecrets()
		read()
	}
}

// reportAssumed lasts until the copy is there, so a status has announced it before any pod can read that.
func (a *app) reportAssumed() {
	over := func(config revision.Config) bool { return a.configCopy(config) != nil || !a.canCopy(config) }
	a.memory.assumed = slices.DeleteFunc(a.memory.assumed, over)
	for _, config := range a.memory.assumed {
		a.Report(problem.Notice("ConfigCopyAssumed", "Secret %s/%s is gone, and is made again from %s with no "+
			"analysis, since nothing shows that its data has changed: check that it has the data that you expect",
			a.Canary.Namespace, config.Copy, config.Name))
	}
}

// secretUnchangedSince reports whether nothing shows that a Secret's present data came after a revision.
func (a *app) secretUnchangedSince(r *revision.Stored, present revision.Config) bool {
	_, copied := a.secrets.CopyWithHash(present.ConfigName, present.Hash, func(revision.Config) bool { return true })
	original, since := a.originalConfig(present), r.CreationTimestamp.Time // a restore makes both anew
	if a.awaitsRestoredConfig(r) {
		since = snapshot.Later(since, original.CreationTimestamp.Time)
	}
	written := snapshot.Later(original.View.WrittenAt, original.CreationTimestamp.Time)
	return !copied && !written.After(since.Add(restoreQuietTime))
}

// awaitsRestoredConfig reports whether a revision came back with a restore, and production has no pod.
// A slow restore brings the Secrets long after, and no run would bring production up if the target is rejected.
func (a *app) awaitsRestoredConfig(r *revision.Stored) bool {
	stable := a.Observation.Stable
	// A first revision comes before its primary, unless it was recovered from that.
	recovered := r.View.Number == 1 && a.primary != nil && a.primary.CreationTimestamp.Before(&r.CreationTimestamp)
	return (r.View.Restored || recovered) && (stable.Missing || stable.Desired > 0 && stable.Available == 0)
}

// lastRevisionOfTarget returns the revision that was last made of the target, as far as can be told without its
// Secrets.
func (a *app) lastRevisionOfTarget() *revision.Stored {
	promoted := cmp.Or(a.Canary.Status.PromotedRevision, a.Observation.Stable.Revision)
	if taken := a.revisions.Find(a.takenRevision()); taken != nil && taken.View.ID != promoted {
		return taken
	}
	// A backup does not name the revision of a run.
	for _, r := range slices.Backward(a.revisions.Unused()) {
		sameMaps := len(revision.ChangedData(r.View.Configs, a.source.Configs, workload.ConfigMap)) == 0
		if r.View.HasTemplate(a.source) && sameMaps && len(r.View.Pruned) == 0 {
			return r
		}
	}
	return a.revisions.Find(promoted)
}
