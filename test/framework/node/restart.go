package node

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Restart reports that a container of a running pod has exited, for a reason such as OOMKilled, and has
// started again. The pod serves throughout. Its status follows in a moment.
func (n *Node) Restart(namespace, name, container, reason string, exitCode int32) error {
	key := cache.NewObjectName(namespace, name)
	p, ok := n.pods.get(key)
	if !ok {
		return fmt.Errorf("pod %s is not running: wait until it is", key)
	}
	p.exits.add(exit{container, corev1.ContainerStateTerminated{
		Reason: reason, ExitCode: exitCode, FinishedAt: metav1.Now(),
	}})
	n.podQueue.Add(key)
	return nil
}

type exit struct {
	container string
	state     corev1.ContainerStateTerminated
}

// exits lists those of one pod's containers, from the first.
type exits struct {
	mu  sync.Mutex
	all []exit
}

func (e *exits) add(next exit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.all = append(e.all, next)
}

func (e *exits) list() []exit {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.all)
}

// noteExits gives each running container its restart count and its last state.
func noteExits(statuses []corev1.ContainerStatus, exits []exit) {
	for _, e := range exits {
		i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == e.container })
		if i < 0 || statuses[i].State.Running == nil {
			continue
		}
		c := &statuses[i]
		e.state.StartedAt = c.State.Running.StartedAt
		c.RestartCount++
		c.LastTerminationState.Terminated = &e.state
		c.State.Running = &corev1.ContainerStateRunning{StartedAt: e.state.FinishedAt}
	}
}
