package snapshot

import (
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler/query"
)

// Names are those by which a query can refer to the target.
func (w *World) Names() query.Names {
	c := w.canary
	return query.Names{
		Namespace: c.Namespace, Workload: c.Spec.TargetRef.Name, Service: c.ServiceName(),
		SelectorKey: w.identity.Key, SelectorValue: w.identity.Value,
		Instance: w.identity.Target.MatchLabels[query.InstanceLabel], PartOf: w.identity.Target.MatchLabels[query.PartOfLabel],
		ThroughTraefikService: w.provider() == "traefik" && len(c.Spec.RouteRefs) > 0,
		ApexServes:            w.pooled() || w.provider() == "kubernetes",
	}
}

// Router is the one that serves the Canary, by its name and in the form that was chosen. It is nil if there is none.
func (w *World) Router() (provider string, form router.Router) { return w.provider(), w.router }
