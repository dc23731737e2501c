package workload

import (
	"encoding/json"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// Deployments is the cache of Deployments.
var Deployments = podType("deployments", "Deployment", digestDeployment)

type deployment struct{ podKind }

func (deployment) Resize(live *Live, pods int32) kube.Change {
	return kube.Scale(Deployments.Resource, live.Meta(), pods)
}

func (deployment) Pause(live *Live, key string) kube.Change {
	return pause(Deployments.Resource, live, key, map[string]any{"paused": true}, map[string]any{"paused": nil})
}

func digestDeployment(u *unstructured.Unstructured) (Workload, error) {
	var d appsv1.Deployment
	w, err := digestPods(u, &d.Spec, &d.Status)
	if err != nil {
		return w, err
	}
	observed := d.Status.ObservedGeneration >= u.GetGeneration()
	w.Desired, w.Pods, w.Available = ptr.Deref(d.Spec.Replicas, 1), d.Status.Replicas, d.Status.AvailableReplicas
	w.TemplateGeneration, _ = TemplateGeneration("Deployment", u)
	w.OldPods = d.Status.Replicas - d.Status.UpdatedReplicas
	w.RolledOut = observed && d.Status.UpdatedReplicas == d.Status.Replicas
	w.Recreates = d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	if update := d.Spec.Strategy.RollingUpdate; update != nil {
		w.Recreates = mayStopAllPods(update.MaxUnavailable, w.Desired, false)
	}
	// A size that is also ours was not asked for: Argo CD applies the live value of a field that it ignores.
	if !fields.LastSet(u, setsSizeByHand, "spec", "replicas").IsZero() &&
		fields.LastSet(u, fields.IsHaldane, "spec", "replicas").IsZero() {
		w.Requested, w.RequestedInManifest = w.Desired, statesReplicas(u, w.Desired)
	}
	if w.Pause = pauseOf(u, d.Spec.Paused, "spec", "paused"); w.Pause == PausedByUser {
		w.Obstacle = "it is paused: run kubectl rollout resume on it"
	}
	for _, c := range d.Status.Conditions {
		switch {
		case c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue:
			w.Obstacle, w.NoRoom = c.Message, strings.Contains(c.Message, "exceeded quota")
		case c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" && observed:
			w.StalledAt = c.LastUpdateTime.Time
		}
	}
	return w, nil
}

// statesReplicas reports whether a deploy has asked for the size. It may instead be from kubectl scale,
// from a backup that was taken in mid-run, or the 1 that Kubernetes gives a manifest which has none.
func statesReplicas(u *unstructured.Unstructured, size int32) bool {
	var applied struct{ Spec struct{ Replicas *int32 } }
	switch {
	case fields.SetThrough(u, "scale", "spec", "replicas"), u.GetGeneration() <= 1:
		return false
	case size > 1 || fields.InManifest(u, "spec", "replicas"):
		return true
	default:
		err := json.Unmarshal([]byte(u.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied)
		return err == nil && applied.Spec.Replicas != nil && *applied.Spec.Replicas == size
	}
}

// setsSizeByHand leaves out the managers of HPAs and KEDA, whose sizes no user asked for.
func setsSizeByHand(manager string) bool {
	return fields.IsUser(manager) && manager != "kube-controller-manager" && !strings.HasPrefix(manager, "keda")
}
