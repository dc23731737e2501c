package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

const (
	// restoredAnnotation marks a target that was given back a revision, as "<id>/<time>/<fingerprint>".
	// The time is that of the user's last edit to its template.
	restoredAnnotation = kube.Prefix + "restored"
	// nudgedAnnotation holds when a target that lacked room was last made to try again.
	nudgedAnnotation = kube.Prefix + "nudged"
)

func (w *workloads) HandBack(d rollout.Decision) []kube.Change {
	switch intent := d.Intent; {
	case intent.TakeBack:
		return w.Retreat(d.Status)
	case intent.Frozen:
		return w.restorePrimarySize(d.Status)
	case intent.HandBack == rollout.ClearTarget && d.Status.Covering: // the primary may have a failed revision to leave
		return slices.Concat(w.renderTrafficBeforeHandBack(d), w.renderPrimary(d.Status, intent.Revision),
			w.restorePrimarySize(d.Status))
	case intent.HandBack == rollout.ClearTarget:
		return slices.Concat(w.renderTrafficBeforeHandBack(d), w.parkWorkers(), w.restorePrimarySize(d.Status))
	case intent.HandBack == rollout.RestoreTarget:
		return slices.Concat(w.renderTrafficBeforeHandBack(d), w.restoreTarget(intent.Revision), w.startTarget(intent),
			w.restorePrimarySize(d.Status))
	case intent.HandBack == rollout.RemovePrimary && w.primary != nil:
		return append(w.handBackTraffic(), kube.Delete(w.kind.Resource(), w.primary.Meta()))
	default:
		return slices.Concat(w.handBackTraffic(), w.renderTargetScaler(intent), w.renderCandidateSize(intent),
			w.dropRecord(), w.renderRetry(intent))
	}
}

// Finalize has less to do for a frozen Canary. That has taken no traffic, but may have adopted the Services of routes
// that an earlier hand-back left.
func (w *workloads) Finalize(d rollout.Decision) []kube.Change {
	switch frozen := d.Intent.Frozen; {
	case frozen && d.Status.Target == "":
		return nil
	case frozen && d.Status.PromotedRevision != "" && d.Status.Target == w.Observation.Target && w.kind != nil:
		// The target is gone, and the user's objects must work when it is made again.
		return slices.Concat(w.handBackTraffic(), w.releaseScalers(), w.renderDeparture(nil))
	case frozen && len(w.routesToLeave()) == 0:
		return w.renderDeparture(nil)
	default:
		return slices.Concat(w.handBackTraffic(), w.releaseScalers(), w.releaseTarget(),
			w.renderDeparture(w.objectsToLeave()))
	}
}

func (w *workloads) Abandon(rollout.Decision) []kube.Change {
	return append(w.liftPause(), w.renderDeparture(nil)...)
}

// renderTrafficBeforeHandBack wants the routes and Services as they are for any Canary, until the target takes over.
func (w *workloads) renderTrafficBeforeHandBack(d rollout.Decision) []kube.Change {
	changes := w.routesWhileDeleting(traffic(d.Intent))
	if w.services == nil || w.Observation.Candidate.Podless {
		return changes
	}
	changes = append(changes, kube.Urgently(w.services.Sides(d.Status)...)...)
	for _, apex := range w.services.Apex(d.Status) {
		written := slices.ContainsFunc(changes, func(c kube.Change) bool { return c.String() == apex.String() })
		if !written && d.Status.PromotedRevision != "" {
			changes = append(changes, kube.Urgently(apex)...)
		}
	}
	return changes
}

// routesWhileDeleting wants the routes of a deleted Canary, and at rest its own Service back on the primary.
func (w *workloads) routesWhileDeleting(t routing) []kube.Change {
	routes := w.placement.deletedRoutes(w, t)
	if t.atRest() {
		routes = append(routes, w.leadApexToPrimary()...)
	}
	return kube.Urgently(routes...)
}

// restoreTarget gives the target the template of a revision. The user's config is not ours to
// overwrite, so where it has moved on, the target reads the revision's copy instead.
func (w *workloads) restoreTarget(id string) []kube.Change {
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
	change := kube.Patch(w.kind.Resource(), w.target.Meta(), snapshot.Annotate(restoredAnnotation, id))
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		data, err := w.Revisions.Load(ctx, stored)
		if err != nil {
			return err
		}
		live, err := w.Revisions.API.Fetch(ctx, w.kind.Resource(), w.target.Namespace, w.target.Name)
		if err != nil {
			return err
		}
		wanted := data.Source.WithConfig(copies)
		mark := w.restoredPrefix(id) + wanted.Outline().Fingerprint
		fields.Set(u.Object, mark, "metadata", "annotations", restoredAnnotation)
		w.kind.SetTemplate(u, fields.MergePatch(w.kind.Template(live), wanted))
		return nil
	}
	return []kube.Change{change}
}

func (w *workloads) restoredPrefix(id string) string {
	return fmt.Sprintf("%s/%d/", id, w.target.View.EditedAt.Unix())
}

// wasRestored reports whether the target has the template that restoreTarget gave it, and none of
// the user's config that this reads has moved on since. Admission may have altered the template in that
// write, so one of the same images counts too, until the user next edits it.
func (w *workloads) wasRestored(id string) bool {
	stored := w.revisions.Find(id)
	movedOn := func(config revision.Config) bool {
		return hasConfig(w.source.Configs, config.ConfigName) && w.needsCopy(config)
	}
	mark, template := w.target.Annotations[restoredAnnotation], w.source.Template
	exact := strings.HasPrefix(mark, id+"/") && strings.HasSuffix(mark, "/"+template.Fingerprint)
	altered := strings.HasPrefix(mark, w.restoredPrefix(id)) && stored != nil &&
		slices.Equal(stored.View.Primary.Images, template.Images)
	return (exact || altered) && (stored == nil || !slices.ContainsFunc(stored.View.Configs, movedOn))
}

// startTarget waits for the target's template, so that no pod starts with a rejected revision.
func (w *workloads) startTarget(intent rollout.Intent) []kube.Change {
	if !w.Observation.Source.Restored {
		return nil
	}
	changes := slices.Concat(w.revisionNotes, w.renderPause(intent), w.renderSplitLabel(intent.Candidate),
		w.renderRestart(intent))
	if intent.StableExact { // the primary makes room
		return slices.Concat(changes, w.renderScalers(intent), w.renderStableSize(intent),
			w.renderCandidateSize(intent))
	}
	return slices.Concat(changes, w.renderTargetScaler(intent), w.renderCandidateSize(intent), w.renderRetry(intent))
}

// renderRetry makes a target try again for the pods that it had no room for. A Deployment passes its annotations on
// to its ReplicaSet, which any change wakes.
func (w *workloads) renderRetry(intent rollout.Intent) []kube.Change {
	at := intent.RetryPodsAt.UTC().Format(time.RFC3339)
	if intent.RetryPodsAt.IsZero() || w.target.Annotations[nudgedAnnotation] == at {
		return nil
	}
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, snapshot.Annotate(nudgedAnnotation, at))}
}

// handBackTraffic wants the user's Service and routes as they were, and our own to lead to the target.
// Those in the HTTP add-on go at once, since they outrank the user's.
func (w *workloads) handBackTraffic() (changes []kube.Change) {
	switch {
	case w.services != nil:
		changes = w.services.HandBack()
	// The target is gone, and the user's Service must work when it is made again.
	case w.kind.HasPods() && w.Canary.Spec.Service != nil:
		set := &service.Set{Canary: w.Canary}
		set.Read(w.Reader)
		set.InferIdentity(w.SelectorLabels)
		changes = set.HandBack()
	}
	if w.target != nil {
		changes = append(changes, w.leadRoutesToTarget()...)
	}
	for resource, route := range w.liveRoutes {
		changes = append(changes, w.giveBackRoute(resource, route)...)
	}
	return append(changes, w.pruneInterceptor(kedahttp.Plan{})...)
}

func (w *workloads) releaseScalers() (changes []kube.Change) {
	for kind, s := range w.liveScalers {
		if kube.ModifiedBy(s.Meta()) == w.Canary.Name {
			changes = append(changes, w.setScaler(kind, s, rollout.Untouched))
		}
	}
	return changes
}

// releaseTarget removes our annotations from the target, and keeps from the garbage collector the config
// copies that it now reads.
func (w *workloads) releaseTarget() (changes []kube.Change) {
	if w.target == nil {
		return nil
	}
	if lift := w.liftPause(); !snapshot.AllMet(lift) { // without its annotation, the pause would pass for the user's
		return lift
	}
	annotations := kube.WithoutOurs(w.target.Annotations)
	changes = append(changes,
		kube.Patch(w.kind.Resource(), w.target.Meta(), kube.PatchOf(w.target.Meta(), annotations, nil)))
	if !w.TrackConfig {
		return changes
	}
	for _, ref := range w.target.View.Template.Configs {
		t, owners := revision.ConfigTypes[ref.Kind], w.Owners()
		switch config := kube.Get(w.Reader, t, w.Canary.Namespace, ref.Name); {
		case config == nil:
		case owners.Target != nil && kube.Owns(w.Canary, config.Meta()): // a later Canary may need a copy of that name
			changes = append(changes, owners.Leave(t.Resource, config.Meta(), nil))
		default:
			changes = append(changes, kube.Disown(t.Resource, config.Meta(), w.Canary))
		}
	}
	return changes
}

func (w *workloads) liftPause() []kube.Change {
	if w.target == nil {
		return nil
	}
	return []kube.Change{w.kind.Pause(w.target, "")}
}
