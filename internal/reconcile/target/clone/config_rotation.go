package clone

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// readConfig compares the config of the source, of the revision last taken up, and of production.
func (w *workloads) readConfig() {
	s, config := &w.Canary.Status, &w.Observation.Config
	taken, promoted := w.revisions.Find(s.TakenRevision), w.revisions.Find(s.PromotedRevision)
	if taken == nil || promoted == nil || !w.TrackConfig {
		return
	}
	tried := taken
	if s.Run != nil {
		tried = cmp.Or(w.revisions.Find(s.Run.Revision), taken)
	}
	config.SecretsOnly = tried.View.SameButForSecrets(promoted.View)
	config.Behind = revision.ChangedData(taken.View.Configs, promoted.View.Configs, workload.Secret)
	if w.target != nil && taken.View.SameButForData(w.source) && !taken.View.HasConfig(w.source) {
		config.Change = &rollout.ConfigChange{
			ConfigMaps: revision.ChangedData(taken.View.Configs, w.source.Configs, workload.ConfigMap),
			Secrets:    revision.ChangedData(taken.View.Configs, w.source.Configs, workload.Secret),
			Amends:     w.changesFailedKeys(taken, promoted),
		}
	}
	config.Rotated = w.rotatedRevision(taken, promoted)
}

// changesFailedKeys reports whether the source changes a Secret key in which taken differs from promoted. Only
// copies are known by their keys, so it cannot tell until the source is stored.
func (w *workloads) changesFailedKeys(taken, promoted *revision.Stored) bool {
	source := w.revisions.Find(w.Observation.Source.Revision)
	return source != nil && slices.ContainsFunc(w.Observation.Config.Behind, func(name string) bool {
		own, changed := w.changedKeys(promoted, taken, name), w.changedKeys(taken, source, name)
		return slices.ContainsFunc(changed, func(key string) bool { return slices.Contains(own, key) })
	})
}

func secretOf(r *revision.Stored, name string) (revision.Config, bool) {
	return revision.ConfigNamed(r.View.Configs, workload.ConfigName{Kind: workload.Secret, Name: name})
}

// changedKeys returns the keys of a Secret that differ between two revisions, if both read it.
func (w *workloads) changedKeys(from, to *revision.Stored, name string) []string {
	before, had := secretOf(from, name)
	after, has := secretOf(to, name)
	if !had || !has {
		return nil
	}
	return w.keysOf(before).Changed(w.keysOf(after))
}

// rotatedRevision describes production with the rotated Secret data that it should get. It is nil if there is none.
func (w *workloads) rotatedRevision(taken, promoted *revision.Stored) *rollout.DirectRevision {
	rotation, base := w.Canary.Status.Rotation, promoted
	if rotation != nil {
		base = cmp.Or(w.revisions.Find(rotation.Fallback), promoted)
	}
	d := revision.DerivationOf(base)
	if w.takeUnreadSecrets(d, taken); rotation == nil && slices.Equal(d.Configs, base.View.Configs) {
		return nil
	}
	if rotation != nil {
		if obstacle := w.takeChangedKeys(d, rotation.From, rotation.To); obstacle != "" {
			return &rollout.DirectRevision{Obstacle: obstacle}
		}
	}
	wanted := w.requestRevision(d)
	wanted.Secrets = revision.ChangedData(d.Configs, base.View.Configs, workload.Secret)
	return wanted
}

// takeChangedKeys gives a derivation the Secret keys that differ between two revisions, or says why it cannot.
func (w *workloads) takeChangedKeys(d *revision.Derivation, fromID, toID string) (obstacle string) {
	from, to := w.revisions.Find(fromID), w.revisions.Find(toID)
	if from == nil || to == nil {
		return fmt.Sprintf("revision %s or %s is no longer stored", fromID, toID)
	}
	for _, name := range revision.ChangedData(from.View.Configs, to.View.Configs, workload.Secret) {
		if _, read := secretOf(d.From, name); !read {
			continue
		}
		before, _ := secretOf(from, name)
		after, _ := secretOf(to, name)
		if gone := d.ApplyChangedKeys(w.secrets, before, after); gone != "" {
			return fmt.Sprintf("Secret %s is gone, so there is no telling which keys have changed", gone)
		}
	}
	return ""
}

// takeUnreadSecrets gives a derivation each Secret that a rejected or undone template no longer reads,
// and that was written after its run. No revision of the target would ever bring that to production.
func (w *workloads) takeUnreadSecrets(d *revision.Derivation, taken *revision.Stored) {
	s := &w.Canary.Status
	if len(s.History) == 0 || w.Observation.Source.Revision != s.TakenRevision {
		return
	}
	endedAt := s.History[len(s.History)-1].EndedAt.Time
	for i, config := range d.Configs {
		if _, read := secretOf(taken, config.Name); read || config.Kind != workload.Secret {
			continue
		}
		original := w.originalConfig(config)
		changed := original != nil && original.View.Tracked && original.View.Hash != config.Hash
		if changed && !original.View.WrittenAt.Before(endedAt) && (s.Run == nil || s.Rotation != nil) {
			d.Configs[i] = w.rotatedCopy(config.ConfigName, original)
		}
	}
}

// rotatedCopy keeps the copy that a rotation has been tried with, even one from format 1, or it would be tried anew.
func (w *workloads) rotatedCopy(name workload.ConfigName, original *kube.Cached[revision.Content]) revision.Config {
	older := func(c revision.Config) bool { return !c.IsOpaque() && !c.IsFlaggers() }
	if held, ok := w.secrets.CopyWithHash(name, original.View.Hash, older); ok && w.Canary.Status.Rotation != nil {
		return held
	}
	return w.secrets.ConfigOf(name, original)
}
