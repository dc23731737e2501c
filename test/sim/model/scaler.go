package model

import (
	"strconv"
	"strings"
	"time"
)

// KEDA's annotations and its label.
const (
	PausePrefix    = "autoscaling.keda.sh/paused"
	PausedReplicas = PausePrefix + "-replicas"
	PausedScaleIn  = PausePrefix + "-scale-in"
	KEDALabel      = "scaledobject.keda.sh/name"
)

const (
	// scalerDelay is how long a scaler takes to notice anything.
	scalerDelay = 300 * time.Millisecond
	// stabilisation is how long a workload must be too large before it shrinks.
	stabilisation = 2 * time.Second
)

// scaling is what a scaler's controller remembers.
type scaling struct {
	next *Timer
	// shrinkAt is when the workload may shrink, or zero if it is not too large.
	shrinkAt Instant
}

// IsScaler reports whether an object is a ScaledObject or an HPA.
func IsScaler(o *Object) bool {
	return o.Resource == ScaledObjects || o.Resource == HPAs && !strings.HasPrefix(o.Name, kedasHPA)
}

// Scales returns the name of the Deployment that a scaler governs.
func Scales(scaler *Object) string {
	return At[string](scaler.Fields, "spec", "scaleTargetRef", "name")
}

// BoundFields names the fields that hold a scaler's bounds.
func BoundFields(r Resource) (low, high string) {
	if r == HPAs {
		return "minReplicas", "maxReplicas"
	}
	return "minReplicaCount", "maxReplicaCount"
}

// Bounds returns a scaler's least and greatest size.
func Bounds(scaler *Object) (low, high int) {
	lowField, highField := BoundFields(scaler.Resource)
	return int(At[int64](scaler.Fields, "spec", lowField)), int(At[int64](scaler.Fields, "spec", highField))
}

func (c *Cluster) wakeScalers() {
	for _, scaler := range c.API.List(IsScaler) {
		if c.scalings[scaler.Key] == nil {
			c.scalings[scaler.Key] = &scaling{}
		}
		if s := c.scalings[scaler.Key]; !s.next.Pending() || s.next.at > c.Now()+scalerDelay {
			s.next.Stop()
			s.next = c.After(scalerDelay, func() { c.scale(scaler.Key, s) })
		}
	}
}

func (c *Cluster) scale(key Key, s *scaling) {
	scaler := c.API.Get(key)
	if scaler == nil || c.API.Get(Key{Deployments, Scales(scaler)}) == nil {
		return
	}
	d := c.Workload(Scales(scaler))
	if key.Resource == ScaledObjects {
		c.syncKEDA(scaler, d)
	}
	c.reportQueue(scaler, d)
	size, at := c.wantedSize(scaler, d)
	if size >= d.Replicas {
		s.shrinkAt = 0
	} else if at > 0 {
		if s.shrinkAt == 0 {
			s.shrinkAt = c.Now() + stabilisation
		}
		if wait := max(at, s.shrinkAt) - c.Now(); wait > 0 {
			s.next.Stop()
			s.next = c.After(wait, func() { c.scale(key, s) })
			return
		}
	}
	c.API.Patch("scaler", Key{Deployments, d.Name}, Nest(int64(size), "spec", "replicas"))
}

// wantedSize returns the size that a scaler wants, and the earliest time for shrinking to it.
// That is zero when it does not even wait for the load to be stable.
func (c *Cluster) wantedSize(scaler *Object, d *Workload) (size int, notBefore Instant) {
	annotations := At[Fields](scaler.Fields, "metadata", "annotations")
	if pinned, err := strconv.Atoi(At[string](annotations, PausedReplicas)); err == nil {
		return pinned, 0
	}
	low, high := Bounds(scaler)
	size = min(max(c.load(d.Name), low), high)
	switch {
	case scaler.Resource == HPAs && d.Replicas == 0, c.holdsScaleIn(scaler) && size < d.Replicas:
		return d.Replicas, 0
	case size == 0:
		grace := time.Duration(At[int64](scaler.Fields, "spec", "initialCooldownPeriod")) * time.Second
		return 0, max(c.Now(), scaler.Created+grace)
	default:
		return size, c.Now()
	}
}

// load returns how many pods the requests that reach a Deployment need.
func (c *Cluster) load(deployment string) int {
	for _, t := range c.apps {
		if t.App == strings.TrimSuffix(deployment, "-primary") {
			if t.Queued {
				return t.demand
			}
			return (t.demand*t.Served.Share(deployment) + 99) / 100
		}
	}
	return 0
}
