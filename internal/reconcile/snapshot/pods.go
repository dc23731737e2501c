package snapshot

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// appPods is what is known of the pods of both sides.
type appPods struct {
	// primary and target hold those that are not terminating. They are nil if those are not known.
	primary, target map[types.UID]bool
	// pending is true while they soon will be.
	pending bool
}

// readAppPods watches the app's pods for as long as it has a canary.
func (w *World) readAppPods() appPods {
	c, id := w.canary, w.identity
	if c.Status.Run == nil && c.Status.Capacity == nil || c.Status.PromotedRevision == "" && !w.reusesService() ||
		id.Key == "" {
		return appPods{}
	}
	found, ok, err := w.watchPods(selectPods(id.Key,
		podSide{id.Value, c.Spec.TargetRef.Name}, podSide{id.Value + workload.Suffix, w.kind.PrimaryName(c)}))
	if err != nil {
		w.report(problem.Notice("PodsUnwatched",
			"restarts are not judged, endpoints are only counted, and an old pod can pass for a new one: %v: "+
				"let the controller list and watch pods", err))
	}
	if !ok {
		return appPods{pending: err == nil}
	}
	pods := appPods{primary: map[types.UID]bool{}, target: map[types.UID]bool{}}
	for _, pod := range found {
		if pod.View.Terminating {
			continue
		}
		if pod.Labels[id.Key] == id.Value {
			pods.target[pod.UID] = true
		} else {
			pods.primary[pod.UID] = true
		}
		if pod.View.Unschedulable && kube.HasAll(pod.Labels, id.Primary.MatchLabels) {
			w.Observation.Stable.NoRoom = true
		}
	}
	return pods
}

// reusesService reports whether the primary's Service is older than the Canary. A hand-back leaves it with
// the target's pods, which it goes on listing for a while after it is pointed at a new primary.
func (w *World) reusesService() bool {
	c := w.canary
	if c.Spec.Service == nil {
		return false
	}
	found := kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()+workload.Suffix)
	return found != nil && found.CreationTimestamp.Before(&c.CreationTimestamp)
}
