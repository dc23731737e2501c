package node

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// mainContainer is the one that kubectl would choose.
func mainContainer(pod *corev1.Pod) corev1.Container {
	for _, c := range pod.Spec.Containers {
		if c.Name == pod.Annotations["kubectl.kubernetes.io/default-container"] {
			return c
		}
	}
	return pod.Spec.Containers[0]
}

func allContainers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}

func isSidecar(init corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// containerPorts lists the ports of the containers that keep running.
func containerPorts(pod *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, c := range pod.Spec.Containers {
		ports = append(ports, c.Ports...)
	}
	for _, c := range pod.Spec.InitContainers {
		if isSidecar(c) {
			ports = append(ports, c.Ports...)
		}
	}
	return ports
}

func imageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	name := image[strings.LastIndex(image, "/")+1:] // a registry's port is not a tag
	if _, tag, ok := strings.Cut(name, ":"); ok {
		return tag
	}
	return "latest"
}
