// Package knative says what a Knative Service supports, and where its requests are counted.
package knative

import (
	"regexp"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/envoy"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Router makes no object. The weights are in the target itself, where package workload/knative puts them.
type Router struct {
	router.NoObjects
	// Latest and Primary name the revision of each side.
	Latest, Primary string
}

// Features are weights alone.
func (Router) Features() router.Features { return router.Features{Splits: true} }

// Check reports spec.service as a whole, since no Service is made.
func (k Router) Check(c *v1beta1.Canary) []router.Unsupported {
	r := router.Report{Provider: router.KnativeProvider}
	if c.Spec.Service != nil && len(router.SetFields(*c.Spec.Service)) > 0 {
		r.Ignored("spec.service")
	}
	return r.Finish(c, k.Features())
}

// Series reads the series of Kourier, whose Envoy has a cluster for each revision.
func (k Router) Series(c *v1beta1.Canary) (promql.Series, bool) {
	revisions := map[router.Side]string{router.CanarySide: k.Latest, router.PrimarySide: k.Primary}
	return envoy.Series(c, func(s router.Side) string { return regexp.QuoteMeta(c.Namespace + "/" + revisions[s]) })
}
