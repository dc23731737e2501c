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
func (a *app) readConfig() (config rollout.Config) {
	s := &a.Canary.Status
	taken, promoted := a.revisions.Find(s.TakenRevision), a.revisions.Find(s.PromotedRevision)
	if taken == nil || promoted == nil || !a.TrackConfig {
		return config
	}
	tried := taken
	if s.Run != nil {
		tried = cmp.Or(a.revisions.Find(s.Run.Revision), taken)
	}
	config.SecretsOnly = tried.View.SameButForSecrets(promoted.View)
	config.Behind = revision.ChangedData(taken.View.Configs, promoted.View.Configs, workload.Secret)
	if a.target != nil && taken.View.SameButForData(a.source) && !taken.View.HasConfig(a.source) {
		config.Change = &rollout.ConfigChange{
			ConfigMaps: revision.ChangedData(taken.View.Configs, a.source.Configs, workload.ConfigMap),
			Secrets:    revision.ChangedData(taken.View.Configs, a.source.Configs, workload.Secret),
			Amends:     a.changesFailedKeys(taken, promoted, config.Behind),
		}
	}
	config.Rotated = a.rotatedRevision(taken, promoted)
	return config
}

// changesFailedKeys reports whether the source changes a Secret key in which taken differs from promoted. Only
// copies are known by their keys, so it cannot tell until the source is stored.
func (a *app) changesFailedKeys(taken, promoted *revision.Stored, secrets []string) bool {
	source := a.revisions.Find(a.Observation.Source.Revision)
	return source != nil && slices.ContainsFunc(secrets, func(name string) bool {
		own, changed := a.changedKeys(promoted, taken, name), a.changedKeys(taken, source, name)
		return slices.ContainsFunc(changed, func(key string) bool { return slices.Contains(own, key) })
	})
}

func secretOf(r *revision.Stored, name string) (revision.Config, bool) {
	return revision.ConfigNamed(r.View.Configs, workload.ConfigName{Kind: workload.Secret, Name: name})
}

// changedKeys returns the keys of a Secret that differ between two revisions, if both read it.
func (a *app) changedKeys(from, to *revision.Stored, name string) []string {
	before, had := secretOf(from, name)
	after, has := secretOf(to, name)
	if !had || !has {
		return nil
	}
	return a.keysOf(before).Changed(a.keysOf(after))
}

// rotatedRevision describes production with the rotated Secret data that it should get. It is nil if there is none.
func (a *app) rotatedRevision(taken, promoted *revision.Stored) *rollout.DirectRevision {
	rotation, base := a.Canary.Status.Rotation, promoted
	if rotation != nil {
		base = cmp.Or(a.revisions.Find(rotation.Fallback), promoted)
	}
	d := revision.DerivationOf(base)
	if a.takeUnreadSecrets(d, taken); rotation == nil && slices.Equal(d.Configs, base.View.Configs) {
		return nil
	}
	if rotation != nil {
		if obstacle := a.takeChangedKeys(d, rotation.From, rotation.To); obstacle != "" {
			return &rollout.DirectRevision{Obstacle: obstacle}
		}
	}
	wanted := a.requestRevision(d)
	wanted.Secrets = revision.ChangedData(d.Configs, base.View.Configs, workload.Secret)
	return wanted
}

// takeChangedKeys gives a derivation the Secret keys that differ between two revisions, or says why it cannot.
func (a *app) takeChangedKeys(d *revision.Derivation, fromID, toID string) (obstacle string) {
	from, to := a.revisions.Find(fromID), a.revisions.Find(toID)
	if from == nil || to == nil {
		return fmt.Sprintf("revision %s or %s is no longer stored", fromID, toID)
	}
	for _, name := range revision.ChangedData(from.View.Configs, to.View.Configs, workload.Secret) {
		if _, read := secretOf(d.From, name); !read {
			continue
		}
		before, _ := secretOf(from, name)
		after, _ := secretOf(to, name)
		if gone := d.ApplyChangedKeys(a.secrets, before, after); gone != "" {
			return fmt.Sprintf("Secret %s is gone, so there is no telling which keys have changed", gone)
		}
	}
	return ""
}

// takeUnreadSecrets gives a derivation each Secret that a rejected or undone template no longer reads,
// and that was written after its run. No revision of the target would ever bring that to production.
func (a *app) takeUnreadSecrets(d *revision.Derivation, taken *revision.Stored) {
	s := &a.Canary.Status
	if len(s.History) == 0 || a.Observation.Source.Revision != s.TakenRevision {
		return
	}
	endedAt := s.History[len(s.History)-1].EndedAt.Time
	for i, config := range d.Configs {
		if _, read := secretOf(taken, config.Name); read || config.Kind != workload.Secret {
			continue
		}
		original := a.originalConfig(config)
		changed := original != nil && original.View.Tracked && original.View.Hash != config.Hash
		if changed && !original.View.WrittenAt.Before(endedAt) && (s.Run == nil || s.Rotation != nil) {
			d.Configs[i] = a.rotatedCopy(config.ConfigName, original)
		}
	}
}

// rotatedCopy keeps the copy that a rotation has been tried with, even one from format 1, or it would be tried anew.
func (a *app) rotatedCopy(name workload.ConfigName, original *kube.Cached[revision.Content]) revision.Config {
	older := func(c revision.Config) bool { return !c.IsOpaque() && !c.IsFlaggers() }
	if held, ok := a.secrets.CopyWithHash(name, original.View.Hash, older); ok && a.Canary.Status.Rotation != nil {
		return held
	}
	return a.secrets.ConfigOf(name, original)
}
