package world

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/problem"
	"github.com/haldane-cd/haldane/internal/workload"
)

// appPods is what is known of the pods of both sides.
type appPods struct {
	// live holds those that are not terminating. It is nil if they are not known.
	live map[types.UID]bool
	// pending is true while they soon will be.
	pending bool
}

// readAppPods watches the app's pods for as long as it has a canary.
func (w *World) readAppPods() appPods {
	c, id := w.canary, w.identity
	if c.Status.Run == nil && c.Status.Capacity == nil || c.Status.PromotedRevision == "" || id.Key == "" {
		return appPods{}
	}
	selector := fmt.Sprintf("%s in (%s,%s)", id.Key, id.Value, id.Value+workload.Suffix)
	found, ok, err := kube.Select(w.reader, workload.Pods, c.Namespace, selector)
	if err != nil {
		w.report(problem.Notice("PodsUnwatched",
			"endpoints are only counted, and an old pod can pass for a new one: %v: let the controller list and watch pods", err))
	}
	if !ok {
		return appPods{pending: err == nil}
	}
	pods := appPods{live: map[types.UID]bool{}}
	for _, pod := range found {
		if pod.View.Terminating {
			continue
		}
		pods.live[pod.UID] = true
		if pod.View.Unschedulable && kube.HasAll(pod.Labels, id.Primary.MatchLabels) {
			w.Observation.Stable.NoRoom = true
		}
	}
	return pods
}
