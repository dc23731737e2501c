package clone

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
)

// readInterceptor works out the primary's routes in KEDA's HTTP add-on, and tells the scaler of them.
func (w *workloads) readInterceptor() {
	triggers := kube.Items(kube.Field(w.scaler.Source.Body(), "spec"), "triggers")
	w.intercepted = w.placement.planInterceptor(w, kedahttp.App{Canary: w.Canary, Triggers: triggers})
	w.scaler.OwnRoutes = w.intercepted.Copies
	w.Report(w.intercepted.Problems...)
}

// interceptorKinds returns the kinds of route of which the Canary has copies, or is to have.
func (w *workloads) interceptorKinds() (kinds []*kedahttp.Kind) {
	for _, kind := range kedahttp.Kinds {
		needed := slices.Contains(w.Canary.Status.Resources, kind.String()) && len(kube.List(w.Reader, kind.Type, kube.KeyOf(w.Canary))) > 0
		for ref := range w.intercepted.Copies {
			needed = needed || ref.Kind == kind
		}
		if needed {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// renderInterceptor waits until requests may go to the primary, since a copy takes them at once.
// While the scaler cannot be used, the copies stay as they are, as the primary's scaler does.
func (w *workloads) renderInterceptor(intent rollout.Intent) []kube.Change {
	if !intent.Routed || w.scaler == nil && w.Canary.Spec.AutoscalerRef != nil {
		return nil
	}
	return append(kube.Urgently(w.intercepted.Changes...), w.pruneInterceptor(w.intercepted)...)
}

func (w *workloads) pruneInterceptor(keep kedahttp.Plan) (changes []kube.Change) {
	for _, kind := range w.interceptorKinds() {
		changes = append(changes, keep.Prune(w.Reader, w.Canary, kind)...)
	}
	return changes
}
