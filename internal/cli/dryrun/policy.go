package dryrun

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// standInForPolicy serves a user who may not read a Canary's policy, as one whose rights end at a namespace may not.
// A manifest of the policy is taken as it is. Otherwise it is rebuilt from the Canary's status, and that is reported.
func (r *Runner) standInForPolicy(c *v1beta1.Canary) (fromStatus bool) {
	if c.Spec.PolicyRef == nil || r.Cluster == nil {
		return false
	}
	t, key := r.table(snapshot.Policies.Resource), cache.NewObjectName("", c.Spec.PolicyRef.Name)
	if !apierrors.IsForbidden(t.list("")) {
		return false
	}
	if _, err := t.fetch(key); !apierrors.IsForbidden(err) {
		return false
	}
	delete(t.objects, key) // another Canary's stand-in
	switch plan := c.Status.Plan; {
	case len(r.manifests.named[scopedName{t.scopeIn(""), key.Name}]) > 0:
		t.load(key, nil)
	case plan != nil && plan.Policy == key.Name:
		t.put(key, policyOf(plan))
		return true
	}
	return false
}

// policyOf returns a policy from which the Canary's own analysis gives the same plan. What the Canary overrides is not
// known, so its own value stands there.
func policyOf(plan *v1beta1.Plan) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: fields.Encode(&v1alpha1.CanaryPolicy{
		Spec: v1alpha1.CanaryPolicySpec{Analysis: plan.Analysis, Locked: plan.Locked},
	})}
	u.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.CanaryPolicyKind))
	u.SetName(plan.Policy)
	u.SetGeneration(plan.PolicyGeneration)
	analysis := fields.Map(u.Object, "spec", "analysis")
	for _, origin := range slices.Backward(plan.Origins) {
		items, _ := analysis[origin.Field].([]any)
		switch {
		case origin.From == v1beta1.FromPolicy || origin.Overrides:
		case origin.Name != "" && len(items) > 1: // added items are the last of their list
			analysis[origin.Field] = items[:len(items)-1]
		default:
			delete(analysis, origin.Field)
		}
	}
	return u
}
