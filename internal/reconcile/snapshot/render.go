package snapshot

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Render returns everything that a decision wants of the cluster, met or not, in the order in
// which to write it.
//
// No stage relies on an earlier one having worked: traffic moves only to pods that were
// observed, and pods go only after an observed route. So traffic goes first, where a slow
// admission webhook on workloads cannot delay a rollback.
func (w *World) Render(d rollout.Decision) []kube.Change { return w.shelter(d, w.render(d)) }

func (w *World) render(d rollout.Decision) []kube.Change {
	if w.Observation.InPlace != nil {
		return w.renderInPlace(d)
	}
	if w.canary.DeletionTimestamp != nil {
		return w.renderHandBack(d)
	}
	intent := d.Intent
	if w.canary.Spec.Suspend && !d.Status.Aborting && !halts(d.Status.Problems) && d.Status.PromotedRevision != "" { // it can still be deleted
		return slices.Concat(w.renderFinalizer(d, w.wantsHandBack()), w.renderShares(intent))
	}
	if intent.Retreat {
		return slices.Concat(w.renderRetreats(), w.renderKnativeRetreat(), w.renderPoolRetreat(d.Status))
	}
	if intent.Frozen || intent.Revision == "" {
		return w.restorePrimary(d.Status) // a retreat may be waiting for its pods
	}
	if w.isKnative() {
		changes := w.renderKnative(intent)
		return slices.Concat(changes, w.renderKnativeRecord(d.Status, changes), w.renderFinalizer(d, w.wantsHandBack()))
	}
	changes := w.withLeftRoutes(w.renderTraffic(d), intent.Routed)
	changes = slices.DeleteFunc(changes, func(c kube.Change) bool { return w.awaitsPrimary(c, intent) })
	changes = slices.Concat(changes,
		w.renderFinalizer(d, w.wantsHandBack()),
		w.records,
		w.renderCopies(d.Status),
		w.Revisions.Witnesses(w.secrets),
		w.renderPrimary(d.Status, intent.Revision),
		w.renderPause(intent),
		w.renderPoolLabel(intent.Candidate),
		w.renderInterceptor(intent),
		w.renderScalers(intent), // a pause is lifted before its workload grows, and set before it shrinks
		w.renderRestart(intent),
		sinceLastRun(d.Status, append(w.renderStableSize(intent), w.renderCandidateSize(intent)...)))
	changes = slices.Concat(changes, w.budgets, w.renderInspections(intent.Revision))
	if !intent.Admit { // a revision being admitted has copies before it exists
		changes = slices.Concat(changes, w.renderMigration(), w.pruneRevisions(d.Status))
	}
	return append(changes, w.renderRecord(d.Status, changes)...)
}

// sinceLastRun makes the end of each run a new occasion for resizes. A manifest that has replicas
// unparks the target at every deploy, and to park it again after each is no fight.
func sinceLastRun(status v1beta1.CanaryStatus, changes []kube.Change) []kube.Change {
	if n := len(status.History); n > 0 {
		for i := range changes {
			changes[i].Occasion = status.History[n-1].ID
		}
	}
	return changes
}
