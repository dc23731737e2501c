package router

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// ReplicasProvider makes the weight a share of the pods.
const ReplicasProvider = "replicas"

// replicas makes no route. It is the one router that needs no Service.
type replicas struct{}

func (replicas) Kinds() []Kind { return nil }

func (replicas) Features() Features { return Features{Splits: true} }

func (replicas) Render(Input) ([]*unstructured.Unstructured, error) { return nil, nil }

func (p replicas) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: ReplicasProvider}
	if c.Spec.Service != nil {
		r.service(c)
	}
	r.references(c)
	r.analysis(c, p.Features())
	return r.found
}

func (replicas) Pending(*unstructured.Unstructured) string { return "" }

// Series reads the app's own series of requests, which an app with no Service does not get.
func (replicas) Series(c *v1beta1.Canary) (Series, bool) {
	if c.Spec.Service == nil {
		return Series{}, false
	}
	return seriesOf(podMeters, c, applicationAdvice)
}
