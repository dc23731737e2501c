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
	return Router{}.Series(c)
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
	note := func(set bool, field string) {
		if set {
			r.Note("spec.%s has no effect on a %s, which is released in place: remove it", field, spec.TargetRef.Kind)
		}
	}
	note(spec.Service != nil && !isEmptyMetadata(spec.Service.Apex), "service.apex")
	note(spec.DrainSeconds != nil, "drainSeconds")
	note(spec.Analysis.StepWeightPromotion > 0, "analysis.stepWeightPromotion")
	note(c.PrimaryReadyThreshold() < 100, "analysis.primaryReadyThreshold")
	note(scaler != nil && len(scaler.PrimaryScalerQueries) > 0, "autoscalerRef.primaryScalerQueries")
	note(scaler != nil && scaler.PrimaryScalerReplicas != nil, "autoscalerRef.primaryScalerReplicas")
	return r.Found
}

func isEmptyMetadata(m *v1beta1.CustomMetadata) bool {
	return m == nil || len(m.Labels)+len(m.Annotations) == 0
}

// Series reads the series that the updated pods export.
func (p InPlace) Series(c *v1beta1.Canary) (promql.Series, bool) {
	canary, primary := router.AppMeters(c, p.Updated), router.AppMeters(c, p.Stable)
	return promql.Series{Canary: canary, Primary: primary, Advice: router.AppAdvice}, true
}
