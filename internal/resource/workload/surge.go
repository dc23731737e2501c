package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/internal/kube"
)

// Surging returns the change for a primary of so many pods, with a strategy that starts new pods
// first in place of one that would stop them all.
func Surging(change kube.Change, pods int32) kube.Change {
	field, surge, perNode := "strategy", any("25%"), change.Resource == daemonSets.Resource
	if perNode {
		field, surge = "updateStrategy", int64(1)
	}
	var strategy appsv1.DeploymentStrategy // a DaemonSet's has the same fields
	if kube.Decode(change.Object, &strategy, "spec", field) != nil {
		return change
	}
	var unavailable *intstr.IntOrString
	if update := strategy.RollingUpdate; update != nil {
		unavailable = update.MaxUnavailable
	}
	if strategy.Type != appsv1.RecreateDeploymentStrategyType && !takesAll(unavailable, pods, perNode) {
		return change
	}
	kube.Field(change.Object.Object, "spec")[field] = map[string]any{
		"type":          string(appsv1.RollingUpdateDeploymentStrategyType),
		"rollingUpdate": map[string]any{"maxSurge": surge, "maxUnavailable": int64(0)},
	}
	return kube.Apply(change.Resource, change.Live, change.Object)
}
