package workload

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
)

// PoolLabel is on the pods of both sides, where one Service has to select them all and no others.
// A primary has it from its stored template. On a target it is no part of a revision.
const PoolLabel = kube.Prefix + "pool"

// PoolOf returns the value of PoolLabel for a target.
func PoolOf(target string) string { return kube.Fit(target, "", validation.LabelValueMaxLength) }

// JoinPool wants a target's pods to have that value, or no such label if it is empty.
func JoinPool(r kube.Resource, live *Live, pool string) kube.Change {
	patch := map[string]any{}
	if live.View.Template.Pool != pool {
		kube.Set(patch, pool, "spec", "template", "metadata", "labels", PoolLabel)
		if pool == "" {
			kube.Field(patch, "spec", "template", "metadata", "labels")[PoolLabel] = nil
		}
	}
	return Edit(r, live, patch)
}

func (t Template) pool() string { return text(kube.Field(t, "metadata", "labels"), PoolLabel) }
