package v1beta1

import (
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAPlanStandsInPlaceOfTheAnalysis(t *testing.T) {
	c := canaryFrom(t, "suspend: true, skipAnalysis: true, analysis: {threshold: 1, stepWeight: 10}")
	if c.Planned() != c {
		t.Error("a Canary with no plan was copied")
	}
	c.Status.Plan = &Plan{Analysis: CanaryAnalysis{Threshold: 3}}
	before, want := c.DeepCopy(), c.DeepCopy()
	want.Spec.Analysis = CanaryAnalysis{Threshold: 3}
	assert.Equal(t, "the planned Canary", c.Planned(), want)

	want.Spec.Analysis, want.Spec.SkipAnalysis = CanaryAnalysis{}, false
	assert.Equal(t, "the Canary under a lock", c.WithPlan(&Plan{Locked: []string{"watch"}}), want)
	assert.Equal(t, "the Canary itself", c, before)
}
