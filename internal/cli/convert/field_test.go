package convert

import (
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// copiedWhole are the fields whose content goes into the result unread, or is of no use to it.
var copiedWhole = []string{
	"template", "selector", "status", "labels", "annotations", "job", "metricDataQueries", "managedRoutes", "kayenta",
}

func mappingsOf(value any) (all []map[string]any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			all = append(all, mappingsOf(item)...)
		}
	case map[string]any:
		if fields.Map(value, "provider", "kayenta") != nil { // a metric that is reported as a whole
			return nil
		}
		all = append(all, value)
		for key, item := range value {
			if !slices.Contains(copiedWhole, key) && key != "provider" {
				all = append(all, mappingsOf(item)...)
			}
		}
		for key, item := range fields.Map(value, "provider") { // which may have only one key
			if !slices.Contains(copiedWhole, key) {
				all = append(all, mappingsOf(item)...)
			}
		}
	}
	return all
}

func TestAnUnknownFieldIsNamedWhereverItIs(t *testing.T) {
	for name, text := range samples(t) {
		set, added := parse(t, text), 0
		for _, d := range set.Documents {
			if d.GroupVersionKind().Group != argoGroup {
				continue
			}
			for _, mapping := range mappingsOf(d.Object) {
				mapping["novelty"] = true
				added++
			}
		}
		result, err := Run(t.Context(), set, defaults(t))
		assert.Must(t, err)
		named := slices.DeleteFunc(result.Findings, func(f Finding) bool {
			return f.Level != Differs || !strings.HasSuffix(f.Field, "novelty")
		})
		assert.Equal(t, "fields named in "+name, len(named), added)
	}
}

func TestBadInput(t *testing.T) {
	for _, c := range []struct{ input, want string }{
		{"", "there is no Rollout"},
		{onIstio("") + "\n---\na: [", "this is not YAML or JSON"},
		{rollout("replicas: 1"), "in.yaml:1: Rollout/web: spec.strategy must have either canary or blueGreen"},
		{rollout("replicas: many"), "in.yaml:4: Rollout/web: spec.replicas must be a whole number"},
		{onIstio("steps: {setWeight: 1}"), "spec.strategy.canary.steps must be a list"},
		{onIstio("steps: [{setWeight: 101}]"), "steps[0].setWeight must be at most 100"},
		{onIstio("steps: [{setWeight: -1}]"), "steps[0].setWeight must be from 0"},
		{onIstio("steps: [{pause: {duration: 1 day}}]"), "steps[0].pause.duration must be a length of time"},
		{onIstio("steps: [{pause: }]"), "steps[0] is empty: write a pause with no end as `pause: {}`"},
		{onIstio("", onIstio("")), "Rollout/web: it is also at in.yaml:1"},
		{rollout("strategy: {blueGreen: {}}"), "blueGreen.activeService is required"},
		{rollout("workloadRef: {kind: Deployment, name: gone}"), "names Deployment gone, which is not in"},
		{onIstio(inline, template("metrics: [{name: m}]")), "provider must have exactly one provider"},
		{onIstio(inline, template("dryRun: [{metricName: '('}]")), "must be a regular expression"},
		{onIstio(inline, template("metrics: ["+metric("m", "count: x, ")+"]")), "count must be a whole number"},
	} {
		_, err := Run(t.Context(), parse(t, c.input), defaults(t))
		assert.ErrorContains(t, err, c.want)
	}
}

// TestNoFieldOfAnotherTypeCrashesIt replaces each value of the samples in turn.
func TestNoFieldOfAnotherTypeCrashesIt(t *testing.T) {
	refused := 0
	for _, text := range samples(t) {
		set := parse(t, text)
		for _, d := range set.Documents {
			for _, mapping := range mappingsOf(d.Object) {
				for key, original := range mapping {
					for _, mapping[key] = range []any{nil, "x", []any{nil}, map[string]any{}} {
						in := newInput(set, "")
						for _, o := range in.byKind[rolloutKind] {
							convertRollout(in, o)
						}
						if in.output(); in.err != nil {
							refused++
							assert.Contains(t, in.err.Error(), "cannot convert in.yaml:")
						}
					}
					mapping[key] = original
				}
			}
		}
	}
	assert.Equal(t, "some input is refused", refused > 0, true)
}
