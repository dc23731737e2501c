package target

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// haltedUnread reports whether the Canary was halted before its StatefulSet was looked for.
func (t *statefulSet) haltedUnread() bool { return t.Observation.InPlace == nil }

func (t *statefulSet) Release(d rollout.Decision) []kube.Change {
	switch {
	case d.Status.Target == "" || t.haltedUnread():
		return nil
	case d.Intent.Frozen:
		return append(t.renderPods(d), t.RenderFinalizer(d)...)
	default:
		return slices.Concat(t.renderPods(d), t.renderSideServices(), t.RenderFinalizer(d))
	}
}

func (t *statefulSet) TakeBack(status v1beta1.CanaryStatus) []kube.Change {
	return t.renderPods(rollout.Decision{Status: status, Intent: rollout.Intent{Frozen: true, TakeBack: true}})
}

func (t *statefulSet) HandBack(d rollout.Decision) []kube.Change {
	switch intent := d.Intent; {
	case intent.HandBack == rollout.RestoreTarget && t.set.View.Observed:
		return kube.Urgently(t.set.Release(intent.Revision, t.Revisions.API.Fetch))
	case intent.HandBack == rollout.ClearTarget || intent.TakeBack:
		return t.renderPods(d)
	default:
		return nil
	}
}

// Finalize leaves the primary's Service for whatever still names it. It selects every pod from then on.
func (t *statefulSet) Finalize(d rollout.Decision) []kube.Change {
	if d.Status.Target == "" {
		return nil
	}
	if t.set == nil {
		return t.RenderDeparture(nil)
	}
	if primary := t.OwnService(workload.Suffix); primary != nil {
		if changed := fields.Difference(primary.View.Selector, t.set.View.Selector); len(changed) > 0 {
			patch := map[string]any{"spec": map[string]any{"selector": changed}}
			return []kube.Change{kube.Patch(service.Services.Resource, primary.Meta(), patch)}
		}
	}
	return t.RenderDeparture(t.OwnServices(workload.Suffix))
}

func (t *statefulSet) Abandon(d rollout.Decision) []kube.Change {
	if d.Status.Target == "" && !t.haltedUnread() {
		return nil
	}
	return t.RenderDeparture(nil)
}

// renderPods wants the pods as the status has them. A frozen Canary still closes the partition, or
// the next template would roll out with nobody watching.
func (t *statefulSet) renderPods(d rollout.Decision) []kube.Change {
	set := t.set
	if set == nil || set.View.OnDelete || d.Status.PromotedRevision == "" && d.Intent.Revision == "" {
		return nil
	}
	plan := set.Plan(goalOf(d.Status))
	if d.Intent.Frozen {
		if plan.Partition = statefulset.Closed; !d.Intent.TakeBack {
			plan.Delete = nil
		}
	}
	return kube.Urgently(set.Apply(t.Canary.Name, plan)...)
}

// renderSideServices also deletes those of an earlier name, or that the spec no longer asks for.
func (t *statefulSet) renderSideServices() (changes []kube.Change) {
	switch {
	case t.services != nil:
		changes = t.services.Sides()
	case t.Canary.Spec.Service != nil:
		return nil
	}
	return append(changes, t.PruneServices(changes, nil)...)
}
