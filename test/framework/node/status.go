package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func runningStatus(object *corev1.Pod, p *pod, ready bool, exits []exit) corev1.PodStatus {
	started, address := metav1.NewTime(p.started), p.app.address.String()
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	status := corev1.PodStatus{
		Phase:             corev1.PodRunning,
		StartTime:         &started,
		PodIP:             address,
		PodIPs:            []corev1.PodIP{{IP: address}},
		Conditions:        conditions(ready, cmp.Or(p.transitioned, p.started)),
		ContainerStatuses: containerStatuses(object.Spec.Containers, running, ready),
	}
	for _, c := range object.Spec.InitContainers {
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
		if isSidecar(c) {
			state = running
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses,
			containerStatuses([]corev1.Container{c}, state, true)...)
	}
	noteExits(status.ContainerStatuses, exits)
	noteExits(status.InitContainerStatuses, exits)
	return status
}

// reportWaiting says why a pod cannot start, where kubectl shows it.
func (n *Node) reportWaiting(ctx context.Context, object *corev1.Pod, problem configError) error {
	if reported := object.Status.ContainerStatuses; len(reported) > 0 {
		if waiting := reported[0].State.Waiting; waiting != nil && waiting.Message == problem.Error() {
			return nil
		}
	}
	waiting := &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: problem.Error()}
	return n.patchStatus(ctx, object, corev1.PodStatus{
		Phase:             corev1.PodPending,
		Conditions:        conditions(false, time.Now()),
		ContainerStatuses: containerStatuses(object.Spec.Containers, corev1.ContainerState{Waiting: waiting}, false),
	})
}

func conditions(ready bool, since time.Time) []corev1.PodCondition {
	now, status := metav1.NewTime(since), corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	return []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue},
		{Type: corev1.ContainersReady, Status: status, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: status, LastTransitionTime: now},
	}
}

func containerStatuses(
	containers []corev1.Container, state corev1.ContainerState, ready bool,
) []corev1.ContainerStatus {
	statuses := make([]corev1.ContainerStatus, len(containers))
	for i, c := range containers {
		statuses[i] = corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, State: state, Ready: ready, Started: new(state.Running != nil),
		}
	}
	return statuses
}

// patchStatus names the UID, so that it cannot land on a newer pod of the same name.
func (n *Node) patchStatus(ctx context.Context, object *corev1.Pod, status corev1.PodStatus) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": object.UID}, "status": status})
	if err != nil {
		return err
	}
	_, err = n.client.CoreV1().Pods(object.Namespace).Patch(
		ctx, object.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil {
		return fmt.Errorf("patch status: %w", err)
	}
	return nil
}
