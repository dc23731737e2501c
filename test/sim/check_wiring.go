package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rule 15: each side is reached on its own port, and reads its own config.

// port is where an app listens. Services go by its name if it has one. The zero port is not declared, and never moves.
type port struct {
	number int64
	name   string
}

// value returns the port as a Service's targetPort.
func (p port) value() any {
	switch {
	case p.name != "":
		return p.name
	case p.number > 0:
		return p.number
	default:
		return int64(model.DefaultPort)
	}
}

// target returns the port as a Canary's targetPort.
func (p port) target() *intstr.IntOrString {
	switch {
	case p.name != "":
		return new(intstr.FromString(p.name))
	case p.number > 0:
		return new(intstr.FromInt(int(p.number)))
	default:
		return nil
	}
}

func (p port) declaration() jsonObject {
	declared := jsonObject{"containerPort": p.number, "protocol": "TCP"}
	if p.name != "" {
		declared["name"] = p.name
	}
	return declared
}

// wiring is what the user has done to the ways to an app's pods.
type wiring struct {
	// moved is true once a push has changed the port, and broken if the target was serving then.
	moved, broken bool
	// overwritten is true while the route lacks a weight that Haldane gave it, since the user synced or deleted it.
	overwritten bool
	// listed is true for each Service once the proxy has known a pod of it.
	listed [3]bool
}

// nextPort returns where a new image listens. Every other one moves its port, or renames it.
func (a *app) nextPort() port {
	p := a.spec.port
	if p == (port{}) || a.repairing || a.Rand.IntN(2) == 0 {
		return p
	}
	if p.name != "" && a.Rand.IntN(2) == 0 {
		p.name += "x"
	} else {
		p.number++
	}
	return p
}

// listenOn is the part of a deploy that gives the Canary the image's port.
func (a *app) listenOn(p port) {
	if a.spec.port == p && a.deletedAt == 0 {
		return
	}
	if a.wiring.moved = a.wiring.moved || a.spec.port != p; !a.wiring.moved {
		return
	}
	// The user's Service leads straight to these pods.
	straight := a.status.PromotedRevision == "" || a.deletedAt > 0
	alone := a.status.Run != nil && a.Now() < a.stalledUntil[a.spec.kind()] // the Canary's edit is seen with no deploy
	if straight || alone {
		a.wiring.broken, a.outageExcused = true, true
	}
	if a.spec.port = p; a.hasCanary() {
		a.editedAt = a.Now()
		a.writeCanary()
	}
}

// checkPorts judges the endpoints of a Service that gets requests.
func (a *app) checkPorts(service string, endpoints []model.Endpoint) {
	wrongPort := func(e model.Endpoint) bool { return e.Ready && e.Pod.Ready && e.Port != e.Pod.Template.Port }
	i := slices.IndexFunc(endpoints, wrongPort)
	switch {
	case i < 0 || a.wiring.broken:
	case endpoints[i].Usable():
		pod := endpoints[i].Pod
		a.violate(15, "Service %s sends requests to port %d of pod %s, which listens on %d",
			service, endpoints[i].Port, pod, pod.Template.Port)
	case !slices.ContainsFunc(endpoints, model.Endpoint.Usable):
		a.violate(15, "Service %s names a port that pod %s lacks", service, endpoints[i].Pod)
	}
}

// checkOwnConfig makes sure that no edit of the user's config can reach the primary's pods.
func (a *app) checkOwnConfig() {
	if t := a.primary.Template; t.ConfigMap == settings.Name || t.Secret == password.Name {
		a.violate(15, "%s is set to read the config that the target does", a.primary.Name)
	}
}
