package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// Finalizer is Flagger's, so that either controller can finish a deletion.
	Finalizer = "finalizer.flagger.app"
	// restoredAnnotation marks a target that was given back a revision, as "<id>/<time>/<fingerprint>".
	// The time is that of the user's last edit to its template.
	restoredAnnotation = kube.Prefix + "restored"
	// nudgedAnnotation holds when a target that lacked room was last made to try again.
	nudgedAnnotation = kube.Prefix + "nudged"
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

// renderHandBack is Render for a Canary that is being deleted.
func (w *World) renderHandBack(d rollout.Decision) []kube.Change {
	intent := d.Intent
	switch {
	case !w.wantsHandBack(): // switching it off is a way to force the deletion
		return w.thenLetGo(d, append(w.liftPause(), w.renderDeparture(nil)...))
	case intent.Retreat:
		return append(w.renderRetreats(), w.renderPoolRetreat(d.Status)...)
	case intent.HandBack == rollout.LetGo:
		return w.thenLetGo(d, w.renderLetGo(d))
	case intent.Frozen:
		return w.restorePrimary(d.Status)
	case w.isKnative():
		return w.renderKnative(intent)
	case intent.HandBack == rollout.ClearTarget && d.Status.Covering: // the primary may have a failed revision to leave
		return slices.Concat(w.keepServing(d), w.renderPrimary(d.Status, intent.Revision), w.restorePrimary(d.Status))
	case intent.HandBack == rollout.ClearTarget:
		return slices.Concat(w.keepServing(d), w.stopPulling(), w.restorePrimary(d.Status))
	case intent.HandBack == rollout.RestoreTarget:
		return slices.Concat(w.keepServing(d), w.restoreTarget(intent.Revision), w.startTarget(intent),
			w.restorePrimary(d.Status))
	case intent.HandBack == rollout.RemovePrimary && w.primary != nil:
		return append(w.handBackTraffic(), kube.Delete(w.kind.Resource(), w.primary.Meta()))
	default:
		return slices.Concat(w.handBackTraffic(), w.renderHold(intent), w.renderCandidateSize(intent),
			w.dropRecord(), w.renderNudge(intent))
	}
}

// renderNudge relies on a Deployment passing its annotations on to its ReplicaSet, which any change wakes.
func (w *World) renderNudge(intent rollout.Intent) []kube.Change {
	at := intent.NudgeAt.UTC().Format(time.RFC3339)
	if intent.NudgeAt.IsZero() || w.target.Annotations[nudgedAnnotation] == at {
		return nil
	}
	patch := map[string]any{}
	kube.Set(patch, at, "metadata", "annotations", nudgedAnnotation)
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, patch)}
}

// thenLetGo returns changes until they are met, and then removes the finalizer. A hand-back also delivers what it owes.
func (w *World) thenLetGo(d rollout.Decision, changes []kube.Change) []kube.Change {
	if !allMet(changes) || d.Delivering && w.wantsHandBack() {
		return changes
	}
	return w.renderFinalizer(d, false)
}

func allMet(changes []kube.Change) bool {
	return !slices.ContainsFunc(changes, func(c kube.Change) bool { return !c.Met() })
}

// renderLetGo wants nothing to depend on the Canary any more. One that is frozen has taken no traffic,
// but may have adopted the Services of routes that an earlier hand-back left.
func (w *World) renderLetGo(d rollout.Decision) []kube.Change {
	switch frozen := d.Intent.Frozen; {
	case frozen && d.Status.Target == "":
		return nil
	case frozen && d.Status.PromotedRevision != "" && d.Status.Target == targetOf(w.canary) && w.kind != nil:
		// The target is gone, and the user's objects must work when it is made again.
		return slices.Concat(w.handBackTraffic(), w.releaseScalers(), w.renderDeparture(nil))
	case frozen && len(w.routesToLeave()) == 0:
		return w.renderDeparture(nil)
	case w.isKnative():
		return w.renderKnative(d.Intent)
	default:
		return slices.Concat(w.handBackTraffic(), w.releaseScalers(), w.releaseTarget(), w.renderDeparture(w.toLeave()))
	}
}

// keepServing wants the routes and Services as they are for any Canary, until the target takes over.
func (w *World) keepServing(d rollout.Decision) []kube.Change {
	changes := w.survivingRoutes(traffic(d.Intent))
	if w.front == nil || w.Observation.Candidate.Podless {
		return changes
	}
	changes = append(changes, kube.Urgently(w.front.Sides(d.Status)...)...)
	for _, apex := range w.front.Apex(d.Status) {
		written := slices.ContainsFunc(changes, func(c kube.Change) bool { return c.String() == apex.String() })
		if !written && d.Status.PromotedRevision != "" {
			changes = append(changes, kube.Urgently(apex)...)
		}
	}
	return changes
}

// startTarget waits for the target's template, so that no pod starts with a rejected revision.
func (w *World) startTarget(intent rollout.Intent) []kube.Change {
	if !w.Observation.Source.Restored {
		return nil
	}
	changes := slices.Concat(w.records, w.renderPause(intent), w.renderPoolLabel(intent.Candidate),
		w.renderRestart(intent))
	if intent.StableExact { // the primary makes room
		return slices.Concat(changes, w.renderScalers(intent), w.renderStableSize(intent),
			w.renderCandidateSize(intent))
	}
	return slices.Concat(changes, w.renderHold(intent), w.renderCandidateSize(intent), w.renderNudge(intent))
}

func (w *World) liftPause() []kube.Change {
	if w.target == nil {
		return nil
	}
	return []kube.Change{w.kind.Pause(w.target, "")}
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
		mark := w.restoredPrefix(id) + wanted.Outline().Fingerprint
		kube.Set(u.Object, mark, "metadata", "annotations", restoredAnnotation)
		w.kind.SetTemplate(u, kube.MergePatch(w.kind.Template(live), wanted))
		return nil
	}
	return []kube.Change{change}
}

func (w *World) restoredPrefix(id string) string {
	return fmt.Sprintf("%s/%d/", id, w.target.View.EditedAt.Unix())
}

// wasRestored reports whether the target has the template that restoreTarget gave it, and none of
// the user's config that this reads has moved on since. Admission may have altered the template in that
// write, so one of the same images counts too, until the user next edits it.
func (w *World) wasRestored(id string) bool {
	stored := w.revisions.Find(id)
	movedOn := func(config revision.Config) bool {
		read := slices.ContainsFunc(w.source.Configs, func(c revision.Config) bool { return c.ConfigName == config.ConfigName })
		return read && w.needsCopy(config)
	}
	mark, template := w.target.Annotations[restoredAnnotation], w.source.Template
	exact := strings.HasPrefix(mark, id+"/") && strings.HasSuffix(mark, "/"+template.Fingerprint)
	altered := strings.HasPrefix(mark, w.restoredPrefix(id)) && stored != nil &&
		slices.Equal(stored.View.Primary.Images, template.Images)
	return (exact || altered) && (stored == nil || !slices.ContainsFunc(stored.View.Configs, movedOn))
}

// handBackTraffic wants the user's Service and routes as they were, and our own to lead to the target.
// Those in the HTTP add-on go at once, since they outrank the user's.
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
	if w.target != nil {
		changes = append(changes, w.leadRoutesToTarget()...)
	}
	for resource, route := range w.liveRoutes() {
		changes = append(changes, w.giveBackRoute(resource, route)...)
	}
	return append(changes, w.pruneInterceptor(kedahttp.Plan{})...)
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

// releaseTarget removes our annotations from the target, and keeps from the garbage collector the config
// copies that it now reads.
func (w *World) releaseTarget() (changes []kube.Change) {
	if w.target == nil {
		return nil
	}
	if lift := w.liftPause(); !allMet(lift) { // without its annotation, the pause would pass for the user's
		return lift
	}
	annotations := kube.WithoutOurs(w.target.Annotations)
	changes = append(changes, kube.Patch(w.kind.Resource(), w.target.Meta(), kube.PatchOf(w.target.Meta(), annotations, nil)))
	if !w.TrackConfig {
		return changes
	}
	for _, ref := range w.target.View.Template.Configs {
		t, owners := revision.ConfigTypes[ref.Kind], w.owners()
		switch config := kube.Get(w.reader, t, w.canary.Namespace, ref.Name); {
		case config == nil:
		case owners.Target != nil && kube.Owns(w.canary, config.Meta()): // a later Canary may need a copy of that name
			changes = append(changes, owners.Leave(t.Resource, config.Meta(), nil))
		default:
			changes = append(changes, kube.Disown(t.Resource, config.Meta(), w.canary))
		}
	}
	return changes
}
