package router

import (
	"maps"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Chooser is a Router that has several forms, such as one for each API version of its vendor.
// Each form lists only the kinds that it needs, so the cluster has to serve no others.
type Chooser interface {
	// Forms lists them all, the preferred one first.
	Forms() []Router
	// Choose returns the form that suits a Canary and its cluster. spec.service may be missing.
	Choose(*v1beta1.Canary, Cluster) Router
}

// FormFor returns the form of a router that is to serve a Canary.
func FormFor(r Router, c *v1beta1.Canary, cluster Cluster) Router {
	if chooser, ok := r.(Chooser); ok {
		return chooser.Choose(c, cluster)
	}
	return r
}

// Forms returns every form of a router.
func Forms(r Router) []Router {
	if chooser, ok := r.(Chooser); ok {
		return chooser.Forms()
	}
	return []Router{r}
}

// FirstServed returns the first form whose kinds the cluster all serves. If there is none, it
// returns the first, whose missing kind is then reported.
func FirstServed(forms []Router, cluster Cluster) Router {
	for _, form := range forms {
		if !slices.ContainsFunc(form.Kinds(), func(k Kind) bool { return !cluster.Serves(k) }) {
			return form
		}
	}
	return forms[0]
}

// Providers lists the values of spec.provider that have a router, in order.
func Providers() []string { return slices.Sorted(maps.Keys(routers)) }

// everyForm lists the forms of all routers, in a stable order.
func everyForm() (forms []Router) {
	for _, provider := range Providers() {
		forms = append(forms, Forms(routers[provider])...)
	}
	return forms
}
