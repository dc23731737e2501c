package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// MinimalCRDsEnv names the variable that, when not empty, makes the sandbox ignore Traefik's official CRDs.
const MinimalCRDsEnv = "HALDANE_MINIMAL_CRDS"

// officialTraefikCRDs is optional, and relative to the checkout.
const officialTraefikCRDs = "../shared/crds/traefik.yaml"

// traefikCRDs returns the official CRDs if they lie beside the checkout, and otherwise ones with no schema.
func traefikCRDs() ([]*unstructured.Unstructured, error) {
	root, err := checkout.Root()
	if err != nil {
		return nil, err
	}
	return traefikCRDsFrom(filepath.Join(root, officialTraefikCRDs))
}

func traefikCRDsFrom(path string) ([]*unstructured.Unstructured, error) {
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || os.Getenv(MinimalCRDsEnv) != "":
		return parseManifests(minimalTraefikCRDs())
	case err != nil:
		return nil, fmt.Errorf("%w: set %s=1 to do without it", err, MinimalCRDsEnv)
	}
	return parseVendorCRDs(string(text))
}

// minimalTraefikCRDs covers every kind that Traefik watches, since it routes nothing until it has listed them all.
func minimalTraefikCRDs() string {
	var manifests strings.Builder
	for _, kind := range []string{
		"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
		"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService",
	} {
		fmt.Fprintf(&manifests, schemalessCRD, strings.ToLower(kind)+"s", kind)
	}
	return manifests.String()
}

const schemalessCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.traefik.io}
spec:
  group: traefik.io
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`
