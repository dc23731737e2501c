package snapshot

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// shelter gives what changes make its owners, and repairs those of the rest. A Canary that is being deleted,
// or is Flagger's still, has none repaired, and nor has one whose target is gone: the garbage collector sees to that.
func (w *World) shelter(d rollout.Decision, changes []kube.Change) []kube.Change {
	owners := w.owners()
	changes = owners.Stamp(changes)
	ours := d.Status.Target != "" && (d.Intent.Retreat || !halts(d.Status.Problems))
	if !ours || w.canary.DeletionTimestamp != nil || owners.Target == nil && w.wantsHandBack() {
		return changes
	}
	return append(changes, w.renderShelter(owners, changes)...)
}

// sheltered lists the objects that have owners. A Job serves no request, and what is afar can have no owner.
func (w *World) sheltered() []kube.Made {
	made := slices.DeleteFunc(w.reader.MadeFor(w.canary), func(m kube.Made) bool {
		return m.Resource.Group == batchv1.GroupName || kube.IsAfar(m.Object)
	})
	for _, r := range w.revisions {
		for _, config := range r.View.Configs {
			if !w.TrackConfig || !config.IsFlaggers() {
				continue
			}
			live := w.configCopy(config) // it has no label of ours to be found by
			if live != nil && !holds(made, live) {
				made = append(made, kube.Made{Resource: revision.ConfigTypes[config.Kind].Resource, Object: live})
			}
		}
	}
	return slices.DeleteFunc(made, func(m kube.Made) bool { return m.DeletionTimestamp != nil })
}

// renderShelter repairs the owners of what exists already: after an upgrade, a restore, or a target or
// Canary that was made anew. It skips what other changes are about to delete.
func (w *World) renderShelter(owners kube.Owners, others []kube.Change) (changes []kube.Change) {
	for _, m := range w.sheltered() {
		repair := owners.Repair(m.Resource, m.Object)
		deleted := func(c kube.Change) bool { return c.Verb == kube.VerbDelete && c.Live.UID == m.UID }
		if !repair.Met() && !slices.ContainsFunc(others, deleted) {
			changes = append(changes, repair)
		}
	}
	return changes
}

func (w *World) targetReads(name workload.ConfigName) bool {
	return w.target != nil && slices.ContainsFunc(w.target.View.Template.Configs, func(r workload.ConfigRef) bool { return r.ConfigName == name })
}
