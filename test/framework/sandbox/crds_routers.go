package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// Kind is a kind of object and the resource that serves it.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// Global is true for a kind whose objects are in no namespace.
	Global bool
}

// EnsureCRDs installs a CRD for each kind that the cluster lacks. It is the vendor's own if that lies
// beside the checkout, as Traefik's may. Any other kind or version gets no schema.
func (s *Sandbox) EnsureCRDs(ctx context.Context, kinds []Kind) error {
	official, err := officialCRDs()
	if err != nil {
		return err
	}
	var crds []*unstructured.Unstructured
	for _, kind := range kinds {
		if _, err := s.applier.resource(kind.GroupVersionKind); err == nil {
			continue
		}
		named := func(crd *unstructured.Unstructured) bool { return crd.GetName() == kind.Resource+"."+kind.Group }
		if !slices.ContainsFunc(crds, named) {
			crd := bareCRD(kind)
			if i := slices.IndexFunc(official, named); i >= 0 {
				crd = official[i]
				unstructured.RemoveNestedField(crd.Object, "spec", "conversion") // its webhook does not run here
			}
			crds = append(crds, crd)
		}
		addVersion(crds[slices.IndexFunc(crds, named)], kind.Version)
	}
	return s.installCRDs(ctx, crds)
}

// officialCRDs returns none if the optional folder is absent.
func officialCRDs() ([]*unstructured.Unstructured, error) {
	root, err := checkout.Root()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, filepath.Dir(officialTraefikCRDs))
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || os.Getenv(MinimalCRDsEnv) != "" {
		return nil, nil
	}
	crds, err := readCRDs(os.DirFS(dir), "*.yaml", parseVendorCRDs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: set %s=1 to do without it", dir, err, MinimalCRDsEnv)
	}
	return crds, nil
}

// bareCRD has no version yet.
func bareCRD(kind Kind) *unstructured.Unstructured {
	scope := "Namespaced"
	if kind.Global {
		scope = "Cluster"
	}
	crd := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"group": kind.Group, "scope": scope, "names": map[string]any{"plural": kind.Resource, "kind": kind.Kind},
	}}}
	crd.SetGroupVersionKind(crdResource.GroupVersion().WithKind(crdKind))
	crd.SetName(kind.Resource + "." + kind.Group)
	if strings.HasSuffix(kind.Group, ".k8s.io") {
		crd.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved, for tests"})
	}
	return crd
}

// addVersion makes a CRD serve a version, with no schema if it does not define it.
func addVersion(crd *unstructured.Unstructured, name string) {
	for _, version := range crdVersions(crd) {
		if version["name"] == name {
			version["served"] = true
			return
		}
	}
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	_ = unstructured.SetNestedSlice(crd.Object, append(versions, map[string]any{ // spec is an object
		"name": name, "served": true, "storage": len(versions) == 0,
		"subresources": map[string]any{"status": map[string]any{}},
		"schema": map[string]any{
			"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true},
		},
	}), "spec", "versions")
}
