package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Find lists objects from the API server, for a type that is needed too seldom to be watched.
func (c *Cache) Find(ctx context.Context, r Resource, namespace string, options metav1.ListOptions) ([]unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.client.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s in %s: %w", r, namespace, err)
	}
	return list.Items, nil
}

// Try returns the error with which the API server would refuse to create an object. Nothing is stored.
func (c *Cache) Try(ctx context.Context, r Resource, u *unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := c.client.Resource(r.GroupVersionResource).Namespace(u.GetNamespace()).
		Create(ctx, u, metav1.CreateOptions{FieldManager: FieldManager, DryRun: []string{metav1.DryRunAll}})
	return err
}
