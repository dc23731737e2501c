package router

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// portNumber returns the number of a named port of the app's Service, or 0.
func (in Input) portNumber(name string) int32 {
	if number, ok := in.Ports[name]; ok {
		return number
	}
	service := in.Canary.Spec.Service
	if name == cmp.Or(service.PortName, "http") {
		return service.Port
	}
	for _, port := range service.AdditionalPorts {
		if port.Name == name {
			return port.Port
		}
	}
	return 0
}

// numberPorts makes an Ingress's backends for the app give by number the ports that the sides have under another name.
func numberPorts(in Input, ingress *unstructured.Unstructured) {
	c := in.Canary
	for _, backend := range ingressBackends(ingress) {
		name := textAt(backend, "port", "name")
		number := int64(in.Ports[name])
		if backend["name"] == c.ServiceName() && name != "" && number > 0 && !sidesHavePort(c, 0, name) && sidesHavePort(c, number, name) {
			backend["port"] = fields{"number": number}
		}
	}
}
