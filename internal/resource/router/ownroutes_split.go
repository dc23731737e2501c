package router

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// fields is a part of a user's route. It is never decoded, so that what Haldane does not know survives.
type fields = map[string]any

// dialect is how a family of routes spells its rules. Each rule has a list of backends, with a weight in each.
type dialect interface {
	// layout names the fields of spec that list rules, and the field of a rule that lists backends.
	// Only the rules of the first list see requests; the others see connections.
	layout() (lists []string, backends string)
	// service returns the Service in the route's namespace that a backend names, and its port if it gives one.
	service(backend fields, namespace string) (name string, port int64)
	// weight returns a backend's share, which alone says has no rival.
	weight(backend fields, alone bool) int64
	// rename points a backend at another Service.
	rename(backend fields, service string)
	// setCookie makes a backend's replies carry a Set-Cookie header.
	setCookie(backend fields, value string) error
	// mirror makes a rule copy requests to a backend, and unmirror undoes that.
	mirror(rule, backend fields, percent int32) error
	unmirror(rule fields, service, namespace string)
	// twins returns copies of a rule that take those of its requests that meet an entry. The
	// rivals are the rules that do not lead to the app.
	twins(route *unstructured.Unstructured, rule fields, rivals []fields, entries []v1beta1.AnalysisMatch) ([]fields, error)
	// fits returns an error if the API server would refuse so many rules, matches or backends.
	fits(rules []fields) error
}

// maxWeight is the highest that Gateway API allows.
const maxWeight = 1_000_000

// splitter edits one route for one Canary.
type splitter struct {
	dialect
	canary *v1beta1.Canary
	route  *unstructured.Unstructured
	undo   undo
}

// survey reports whether the route leads to the app, and lists the ports on which it does so and the canary cannot.
func (s splitter) survey() (found bool, lacking []int64) {
	lists, key := s.layout()
	for _, list := range lists {
		for _, rule := range kube.Items(kube.Field(s.route.Object, "spec"), list) {
			for _, backend := range kube.Items(rule, key) {
				name, port := s.service(backend, s.canary.Namespace)
				if found = found || s.isApp(backend); name == stableService(s.canary) && !s.isApp(backend) {
					lacking = append(lacking, port)
				}
			}
		}
	}
	return found, distinct(lacking)
}

func (s splitter) isApp(backend fields) bool {
	name, port := s.service(backend, s.canary.Namespace)
	return name == stableService(s.canary) && sidesHavePort(s.canary, port, "")
}

func (s splitter) backends(rule fields) []fields {
	_, key := s.layout()
	return kube.Items(rule, key)
}

func (s splitter) leadsToApp(rule fields) bool { return slices.ContainsFunc(s.backends(rule), s.isApp) }

// split gives each rule of the app the lanes, and returns how to undo that. It changes nothing,
// and returns nil, when none of them reaches the canary.
func (s *splitter) split(lanes []lane) (json.RawMessage, error) {
	if !slices.ContainsFunc(lanes, func(l lane) bool { return l.canaryWeight > 0 || l.mirror }) {
		return nil, nil
	}
	s.undo = undo{Stable: stableService(s.canary), Canary: canaryService(s.canary)}
	spec := kube.Field(s.route.Object, "spec")
	lists, _ := s.layout()
	for i, list := range lists {
		if i == 1 { // a connection has no header to match, copy or set
			lanes = []lane{{canaryWeight: lanes[len(lanes)-1].canaryWeight}}
		}
		if err := s.splitList(spec, list, lanes); err != nil {
			return nil, fmt.Errorf("%s: %w", nameOf(s.route), err)
		}
	}
	return s.undo.encode(), nil
}

// splitList puts each rule's narrowed lanes before it, as rules of their own, and makes it the last lane.
func (s *splitter) splitList(spec fields, list string, lanes []lane) error {
	var edited []fields
	rules := kube.Items(spec, list)
	rivals := slices.DeleteFunc(slices.Clone(rules), s.leadsToApp)
	for i, rule := range rules {
		if !s.leadsToApp(rule) {
			edited = append(edited, rule)
			continue
		}
		for _, l := range lanes {
			made, err := s.laneRules(rule, rivals, l)
			if err != nil {
				return fmt.Errorf("spec.%s[%d] cannot carry spec.analysis: %w", list, i, err)
			}
			edited = append(edited, made...)
		}
	}
	if len(rules) > 0 {
		spec[list] = asList(edited)
	}
	return s.fits(edited)
}

func (s *splitter) laneRules(rule fields, rivals []fields, l lane) ([]fields, error) {
	shared := slices.ContainsFunc(s.backends(rule), func(b fields) bool { return !s.isApp(b) })
	if shared && (l.narrowed() || l.mirror) {
		return nil, errSharedRule
	}
	if !l.narrowed() {
		before := s.backends(runtime.DeepCopyJSON(rule))
		err := s.steer(rule, l)
		s.undo.changed(before, s.backends(rule), s.dialect, s.canary.Namespace)
		s.undo.Mirror = s.undo.Mirror || l.mirror
		return []fields{rule}, err
	}
	twins, err := s.twins(s.route, rule, rivals, l.entries())
	for _, twin := range twins {
		if err == nil {
			err = s.steer(twin, l)
		}
		s.undo.Added = append(s.undo.Added, kube.Hash(twin))
	}
	return twins, err
}

// steer gives each of a rule's backends for the app a like one for the canary, right after it.
func (s *splitter) steer(rule fields, l lane) error {
	backends := s.backends(rule)
	if l.mirror {
		return s.mirror(rule, s.forCanary(backends[0]), s.canary.Spec.Analysis.MirrorWeight)
	}
	if l.canaryWeight == 0 {
		return nil
	}
	var steered []fields
	weights := s.divisibleWeights(backends, int64(l.canaryWeight))
	for i, backend := range backends {
		if name, _ := s.service(backend, s.canary.Namespace); name == canaryService(s.canary) {
			return fmt.Errorf("it names %s already: leave that backend to the Canary", name)
		}
		if weights[i] != s.weight(backend, len(backends) == 1) {
			backend["weight"] = weights[i]
		}
		if steered = append(steered, backend); !s.isApp(backend) {
			continue
		}
		canary, share := s.forCanary(backend), weights[i]*int64(l.canaryWeight)/100
		backend["weight"], canary["weight"] = weights[i]-share, share
		if err := s.setCookies(backend, canary, l); err != nil {
			return err
		}
		steered = append(steered, canary)
	}
	_, key := s.layout()
	rule[key] = asList(steered)
	return nil
}

func (s *splitter) setCookies(primary, canary fields, l lane) (err error) {
	if l.primarySets != "" {
		err = s.setCookie(primary, l.primarySets)
	}
	if l.canarySets != "" && err == nil {
		err = s.setCookie(canary, l.canarySets)
	}
	return err
}

func (s *splitter) forCanary(backend fields) fields {
	canary := runtime.DeepCopyJSON(backend)
	s.rename(canary, canaryService(s.canary))
	return canary
}

// divisibleWeights returns the backends' weights, scaled together only if the app's cannot be split exactly as they are.
func (s *splitter) divisibleWeights(backends []fields, percent int64) (weights []int64) {
	exact := true
	for _, backend := range backends {
		weight := s.weight(backend, len(backends) == 1)
		weights, exact = append(weights, weight), exact && (!s.isApp(backend) || weight*percent%100 == 0)
	}
	switch {
	case len(weights) == 1 && weights[0] > 0:
		return []int64{100}
	case exact:
		return weights
	}
	factor := max(min(100, maxWeight/slices.Max(weights)), 1)
	for i := range weights {
		weights[i] *= factor
	}
	return weights
}

// asList returns objects as the list that JSON decoding gives.
func asList(items []fields) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// without returns a shallow copy of some fields, less those named.
func without(all fields, names ...string) fields {
	rest := maps.Clone(all)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
