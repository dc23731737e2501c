package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/kube/hold"
)

// parkingKey is a node selector that no node matches. It is Flagger's, so a takeover changes nothing.
const parkingKey = "flagger.app/scale-to-zero"

var daemonSets = podType("daemonsets", "DaemonSet", digestDaemonSet)

type daemonSet struct{ podKind }

var parkingPath = []string{"spec", "template", "spec", "nodeSelector", parkingKey}

func (daemonSet) Resize(live *Live, pods int32) kube.Change {
	if pods == 0 {
		return Edit(daemonSets.Resource, live, setting(parkingPath, "true"))
	}
	return Edit(daemonSets.Resource, live, setting(parkingPath, nil))
}

func (d daemonSet) ResizeTarget(live *Live, size TargetSize) kube.Change {
	change, path := Edit(daemonSets.Resource, live, nil), hold.PathTo(parkingPath...)
	if size.Pods != live.View.Desired {
		change = d.Resize(live, size.Pods)
	}
	change.Part = "size"
	if size.Pods > 0 {
		return change.Releasing(path)
	}
	return change.Holding(size.Canary, hold.Field{Path: path})
}

// daemonSetPause is the strategy OnDelete, under which a new template reaches no pod that exists.
var daemonSetPause = pauseField{
	path: []string{"spec", "updateStrategy", "type"},
	on:   string(appsv1.OnDeleteDaemonSetStrategyType), off: string(appsv1.RollingUpdateDaemonSetStrategyType),
}

func (daemonSet) Pause(live *Live, canary, key string) kube.Change {
	return daemonSetPause.want(daemonSets.Resource, live, canary, key)
}

func digestDaemonSet(u *unstructured.Unstructured) (Workload, error) {
	parked := fields.Map(u.Object, "spec", "template", "spec", "nodeSelector")[parkingKey] != nil
	var d appsv1.DaemonSet
	holds := hold.Of(u)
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
	switch w.pause = daemonSetPause.read(u, holds, onDelete); w.pause {
	case PausedByUs: // the primary takes the rest of the spec, and must not be paused
		fields.Set(u.Object, string(appsv1.RollingUpdateDaemonSetStrategyType), "spec", "updateStrategy", "type")
	case PausedByUser:
		w.pause = Unpausable
		w.Unusable = "its pods would never take a new revision: set spec.updateStrategy.type to RollingUpdate"
	default:
	}
	return w, nil
}
