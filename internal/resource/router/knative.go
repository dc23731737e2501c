package router

import (
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// KnativeProvider goes with a Knative Service as the target, and with no other.
const KnativeProvider = "knative"

// Knative makes no object, so it is not among the routers. The weights are in the target itself,
// where package knative puts them. This is what it supports, and where its requests are counted.
type Knative struct {
	// Latest and Primary name the revision of each side.
	Latest, Primary string
}

// Kinds is empty.
func (Knative) Kinds() []Kind { return nil }

// Features are weights alone.
func (Knative) Features() Features { return Features{Splits: true} }

// Render returns nothing.
func (Knative) Render(Input) ([]*unstructured.Unstructured, error) { return nil, nil }

// Pending is always empty.
func (Knative) Pending(*unstructured.Unstructured) string { return "" }

// Check reports spec.service as a whole, since no Service is made.
func (k Knative) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: KnativeProvider}
	if c.Spec.Service != nil && len(setFields(*c.Spec.Service)) > 0 {
		r.ignored("spec.service")
	}
	r.references(c)
	r.analysis(c, k.Features())
	return r.found
}

// Series reads the series of Kourier, whose Envoy has a cluster for each revision.
func (k Knative) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(k.meters, c, envoyAdvice)
}

func (k Knative) meters(c *v1beta1.Canary, s side) []meter {
	revision := k.Latest
	if s == primarySide {
		revision = k.Primary
	}
	return envoyMeters("envoy_cluster_name", regexp.QuoteMeta(c.Namespace+"/"+revision))
}
