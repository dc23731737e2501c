package model

import (
	"encoding/base64"
	"fmt"
	"slices"
	"time"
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
		must(err)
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
	w.Pods = append(w.Pods, p)
	labels := Fields{"app": w.Name}
	if t.pool != "" {
		labels[PoolLabel] = t.pool
	}
	object := readiness("False")
	object["metadata"] = Fields{"namespace": Namespace, "name": p.name, "labels": labels}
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
	delay := c.Startup
	if c.Rand.IntN(4) == 0 { // so that a side is sometimes only part ready
		delay += c.Startup / 2
	}
	p.next = c.After(delay, func() {
		if c.Starts(p.Owner.Name, p.Version) {
			p.Ready, p.ReadyAt = true, c.Now()
			c.Logf("pod", "%s is ready", p)
			c.report(p, "True")
		}
	})
}

func (c *Cluster) report(p *Pod, ready string) {
	c.API.Patch(podManager, p.key(), readiness(ready))
	c.publish(p.Owner)
	c.wakeWorkload(p.Owner)
}

// Fail kills a pod's container, which starts again after a while and reads its config afresh.
func (c *Cluster) Fail(p *Pod, downFor time.Duration) {
	c.Logf("pod", "%s fails", p)
	p.next.Stop()
	p.Ready, p.blocked = false, false
	p.next = c.After(downFor, func() { c.startContainer(p) })
	c.report(p, "False")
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
