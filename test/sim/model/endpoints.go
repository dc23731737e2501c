package model

import (
	"slices"
	"strconv"
	"time"
)

// ServicePort is the one that requests are sent to.
const ServicePort = 80

// Endpoint is a pod as a Service lists it, which may be as it no longer is.
type Endpoint struct {
	Pod *Pod
	// Port is where the Service sends requests, or 0 if it names a port that the pod lacks.
	Port            int
	Ready, Stopping bool
}

// service is what the EndpointSlice controller has listed for one Service, and what the proxy has learnt of that.
type service struct {
	name           string
	listed, learnt []Endpoint
}

// Endpoints returns those of a Service that the proxy knows. It learns them apart from the routes.
func (c *Cluster) Endpoints(name string) []Endpoint { return c.service(name).learnt }

// Lists reports whether the EndpointSlice of a Service has a pod that can be used.
func (c *Cluster) Lists(name string) bool {
	return slices.ContainsFunc(c.service(name).listed, Endpoint.Usable)
}

// ListsLive is Lists, but leaves out the pods that have stopped or failed since they were listed.
func (c *Cluster) ListsLive(name string) bool {
	return slices.ContainsFunc(c.service(name).listed, func(e Endpoint) bool { return e.Usable() && e.Pod.Ready })
}

func (c *Cluster) service(name string) *service {
	i := slices.IndexFunc(c.services, func(s *service) bool { return s.name == name })
	if i < 0 {
		i, c.services = len(c.services), append(c.services, &service{name: name})
	}
	return c.services[i]
}

// publish tells the EndpointSlice controller of a workload's pods, which it hears late and in order.
func (c *Cluster) publish(w *Workload) {
	pods := make([]Endpoint, 0, len(w.Pods)+len(w.stopping))
	for _, p := range w.Pods {
		pods = append(pods, Endpoint{Pod: p, Ready: p.Ready})
	}
	for _, p := range w.stopping {
		pods = append(pods, Endpoint{Pod: p, Stopping: true})
	}
	if slices.Equal(pods, w.published) {
		return
	}
	w.published = pods
	c.listing.send(c.Clock, c.EndpointLag(), func() {
		w.listed = pods
		for _, s := range c.services {
			c.syncSlice(s, false)
		}
	})
}

func (c *Cluster) serviceChanged(change Change) {
	c.After(time.Millisecond, func() { c.syncSlice(c.service(change.Name), true) })
}

// syncSlice keeps a Service's one EndpointSlice.
func (c *Cluster) syncSlice(s *service, edited bool) {
	object, key := c.API.Get(Key{Services, s.name}), Key{EndpointSlices, s.name}
	var listed []Endpoint
	if object != nil {
		listed = c.selectPods(At[Fields](object.Fields, "spec"))
	}
	changed := !slices.Equal(listed, s.listed)
	if s.listed = listed; changed {
		c.learning.send(c.Clock, c.ProxyLag(), func() {
			c.Logf("proxy", "Service %s has %v", s.name, listed)
			s.learnt = listed
		})
	}
	switch {
	case object == nil:
		c.API.Delete("kube", key)
	case changed || edited:
		c.API.store("kube", key, sliceOf(object, listed))
	}
}

func (c *Cluster) selectPods(spec Fields) (selected []Endpoint) {
	var targetPort any
	for _, port := range Items(spec, "ports") {
		if port["port"] == int64(ServicePort) {
			targetPort = port["targetPort"]
		}
	}
	app, pool := At[string](spec, "selector", "app"), At[string](spec, "selector", PoolLabel)
	for _, w := range c.workloads {
		for _, e := range w.listed {
			t := e.Pod.Template
			if app+pool == "" || app != "" && app != w.Name || pool != "" && pool != t.pool {
				continue
			}
			if number, ok := targetPort.(int64); ok {
				e.Port = int(number)
			} else if targetPort == t.portName {
				e.Port = t.Port
			}
			selected = append(selected, e)
		}
	}
	return selected
}

func sliceOf(service *Object, listed []Endpoint) Fields {
	endpoints := make([]any, len(listed))
	for i, e := range listed {
		endpoints[i] = Fields{
			"conditions": Fields{"ready": e.Ready, "terminating": e.Stopping},
			"targetRef":  Fields{"kind": "Pod", "name": e.Pod.name, "uid": e.Pod.uid},
		}
	}
	labels := Merge(At[Fields](service.Fields, "metadata", "labels"),
		Fields{"kubernetes.io/service-name": service.Name})
	return Fields{
		"metadata":    Fields{"namespace": Namespace, "name": service.Name, "labels": labels},
		"addressType": "IPv4", "endpoints": endpoints,
	}
}

// Usable reports whether a proxy sends requests to the endpoint.
func (e Endpoint) Usable() bool { return e.Ready && e.Port > 0 }

func (e Endpoint) String() string {
	if !e.Usable() {
		return "(" + e.Pod.name + ")"
	}
	return e.Pod.name + ":" + strconv.Itoa(e.Port)
}
