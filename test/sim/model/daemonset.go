package model

// syncDaemonSet gives each node one pod. Without a surge, a node's next pod waits until its last has gone.
func (c *Cluster) syncDaemonSet(w *Workload) {
	if w.Replicas == 0 {
		c.stopPods(w, len(w.Pods), anyPod)
	}
	if !w.Paused {
		c.retireOutdated(w, w.Replicas-w.unavailable)
	}
	c.addPods(w, w.Template, min(w.Replicas-w.count(w.current), w.Replicas+w.surge-len(w.Pods)-len(w.stopping)))
}

func (w *Workload) daemonSetStatus(object *Object) Fields {
	return Fields{
		"observedGeneration": object.Generation, "desiredNumberScheduled": int64(w.Replicas),
		"currentNumberScheduled": int64(len(w.Pods)), "updatedNumberScheduled": int64(w.count(w.current)),
		"numberAvailable": int64(w.Ready()),
	}
}
