package world

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/interceptor"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/revision"
	"github.com/haldane-cd/haldane/internal/rollout"
	"github.com/haldane-cd/haldane/internal/router"
	"github.com/haldane-cd/haldane/internal/service"
	"github.com/haldane-cd/haldane/internal/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// Finalizer is Flagger's, so that either controller can finish a deletion.
	Finalizer = "finalizer.flagger.app"
	// restoredAnnotation marks a target that was given back a revision, as "<id>/<fingerprint>".
	restoredAnnotation = kube.Prefix + "restored"
)

// Finalizes reports whether c's deletion waits for a hand-back.
func Finalizes(c *v1beta1.Canary) bool { return slices.Contains(c.Finalizers, Finalizer) }

func (w *World) wantsHandBack() bool {
	return ptr.Deref(w.canary.Spec.RevertOnDeletion, w.RevertOnDeletion)
}

// renderFinalizer waits for a pass that leaves the status alone, since its guard would fail after a status write.
func (w *World) renderFinalizer(d rollout.Decision, wanted bool) []kube.Change {
	if wanted == Finalizes(w.canary) || d.Changed {
		return nil
	}
	finalizers := slices.DeleteFunc(slices.Clone(w.canary.Finalizers), func(f string) bool { return f == Finalizer })
	if wanted {
		finalizers = append(finalizers, Finalizer)
	}
	return []kube.Change{kube.Patch(Canaries.Resource, w.meta, map[string]any{"metadata": map[string]any{"finalizers": finalizers}})}
}

// renderHandBack makes nothing anew, since the garbage collector may already be at work.
func (w *World) renderHandBack(d rollout.Decision) (changes []kube.Change) {
	intent := d.Intent
	switch {
	case !w.wantsHandBack(): // switching it off is a way to force the deletion, so nothing is waited for
		return append(w.renderShelter(), w.renderFinalizer(d, false)...)
	case intent.Retreat:
		return append(w.renderRetreats(), w.renderPoolRetreat(d.Status)...)
	case intent.Frozen:
		changes = w.restorePrimary(d.Status)
	case w.isKnative():
		changes = w.renderKnative(intent)
	case intent.HandBack == rollout.ClearTarget:
		changes = slices.Concat(w.survivingRoutes(traffic(intent)), w.stopPulling(), w.restorePrimary(d.Status))
	case intent.HandBack == rollout.RestoreTarget:
		if changes = append(w.survivingRoutes(traffic(intent)), w.restoreTarget(intent.Revision)...); w.Observation.Source.Restored { // no pod starts with a rejected revision
			changes = slices.Concat(changes, w.records, w.renderPause(intent), w.renderPoolLabel(intent.Candidate), w.renderRestart(intent), w.renderHold(intent), w.renderCandidateSize(intent))
		}
		changes = append(changes, w.restorePrimary(d.Status)...)
	case intent.HandBack == rollout.RestoreTraffic:
		changes = slices.Concat(w.handBackTraffic(), w.renderHold(intent), w.renderCandidateSize(intent))
	default:
		changes = slices.Concat(w.handBackTraffic(), w.releaseScalers(), w.releaseTarget(), w.renderShelter(), w.deleteFarRoutes())
	}
	owed := len(d.Status.Outbox) > 0
	if intent.HandBack == rollout.LetGo && !owed && !slices.ContainsFunc(changes, func(c kube.Change) bool { return !c.Met() }) {
		return w.renderFinalizer(d, false)
	}
	return changes
}

// survivingRoutes wants those of the routes that are not yet deleted.
func (w *World) survivingRoutes(t routing) []kube.Change {
	routes := slices.DeleteFunc(w.wantedRoutes(t), func(c kube.Change) bool { return c.Live == nil || c.Live.DeletionTimestamp != nil })
	if w.pooled() {
		routes = w.renderRetreats()
	}
	if t.atRest() {
		routes = append(routes, w.narrowApex()...)
	}
	return kube.Urgently(routes...)
}

// restoreTarget gives the target the template of a revision. The user's config is not ours to
// overwrite, so where it has moved on, the target reads the revision's copy instead.
func (w *World) restoreTarget(id string) []kube.Change {
	stored := w.revisions.Find(id)
	if stored == nil || w.Observation.Source.Restored {
		return nil
	}
	copies := map[workload.ConfigName]string{}
	for _, config := range stored.View.Configs {
		if w.needsCopy(config) {
			copies[config.ConfigName] = config.Copy
		}
	}
	patch := map[string]any{}
	kube.Set(patch, id, "metadata", "annotations", restoredAnnotation)
	change := kube.Patch(w.kind.Resource(), w.target.Meta(), patch)
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		data, err := w.Revisions.Open(ctx, stored)
		if err != nil {
			return err
		}
		live, err := w.Revisions.API.Fetch(ctx, w.kind.Resource(), w.target.Namespace, w.target.Name)
		if err != nil {
			return err
		}
		wanted := data.Source.WithConfig(copies)
		kube.Set(u.Object, id+"/"+wanted.Outline().Fingerprint, "metadata", "annotations", restoredAnnotation)
		w.kind.SetTemplate(u, kube.MergePatch(w.kind.Template(live), wanted))
		return nil
	}
	return []kube.Change{change}
}

// wasRestored reports whether the target has the template that restoreTarget gave it, and none of
// the user's config that this reads has moved on since.
func (w *World) wasRestored(id string) bool {
	stored := w.revisions.Find(id)
	movedOn := func(config revision.Config) bool {
		read := slices.ContainsFunc(w.source.Configs, func(c revision.Config) bool { return c.ConfigName == config.ConfigName })
		return read && w.needsCopy(config)
	}
	marked := w.target.Annotations[restoredAnnotation] == id+"/"+w.source.Template.Fingerprint
	return marked && (stored == nil || !slices.ContainsFunc(stored.View.Configs, movedOn))
}

// needsCopy reports whether only the revision's copy of some config still has its data.
func (w *World) needsCopy(config revision.Config) bool {
	return w.TrackConfig && !w.canCopy(config) && w.configCopy(config) != nil
}

// handBackTraffic wants the user's Service and routes as they were. Our own go with the Canary,
// but for those in the HTTP add-on, which outrank the user's.
func (w *World) handBackTraffic() (changes []kube.Change) {
	switch {
	case w.front != nil:
		changes = w.front.HandBack()
	case w.kind.HasPods() && w.canary.Spec.Service != nil: // the target is gone, and the user's Service must work when it is made again
		set := &service.Set{Canary: w.canary}
		set.Read(w.reader)
		set.InferIdentity(w.SelectorLabels)
		changes = set.HandBack()
	}
	for resource, route := range w.liveRoutes() {
		changes = append(changes, w.giveBackRoute(resource, route)...)
	}
	return append(changes, w.pruneInterceptor(interceptor.Plan{})...)
}

// deleteFarRoutes does for routes outside the Canary's namespace what the garbage collector does for the rest.
func (w *World) deleteFarRoutes() (changes []kube.Change) {
	for resource, route := range w.liveRoutes() {
		if kube.IsAfar(route) && kube.Owns(w.canary, route) {
			changes = append(changes, kube.Delete(resource, route))
		}
	}
	return changes
}

// giveBackRoute restores a route that was edited or borrowed.
func (w *World) giveBackRoute(resource kube.Resource, route *kube.Object) []kube.Change {
	if w.hasEdited(route) {
		return []kube.Change{w.undoEdit(resource, route)}
	}
	saved, borrowed := w.savedSpec(route)
	if !borrowed {
		return nil
	}
	annotations := maps.Clone(route.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return kube.IsOurs(key) || router.FluxAnnotations()[key] != "" })
	spec := kube.MergePatch(kube.Field(route.Body(), "spec"), saved)
	return []kube.Change{kube.Patch(resource, route, kube.PatchOf(route, annotations, spec))}
}

func (w *World) releaseScalers() (changes []kube.Change) {
	for _, kind := range w.scalerKinds() {
		for _, s := range kube.List(w.reader, kind.Type(), kube.KeyOf(w.canary)) {
			if kube.Borrower(s.Meta()) == w.canary.Name {
				changes = append(changes, kube.Patch(kind.Type().Resource, s.Meta(), kind.Hold(w.canary.Name, s, rollout.Untouched, 0)))
			}
		}
	}
	return changes
}

// releaseTarget removes our mark from the target, and keeps from the garbage collector the config
// copies that it now reads.
func (w *World) releaseTarget() (changes []kube.Change) {
	if w.target == nil {
		return nil
	}
	annotations := kube.Merge(w.target.Annotations)
	delete(annotations, restoredAnnotation)
	changes = append(changes, kube.Patch(w.kind.Resource(), w.target.Meta(), kube.PatchOf(w.target.Meta(), annotations, nil)))
	if !w.TrackConfig {
		return changes
	}
	for _, ref := range w.target.View.Template.Configs {
		t := revision.ConfigTypes[ref.Kind]
		if config := kube.Get(w.reader, t, w.canary.Namespace, ref.Name); config != nil {
			changes = append(changes, kube.Disown(t.Resource, config.Meta(), w.canary))
		}
	}
	return changes
}
