package router

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
)

// A route may carry every condition of a match and still switch everyone else too.
func TestAnABTestLeavesOtherUsersWhereTheyWere(t *testing.T) {
	const needs = `ingressRef: {name: front}, analysis: {iterations: 3%s}`
	for provider, router := range routers {
		if !router.Features().Matches {
			continue
		}
		plain := edited(t, fmt.Sprintf(needs, ""))
		resting := rulesIn(render(t, router, plain, Traffic{}))
		forEveryone := slices.DeleteFunc(rulesIn(render(t, router, plain, Traffic{CanaryWeight: 100})), func(rule string) bool { return slices.Contains(resting, rule) })
		if len(forEveryone) == 0 {
			t.Errorf("%s: no rule switches the traffic, so rulesIn does not know where it keeps them", provider)
		}
		matched := edited(t, fmt.Sprintf(needs, `, match: [{headers: {x-a: {exact: b}}}]`))
		for _, rule := range rulesIn(render(t, router, matched, Traffic{CanaryWeight: 100})) {
			if slices.Contains(forEveryone, rule) {
				t.Errorf("%s: an A/B test has %s, which switches every user", provider, rule)
			}
		}
	}
}

// rulesIn spells out each rule and annotation of some routes.
func rulesIn(routes []*unstructured.Unstructured) (rules []string) {
	for _, route := range routes {
		for key, value := range route.GetAnnotations() {
			rules = append(rules, key+"="+value)
		}
		spec := kube.Field(route.Object, "spec")
		for _, holder := range append(kube.Items(spec, "to"), spec) {
			for list := range strings.FieldsSeq("rules routes http") {
				for _, rule := range kube.Items(holder, list) {
					rules = append(rules, fmt.Sprint(rule))
				}
			}
		}
	}
	return rules
}
