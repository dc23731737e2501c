package snapshot

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// readWorkloads finds the target and the primary, and makes sure that they are this Canary's to change.
func (w *World) readWorkloads(memory *Memory) {
	c, name, primaryName := w.canary, w.canary.Spec.TargetRef.Name, w.kind.PrimaryName(w.canary)
	if err := w.kind.Served(w.reader); err != nil {
		w.report(problem.Halt("TargetNotFound", "%v", err))
		return
	}
	w.target, w.primary = w.kind.Get(w.reader, c.Namespace, name), w.kind.Get(w.reader, c.Namespace, primaryName)
	w.Observation.Candidate, w.Observation.Stable = w.side(name, w.target), w.side(primaryName, w.primary)
	w.noteFlagger(w.target.Meta())
	w.noteFlagger(w.primary.Meta())
	if !w.readable(w.kind.Resource(), w.target.Meta()) || !w.readable(w.kind.Resource(), w.primary.Meta()) || !w.hasClaim() {
		return
	}
	if w.primary != nil {
		memory.primarySize = w.primary.View.Desired
	}
	w.Observation.Stable.Desired = memory.primarySize
	if w.target == nil {
		w.report(problem.NoRun("TargetNotFound", "%s not found: create it, or correct spec.targetRef", w.Observation.Candidate.Name))
		if w.primary != nil {
			w.identity = workload.IdentifyPrimary(w.primary.View.Selector, w.SelectorLabels)
		}
		return
	}
	if flaw := w.target.View.Flaw; flaw != "" {
		w.report(problem.NoRun("UnusableTarget", "%s: %s", w.Observation.Candidate.Name, flaw))
	}
	if !w.kind.HasPods() {
		return
	}
	var err error
	if w.identity, err = workload.Identify(w.target.View.Selector, w.SelectorLabels); err != nil {
		w.report(problem.Halt("UnusableSelector", "%s: %v", w.Observation.Candidate.Name, err))
	} else if w.primary != nil {
		w.identity.Primary = w.primary.View.Selector
	}
}

func (w *World) side(name string, live *workload.Live) rollout.Side {
	side := rollout.Side{Name: w.kind.Resource().Describe(w.canary.Namespace, name), Missing: live == nil, Podless: !w.kind.HasPods()}
	if live == nil {
		return side
	}
	v := live.View
	side.Revision = live.Annotations[workload.RevisionAnnotation]
	side.Desired, side.Pods, side.Available, side.Requested = v.Desired, v.Pods, v.Available, v.Requested
	side.RolledOut, side.Recreates, side.StalledAt, side.Obstacle = v.RolledOut, v.Recreates, v.StalledAt, v.Obstacle
	side.OldPods = v.OldPods
	side.RestartedFor, side.NoRoom, side.RequestedInManifest = v.RestartedFor, v.NoRoom, v.RequestedInManifest
	side.Unpaused, side.Paused = v.Pause == workload.Unpaused, v.Pause == workload.PausedByUs
	side.PausedByUser = v.Pause == workload.PausedByUser
	if v.Fixed {
		side.Limits = &rollout.Limits{Min: v.Desired, Max: v.Desired}
	}
	return side
}

// hasClaim reports whether the target and the primary's name are free for this Canary.
func (w *World) hasClaim() bool {
	c, target, primary := w.canary, w.Observation.Candidate.Name, w.Observation.Stable.Name
	switch holder := w.holder(); {
	case holder != c.Name:
		w.report(problem.Halt("TargetTaken", "Canary %s/%s already releases %s: delete one of the two Canaries", c.Namespace, holder, target))
	case len(c.Spec.TargetRef.Name+workload.Suffix) > validation.DNS1123SubdomainMaxLength:
		w.report(problem.Halt("NameTooLong", "the name of the primary of %s would be over %d characters: shorten it", target, validation.DNS1123SubdomainMaxLength))
	case w.target != nil && w.Observation.Candidate.Revision != "":
		w.report(problem.Halt("TargetTaken", "%s is itself a primary: point spec.targetRef at the workload that you deploy", target))
	case w.primary != nil && !kube.Owns(c, w.primary.Meta()):
		w.report(problem.Halt("NameTaken", "%s exists and is not this Canary's: delete or rename it", primary))
	default:
		return true
	}
	return false
}

// holder names the Canary that has the target: the one that owns its primary, or else the oldest.
func (w *World) holder() string {
	rivals := kube.List(w.reader, Canaries, targetKey(w.canary))
	if i := slices.IndexFunc(rivals, func(r *Canary) bool { return w.primary != nil && kube.Owns(r.View, w.primary.Meta()) }); i >= 0 {
		return rivals[i].Name
	}
	if len(rivals) == 0 {
		return w.canary.Name
	}
	return slices.MinFunc(rivals, func(a, b *Canary) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Name
}

// renderPrimary wants the primary to run a stored revision. The live target gives it only what
// is outside the template, such as the strategy. While there is no target, the primary keeps that.
func (w *World) renderPrimary(status v1beta1.CanaryStatus, id string) []kube.Change {
	stored, model := w.revisions.Find(id), cmp.Or(w.target, w.primary)
	if stored == nil || model == nil || w.kind.HasPods() && w.identity.Key == "" || !w.startsPods(stored) {
		return nil
	}
	identity := w.identity
	if w.primary == nil {
		identity.Primary = stored.View.Selector
	}
	change := w.kind.Primary(workload.Clone{
		Canary: w.canary, Target: model, Primary: w.primary, Identity: identity, Inherit: w.Inherit,
		Revision: id, Fingerprint: stored.View.Primary.Fingerprint,
		NoHistory: w.revisions.Migrated(), // old ReplicaSets have the old ids, and the old names of copies
	})
	if w.canary.Status.Surging && w.primary != nil {
		change = workload.Surging(change, w.primary.View.Desired)
	}
	change.Replace = w.replacesTemplate(status, id)
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		data, err := w.Revisions.Open(ctx, stored)
		w.kind.SetTemplate(u, data.Primary)
		if err == nil && w.alteredFrom() == stored {
			return w.spareAlteredPrimary(ctx, change, u)
		}
		return err
	}
	return kube.Urgently(change)
}

// renderStableSize raises the primary to its floor.
func (w *World) renderStableSize(intent rollout.Intent) []kube.Change {
	if w.primary == nil {
		return nil
	}
	if size := w.primary.View.Desired; size < intent.StableFloor && !w.primary.View.Fixed || intent.StableExact && size > intent.StableFloor {
		return kube.Urgently(w.kind.Resize(w.primary, intent.StableFloor))
	}
	return nil
}

func (w *World) renderRestart(intent rollout.Intent) []kube.Change {
	if intent.Restart == "" || w.target == nil {
		return nil
	}
	return kube.Urgently(workload.Restart(w.kind.Resource(), w.target, intent.Restart))
}

// renderCandidateSize raises the target to its floor, or parks it. Idle pods do no harm, so
// parking is urgent only when a run waits for it.
func (w *World) renderCandidateSize(intent rollout.Intent) []kube.Change {
	if w.target == nil || w.leavesSizeToKEDA(intent) {
		return nil
	}
	switch size := w.target.View.Desired; {
	case intent.Candidate == rollout.Active && size < intent.CandidateFloor, intent.CandidateExact && size > intent.CandidateFloor:
		return kube.Urgently(w.kind.Resize(w.target, intent.CandidateFloor))
	case intent.Candidate == rollout.Parked && size > 0:
		park, run := w.kind.Resize(w.target, 0), w.canary.Status.Run
		park.Urgent = run != nil && run.FreshPods || w.pooled() // whose pods may not be idle
		return []kube.Change{park}
	default:
		return nil
	}
}
