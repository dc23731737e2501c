package router

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// withRouteRefs follows a provider's name in what is said of its form that uses the user's routes.
const withRouteRefs = " and spec.routeRefs"

// ownRoutes uses the routes that spec.routeRefs names. They lead to the app's own Service, and so
// to the primary, which lets them stay as the user wrote them whenever the canary has no traffic.
type ownRoutes struct {
	provider string
	kinds    []Kind
	dialect  dialect
	// valid reports what the router cannot express of analysis.match.
	valid func(*v1beta1.Canary, *report) bool
}

// check is the part of Check that every such router has. handled names fields of spec.service.
func (o ownRoutes) check(c *v1beta1.Canary, can Features, handled ...string) []Unsupported {
	r := report{provider: o.provider + withRouteRefs}
	r.service(c, handled...)
	r.references(c, "routeRefs")
	if err := routeRefsFit(c, o.provider, o.kinds); err != nil {
		r.block(err)
	}
	o.valid(c, &r)
	affinityOf(c, false, &r)
	r.analysis(c, can)
	return r.found
}

// routeRefsFit returns an error for the first of spec.routeRefs that is of none of the kinds.
func routeRefsFit(c *v1beta1.Canary, provider string, kinds []Kind) error {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Kind)
	}
	for i, ref := range c.Spec.RouteRefs {
		if !slices.Contains(names, ref.Kind) {
			return fmt.Errorf("spec.routeRefs[%d] is of kind %s, which provider %s does not use: name a route of kind %s", i, ref.Kind, provider, strings.Join(names, " or "))
		}
	}
	return nil
}

// namedRoutes returns each object in spec.routeRefs, once.
func namedRoutes(in Input, provider string, kinds ...Kind) (routes []*unstructured.Unstructured, err error) {
	c := in.Canary
	if c.Spec.Service == nil {
		return nil, errNoService
	}
	if err := routeRefsFit(c, provider, kinds); err != nil {
		return nil, err
	}
	for _, ref := range distinct(c.Spec.RouteRefs) {
		kind := kinds[slices.IndexFunc(kinds, func(k Kind) bool { return k.Kind == ref.Kind })]
		route, err := source(in, "spec.routeRefs", kind, c.Namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// stableService is the Service that the user's routes name. A target that is itself a Service is the candidate.
func stableService(c *v1beta1.Canary) string {
	if c.Spec.TargetRef.Kind == "Service" {
		return primaryService(c)
	}
	return c.ServiceName()
}

// sidesHavePort reports whether a port, by number or by name, is on the canary's Service, as far as the spec tells.
func sidesHavePort(c *v1beta1.Canary, number int64, name string) bool {
	service := c.Spec.Service
	main := v1beta1.ServicePort{Name: service.PortName, Port: service.Port}
	if main.Name == "" {
		main.Name = "http"
	}
	listed := slices.ContainsFunc(append([]v1beta1.ServicePort{main}, service.AdditionalPorts...), func(p v1beta1.ServicePort) bool {
		return int64(p.Port) == number || p.Name == name
	})
	return listed || service.PortDiscovery || c.Spec.TargetRef.Kind == "Service" || number == 0 && name == ""
}

const missingPort = "%s leads to port %v of %s, which stays with the primary: add it to spec.service.additionalPorts"

func errNotLeading(route *unstructured.Unstructured, to string) error {
	return fmt.Errorf("%s has no backend that is %s on a port in spec.service: add one, or correct the Canary", nameOf(route), to)
}

// edit gives the canary no traffic at all if the analysis cannot be expressed on every route.
func (o ownRoutes) edit(in Input) (edits []Edit, err error) {
	c := in.Canary
	routes, err := namedRoutes(in, o.provider, o.kinds...)
	if err != nil {
		return nil, err
	}
	var r report
	traffic, affinity := in.Traffic, affinityOf(c, false, &r)
	// An old cookie selects nothing, so it is left to age, and the route is left alone.
	traffic.Cookies.Expired = ""
	if !o.valid(c, &r) || o.rehearse(c, affinity, routes) != nil {
		traffic = Traffic{}
	}
	for _, route := range routes {
		splitter := splitter{dialect: o.dialect, canary: c, route: route}
		if found, _ := splitter.survey(); !found {
			return nil, errNotLeading(route, "Service "+stableService(c))
		}
		undo, err := splitter.split(lanesOf(c, affinity, traffic))
		if err != nil {
			return nil, err
		}
		edits = append(edits, Edit{Object: route, Undo: undo})
	}
	return edits, nil
}

// rehearse tries the largest edits of a run, so that none is first refused halfway through.
func (o ownRoutes) rehearse(c *v1beta1.Canary, affinity *v1beta1.SessionAffinity, routes []*unstructured.Unstructured) (err error) {
	const cookie = "name=value"
	abTest := c.Spec.Analysis.Iterations > 0 && len(c.Spec.Analysis.Match) > 0
	for _, traffic := range []Traffic{{CanaryWeight: 1, Cookies: Cookies{Canary: cookie, Primary: cookie}}, {Mirror: c.Spec.Analysis.Mirror && !abTest}} {
		for _, route := range routes {
			splitter := splitter{dialect: o.dialect, canary: c, route: route.DeepCopy()}
			if _, err = splitter.split(lanesOf(c, affinity, traffic)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o ownRoutes) inspect(in Input) []Unsupported {
	c, r := in.Canary, report{provider: o.provider}
	routes, err := namedRoutes(in, o.provider, o.kinds...)
	if err != nil || !o.valid(c, &report{}) { // Edit and Check say so
		return nil
	}
	for _, route := range routes {
		_, ports := splitter{dialect: o.dialect, canary: c, route: route}.survey()
		for _, port := range ports {
			r.note(missingPort, nameOf(route), port, stableService(c))
		}
	}
	if err := o.rehearse(c, affinityOf(c, false, &report{}), routes); err != nil {
		r.refuse(c, "%v", err)
	}
	return r.found
}

var errSharedRule = errors.New("it has other backends than the app, whose requests must not reach the canary: give the app a rule of its own, or use only weights")
