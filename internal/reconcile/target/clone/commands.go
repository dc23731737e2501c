package clone

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// readRequestedRevision finds the revision that an undo, a promote-config or a rotated Secret asks for.
func (w *workloads) readRequestedRevision() {
	orders, promoted := &w.Observation.Commands, w.revisions.Find(w.Canary.Status.PromotedRevision)
	if promoted != nil {
		orders.PromotedImages = promoted.View.Primary.Images
	}
	switch command := orders.Pending; {
	case command == nil || rollout.Refusal(w.Canary, *command) != "":
	case command.Verb == v1beta1.VerbUndo:
		w.derived = nil // a command waits for nothing else to be stored
		orders.Direct = w.undoRevision(promoted, *command)
	case command.Verb == v1beta1.VerbPromoteConfig:
		w.derived = nil
		orders.Direct = w.withCurrentConfig(promoted)
	}
	w.readConfig()
}

// withCurrentConfig describes the promoted template with the current config.
func (w *workloads) withCurrentConfig(promoted *revision.Stored) *rollout.DirectRevision {
	if promoted == nil || w.target == nil {
		return refused("the target or the promoted revision is gone: release a new revision")
	}
	source := revision.ReadSource(w.Reader, w.secrets, promoted.View.SourceOutline(), w.TrackConfig)
	switch replaced := w.replacedConfig(promoted, source); {
	case !w.TrackConfig:
		return refused("the controller tracks no config, so the primary reads the originals")
	case len(source.Missing) > 0:
		missing := source.Missing[0]
		return refused("%s %s is not found, and the promoted template needs it: create it", missing.Kind, missing.Name)
	case replaced != nil:
		return refused("%s %s, which the promoted template reads, is gone, and the target reads other config: "+
			"deploy the promoted image again", replaced.Kind, replaced.Name)
	case promoted.View.HasConfig(source):
		return refused("the primary already has the current config")
	default:
		return w.requestRevision(&revision.Derivation{From: promoted, Configs: source.Configs})
	}
}

func refused(format string, args ...any) *rollout.DirectRevision {
	return &rollout.DirectRevision{Obstacle: fmt.Sprintf(format, args...)}
}

// undoRevision describes the stored revision that an undo goes back to, with the Secret data that it is to have.
func (w *workloads) undoRevision(promoted *revision.Stored, undo v1beta1.Command) *rollout.DirectRevision {
	stored := w.releasableRevisions(w.Canary.Status.PromotedRevision).Find(undo.To)
	if stored == nil {
		return refused("revision %s is not stored with its config: choose another from the history", undo.To)
	}
	d := revision.DerivationOf(stored)
	var warnings []string
	for i, earlier := range d.Configs {
		if earlier.Kind != workload.Secret || !w.TrackConfig {
			continue
		}
		if !undo.RestoreSecrets {
			d.Configs[i] = w.currentSecret(promoted, earlier)
		}
		if d.Configs[i] == earlier && w.isPruned(stored, earlier) {
			return refused("the data that Secret %s had in revision %s is no longer kept: "+
				"put it in the Secret yourself, and undo without --restore-secrets", earlier.Name, undo.To)
		}
		if warning := w.secretWarning(earlier, d.Configs[i], promoted); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	switch onlySecrets := promoted != nil && w.revisions.Derived(d) == promoted; {
	case onlySecrets && len(stored.View.Pruned) > 0:
		return refused("revision %s differs from production only in Secret data, which is no longer kept: "+
			"put that in the Secret yourself, or choose another revision with --to-revision", undo.To)
	case onlySecrets:
		return refused("revision %s differs from production only in Secret data: "+
			"pass --restore-secrets to bring that back, or choose another revision with --to-revision", undo.To)
	}
	if w.TrackConfig {
		d.UseOpaqueCopies(w.secrets)
	}
	wanted := w.requestRevision(d)
	wanted.Changes = cmp.Or(promoted, stored).View.UndoChanges(stored.View, undo.RestoreSecrets)
	wanted.Warnings = warnings
	return wanted
}

// isPruned reports whether a revision's Secret data was let go. Nothing can then tell whether the original has it.
func (w *workloads) isPruned(r *revision.Stored, config revision.Config) bool {
	return r.View.HasPruned(config) && w.configCopy(config) == nil
}

// currentSecret returns production's copy of a Secret, or else one of the original.
// With neither, the earlier one is all there is.
func (w *workloads) currentSecret(promoted *revision.Stored, earlier revision.Config) revision.Config {
	if promoted != nil {
		if own, read := secretOf(promoted, earlier.Name); read {
			return own
		}
	}
	if original := w.originalConfig(earlier); original != nil && original.View.Hash != earlier.Hash {
		return w.secrets.ConfigOf(earlier.ConfigName, original)
	}
	return earlier
}

// secretWarning says what the sender of an undo may not expect of the copy of a Secret that it gives the primary.
func (w *workloads) secretWarning(earlier, given revision.Config, promoted *revision.Stored) string {
	if given == earlier {
		if w.currentSecret(promoted, earlier).Hash == earlier.Hash {
			return ""
		}
		return fmt.Sprintf("this brings back older data of Secret %s: "+
			"if that was rotated, follow with promote --config-only", earlier.Name)
	}
	if w.keysOf(earlier) == nil && given.Hash != earlier.Hash {
		return fmt.Sprintf("the earlier data of Secret %s is no longer kept, so its keys cannot be compared: "+
			"check that it still has those that the earlier template needs", earlier.Name)
	}
	keys := w.keysOf(given)
	kept := func(key string) bool { return keys[key] != "" }
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(w.keysOf(earlier))), kept)
	if keys == nil || len(lost) == 0 {
		return ""
	}
	return fmt.Sprintf("Secret %s no longer has %s: if the earlier template needs that, "+
		"abort, and undo with --restore-secrets", earlier.Name, strings.Join(lost, ", "))
}
