package model

import "time"

// Cluster is everything that acts on the API's objects, apart from Haldane and its users.
// A workload's pods have its name as their app label.
type Cluster struct {
	*Clock
	API *API
	// Startup is how long a container takes to become ready, and Grace how long it takes to stop.
	Startup, Grace time.Duration
	// OldKEDA is true for a KEDA that does not know PausedScaleIn.
	OldKEDA bool
	// Nodes is the size of a DaemonSet.
	Nodes int
	// Starts reports whether a version can become ready in a workload.
	Starts func(workload string, v Version) bool
	// ProxyLag draws how late the proxy applies a change, and EndpointLag how late EndpointSlices show a pod's.
	ProxyLag, EndpointLag func() time.Duration

	// workloads and services are in the order in which they were first named.
	workloads []*Workload
	services  []*service
	apps      []*Traffic
	scalings  map[Key]*scaling
	// podQuota is 0 when there is none.
	podQuota int
	// listing and learning hold what is on its way to the EndpointSlices, and from them to the proxy.
	listing, learning delayQueue
}

// NewCluster starts the controllers. The caller sets the exported fields before it makes objects.
func NewCluster(clock *Clock) *Cluster {
	c := &Cluster{Clock: clock, API: NewAPI(clock), scalings: map[Key]*scaling{}}
	c.API.Watch(func(change Change) {
		switch change.Resource {
		case Deployments, DaemonSets:
			c.workloadChanged(change)
		case ScaledObjects, HPAs:
			if change.By != "keda" {
				c.wakeScalers()
			}
		case Services:
			c.serviceChanged(change)
			c.routesChanged(change)
		case TraefikServices, IngressRoutes, HTTPRoutes:
			c.routesChanged(change)
		case ConfigMaps, Secrets:
			c.configChanged(change)
		default:
		}
	})
	return c
}
