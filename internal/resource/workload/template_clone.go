package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// The annotations with which Flagger restarts a primary at each promotion, and kubectl any workload.
const (
	flaggerID   = "flagger-id"
	restartedAt = "kubectl.kubernetes.io/restartedAt"
)

// ForPrimary returns the template of the primary: t with the primary's labels, with scheduling
// rules about the app itself aimed at the primary, and with the config that is in copies renamed.
func (t Template) ForPrimary(namespace string, id Identity, copies map[ConfigName]string) Template {
	clone := t.WithConfig(copies)
	if id.Key == "" { // it has no pods
		return clone
	}
	fields.Set(clone, id.Value+Suffix, "metadata", "labels", id.Key)
	// A primary's selector cannot change, though the target may be made anew.
	for key, value := range id.Primary.MatchLabels {
		fields.Set(clone, value, "metadata", "labels", key)
	}
	if id.SplitLabel != "" {
		fields.Set(clone, id.SplitLabel, "metadata", "labels", SplitLabelKey)
	}
	for _, selector := range clone.podSelectors(namespace) {
		if picksTarget(selector, id) {
			eachValue(selector, func(key, value string) string {
				if key == id.Key && value == id.Value {
					return value + Suffix
				}
				return value
			})
		}
	}
	return clone
}

// ForTarget undoes ForPrimary, and what Flagger does to the same end: it returns the template
// that a primary's was made from. A target's own template comes back as it would from its primary.
func (t Template) ForTarget(namespace, name string, id Identity, originals map[ConfigName]string) Template {
	source := t.WithConfig(originals)
	if id.Key == "" {
		return source
	}
	fields.Set(source, id.Value, "metadata", "labels", id.Key)
	removeEntry(fields.Map(source, "metadata"), "annotations", flaggerID)
	removeEntry(fields.Map(source, "metadata"), "labels", SplitLabelKey)
	for _, selector := range source.podSelectors(namespace) {
		eachValue(selector, func(_, value string) string {
			if value == id.Value+Suffix || value == name+Suffix {
				return strings.TrimSuffix(value, Suffix)
			}
			return value
		})
	}
	return source
}

// WithFluxKeysOf returns t with the target's Flux labels and annotations, if t is a primary's that
// Flagger made. It leaves those out, so their absence is no change to release.
func (t Template) WithFluxKeysOf(target Template) Template {
	clone := t.Normal()
	if text(fields.Map(t, "metadata", "annotations"), flaggerID) == "" {
		return clone
	}
	for _, part := range []string{"labels", "annotations"} {
		entries := fields.Map(target, "metadata", part)
		for key := range entries {
			if strings.Contains(key, "toolkit.fluxcd.io") {
				fields.Set(clone, text(entries, key), "metadata", part, key)
			}
		}
	}
	return clone
}

// RestartedAs returns t without a restart that is later than the target's. That one was of the
// primary alone, and is no change to release.
func (t Template) RestartedAs(target Template) Template {
	restart := func(t Template) (stamp string, at time.Time) {
		stamp = text(fields.Map(t, "metadata", "annotations"), restartedAt)
		at, _ = time.Parse(time.RFC3339, stamp) // zero if there was none
		return stamp, at
	}
	clone := t.Normal()
	_, own := restart(t)
	switch stamp, at := restart(target); {
	case !own.After(at):
	case stamp == "":
		removeEntry(fields.Map(clone, "metadata"), "annotations", restartedAt)
	default:
		fields.Set(clone, stamp, "metadata", "annotations", restartedAt)
	}
	return clone
}

// WithConfig returns a copy of t that reads other objects in place of some of its config.
func (t Template) WithConfig(names map[ConfigName]string) Template {
	clone := t.Normal()
	clone.eachConfigRef(func(ref ConfigRef, rename func(string)) {
		if name, ok := names[ref.ConfigName]; ok {
			rename(name)
		}
	})
	return clone
}

// podSelectors returns the label selectors of the affinity and spread rules that can match pods in namespace.
func (t Template) podSelectors(namespace string) []map[string]any {
	spec := fields.Map(t, "spec")
	rules := fields.Items(spec, "topologySpreadConstraints")
	for _, kind := range []string{"podAffinity", "podAntiAffinity"} {
		affinity := fields.Map(spec, "affinity", kind)
		rules = append(rules, fields.Items(affinity, "requiredDuringSchedulingIgnoredDuringExecution")...)
		for _, preferred := range fields.Items(affinity, "preferredDuringSchedulingIgnoredDuringExecution") {
			rules = append(rules, fields.Map(preferred, "podAffinityTerm"))
		}
	}
	var selectors []map[string]any
	for _, rule := range rules {
		named, _ := rule["namespaces"].([]any)
		if len(named) == 0 || slices.Contains(named, any(namespace)) || rule["namespaceSelector"] != nil {
			selectors = append(selectors, fields.Map(rule, "labelSelector"))
		}
	}
	return selectors
}

// picksTarget is false for a selector that is about another app, such as another instance of the same chart.
func picksTarget(selector map[string]any, id Identity) bool {
	for key, own := range id.Target.MatchLabels {
		if value, ok := fields.Map(selector, "matchLabels")[key]; ok && value != own {
			return false
		}
	}
	return true
}

// eachValue replaces every label value in a selector.
func eachValue(selector map[string]any, replace func(key, value string) string) {
	labels := fields.Map(selector, "matchLabels")
	for key := range labels {
		labels[key] = replace(key, text(labels, key))
	}
	for _, expression := range fields.Items(selector, "matchExpressions") {
		values, _ := expression["values"].([]any)
		for i := range values {
			value, _ := values[i].(string)
			values[i] = replace(text(expression, "key"), value)
		}
	}
}
