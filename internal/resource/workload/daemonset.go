package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// parkingKey is a node selector that no node matches. It is Flagger's, so a takeover changes nothing.
const parkingKey = "flagger.app/scale-to-zero"

var daemonSets = podType("daemonsets", "DaemonSet", digestDaemonSet)

type daemonSet struct{ podKind }

func (daemonSet) Resize(live *Live, pods int32) kube.Change {
	selector := map[string]any{parkingKey: nil}
	if pods == 0 {
		selector[parkingKey] = "true"
	}
	return Edit(daemonSets.Resource, live, map[string]any{
		"spec": map[string]any{"template": map[string]any{"spec": map[string]any{"nodeSelector": selector}}},
	})
}

// Pause uses the strategy OnDelete, under which a new template reaches no pod that exists.
func (daemonSet) Pause(live *Live, key string) kube.Change {
	strategy := func(t appsv1.DaemonSetUpdateStrategyType) map[string]any {
		return map[string]any{"updateStrategy": map[string]any{"type": string(t)}}
	}
	return pause(daemonSets.Resource, live, key,
		strategy(appsv1.OnDeleteDaemonSetStrategyType), strategy(appsv1.RollingUpdateDaemonSetStrategyType))
}

func digestDaemonSet(u *unstructured.Unstructured) (Workload, error) {
	parked := fields.Map(u.Object, "spec", "template", "spec", "nodeSelector")[parkingKey] != nil
	var d appsv1.DaemonSet
	w, err := digestPods(u, &d.Spec, &d.Status)
	if err != nil {
		return w, err
	}
	w.TemplateGeneration, _ = TemplateGeneration("DaemonSet", u)
	s := d.Status
	w.Fixed, w.Pods, w.Available = true, s.CurrentNumberScheduled+s.NumberMisscheduled, s.NumberAvailable
	w.RolledOut = s.ObservedGeneration >= u.GetGeneration() && s.UpdatedNumberScheduled == w.Pods
	if !parked {
		w.Desired = max(s.DesiredNumberScheduled, 1)
		if s.DesiredNumberScheduled == 0 && w.RolledOut {
			w.Obstacle = "no node suits it"
		}
	}
	if update := d.Spec.UpdateStrategy.RollingUpdate; update != nil {
		w.Recreates = mayStopAllPods(update.MaxUnavailable, w.Desired, true)
	}
	onDelete := d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	switch w.Pause = pauseOf(u, onDelete, "spec", "updateStrategy", "type"); w.Pause {
	case PausedByUs: // the primary takes the rest of the spec, and must not be paused
		fields.Set(u.Object, string(appsv1.RollingUpdateDaemonSetStrategyType), "spec", "updateStrategy", "type")
	case PausedByUser:
		w.Pause = Unpausable
		w.Unusable = "its pods would never take a new revision: set spec.updateStrategy.type to RollingUpdate"
	default:
	}
	return w, nil
}
