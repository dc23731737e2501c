package router

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var errNoService = errors.New("spec.service is missing: add it, with the port that the app is called on")

// plainServiceFields are the fields of spec.service that the three Services honour, whatever the router.
var plainServiceFields = []string{
	"name", "port", "portName", "targetPort", "appProtocol", "additionalPorts", "trafficDistribution",
	"portDiscovery", "headless", "apex", "primary", "canary", "unmanagedMetadata",
}

// report collects what one router does not do for one Canary.
type report struct {
	provider string
	found    []Unsupported
}

func (r *report) block(err error) {
	r.found = append(r.found, Unsupported{Message: err.Error(), Blocks: true})
}

func (r *report) note(format string, args ...any) {
	r.found = append(r.found, Unsupported{Message: fmt.Sprintf(format, args...)})
}

func (r *report) ignored(path string) {
	r.note("%s has no effect with provider %s: remove it", path, r.provider)
}

// refuse reports a fault in spec.analysis. It blocks unless the analysis is skipped, when the canary gets no traffic.
func (r *report) refuse(c *v1beta1.Canary, format string, args ...any) {
	r.found = append(r.found, Unsupported{Message: fmt.Sprintf(format, args...), Blocks: !c.Spec.SkipAnalysis})
}

// service reports every field of spec.service that is set, but for those that
// the router handles itself. So a field that is new to the API is never ignored in silence.
func (r *report) service(c *v1beta1.Canary, handled ...string) {
	if c.Spec.Service == nil {
		r.block(errNoService)
		return
	}
	for _, field := range setFields(*c.Spec.Service, slices.Concat(plainServiceFields, handled)...) {
		r.ignored("spec.service." + field)
	}
}

// references reports the objects that only other routers read. The router reads the handled fields of spec.
func (r *report) references(c *v1beta1.Canary, handled ...string) {
	for _, field := range setFields(c.Spec, handled...) {
		if slices.Contains([]string{"ingressRef", "routeRef", "routeRefs", "upstreamRef"}, field) {
			r.ignored("spec." + field)
		}
	}
}

// err returns the first thing found that blocks, or nil.
func (r *report) err() error {
	for _, problem := range r.found {
		if problem.Blocks {
			return errors.New(problem.Message)
		}
	}
	return nil
}

// analysis reports what spec.analysis asks for beyond a router's features. That
// blocks only where going on without it would give the canary users that it was not to have.
func (r *report) analysis(c *v1beta1.Canary, can Features) {
	const lacks = "spec.analysis.%s is not supported by provider %s, and without it %s: remove it, or use provider " + gatewayAPIProvider
	analysis := c.Spec.Analysis
	switch {
	case len(analysis.Match) == 0 || can.Matches:
	case can.Splits:
		r.refuse(c, lacks, "match", r.provider, "any user could reach the canary")
	default:
		r.ignored("spec.analysis.match")
	}
	switch {
	case !analysis.Mirror:
	case can.Mirrors && analysis.Iterations > 0 && len(analysis.Match) > 0:
		r.note("spec.analysis.mirror has no effect in an A/B test, where the canary answers the matching requests itself: remove it, or remove match")
	case can.Mirrors:
	case can.Splits && analysis.Iterations == 0:
		r.refuse(c, lacks, "mirror", r.provider, "users would reach the canary before any check")
	default:
		r.ignored("spec.analysis.mirror")
	}
	switch {
	case analysis.MirrorWeight == 0:
	case !can.Mirrors:
		r.ignored("spec.analysis.mirrorWeight")
	case !analysis.Mirror:
		r.note("spec.analysis.mirrorWeight has no effect on its own: set spec.analysis.mirror, or remove it")
	}
	if analysis.SessionAffinity != nil && !can.Sticks {
		r.ignored("spec.analysis.sessionAffinity")
	}
}

// setFields returns the JSON names of a struct's fields that ask for something, less the exceptions.
// An empty list or block asks for nothing: Helm charts write them for unset values.
func setFields[T any](object T, except ...string) []string {
	var names []string
	for field, value := range reflect.ValueOf(object).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !isEmpty(value) && !slices.Contains(except, name) {
			names = append(names, name)
		}
	}
	return names
}

func isEmpty(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Slice, reflect.Map:
		return value.Len() == 0
	case reflect.Pointer:
		return value.IsNil() || (value.Elem().Kind() == reflect.Struct && value.Elem().IsZero())
	default:
		return value.IsZero()
	}
}
