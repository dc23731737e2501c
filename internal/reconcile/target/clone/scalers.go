package clone

import (
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// scalerKinds returns the kind that the Canary names, and those that it named before.
func (w *workloads) scalerKinds() (kinds []scaler.Kind) {
	for _, name := range snapshot.ScalerKindNames {
		if kind := scaler.Kinds[name]; kind == w.ScalerKind() ||
			slices.Contains(w.Canary.Status.Resources, kind.Type().String()) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// liveScalers yields the scalers of those kinds that were made or borrowed for the Canary.
func (w *workloads) liveScalers(yield func(scaler.Kind, *scaler.Scaler) bool) {
	for _, kind := range w.scalerKinds() {
		for _, s := range kube.List(w.Reader, kind.Type(), kube.KeyOf(w.Canary)) {
			if !yield(kind, s) {
				return
			}
		}
	}
}

// readScaler finds the target's scaler, and gives each side its bounds.
func (w *workloads) readScaler(writes snapshot.Writes) {
	c := w.Canary
	if c.Spec.AutoscalerRef == nil || w.target == nil && w.identity.Key == "" {
		return
	}
	source := w.RequireScaler()
	if source == nil {
		// The target's size is still not the user's to choose, or its replicas would resize production.
		w.Observation.Candidate.Limits = &rollout.Limits{Max: math.MaxInt32}
		return
	}
	w.scaler = &scaler.Pair{Kind: w.ScalerKind(), Canary: c, Source: source, Names: w.QueryNames()}
	w.scaler.Live = kube.Get(w.Reader, w.scaler.Kind.Type(), c.Namespace, source.Name+workload.Suffix)
	w.NoteFlagger(source.Meta())
	if live := w.scaler.Live; live != nil && !kube.Owns(c, live.Meta()) {
		w.Report(problem.Halt("NameTaken", "%s exists and is not this Canary's: delete or rename it",
			w.scaler.Kind.Type().Describe(live.Namespace, live.Name)))
	}
	w.readInterceptor()
	w.scaler.CacheCopy()
	_, problems := w.scaler.Copy(0)
	problems = w.placement.scalerProblems(problems)
	w.Report(problems...)
	stable, candidate := w.scaler.Limits()
	stable.Shared = slices.ContainsFunc(problems, isSignalShared)
	candidate.Shared = stable.Shared
	w.Observation.Start.StableScalesToZero = stable.Min == 0 || source.View.Idles
	w.Observation.Stable.Limits, w.Observation.Candidate.Limits = &stable, &candidate
	w.readScalerReports(writes)
}

func isSignalShared(p v1beta1.Problem) bool { return p.Reason == scaler.SignalShared }

// readScalerReports observes what the scalers do. At rest it reads no HPA of KEDA's, whose status changes all the time.
func (w *workloads) readScalerReports(writes snapshot.Writes) {
	obs, status := &w.Observation, w.Canary.Status
	if w.ScalerReports && (status.Run != nil || status.Capacity != nil || status.PromotedRevision == "") {
		obs.Stable.Scaler, obs.Candidate.Scaler = w.scaler.ObserveCopy(w.Reader), w.scaler.ObserveSource(w.Reader)
	}
	if !w.ScalerReports && status.ScalerCheck == nil { // a dry run starts no check, and keeps one that it was given
		return
	}
	if obs.Queries = w.scaler.Queries(w.Reader, w.probingScaler()); obs.Queries == nil {
		return
	}
	if live := w.scaler.Live; live != nil && obs.Queries.Changed { // admission may have altered what we wrote
		written := func(floor int32) bool {
			return writes.Settled(kube.Apply(w.scaler.Kind.Type().Resource, live.Meta(), w.scalerCopy(floor)))
		}
		obs.Queries.Changed = !written(0) && !written(live.View.Min)
	}
	if check := status.ScalerCheck; check != nil && check.Finding != "" {
		effect := "the primary may not get the pods that it needs"
		if check.Floor > 0 {
			effect = fmt.Sprintf("the primary is kept at %d or more pods", min(check.Floor, obs.Stable.Limits.Max))
		}
		w.Report(problem.Notice("ScalerNoData", "%s: %s, so %s: %s",
			w.scaler.CopyName(), check.Finding, effect, w.scaler.NoDataRemedy()))
	}
}

// scalerUnverified reports whether a query of the primary's scaler has yet to be seen to give data.
func (w *workloads) scalerUnverified() bool {
	q := w.Observation.Queries
	return q != nil && (q.Changed || w.Canary.Status.ScalerCheck != nil)
}

func (w *workloads) probingScaler() bool {
	check := w.Canary.Status.ScalerCheck
	return check != nil && check.Since != nil
}

// scalerCopy returns the primary's scaler, with probes while the stored status asks for them.
func (w *workloads) scalerCopy(floor int32) *unstructured.Unstructured {
	if w.probingScaler() {
		return w.scaler.ProbedCopy(floor)
	}
	u, _ := w.scaler.Copy(floor)
	return u
}

// leavesSizeToKEDA reports whether KEDA would undo a resize of the target.
func (w *workloads) leavesSizeToKEDA(intent rollout.Intent) bool {
	return w.scaler != nil && intent.CandidateExact && w.scaler.AwaitsKEDA(w.Reader, intent.CandidateFloor)
}

// renderScalers wants the primary's copy, and the original parked or active as the candidate is.
// While the scaler that the Canary names cannot be used, the primary keeps the copy that it has.
func (w *workloads) renderScalers(intent rollout.Intent) []kube.Change {
	if w.scaler == nil && w.Canary.Spec.AutoscalerRef != nil {
		return w.unpinPrimary(intent.StableFloor)
	}
	changes, contested := w.retireScalers()
	if w.scaler == nil {
		return changes
	}
	resource := w.scaler.Kind.Type().Resource
	if w.primary != nil && !contested {
		u := w.scalerCopy(intent.StableFloor)
		if intent.StableExact {
			u = w.scaler.PinnedCopy(intent.StableFloor)
		}
		changes = append(changes, kube.Apply(resource, w.scaler.Live.Meta(), u))
	}
	return append(changes, w.renderTargetScaler(intent)...)
}

func (w *workloads) renderTargetScaler(intent rollout.Intent) []kube.Change {
	if w.scaler == nil || intent.Candidate == rollout.Untouched {
		return nil
	}
	hold := w.scaler.Kind.Hold(w.Canary.Name, w.scaler.Source, intent.Candidate, intent.CandidateFloor)
	if intent.CandidateExact {
		hold = w.scaler.Kind.Pin(w.Canary.Name, w.scaler.Source, intent.CandidateFloor)
	}
	change := kube.Patch(w.scaler.Kind.Type().Resource, w.scaler.Source.Meta(), hold)
	change.Urgent = intent.Candidate == rollout.Active
	return []kube.Change{w.placement.prioritize(change)}
}

// retireScalers deletes the copies of scalers that the Canary no longer names, and lets go of
// their originals. contested is true while such a copy exists: the primary must never have two.
func (w *workloads) retireScalers() (changes []kube.Change, contested bool) {
	for kind, s := range w.liveScalers {
		current := w.scaler != nil && kind == w.scaler.Kind
		switch {
		case current && (s.Name == w.scaler.Source.Name || s.Name == w.scaler.Source.Name+workload.Suffix):
		case kube.Owns(w.Canary, s.Meta()):
			changes, contested = append(changes, kube.Delete(kind.Type().Resource, s.Meta())), true
		case kube.ModifiedBy(s.Meta()) == w.Canary.Name:
			changes = append(changes, w.setScaler(kind, s, rollout.Untouched))
		}
	}
	return changes, contested
}

// setScaler wants a borrowed scaler parked, or as the user had it.
func (w *workloads) setScaler(kind scaler.Kind, s *scaler.Scaler, state rollout.CandidateState) kube.Change {
	return kube.Patch(kind.Type().Resource, s.Meta(), kind.Hold(w.Canary.Name, s, state, 0))
}

// unpinPrimary lets the primary's scaler move again above a floor.
func (w *workloads) unpinPrimary(floor int32) (changes []kube.Change) {
	for kind, s := range w.liveScalers {
		if patch := scaler.Unpin(kind, s, floor); len(patch) > 0 && kube.Owns(w.Canary, s.Meta()) {
			changes = append(changes, kube.Patch(kind.Type().Resource, s.Meta(), patch))
		}
	}
	return kube.Urgently(changes...)
}

// readInterceptor works out the primary's routes in KEDA's HTTP add-on, and tells the scaler of them.
func (w *workloads) readInterceptor() {
	triggers := fields.Items(fields.Map(w.scaler.Source.Body(), "spec"), "triggers")
	w.intercepted = w.placement.planInterceptor(w, kedahttp.App{Canary: w.Canary, Triggers: triggers})
	w.scaler.OwnRoutes = w.intercepted.Copies
	w.Report(w.intercepted.Problems...)
}

// interceptorKinds returns the kinds of route of which the Canary has copies, or is to have.
func (w *workloads) interceptorKinds() (kinds []*kedahttp.Kind) {
	for _, kind := range kedahttp.Kinds {
		needed := slices.Contains(w.Canary.Status.Resources, kind.String()) &&
			len(kube.List(w.Reader, kind.Type, kube.KeyOf(w.Canary))) > 0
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
