// Package policy merges a Canary's own analysis with that of its CanaryPolicy.
package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// strategies are the fields of which an analysis has one. They are replaced, and locked, together.
var strategies = []string{"steps", "iterations", "stepWeight", "stepWeights"}

// Own is a Canary's part.
type Own struct {
	Spec *v1beta1.CanarySpec
	// Written lists the fields that its analysis has, which tells an explicit false or 0 from one that is left out.
	Written []string
}

// Merge returns the analysis in force, with its origins, and a sentence on each part that a lock has overruled.
// The plan shares memory with both inputs, and lacks its id and generation.
func Merge(policy *v1alpha1.CanaryPolicy, own Own) (_ v1beta1.Plan, overruled []string) {
	m := merger{policy: policy, plan: v1beta1.Plan{
		Policy: policy.Name, PolicyGeneration: policy.Generation, Locked: policy.Spec.Locked,
		Analysis: policy.Spec.Analysis,
	}}
	ours, merged := &own.Spec.Analysis, &m.plan.Analysis
	written := writtenFields(own)
	ownStrategy := slices.ContainsFunc(written, func(name string) bool { return isStrategy(name) && !m.locks(name) })
	hadStrategy := false
	for name, value := range fieldsOf(merged) {
		if isStrategy(name) && ownStrategy {
			hadStrategy = hadStrategy || !value.IsZero()
			value.SetZero()
		}
	}
	for name, value := range fieldsOf(merged) {
		switch name {
		case "metrics":
			merged.Metrics = mergeList(&m, name, merged.Metrics, ours.Metrics,
				func(m v1beta1.CanaryMetric) string { return m.Name })
		case "webhooks":
			merged.Webhooks = mergeList(&m, name, merged.Webhooks, ours.Webhooks,
				func(h v1beta1.CanaryWebhook) string { return h.Name })
		case "alerts":
			merged.Alerts = mergeList(&m, name, merged.Alerts, ours.Alerts,
				func(a v1beta1.CanaryAlert) string { return a.Name })
		default:
			m.mergeSetting(name, value, fieldNamed(ours, name), slices.Contains(written, name),
				isStrategy(name) && hadStrategy)
		}
	}
	if own.Spec.SkipAnalysis && len(policy.Spec.Locked) > 0 {
		m.overrule("spec.skipAnalysis has no effect, since CanaryPolicy %s locks part of the analysis: "+
			"remove it, and use promote --full for a release that cannot wait", policy.Name)
	}
	return m.plan, m.overruled
}

type merger struct {
	policy    *v1alpha1.CanaryPolicy
	plan      v1beta1.Plan
	overruled []string
}

func (m *merger) overrule(format string, args ...any) {
	m.overruled = append(m.overruled, fmt.Sprintf(format, args...))
}

func isStrategy(field string) bool { return slices.Contains(strategies, field) }

// locks is also true of a field by which a Canary could set aside one that is locked.
func (m *merger) locks(field string) bool {
	spec := m.policy.Spec
	named := func(field string) bool { return slices.Contains(spec.Locked, field) }
	holdsLocked := func(s v1beta1.CanaryStep) bool {
		return len(s.Metrics) > 0 && named("metrics") || len(s.Webhooks) > 0 && named("webhooks") ||
			s.Approve && named("manualGates")
	}
	switch {
	case named(field):
		return true
	case !isStrategy(field) && field != "maxWeight":
		return false
	default:
		return slices.ContainsFunc(spec.Locked, isStrategy) || slices.ContainsFunc(spec.Analysis.Steps, holdsLocked) ||
			named("maxWeight") && field != "stepWeight"
	}
}

// mergeSetting gives a field of the plan the Canary's value, if that is written and not locked. replaces says that it
// stands in place of another of the policy's fields.
func (m *merger) mergeSetting(name string, value, own reflect.Value, written, replaces bool) {
	origin := v1beta1.PartOrigin{Field: name, From: v1beta1.FromPolicy}
	switch {
	case written && !m.locks(name):
		origin.From, origin.Overrides = v1beta1.FromCanary, replaces || !value.IsZero()
		value.Set(own)
	case written && !reflect.DeepEqual(value.Interface(), own.Interface()):
		m.overrule("spec.analysis.%s has no effect, since CanaryPolicy %s locks it: remove it", name, m.policy.Name)
	}
	if origin.From == v1beta1.FromCanary || !value.IsZero() {
		m.plan.Origins = append(m.plan.Origins, origin)
	}
}

// mergeList adds the Canary's items to the policy's. One that has the name of some of those takes their place, unless
// the list is locked.
func mergeList[T any](m *merger, field string, theirs, ours []T, nameOf func(T) string) (merged []T) {
	has := func(list []T, item T) bool {
		return slices.ContainsFunc(list, func(other T) bool { return nameOf(other) == nameOf(item) })
	}
	add := func(item T, from v1beta1.Origin, overrides bool) {
		merged = append(merged, item)
		m.plan.Origins = append(m.plan.Origins,
			v1beta1.PartOrigin{Field: field, Name: nameOf(item), From: from, Overrides: overrides})
	}
	locked := m.locks(field)
	for i, item := range theirs {
		if locked || !has(ours, item) {
			add(item, v1beta1.FromPolicy, false)
			continue
		}
		for _, own := range ours { // in its place, since hooks are called in order
			if nameOf(own) == nameOf(item) && !has(theirs[:i], item) {
				add(own, v1beta1.FromCanary, true)
			}
		}
	}
	for _, own := range ours {
		if has(theirs, own) && locked {
			m.overrule("%s in spec.analysis.%s is added to the one in CanaryPolicy %s, which locks that list: "+
				"rename it, or remove it", nameOf(own), field, m.policy.Name)
		}
		if locked || !has(theirs, own) {
			add(own, v1beta1.FromCanary, false)
		}
	}
	return merged
}

// writtenFields leaves out a threshold of 0, which every Go client writes, and an empty list or strategy, which charts
// write for an unset value.
func writtenFields(own Own) (names []string) {
	for name, value := range fieldsOf(&own.Spec.Analysis) {
		mayBeZero := name != "threshold" && !isStrategy(name) && value.Kind() != reflect.Slice &&
			value.Kind() != reflect.Pointer
		empty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		if !empty || mayBeZero && slices.Contains(own.Written, name) {
			names = append(names, name)
		}
	}
	return names
}

// fieldsOf yields each field by its name in JSON, so that one which is new to the API is merged too.
func fieldsOf(analysis *v1beta1.CanaryAnalysis) func(yield func(string, reflect.Value) bool) {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range reflect.ValueOf(analysis).Elem().Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !yield(name, value) {
				return
			}
		}
	}
}

func fieldNamed(analysis *v1beta1.CanaryAnalysis, wanted string) (found reflect.Value) {
	for name, value := range fieldsOf(analysis) {
		if name == wanted {
			found = value
		}
	}
	return found
}
