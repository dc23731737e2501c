package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The fast lane is served first, so what can recur without end gets it only so often in any allowancePeriod.
const (
	allowancePeriod = 5 * time.Minute
	// maxUrgentEdits is for one namespace. Few edits end a run, and a tool may make hundreds at once.
	maxUrgentEdits = 10
	// maxRollbackPasses is for one Canary. A rollback takes a few, but a write that is refused is tried for ever.
	maxRollbackPasses = 30
)

// canaryChanged queues a Canary, and first if it has a command to answer or an edit that may take its traffic back.
func (c *Controller) canaryChanged(canary *snapshot.Canary) {
	key := types.NamespacedName{Namespace: canary.Namespace, Name: canary.Name}
	if c.Working() && (hasCommand(canary.View) || c.admitEdit(key, canary)) {
		c.lanes.prioritize(key)
	}
	c.enqueue(key)
}

// admitEdit picks a deletion or a new spec that no pass has seen, while the candidate has traffic.
// It counts a new spec against the namespace's allowance.
func (c *Controller) admitEdit(key types.NamespacedName, canary *snapshot.Canary) bool {
	view := canary.View
	if view == nil || !rollout.Exposed(view.Status) || canary.Generation <= view.Status.ObservedGeneration {
		return false
	}
	if kube.Peek(c.cache, snapshot.Canaries, key) != canary { // an update is shown in its old form too
		return false
	}
	return canary.DeletionTimestamp != nil || c.urgentEdits.add(key.Namespace, allowancePeriod, maxUrgentEdits)
}

// prioritizeRollback is called by each pass that has traffic to take back.
func (c *Controller) prioritizeRollback(key types.NamespacedName) {
	if c.rollbackPasses.add(key, allowancePeriod, maxRollbackPasses) {
		c.lanes.prioritize(key)
	}
}

// onUrgentUpdate prioritizes a Canary whose workload has changed or lost its pods, if its candidate has traffic.
func (c *Controller) onUrgentUpdate(key types.NamespacedName) {
	canary := kube.Peek(c.cache, snapshot.Canaries, key)
	if c.Working() && canary != nil && canary.View != nil && canary.View.Status.RoutedWeight > 0 {
		c.lanes.prioritize(key)
	}
}

// laneByStatus gives the lane that a Canary's stored status calls for.
func (c *Controller) laneByStatus(key types.NamespacedName) lane {
	canary := kube.Peek(c.cache, snapshot.Canaries, key)
	switch _, isGroup := snapshot.GroupName(key); {
	case isGroup: // its members' traffic waits for it
		return trafficLane
	case !c.Working() || canary == nil || canary.View == nil || canary.View.Status.Drain == nil:
		return slowLane
	case rollout.Overdue(canary.View, time.Now()):
		return fastLane
	default:
		return trafficLane
	}
}

// prioritizeActiveRuns pins to the fast lane the runs that no controller has been judging,
// each until its first complete pass.
func (c *Controller) prioritizeActiveRuns() {
	for _, canary := range c.managed() {
		if canary.Status.Drain != nil || hasCommand(canary) {
			key := types.NamespacedName{Namespace: canary.Namespace, Name: canary.Name}
			c.lanes.pin(key)
			c.queue.Add(key)
		}
	}
}

func hasCommand(canary *v1beta1.Canary) bool {
	if canary == nil {
		return false
	}
	command, _ := canary.PendingCommand() // a bad one can wait
	return command != nil
}
