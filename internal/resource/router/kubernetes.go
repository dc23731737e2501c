package router

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const kubernetesProvider = "kubernetes"

// kubernetes has only the three Services. Users stay on the primary, and tests call the canary's Service.
type kubernetes struct{}

func (kubernetes) Kinds() []Kind { return nil }

func (kubernetes) Features() Features { return Features{} }

func (kubernetes) Render(in Input) ([]*unstructured.Unstructured, error) {
	if in.Canary.Spec.Service == nil {
		return nil, errNoService
	}
	return nil, nil
}

func (k kubernetes) Check(c *v1beta1.Canary) []Unsupported {
	r := report{provider: kubernetesProvider}
	r.service(c)
	r.references(c)
	r.analysis(c, k.Features())
	return r.found
}

func (kubernetes) Pending(*unstructured.Unstructured) string { return "" }

func (kubernetes) Series(c *v1beta1.Canary) (Series, bool) {
	return seriesOf(podMeters, c, applicationAdvice)
}
