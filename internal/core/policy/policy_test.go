package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestMerge(t *testing.T) {
	const standard = "interval: 1m, threshold: 3, stepWeight: 10, maxWeight: 50, finishEarly: true"
	const hooks = "webhooks: [{name: a, url: pa}, {name: b, url: pb}]"
	for name, c := range map[string]struct{ policy, locked, own, want, origins, overruled string }{
		"nothing of its own": {policy: "interval: 1m, threshold: 3", own: "threshold: 0, stepWeights: [], metrics: []",
			want: "interval: 1m, threshold: 3", origins: "interval threshold"},
		"settings, even false": {policy: standard, own: "threshold: 5, finishEarly: false, warmup: 1m",
			want:    "interval: 1m, threshold: 5, stepWeight: 10, maxWeight: 50, warmup: 1m",
			origins: "interval threshold! stepWeight maxWeight warmup+ finishEarly!"},
		"another strategy": {policy: "threshold: 3, stepWeight: 10", own: "steps: [{weight: 5}]",
			want: "threshold: 3, steps: [{weight: 5}]", origins: "threshold steps!"},
		"locks": {policy: standard, locked: "threshold, stepWeight, onNoData, interval",
			own:  "interval: 1m, threshold: 9, iterations: 1, maxWeight: 100, onNoData: pass",
			want: standard, origins: "interval threshold stepWeight maxWeight finishEarly",
			overruled: "spec.analysis.threshold spec.analysis.iterations " +
				"spec.analysis.maxWeight spec.analysis.onNoData"},
		"a locked maximum": {policy: "threshold: 1, stepWeight: 5, maxWeight: 20", locked: "maxWeight",
			own: "stepWeights: [100]", want: "threshold: 1, stepWeight: 5, maxWeight: 20",
			origins: "threshold stepWeight maxWeight", overruled: "spec.analysis.stepWeights"},
		"locked checks in a step": {policy: "threshold: 1, steps: [{metrics: [{name: a}]}]", locked: "metrics",
			own: "stepWeight: 50", want: "threshold: 1, steps: [{metrics: [{name: a}]}]",
			origins: "threshold steps", overruled: "spec.analysis.stepWeight"},
		"a list": {policy: "threshold: 1, " + hooks, own: "webhooks: [{name: c, url: c}, {name: a, url: a}]",
			want:    "threshold: 1, webhooks: [{name: a, url: a}, {name: b, url: pb}, {name: c, url: c}]",
			origins: "threshold webhooks/a! webhooks/b webhooks/c+"},
		"a locked list": {policy: "threshold: 1, " + hooks, locked: "webhooks", own: "webhooks: [{name: a, url: a}]",
			want:    "threshold: 1, webhooks: [{name: a, url: pa}, {name: b, url: pb}, {name: a, url: a}]",
			origins: "threshold webhooks/a webhooks/b webhooks/a+", overruled: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			var policy v1alpha1.CanaryPolicy
			var spec v1beta1.CanarySpec
			var written map[string]any
			assert.Must(t, yaml.UnmarshalStrict(
				fmt.Appendf(nil, "{locked: [%s], analysis: {%s}}", c.locked, c.policy), &policy.Spec))
			assert.Must(t, yaml.UnmarshalStrict([]byte("{"+c.own+"}"), &spec.Analysis))
			assert.Must(t, yaml.Unmarshal([]byte("{"+c.own+"}"), &written))
			given := policy.DeepCopy()

			plan, overruled := Merge(&policy, Own{Spec: &spec, Written: slices.Collect(maps.Keys(written))})
			assert.EqualYAML(t, plan.Analysis, "{"+c.want+"}")
			assert.Equal(t, "the origins", describe(plan.Origins), c.origins)
			for i, message := range overruled {
				overruled[i] = strings.Fields(message)[0]
			}
			assert.Equal(t, "what is overruled", strings.Join(overruled, " "), c.overruled)
			assert.Equal(t, "the policy, which is shared", &policy, given)
		})
	}
}

// describe marks what the Canary adds with a "+", and what it overrides with a "!".
func describe(origins []v1beta1.PartOrigin) string {
	var words []string
	for _, o := range origins {
		word := strings.TrimSuffix(o.Field+"/"+o.Name, "/")
		if o.From == v1beta1.FromCanary {
			word += map[bool]string{true: "!", false: "+"}[o.Overrides]
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
