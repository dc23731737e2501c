package clone

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Release writes traffic first, where a slow admission webhook on workloads cannot delay a rollback. No stage relies on
// an earlier one having worked: traffic moves only to pods that were observed, and pods go only after an observed
// route.
func (w *workloads) Release(d rollout.Decision) []kube.Change {
	intent := d.Intent
	switch {
	case w.Suspended(d): // it can still be deleted
		return slices.Concat(w.RenderFinalizer(d), w.renderSuspendedSizes(intent))
	case intent.TakeBack:
		return w.Retreat(d.Status)
	case intent.Frozen || intent.Revision == "":
		return w.restorePrimarySize(d.Status) // a retreat may be waiting for its pods
	}
	changes := w.withLeftRoutes(w.renderTraffic(d), intent.Routed)
	changes = slices.DeleteFunc(changes, func(c kube.Change) bool { return w.awaitsPrimary(c, intent) })
	changes = slices.Concat(changes,
		w.RenderFinalizer(d),
		w.revisionNotes,
		w.renderCopies(d.Status),
		w.Revisions.Witnesses(w.secrets),
		w.renderPrimary(d.Status, intent.Revision),
		w.renderPause(intent),
		w.renderSplitLabel(intent.Candidate),
		w.renderInterceptor(intent),
		w.renderScalers(intent), // a pause is lifted before its workload grows, and set before it shrinks
		w.renderRestart(intent),
		withBackoffPerRun(d.Status, append(w.renderStableSize(intent), w.renderCandidateSize(intent)...)),
		w.budgets,
		w.renderDriftReads(intent.Revision))
	if !intent.StoreRevision { // a revision being admitted has copies before it exists
		changes = slices.Concat(changes, w.renderMigration(), w.pruneRevisions(d.Status))
	}
	return append(changes, w.renderRecord(d.Status, changes)...)
}

// Retreat undoes every placement, since the spec may name another provider than the run had.
func (w *workloads) Retreat(status v1beta1.CanaryStatus) []kube.Change {
	return slices.Concat(w.renderRetreats(), w.leadApexToPrimary(), w.parkWorkers(), w.restorePrimarySize(status))
}

// renderSuspendedSizes keeps the sizes that a suspended Canary's intent still asks for.
func (w *workloads) renderSuspendedSizes(intent rollout.Intent) []kube.Change {
	if intent.Candidate != rollout.Active {
		return nil
	}
	return slices.Concat(w.renderScalers(intent), w.renderStableSize(intent), w.renderCandidateSize(intent))
}

// renderPrimary wants the primary to run a stored revision. The live target gives it only what
// is outside the template, such as the strategy. While there is no target, the primary keeps that.
func (w *workloads) renderPrimary(status v1beta1.CanaryStatus, id string) []kube.Change {
	stored, model := w.revisions.Find(id), cmp.Or(w.target, w.primary)
	if stored == nil || model == nil || w.kind.HasPods() && w.identity.Key == "" || !w.canStartPods(stored) {
		return nil
	}
	identity := w.identity
	if w.primary == nil {
		identity.Primary = stored.View.Selector
	}
	change := w.kind.Primary(workload.Clone{
		Canary: w.Canary, Target: model, Primary: w.primary, Identity: identity, Inherit: w.Inherit,
		Revision: id, Fingerprint: stored.View.Primary.Fingerprint,
		NoHistory: w.revisions.Migrated(), // old ReplicaSets have the old ids, and the old names of copies
	})
	if w.Canary.Status.Surging && w.primary != nil {
		change = workload.Surging(change, w.primary.View.Desired)
	}
	change.Replace = w.replacesTemplate(status, id)
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		data, err := w.Revisions.Load(ctx, stored)
		w.kind.SetTemplate(u, data.Primary)
		if err == nil && w.alteredFrom() == stored {
			return w.keepAdmittedTemplate(ctx, change, u)
		}
		return err
	}
	return kube.Urgently(change)
}

// renderStableSize raises the primary to its floor.
func (w *workloads) renderStableSize(intent rollout.Intent) []kube.Change {
	if w.primary == nil {
		return nil
	}
	if size := w.primary.View.Desired; size < intent.StableFloor && !w.primary.View.Fixed ||
		intent.StableExact && size > intent.StableFloor {
		return kube.Urgently(w.kind.Resize(w.primary, intent.StableFloor))
	}
	return nil
}

func (w *workloads) renderRestart(intent rollout.Intent) []kube.Change {
	if intent.Restart == "" || w.target == nil {
		return nil
	}
	return kube.Urgently(workload.Restart(w.kind.Resource(), w.target, intent.Restart))
}

// renderCandidateSize raises the target to its floor, or parks it. Idle pods do no harm, so
// parking is urgent only when a run waits for it.
func (w *workloads) renderCandidateSize(intent rollout.Intent) []kube.Change {
	if w.target == nil || w.leavesSizeToKEDA(intent) {
		return nil
	}
	switch size := w.target.View.Desired; {
	case intent.Candidate == rollout.Active && size < intent.CandidateFloor,
		intent.CandidateExact && size > intent.CandidateFloor:
		return kube.Urgently(w.kind.Resize(w.target, intent.CandidateFloor))
	case intent.Candidate == rollout.Parked && size > 0:
		park, run := w.kind.Resize(w.target, 0), w.Canary.Status.Run
		park.Urgent = run != nil && run.FreshPods
		return []kube.Change{w.placement.prioritize(park)}
	default:
		return nil
	}
}

// withBackoffPerRun resets the back-off of resizes at the end of each run. A manifest that has replicas unparks the
// target at every deploy, and parking it again each time is no conflict with another writer.
func withBackoffPerRun(status v1beta1.CanaryStatus, changes []kube.Change) []kube.Change {
	if n := len(status.History); n > 0 {
		for i := range changes {
			changes[i].Occasion = status.History[n-1].ID
		}
	}
	return changes
}
