package model

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// syncDelay is how long a workload's controller takes to notice anything.
const syncDelay = 20 * time.Millisecond

// DefaultPort is where a container listens if it declares no port.
const DefaultPort = 80

// Template is what matters of a pod template.
type Template struct {
	Image, ConfigMap, Secret string
	// Port is the one that the container listens on.
	Port     int
	portName string
	// pool is the value of PoolLabel.
	pool, annotations string
}

// TemplateOf reads a pod template.
func TemplateOf(template Fields) Template {
	container := At[Fields](template, "spec", "containers", "0")
	t := Template{
		Image: At[string](container, "image"), Port: DefaultPort,
		pool:        At[string](template, "metadata", "labels", PoolLabel),
		annotations: fmt.Sprint(At[Fields](template, "metadata", "annotations")),
	}
	for _, source := range Items(container, "envFrom") {
		t.ConfigMap += At[string](source, "configMapRef", "name")
		t.Secret += At[string](source, "secretRef", "name")
	}
	if port := At[Fields](container, "ports", "0"); port != nil {
		t.Port, t.portName = int(At[int64](port, "containerPort")), At[string](port, "name")
	}
	return t
}

// Workload is the spec of a Deployment or a DaemonSet, and its pods.
type Workload struct {
	Name     string
	Replicas int
	Template Template
	Recreate bool
	// Paused is true of a paused Deployment, and of a DaemonSet that is updated OnDelete.
	Paused bool
	// Pods leaves out those that are terminating.
	Pods []*Pod
	// RefusedAt is when the quota last refused it a pod.
	RefusedAt Instant

	resource           Resource
	surge, unavailable int
	// rolledOut lists the templates that a Deployment has a ReplicaSet for, from the oldest.
	rolledOut []Template
	// revision counts the times that another ReplicaSet has become the new one, which is that of newest.
	revision int64
	newest   Template
	stopping []*Pod
	// listed is its pods as the EndpointSlice controller knows them, and published as it will.
	listed, published []Endpoint
	made              int
	refused           bool
	sync              *Timer
}

// Workload returns the one with a name. While its object is missing it has no size and no pods.
func (c *Cluster) Workload(name string) *Workload {
	i := slices.IndexFunc(c.workloads, func(w *Workload) bool { return w.Name == name })
	if i < 0 {
		i, c.workloads = len(c.workloads), append(c.workloads, &Workload{Name: name})
	}
	return c.workloads[i]
}

// Ready counts the pods that can serve.
func (w *Workload) Ready() int { return w.count(isReady) }

// RolledOut reports whether every pod has the template.
func (w *Workload) RolledOut() bool { return w.count(w.outdated) == 0 }

// MayStopAll reports whether the strategy allows a rollout to stop every pod at once.
func (w *Workload) MayStopAll() bool { return w.Recreate || w.unavailable >= max(w.Replicas, 1) }

func (w *Workload) count(wanted func(*Pod) bool) (n int) {
	for _, p := range w.Pods {
		if wanted(p) {
			n++
		}
	}
	return n
}

func isReady(p *Pod) bool { return p.Ready }

func anyPod(*Pod) bool { return true }

func (w *Workload) current(p *Pod) bool { return p.Template == w.Template }

func (w *Workload) outdated(p *Pod) bool { return p.Template != w.Template }

// SizeOf returns how many pods a Deployment or a DaemonSet asks for.
func (c *Cluster) SizeOf(o *Object) int {
	switch {
	case o.Resource == Deployments:
		return int(At[int64](o.Fields, "spec", "replicas"))
	case len(At[Fields](o.Fields, "spec", "template", "spec", "nodeSelector")) > 0: // no node has a label
		return 0
	default:
		return c.Nodes
	}
}

func (c *Cluster) workloadChanged(change Change) {
	w := c.Workload(change.Name)
	switch {
	case change.New == nil:
		c.stopPods(w, len(w.Pods), anyPod)
		c.publish(w)
		w.Replicas, w.Template, w.rolledOut, w.refused = 0, Template{}, nil, false
		w.revision, w.newest = 0, Template{}
	case change.Old == nil || change.Old.Generation != change.New.Generation:
		spec := At[Fields](change.New.Fields, "spec")
		w.resource, w.Replicas, w.Template = change.Resource, c.SizeOf(change.New),
			TemplateOf(At[Fields](spec, "template"))
		strategy := At[Fields](spec, "strategy")
		if w.resource == DaemonSets {
			strategy = At[Fields](spec, "updateStrategy")
		}
		w.Recreate, w.Paused = strategy["type"] == "Recreate", spec["paused"] == true || strategy["type"] == "OnDelete"
		w.surge = int(At[int64](strategy, "rollingUpdate", "maxSurge"))
		if share := intstr.FromString(At[string](strategy, "rollingUpdate", "maxSurge")); share.StrVal != "" {
			w.surge, _ = intstr.GetScaledValueFromIntOrPercent(&share, w.Replicas, true)
		}
		w.unavailable = int(At[int64](strategy, "rollingUpdate", "maxUnavailable"))
		c.wakeWorkload(w)
		c.wakeScalers()
	}
}

func (c *Cluster) wakeWorkload(w *Workload) {
	if !w.sync.Pending() {
		w.sync = c.After(syncDelay, func() { c.syncWorkload(w) })
	}
}

func (c *Cluster) syncWorkload(w *Workload) {
	object := c.API.Get(Key{w.resource, w.Name})
	if object == nil {
		return
	}
	switch {
	case w.resource == DaemonSets:
		c.syncDaemonSet(w)
	case w.Paused:
		c.scalePaused(w)
	default:
		c.rollOut(w)
	}
	c.publish(w)
	// What an HPA reports depends on the pods.
	if slices.ContainsFunc(c.apps, func(t *Traffic) bool { return t.Queued }) {
		c.wakeScalers()
	}
	if w.resource == DaemonSets {
		c.API.setStatus("kube", object, w.daemonSetStatus(object))
	} else {
		c.API.setStatus("kube", object, c.deploymentStatus(w, object))
	}
}

// stopPods stops up to n of the given pods, those that are not ready first.
func (c *Cluster) stopPods(w *Workload, n int, among func(*Pod) bool) {
	for _, ready := range []bool{false, true} {
		for _, p := range slices.Clone(w.Pods) {
			if n > 0 && p.Ready == ready && among(p) {
				n--
				c.stop(p)
			}
		}
	}
}
