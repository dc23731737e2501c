package router

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// wholeService reports the fields of a Canary whose router splits all of a Service's requests. A
// service.match blocks, unless it lets every request through anyway, as many Helm charts write it.
func (r *report) wholeService(c *v1beta1.Canary, remedy string, handled ...string) {
	r.service(c, append(handled, "match")...)
	if c.Spec.Service == nil || len(c.Spec.Service.Match) == 0 {
		return
	}
	isAll := func(match v1beta1.RouteMatch) bool {
		prefix, ok := onlyPrefix(match)
		return ok && prefix == "/"
	}
	if !slices.ContainsFunc(c.Spec.Service.Match, isAll) {
		r.block(fmt.Errorf("spec.service.match cannot be expressed with provider %s: %s", r.provider, remedy))
	}
}

// onlyPrefix returns the prefix of the paths that a match selects, if it tests nothing else.
func onlyPrefix(match v1beta1.RouteMatch) (string, bool) {
	uri := ptr.Deref(match.URI, v1beta1.StringMatch{})
	return cmp.Or(uri.Prefix, "/"), len(setFields(match, "name", "uri")) == 0 && len(setFields(uri, "prefix")) == 0
}
