package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Fetch reads a whole object from the API server, for the bodies that the cache does not keep.
func (c *Cache) Fetch(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	u, err := c.client.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.Describe(namespace, name), err)
	}
	return u, nil
}

// Preview returns what the API server would make of an object if the field at a JSON pointer
// were replaced. Nothing is stored.
func (c *Cache) Preview(ctx context.Context, r Resource, namespace, name, pointer string, value map[string]any) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": pointer, "value": value}})
	if err != nil {
		return nil, err
	}
	return c.client.Resource(r.GroupVersionResource).Namespace(namespace).
		Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, DryRun: []string{metav1.DryRunAll}})
}
