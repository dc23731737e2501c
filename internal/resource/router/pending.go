package router

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Pending says why the gateway has not accepted a live object, asking the router that makes its kind.
func (k Kind) Pending(live *unstructured.Unstructured) string {
	for _, router := range everyForm() {
		if slices.Contains(router.Kinds(), k) {
			return router.Pending(live)
		}
	}
	return ""
}
