package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
)

// containersOf reads ContainersReady, which only the kubelet writes. Ready also falls with a lost
// node, or a readiness gate.
func containersOf(status corev1.PodStatus, sidecars []string) (s rollout.PodStatus) {
	ready := podCondition(status, corev1.ContainersReady)
	if ready.Status == corev1.ConditionTrue {
		s.ReadySince, s.HasBeenReady = ready.LastTransitionTime.UTC(), true
	} else if status.StartTime != nil {
		// The kubelet sets the two times together, and moves the condition's only when its status changes.
		s.HasBeenReady = ready.LastTransitionTime.After(status.StartTime.Add(time.Second))
	}
	ends := func(c corev1.ContainerStatus) bool { return !slices.Contains(sidecars, c.Name) }
	inits := slices.DeleteFunc(slices.Clone(status.InitContainerStatuses), ends)
	containers := slices.Concat(status.ContainerStatuses, inits)
	for i, c := range containers {
		restarts := c.RestartCount
		if awaitsRestart(c) {
			restarts++
		}
		if s.Restarts += restarts; len(containers) > 1 {
			place := min(i, len(s.ContainerRestarts)-1)
			s.ContainerRestarts[place] = max(s.ContainerRestarts[place], restarts)
		}
		if running := c.State.Running; running != nil && running.StartedAt.After(s.StartedAt) {
			s.StartedAt = running.StartedAt.UTC()
		}
		exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if exit != nil && !exit.FinishedAt.Time.Before(s.LastExit.FinishedAt) {
			s.LastExit = rollout.ContainerExit{
				Container: c.Name, Reason: exit.Reason, Code: exit.ExitCode,
				StartedAt: exit.StartedAt.UTC(), FinishedAt: exit.FinishedAt.UTC(),
			}
		}
	}
	return s
}

// awaitsRestart is true of a container whose last exit is not in its restart count yet.
func awaitsRestart(c corev1.ContainerStatus) bool {
	return c.State.Terminated != nil || c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
}

// podCondition returns the zero value if the pod has no such condition.
func podCondition(status corev1.PodStatus, t corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == t }); i >= 0 {
		return status.Conditions[i]
	}
	return corev1.PodCondition{}
}
