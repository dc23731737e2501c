package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// resource returns the client for one type in one namespace.
func (c *Cache) resource(r Resource, namespace string) dynamic.ResourceInterface {
	return c.client.Resource(r.GroupVersionResource).Namespace(namespace)
}

// Fetch reads a whole object from the API server, for the bodies that the cache does not keep.
func (c *Cache) Fetch(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	u, err := c.resource(r, namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.Describe(namespace, name), err)
	}
	return u, nil
}

// Find lists objects from the API server, for a type that is needed too seldom to be watched.
func (c *Cache) Find(
	ctx context.Context, r Resource, namespace string, options metav1.ListOptions,
) ([]unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.resource(r, namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s in %s: %w", r, namespace, err)
	}
	return list.Items, nil
}

// Preview returns what the API server would make of an object if the field at a JSON pointer
// were replaced. Nothing is stored.
func (c *Cache) Preview(
	ctx context.Context, r Resource, namespace, name, pointer string, value map[string]any,
) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch := JSON([]any{map[string]any{"op": "replace", "path": pointer, "value": value}})
	options := metav1.PatchOptions{FieldManager: FieldManager, DryRun: []string{metav1.DryRunAll}}
	return c.resource(r, namespace).Patch(ctx, name, types.JSONPatchType, patch, options)
}

// Try returns the error with which the API server would refuse to create an object. Nothing is stored.
func (c *Cache) Try(ctx context.Context, r Resource, u *unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := metav1.CreateOptions{FieldManager: FieldManager, DryRun: []string{metav1.DryRunAll}}
	_, err := c.resource(r, u.GetNamespace()).Create(ctx, u, options)
	return err
}
