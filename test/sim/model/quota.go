package model

import "fmt"

// PodCount returns how many pods a quota counts, which includes those that are terminating.
func (c *Cluster) PodCount() (n int) {
	for _, w := range c.workloads {
		n += len(w.Pods) + len(w.stopping)
	}
	return n
}

// PodQuota returns the most pods that there may be, or 0 if there is no limit.
func (c *Cluster) PodQuota() int { return c.podQuota }

// SetPodQuota limits new pods, and stops none.
func (c *Cluster) SetPodQuota(pods int) {
	c.Logf("quota", "allows %d pods", pods)
	c.podQuota = pods
	c.retryRefused()
}

// addPods makes n pods, or as many as the quota allows.
func (c *Cluster) addPods(w *Workload, t Template, n int) {
	for ; n > 0 && (c.podQuota == 0 || c.PodCount() < c.podQuota); n-- {
		c.addPod(w, t)
	}
	if w.refused = n > 0; w.refused {
		w.RefusedAt = c.Now()
		c.Logf("quota", "refuses %s %d pods", w.Name, n)
	}
}

// Refused reports whether the quota keeps the workload from making a pod.
func (w *Workload) Refused() bool { return w.refused }

func (c *Cluster) retryRefused() {
	for _, w := range c.workloads {
		if w.refused {
			c.wakeWorkload(w)
		}
	}
}

func (c *Cluster) quotaMessage(w *Workload) string {
	return fmt.Sprintf(
		`pods "%s-%d" is forbidden: exceeded quota: team, requested: pods=1, used: pods=%d, limited: pods=%[3]d`,
		w.Name, w.made+1, c.podQuota)
}
