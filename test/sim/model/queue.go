package model

import (
	"fmt"
	"strings"
)

// PoolLabel is in the selector of a Service that leads to both sides.
const PoolLabel = "haldane.dev/pool"

// QueueTrigger is the type of KEDA's trigger for a queue.
const QueueTrigger = "rabbitmq"

// QueueRules is the part of an HPA's spec that scales on a queue, in which one message is one pod's work.
func QueueRules() Fields {
	pace := func(window int64) Fields {
		return Fields{"stabilizationWindowSeconds": window, "policies": []any{
			Fields{"type": "Pods", "value": int64(8), "periodSeconds": int64(1)},
		}}
	}
	return Fields{
		"metrics":  []any{queueMetric("target", Fields{"type": "AverageValue", "averageValue": "1"})},
		"behavior": Fields{"scaleUp": pace(0), "scaleDown": pace(int64(stabilisation.Seconds()))},
	}
}

func queueMetric(part string, value Fields) Fields {
	return Fields{"type": "External", "external": Fields{"metric": Fields{"name": "s0-queue"}, part: value}}
}

// Demand returns how many pods all of the work needs.
func (t *Traffic) Demand() int { return t.demand }

// reportQueue publishes the queue's length for each pod of a primary, as an HPA does whatever its bounds.
func (c *Cluster) reportQueue(scaler *Object, d *Workload) {
	app, isPrimary := strings.CutSuffix(d.Name, "-primary")
	for _, t := range c.apps {
		if t.App != app || !t.Queued || !isPrimary || len(d.Pods) == 0 {
			continue
		}
		key := scaler.Key
		if key.Resource == ScaledObjects {
			key.Resource, key.Name = HPAs, kedasHPA+key.Name
		}
		if c.API.Get(key) == nil {
			return
		}
		each := fmt.Sprintf("%dm", (1000*t.demand+len(d.Pods)-1)/len(d.Pods))
		c.API.setStatus("scaler", c.API.Get(key), Fields{
			"currentReplicas": int64(d.Replicas),
			"currentMetrics":  []any{queueMetric("current", Fields{"averageValue": each})},
		})
	}
}
