// Package kubernetes holds the routers that need no mesh and no gateway.
package kubernetes

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Provider is a value of spec.provider.
const Provider = "kubernetes"

// Router has only the three Services. Users stay on the primary, and tests call the canary's Service.
type Router struct{ router.NoObjects }

func (Router) Features() router.Features { return router.Features{} }

func (Router) Render(in router.Input) ([]*unstructured.Unstructured, error) {
	if in.Canary.Spec.Service == nil {
		return nil, router.ErrNoService
	}
	return nil, nil
}

func (k Router) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: Provider}
	r.Service(c)
	return r.Finish(c, k.Features())
}

func (Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return router.SeriesOf(router.PodMeters, c, router.AppAdvice)
}

// Replicas is for a replica split, and makes no route. It is the one router that needs no Service.
type Replicas struct{ router.NoObjects }

func (Replicas) Features() router.Features { return router.Features{Splits: true} }

func (p Replicas) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: router.ReplicasProvider}
	if c.Spec.Service != nil {
		r.Service(c)
	}
	return r.Finish(c, p.Features())
}

// Series reads the app's own series of requests, which an app with no Service does not get.
func (Replicas) Series(c *v1beta1.Canary) (promql.Series, bool) {
	if c.Spec.Service == nil {
		return promql.Series{}, false
	}
	return router.SeriesOf(router.PodMeters, c, router.AppAdvice)
}

// InPlace stands for a target whose own pods are updated, so it is not in the registry. A weight
// is a share of those pods. This is what it supports, and where its requests are counted.
type InPlace struct {
	router.NoObjects
	Provider string
	// Updated and Stable are regular expressions for the names of each side's pods.
	Updated, Stable string
}

// ReleasesInPlace reports whether a provider goes with such a target.
func ReleasesInPlace(provider string) bool {
	return provider == Provider || provider == router.ReplicasProvider
}

// Features are weights alone.
func (InPlace) Features() router.Features { return router.Features{Splits: true} }

// Check also reports what concerns only a clone.
func (p InPlace) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: p.Provider}
	if c.Spec.Service != nil {
		r.Service(c)
	}
	r.References(c)
	r.Analysis(c, p.Features())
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
			r.Note("%s has no effect on a %s, which is released in place: remove it", field.path, spec.TargetRef.Kind)
		}
	}
	return r.Found
}

func isEmptyMetadata(m *v1beta1.CustomMetadata) bool {
	return m == nil || len(m.Labels)+len(m.Annotations) == 0
}

// Series reads the series that the updated pods export.
func (p InPlace) Series(c *v1beta1.Canary) (promql.Series, bool) {
	return router.SeriesOf(p.meters, c, router.AppAdvice)
}

func (p InPlace) meters(c *v1beta1.Canary, s router.Side) []promql.Meter {
	if s == router.PrimarySide {
		return router.AppMeters(c, p.Stable)
	}
	return router.AppMeters(c, p.Updated)
}
