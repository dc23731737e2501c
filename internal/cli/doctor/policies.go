package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// policies are the suffixes of the names of the admission policies that are shipped. The chart puts its release's name
// first.
var policies = []string{"command-sender", "job-author", "secret-reader"}

func (c *clusterChecker) checkPolicies(ctx context.Context) {
	const subject, risk = "policies", "so whoever can write Haldane's kinds can borrow the controller's rights in " +
		"that namespace"
	enforced, err := c.enforcedPolicies(ctx)
	missing := slices.DeleteFunc(slices.Clone(policies), func(policy string) bool {
		return slices.ContainsFunc(enforced, func(name string) bool { return strings.HasSuffix(name, "-"+policy) })
	})
	switch {
	case apierrors.IsNotFound(err):
		c.record(subject, Warn, "the cluster serves no admission policies, %s: upgrade it to Kubernetes 1.30", risk)
	case err != nil:
		c.record(subject, Skip, "cannot look for the admission policies: %v", err)
	case len(missing) > 0:
		c.record(subject, Warn,
			"these are not enforced here: %s, %s: upgrade the chart, or run `kubectl apply -f artifacts/policies`",
			strings.Join(missing, ", "), risk)
	default:
		c.record(subject, Pass, "%s are enforced", strings.Join(policies, ", "))
	}
}

// enforcedPolicies names those that exist, and are bound so as to deny in the namespace that is checked.
func (c *clusterChecker) enforcedPolicies(ctx context.Context) (names []string, err error) {
	api := c.Kube.AdmissionregistrationV1()
	bindings, err := api.ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	existing, err := api.ValidatingAdmissionPolicies().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, policy := range existing.Items {
		if slices.ContainsFunc(bindings.Items, func(b admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return b.Spec.PolicyName == policy.Name && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny) &&
				c.covers(b.Spec.MatchResources)
		}) {
			names = append(names, policy.Name)
		}
	}
	return names, nil
}

// covers reports whether a binding selects the namespace. It goes only by the name's label, which is how the chart
// selects one.
func (c *clusterChecker) covers(match *admissionv1.MatchResources) bool {
	if match == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector)
	namespace := cmp.Or(c.Namespace, c.Controllers.For("").Scope.Namespace)
	return err == nil && selector.Matches(labels.Set{corev1.LabelMetadataName: namespace})
}
