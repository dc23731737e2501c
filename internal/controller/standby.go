package controller

import (
	"context"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// StandBy observes each Canary, as a pass would, and goes no further. That starts the informers
// which the Canaries need, so that a takeover waits for no list. It returns when ctx ends, which
// must be before Run is called.
func (c *Controller) StandBy(ctx context.Context) {
	defer context.AfterFunc(ctx, c.standbyQueue.ShutDown)()
	for {
		key, stopped := c.standbyQueue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		c.warmCaches(key)
		c.standbyQueue.Done(key)
	}
}

func (c *Controller) warmCaches(key types.NamespacedName) {
	defer func() {
		if r := recover(); r != nil { // the leader reports it
			c.logFor(key).Debug("Recovered from a panic", zap.Any("panic", r))
		}
	}()
	reader := c.cache.Reader(key)
	defer reader.Close()
	canary := kube.Get(reader, snapshot.Canaries, key.Namespace, key.Name)
	if canary == nil || canary.Foreign() {
		reader.Forget()
		return
	}
	c.observer().Observe(canary,
		snapshot.Pass{Reader: reader, Memory: &snapshot.Memory{}, Writes: c.cache.Applier(), Now: time.Now()})
}

// enqueue asks for a pass, and on a standby has the caches that it needs started.
func (c *Controller) enqueue(key types.NamespacedName) {
	c.queue.Add(key)
	c.standbyQueue.Add(key)
}

// Working reports whether this process has taken charge of the Canaries.
func (c *Controller) Working() bool { return c.working.Load() }
