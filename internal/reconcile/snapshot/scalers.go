package snapshot

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var scalerKindNames = slices.Sorted(maps.Keys(scaler.Kinds))

// wantedScalerKind is nil when the Canary names no scaler, or one of an unknown kind.
func (w *World) wantedScalerKind() scaler.Kind {
	if ref := w.canary.Spec.AutoscalerRef; ref != nil {
		return scaler.Kinds[ref.Kind]
	}
	return nil
}

// scalerKinds returns the kind that the Canary names, and those that it named before.
func (w *World) scalerKinds() (kinds []scaler.Kind) {
	for _, name := range scalerKindNames {
		if kind := scaler.Kinds[name]; kind == w.wantedScalerKind() || slices.Contains(w.canary.Status.Resources, kind.Type().String()) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// readScaler finds the target's scaler, and gives each side its bounds.
func (w *World) readScaler(writes Writes) {
	c := w.canary
	if c.Spec.AutoscalerRef == nil || w.target == nil && w.identity.Key == "" {
		return
	}
	source := w.findScaler()
	if source == nil {
		// The target's size is still not the user's to choose, or its replicas would resize production.
		w.Observation.Candidate.Limits = &rollout.Limits{Max: math.MaxInt32}
		return
	}
	w.scaler = &scaler.Pair{Kind: w.wantedScalerKind(), Canary: c, Source: source, Names: w.Names()}
	w.scaler.Live = kube.Get(w.reader, w.scaler.Kind.Type(), c.Namespace, source.Name+workload.Suffix)
	w.noteFlagger(source.Meta())
	if live := w.scaler.Live; live != nil && !kube.Owns(c, live.Meta()) {
		w.report(problem.Halt("NameTaken", "%s exists and is not this Canary's: delete or rename it", w.scaler.Kind.Type().Describe(live.Namespace, live.Name)))
	}
	w.readInterceptor()
	w.scaler.Remember()
	_, problems := w.scaler.Copy(0)
	if w.pooled() { // one signal for both sides is what a pool wants
		problems = slices.DeleteFunc(problems, func(p v1beta1.Problem) bool { return p.Reason == scaler.SignalShared })
	}
	w.report(problems...)
	stable, candidate := w.scaler.Limits()
	stable.Shared = slices.ContainsFunc(problems, func(p v1beta1.Problem) bool { return p.Reason == scaler.SignalShared })
	candidate.Shared = stable.Shared
	w.Observation.Start.StableSleeps = stable.Min == 0 || source.View.Idles
	w.Observation.Stable.Limits, w.Observation.Candidate.Limits = &stable, &candidate
	w.readScalerReports(writes)
}

// findScaler returns the scaler that the Canary names, or reports why it cannot be used.
func (w *World) findScaler() *scaler.Scaler {
	c, ref, kind := w.canary, w.canary.Spec.AutoscalerRef, w.wantedScalerKind()
	if kind == nil {
		w.report(problem.NoRun("Unsupported", "an autoscaler of kind %s is not supported: use a %s", ref.Kind, strings.Join(scalerKindNames, " or ")))
		return nil
	}
	if err := kube.Served(w.reader, kind.Type()); err != nil {
		w.report(problem.NoRun("ScalerNotFound", "%v, or remove spec.autoscalerRef", err))
		return nil
	}
	name := kind.Type().Describe(c.Namespace, ref.Name)
	switch source := kube.Get(w.reader, kind.Type(), c.Namespace, ref.Name); {
	case source == nil:
		w.report(problem.NoRun("ScalerNotFound", "%s not found: create it, or remove spec.autoscalerRef", name))
	case !w.readable(kind.Type().Resource, source.Meta()):
	case source.View.TargetKind+"/"+source.View.TargetName != targetOf(c):
		w.report(problem.NoRun("WrongScaler", "%s scales %s/%s, not %s: correct its scaleTargetRef, or spec.autoscalerRef",
			name, source.View.TargetKind, source.View.TargetName, targetOf(c)))
	default:
		return source
	}
	return nil
}

// renderScalers wants the primary's copy, and the original in the candidate's posture.
// While the scaler that the Canary names cannot be used, the primary keeps the copy that it has.
func (w *World) renderScalers(intent rollout.Intent) []kube.Change {
	if w.scaler == nil && w.canary.Spec.AutoscalerRef != nil {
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
	return append(changes, w.renderHold(intent)...)
}

func (w *World) renderHold(intent rollout.Intent) []kube.Change {
	if w.scaler == nil || intent.Candidate == rollout.Untouched {
		return nil
	}
	hold := w.scaler.Kind.Hold(w.canary.Name, w.scaler.Source, intent.Candidate, intent.CandidateFloor)
	if intent.CandidateExact {
		hold = w.scaler.Kind.Pin(w.canary.Name, w.scaler.Source, intent.CandidateFloor)
	}
	change := kube.Patch(w.scaler.Kind.Type().Resource, w.scaler.Source.Meta(), hold)
	change.Urgent = intent.Candidate == rollout.Active || w.pooled()
	return []kube.Change{change}
}

// retireScalers deletes the copies of scalers that the Canary no longer names, and lets go of
// their originals. contested is true while such a copy exists: the primary must never have two.
func (w *World) retireScalers() (changes []kube.Change, contested bool) {
	for _, kind := range w.scalerKinds() {
		for _, s := range kube.List(w.reader, kind.Type(), kube.KeyOf(w.canary)) {
			current := w.scaler != nil && kind == w.scaler.Kind
			switch {
			case current && (s.Name == w.scaler.Source.Name || s.Name == w.scaler.Source.Name+workload.Suffix):
			case kube.Owns(w.canary, s.Meta()):
				changes, contested = append(changes, kube.Delete(kind.Type().Resource, s.Meta())), true
			case kube.Borrower(s.Meta()) == w.canary.Name:
				changes = append(changes, kube.Patch(kind.Type().Resource, s.Meta(), kind.Hold(w.canary.Name, s, rollout.Untouched, 0)))
			}
		}
	}
	return changes, contested
}
