package model

import (
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// podManager writes the objects of a Workload's pods.
const podManager = "pods"

// Version is what a pod runs: its image, and the data of the ConfigMap that it read when it started.
type Version struct{ Image, Config string }

func (v Version) String() string {
	if v.Config == "" {
		return v.Image
	}
	return v.Image + "+" + v.Config
}

// Pod is one pod of a Workload.
type Pod struct {
	Version Version
	// Secret is the data of the Secret that it read when it started.
	Secret   string
	Template Template
	Owner    *Workload
	// Ready is false once it is told to stop.
	Ready bool
	// ReadyAt is when it last became ready.
	ReadyAt Instant

	name, uid string
	// blocked is true while its ConfigMap or its Secret is missing.
	blocked bool
	next    *Timer
	// The rest is what the kubelet reports. changedAt is when Ready last changed.
	createdAt, startedAt, exitedAt, changedAt Instant
	restarts                                  int64
	exited                                    bool
}

func (p *Pod) String() string { return fmt.Sprintf("%s (%s)", p.name, p.Version) }

func (p *Pod) key() Key { return Key{Pods, p.name} }

// ConfigValue returns the one datum of a ConfigMap or a Secret, or "" if there is none.
func ConfigValue(o *Object) string {
	if o == nil {
		return ""
	}
	value := At[string](o.Fields, "data", "value")
	if o.Resource == Secrets {
		decoded, err := base64.StdEncoding.DecodeString(value)
		utilruntime.Must(err)
		return string(decoded)
	}
	return value
}

// ConfigData returns the fields of a ConfigMap or a Secret that has one datum.
func ConfigData(r Resource, value string) Fields {
	if r == Secrets {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return Nest(value, "data", "value")
}

// addPod gives the object a finalizer, which stands for its grace period.
func (c *Cluster) addPod(w *Workload, t Template) {
	w.made++
	p := &Pod{Version: Version{Image: t.Image}, Template: t, Owner: w, name: fmt.Sprintf("%s-%d", w.Name, w.made)}
	p.createdAt, p.changedAt, w.Pods = c.Now(), c.Now(), append(w.Pods, p)
	labels := Fields{"app": w.Name}
	if t.pool != "" {
		labels[PoolLabel] = t.pool
	}
	uid := c.API.Get(Key{w.resource, w.Name}).UID
	owner := Fields{"kind": "DaemonSet", "name": w.Name, "uid": uid, "controller": true}
	if w.resource == Deployments {
		owner["kind"] = "ReplicaSet" // the Deployment stands in for it
	}
	object := p.status()
	object["metadata"] = Fields{
		"namespace": Namespace, "name": p.name, "labels": labels, "ownerReferences": []any{owner},
	}
	if c.Grace > 0 {
		At[Fields](object, "metadata")["finalizers"] = []any{"kubelet"}
	}
	p.uid = c.API.store(podManager, p.key(), object).UID
	c.startContainer(p)
}

func (c *Cluster) startContainer(p *Pod) {
	t := p.Template
	config, secret := c.API.Get(Key{ConfigMaps, t.ConfigMap}), c.API.Get(Key{Secrets, t.Secret})
	if p.blocked = t.ConfigMap != "" && config == nil || t.Secret != "" && secret == nil; p.blocked {
		c.Logf("pod", "%s cannot start without its config, %s %s", p, t.ConfigMap, t.Secret)
		return
	}
	p.Version.Config, p.Secret = ConfigValue(config), ConfigValue(secret)
	if p.startedAt = c.Now(); p.exited {
		p.restarts, p.exited = p.restarts+1, false
	}
	c.API.Patch(podManager, p.key(), p.status())
	delay := c.Startup
	if c.Rand.IntN(4) == 0 { // so that a side is sometimes only part ready
		delay += c.Startup / 2
	}
	p.next = c.After(delay, func() {
		if c.Starts(p.Owner.Name, p.Version) {
			p.Ready, p.ReadyAt, p.changedAt = true, c.Now(), c.Now()
			c.Logf("pod", "%s is ready", p)
			c.report(p)
		}
	})
}

// status returns the fields that the kubelet writes.
func (p *Pod) status() Fields {
	ready, container := "False", Fields{"name": "app", "restartCount": p.restarts}
	if p.Ready {
		ready = "True"
	}
	exit := Nest(Fields{"exitCode": int64(1), "reason": "Error", "finishedAt": timestamp(p.exitedAt)}, "terminated")
	if p.exited {
		container["state"] = exit
	} else if p.startedAt > 0 {
		container["state"] = Nest(timestamp(p.startedAt), "running", "startedAt")
	}
	if !p.exited && p.restarts > 0 {
		container["lastState"] = exit
	}
	return Fields{"status": Fields{
		"phase": "Running", "startTime": timestamp(p.createdAt), "containerStatuses": []any{container},
		"conditions": []any{Fields{
			"type": "ContainersReady", "status": ready, "lastTransitionTime": timestamp(p.changedAt),
		}},
	}}
}

func (c *Cluster) report(p *Pod) {
	c.API.Patch(podManager, p.key(), p.status())
	c.publish(p.Owner)
	c.wakeWorkload(p.Owner)
}

// Fail kills a pod's container, which starts again after a while and reads its config afresh.
func (c *Cluster) Fail(p *Pod, downFor time.Duration) {
	c.Logf("pod", "%s fails", p)
	p.next.Stop()
	if p.Ready {
		p.changedAt = c.Now()
	}
	p.Ready, p.blocked, p.exited, p.exitedAt = false, false, true, c.Now()
	p.next = c.After(downFor, func() { c.startContainer(p) })
	c.report(p)
}

// Evict deletes a pod, which its workload then replaces.
func (c *Cluster) Evict(p *Pod) {
	c.stop(p)
	c.publish(p.Owner)
	c.wakeWorkload(p.Owner)
}

func (c *Cluster) stop(p *Pod) {
	w, isIt := p.Owner, func(other *Pod) bool { return other == p }
	c.Logf("pod", "%s stops", p)
	p.next.Stop()
	p.Ready, w.Pods = false, slices.DeleteFunc(w.Pods, isIt)
	c.API.Delete(podManager, p.key())
	if c.Grace == 0 {
		c.retryRefused()
		return
	}
	w.stopping = append(w.stopping, p)
	c.After(c.Grace, func() {
		w.stopping = slices.DeleteFunc(w.stopping, isIt)
		c.API.Patch(podManager, p.key(), Nest(nil, "metadata", "finalizers"))
		c.publish(w)
		c.wakeWorkload(w)
		c.retryRefused()
	})
}

func (c *Cluster) configChanged(change Change) {
	if change.Old != nil {
		return
	}
	for _, w := range c.workloads {
		for _, p := range w.Pods {
			if p.blocked && (p.Template.ConfigMap == change.Name || p.Template.Secret == change.Name) {
				c.startContainer(p)
			}
		}
	}
}
