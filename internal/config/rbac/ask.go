package rbac

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// As returns a Checker that asks about a service account. That takes the right to create SubjectAccessReviews.
func (c *Checker) As(account types.NamespacedName) *Checker {
	return &Checker{client: c.client, scope: c.scope, account: account}
}

func (c *Checker) isAllowed(ctx context.Context, question *authorizationv1.ResourceAttributes) (allowed bool, err error) {
	if c.account.Name == "" {
		answer, err := c.client.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: question},
		}, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	}
	answer, err := c.client.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: question,
			User:               "system:serviceaccount:" + c.account.Namespace + ":" + c.account.Name,
			Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + c.account.Namespace, "system:authenticated"},
		},
	}, metav1.CreateOptions{})
	return err == nil && answer.Status.Allowed, err
}
