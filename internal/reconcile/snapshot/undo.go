package snapshot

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

// earlier describes the stored revision that an undo goes back to, with the Secret data that it is to have.
func (w *World) earlier(promoted *revision.Stored, undo v1beta1.Command) *rollout.Wanted {
	stored := w.releasable(w.canary.Status.PromotedRevision).Find(undo.To)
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
		d.Conceal(w.secrets)
	}
	wanted := w.want(d)
	wanted.Changes = cmp.Or(promoted, stored).View.UndoChanges(stored.View, undo.RestoreSecrets)
	wanted.Warnings = warnings
	return wanted
}

// isPruned reports whether a revision's Secret data was let go. Nothing can then tell whether the original has it.
func (w *World) isPruned(r *revision.Stored, config revision.Config) bool {
	return r.View.HasPruned(config) && w.configCopy(config) == nil
}

// currentSecret returns production's copy of a Secret, or else one of the original.
// With neither, the earlier one is all there is.
func (w *World) currentSecret(promoted *revision.Stored, earlier revision.Config) revision.Config {
	if promoted != nil {
		if own, read := secretOf(promoted, earlier.Name); read {
			return own
		}
	}
	if original := w.original(earlier); original != nil && original.View.Hash != earlier.Hash {
		return w.secrets.ConfigOf(earlier.ConfigName, original)
	}
	return earlier
}

// secretWarning says what the sender of an undo may not expect of the copy of a Secret that it gives the primary.
func (w *World) secretWarning(earlier, given revision.Config, promoted *revision.Stored) string {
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

// sharedPorts returns target ports that reach the pods of both the promoted revision and another, if there are any.
func (w *World) sharedPorts(p ports, id string) (workload.TargetPorts, bool) {
	from, to := p.byRevision[w.canary.Status.PromotedRevision], p.byRevision[id]
	return from.TargetPorts.Shared(from.Ports, to.TargetPorts, to.Ports)
}

// checkWantedPorts refuses an undo in which the primary's Service could reach only the old pods or the new.
func (w *World) checkWantedPorts(p ports) {
	orders := w.Observation.Orders
	if orders.Wanted == nil || orders.Command.Verb != v1beta1.VerbUndo {
		return
	}
	if _, shared := w.sharedPorts(p, orders.Command.To); !shared {
		orders.Wanted.Obstacle = fmt.Sprintf("revision %s listens on another port with another name, so requests "+
			"would fail: deploy its manifests again and use promote --full, for which the canary covers",
			orders.Command.To)
	}
}

// bridge returns the shared ports while the primary is between two revisions, in an undo or on its way back from one.
func (w *World) bridge(p ports) workload.TargetPorts {
	s, stable, orders := &w.canary.Status, w.Observation.Stable, w.Observation.Orders
	var other, goal string
	switch n := len(s.History); {
	case orders.Wanted != nil && orders.Wanted.Revision != "":
		other, goal = orders.Wanted.Revision, orders.Wanted.Revision
	case s.Run != nil && s.Run.Steering.Override == v1beta1.VerbUndo:
		other = s.Run.Revision // with no goal, since an abort can turn the primary round until the run ends
	case rollout.Started(s.Run) && rollout.Promoting(s.Run): // a canary covers for it
		return nil
	case s.Surging && n > 0 && s.History[n-1].Outcome == v1beta1.OutcomePromotionFailed:
		other, goal = s.History[n-1].Revision, s.PromotedRevision
	case s.Phase == v1beta1.PhaseTerminating && n > 0 && s.History[n-1].Command == v1beta1.VerbUndo: // it was cut short
		other, goal = s.PreviousRevision, s.PromotedRevision
	default:
		return nil
	}
	if shared, ok := w.sharedPorts(p, other); ok && (goal == "" || stable.Revision != goal || !stable.RolledOut) {
		return shared
	}
	return nil
}
