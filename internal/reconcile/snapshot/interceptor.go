package snapshot

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
)

// readInterceptor works out the primary's routes in KEDA's HTTP add-on, and tells the scaler of them.
func (w *World) readInterceptor() {
	triggers := kube.Items(kube.Field(w.scaler.Source.Body(), "spec"), "triggers")
	w.intercepted = kedahttp.App{Canary: w.canary, Triggers: triggers, Pooled: w.pooled()}.Plan(w.reader)
	w.scaler.OwnRoutes = w.intercepted.Copies
	w.report(w.intercepted.Problems...)
	if !w.intercepted.Intercepts || w.pooled() || !w.router.Features().Splits || router.ThroughInterceptor(w.router, w.canary) {
		return
	}
	refuse := problem.NoRun
	if w.provider() == "traefik" { // initialization moves no route of the user's off the interceptor
		refuse = problem.NoNewRun
	}
	w.report(refuse(kedahttp.Reason,
		"the routes of provider %s lead past the HTTP add-on's interceptor, which then neither counts requests nor wakes the primary: "+
			"set spec.service.interceptorRef, with provider traefik or gatewayapi:v1 and no routeRefs, or use provider kubernetes or replicas", w.provider()))
}

// interceptorKinds returns the kinds of route of which the Canary has copies, or is to have.
func (w *World) interceptorKinds() (kinds []*kedahttp.Kind) {
	for _, kind := range kedahttp.Kinds {
		needed := slices.Contains(w.canary.Status.Resources, kind.String()) && len(kube.List(w.reader, kind.Type, kube.KeyOf(w.canary))) > 0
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
func (w *World) renderInterceptor(intent rollout.Intent) []kube.Change {
	if !intent.Routed || w.scaler == nil && w.canary.Spec.AutoscalerRef != nil {
		return nil
	}
	return append(kube.Urgently(w.intercepted.Changes...), w.pruneInterceptor(w.intercepted)...)
}

func (w *World) pruneInterceptor(keep kedahttp.Plan) (changes []kube.Change) {
	for _, kind := range w.interceptorKinds() {
		changes = append(changes, keep.Prune(w.reader, w.canary, kind)...)
	}
	return changes
}
