package model

import "fmt"

// kedasHPA begins the name of the HPA that KEDA makes for a ScaledObject. In the model it only reports.
const kedasHPA = "keda-hpa-"

func (c *Cluster) holdsScaleIn(scaler *Object) bool {
	return !c.OldKEDA && At[string](scaler.Fields, "metadata", "annotations", PausedScaleIn) == "true"
}

// syncKEDA labels a ScaledObject, keeps its HPA, and publishes its status. Every trigger answers.
func (c *Cluster) syncKEDA(scaler *Object, w *Workload) {
	scaler = c.API.Patch("keda", scaler.Key, Nest(scaler.Name, "metadata", "labels", KEDALabel))
	pinned := At[string](scaler.Fields, "metadata", "annotations", PausedReplicas) != ""
	if key := (Key{HPAs, kedasHPA + scaler.Name}); pinned {
		c.API.Delete("keda", key)
	} else {
		c.API.Patch("keda", key, c.hpaFor(scaler, key.Name))
	}
	var names []any
	for i, trigger := range Items(scaler.Fields, "spec", "triggers") {
		names = append(names, fmt.Sprintf("s%d-%s", i, trigger["type"]))
	}
	c.API.setStatus("keda", scaler, Fields{"externalMetricNames": names, "conditions": []any{
		condition("Ready", true), condition("Active", c.load(w.Name) > 0),
		condition("Paused", pinned || c.holdsScaleIn(scaler)),
	}})
}

func (c *Cluster) hpaFor(scaler *Object, name string) Fields {
	low, high := Bounds(scaler)
	var policy any
	if c.holdsScaleIn(scaler) {
		policy = "Disabled"
	}
	spec := Fields{}
	if At[string](scaler.Fields, "spec", "triggers", "0", "type") == QueueTrigger {
		spec = QueueRules()
	}
	spec = Merge(spec, Fields{
		"scaleTargetRef": Fields{"kind": "Deployment", "name": Scales(scaler)},
		"minReplicas":    int64(max(low, 1)), "maxReplicas": int64(high), "behavior": Nest(Fields{}, "scaleDown"),
	})
	At[Fields](spec, "behavior", "scaleDown")["selectPolicy"] = policy
	owner := Fields{"kind": "ScaledObject", "name": scaler.Name, "uid": scaler.UID, "controller": true}
	return Fields{
		"metadata": Fields{"namespace": Namespace, "name": name, "ownerReferences": []any{owner}}, "spec": spec,
	}
}

func condition(name string, holds bool) Fields {
	if holds {
		return Fields{"type": name, "status": "True"}
	}
	return Fields{"type": name, "status": "False"}
}
