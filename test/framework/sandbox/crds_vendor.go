package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// parseVendorCRDs parses CRDs and drops their descriptions, which are most of their size and validate nothing.
// The result is cached, because the race detector makes megabytes of YAML take seconds.
func parseVendorCRDs(manifests string) ([]*unstructured.Unstructured, error) {
	cache, err := toolchain.CacheDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(cache, "crds", fmt.Sprintf("%x.json", sha256.Sum256([]byte(manifests))))
	var crds []*unstructured.Unstructured
	if cached, err := os.ReadFile(path); err == nil && json.Unmarshal(cached, &crds) == nil {
		return crds, nil
	}

	if crds, err = parseManifests(manifests); err != nil {
		return nil, err
	}
	for _, crd := range crds {
		for _, version := range crdVersions(crd) {
			root, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
			dropDescriptions(root)
		}
	}
	text, err := json.Marshal(crds)
	if err != nil {
		return nil, err
	}
	// A reader that sees half of this file fails to decode it, and parses the YAML itself.
	return crds, errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, text, 0o600))
}

// dropDescriptions follows the schema's structure, so that a property called "description" stays.
func dropDescriptions(node any) {
	schema, ok := node.(map[string]any)
	if !ok {
		return
	}
	delete(schema, "description")
	dropDescriptions(schema["items"])
	dropDescriptions(schema["additionalProperties"])
	properties, _ := schema["properties"].(map[string]any)
	for _, property := range properties {
		dropDescriptions(property)
	}
}
