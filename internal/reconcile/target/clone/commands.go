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
func (a *app) readRequestedRevision() {
	commands, promoted := &a.Observation.Commands, a.revisions.Find(a.Canary.Status.PromotedRevision)
	if promoted != nil {
		commands.PromotedImages = promoted.View.Primary.Images
	}
	switch command := a.RequestedCommand(); {
	case command == nil || rollout.Refusal(a.Canary, *command) != "":
	case command.Verb == v1beta1.VerbUndo:
		a.derived = nil // a command waits for nothing else to be stored
		commands.Direct = a.undoRevision(promoted, *command)
	case command.Verb == v1beta1.VerbPromoteConfig:
		a.derived = nil
		commands.Direct = a.withCurrentConfig(promoted)
	}
}

// withCurrentConfig describes the promoted template with the current config.
func (a *app) withCurrentConfig(promoted *revision.Stored) *rollout.DirectRevision {
	if promoted == nil || a.target == nil {
		return refused("the target or the promoted revision is gone: release a new revision")
	}
	source := revision.ReadSource(a.Reader, a.secrets, promoted.View.SourceOutline(), a.TrackConfig)
	switch replaced := a.replacedConfig(promoted, source); {
	case !a.TrackConfig:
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
		return a.requestRevision(&revision.Derivation{From: promoted, Configs: source.Configs})
	}
}

func refused(format string, args ...any) *rollout.DirectRevision {
	return &rollout.DirectRevision{Obstacle: fmt.Sprintf(format, args...)}
}

// undoRevision describes the stored revision that an undo goes back to, with the Secret data that it is to have.
func (a *app) undoRevision(promoted *revision.Stored, undo v1beta1.Command) *rollout.DirectRevision {
	stored := a.releasableRevisions(a.Canary.Status.PromotedRevision).Find(undo.To)
	if stored == nil {
		return refused("revision %s is not stored with its config: choose another from the history", undo.To)
	}
	d := revision.DerivationOf(stored)
	var warnings []string
	for i, earlier := range d.Configs {
		if earlier.Kind != workload.Secret || !a.TrackConfig {
			continue
		}
		if !undo.RestoreSecrets {
			d.Configs[i] = a.currentSecret(promoted, earlier)
		}
		if d.Configs[i] == earlier && a.isPruned(stored, earlier) {
			return refused("the data that Secret %s had in revision %s is no longer kept: "+
				"put it in the Secret yourself, and undo without --restore-secrets", earlier.Name, undo.To)
		}
		if warning := a.secretWarning(earlier, d.Configs[i], promoted); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	switch onlySecrets := promoted != nil && a.revisions.Derived(d) == promoted; {
	case onlySecrets && len(stored.View.Pruned) > 0:
		return refused("revision %s differs from production only in Secret data, which is no longer kept: "+
			"put that in the Secret yourself, or choose another revision with --to-revision", undo.To)
	case onlySecrets:
		return refused("revision %s differs from production only in Secret data: "+
			"pass --restore-secrets to bring that back, or choose another revision with --to-revision", undo.To)
	}
	if a.TrackConfig {
		d.UseOpaqueCopies(a.secrets)
	}
	wanted := a.requestRevision(d)
	wanted.Changes = cmp.Or(promoted, stored).View.UndoChanges(stored.View, undo.RestoreSecrets)
	wanted.Warnings = warnings
	return wanted
}

// isPruned reports whether a revision's Secret data was let go. Nothing can then tell whether the original has it.
func (a *app) isPruned(r *revision.Stored, config revision.Config) bool {
	return r.View.HasPruned(config) && a.configCopy(config) == nil
}

// currentSecret returns production's copy of a Secret, or else one of the original.
// With neither, the earlier one is all there is.
func (a *app) currentSecret(promoted *revision.Stored, earlier revision.Config) revision.Config {
	if promoted != nil {
		if own, read := secretOf(promoted, earlier.Name); read {
			return own
		}
	}
	if original := a.originalConfig(earlier); original != nil && original.View.Hash != earlier.Hash {
		return a.secrets.ConfigOf(earlier.ConfigName, original)
	}
	return earlier
}

// secretWarning says what the sender of an undo may not expect of the copy of a Secret that it gives the primary.
func (a *app) secretWarning(earlier, given revision.Config, promoted *revision.Stored) string {
	if given == earlier {
		if a.currentSecret(promoted, earlier).Hash == earlier.Hash {
			return ""
		}
		return fmt.Sprintf("this brings back older data of Secret %s: "+
			"if that was rotated, follow with promote --config-only", earlier.Name)
	}
	if a.keysOf(earlier) == nil && given.Hash != earlier.Hash {
		return fmt.Sprintf("the earlier data of Secret %s is no longer kept, so its keys cannot be compared: "+
			"check that it still has those that the earlier template needs", earlier.Name)
	}
	keys := a.keysOf(given)
	kept := func(key string) bool { return keys[key] != "" }
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(a.keysOf(earlier))), kept)
	if keys == nil || len(lost) == 0 {
		return ""
	}
	return fmt.Sprintf("Secret %s no longer has %s: if the earlier template needs that, "+
		"abort, and undo with --restore-secrets", earlier.Name, strings.Join(lost, ", "))
}
