package router

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// InPlace stands for a target whose own pods are updated, so it is not among the routers. A weight
// is a share of those pods. This is what it supports, and where its requests are counted.
type InPlace struct {
	Provider string
	// Updated and Stable are regular expressions for the names of each side's pods.
	Updated, Stable string
}

// ReleasesInPlace reports whether a provider goes with such a target.
func ReleasesInPlace(provider string) bool {
	return provider == kubernetesProvider || provider == ReplicasProvider
}

// Kinds is empty.
func (InPlace) Kinds() []Kind { return nil }

// Features are weights alone.
func (InPlace) Features() Features { return Features{Splits: true} }

// Render returns nothing.
func (InPlace) Render(Input) ([]*unstructured.Unstructured, error) { return nil, nil }

// Pending is always empty.
func (InPlace) Pending(*unstructured.Unstructured) string { return "" }

// Check also reports what concerns only a clone.
func (p InPlace) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: p.Provider}
	if c.Spec.Service != nil {
		r.service(c)
	}
	r.references(c)
	r.analysis(c, p.Features())
	spec, scaler := c.Spec, c.Spec.AutoscalerRef
	for _, field := range []struct {
		path string
		set  bool
	}{
		{"spec.service.apex", spec.Service != nil && !isEmptyMetadata(spec.Service.Apex)},
		{"spec.drainSeconds", spec.DrainSeconds != nil},
		{"spec.analysis.stepWeightPromotion", spec.Analysis.StepWeightPromotion > 0},
		{"spec.analysis.primaryReadyThreshold", c.PrimaryReadyThreshold() < 100},
		{"spec.autoscalerRef.primaryScalerQueries", scaler != nil && len(scaler.PrimaryScalerQueries) > 0},
		{"spec.autoscalerRef.primaryScalerReplicas", scaler != nil && scaler.PrimaryScalerReplicas != nil},
	} {
		if field.set {
			r.note("%s has no effect on a %s, which is released in place: remove it", field.path, spec.TargetRef.Kind)
		}
	}
	return r.found
}

func isEmptyMetadata(m *v1beta1.CustomMetadata) bool {
	return m == nil || len(m.Labels)+len(m.Annotations) == 0
}

// Series reads the series that the updated pods export.
func (p InPlace) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(p.meters, c, applicationAdvice)
}

func (p InPlace) meters(c *v1beta1.Canary, s side) []meter {
	if s == primarySide {
		return applicationMeters(c, p.Stable)
	}
	return applicationMeters(c, p.Updated)
}
