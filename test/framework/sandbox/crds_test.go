package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestTraefikCRDsComeFromTheFileIfThereIsOne(t *testing.T) {
	t.Setenv("HALDANE_CACHE", t.TempDir())
	file := filepath.Join(t.TempDir(), "traefik.yaml")
	assert.Must(t, os.WriteFile(file, fmt.Appendf(nil, schemalessCRD, "gadgets", "Gadget"), 0o600))
	for _, c := range []struct {
		path, minimal string
		want          int
	}{{file, "", 1}, {file, "1", 10}, {file + ".missing", "", 10}} {
		t.Setenv(MinimalCRDsEnv, c.minimal)
		if crds, err := traefikCRDsFrom(c.path); err != nil || len(crds) != c.want {
			t.Errorf("%+v: got %d CRDs, %v", c, len(crds), err)
		}
	}
}

func TestVendorCRDsLoseOnlyTheirDescriptions(t *testing.T) {
	t.Setenv("HALDANE_CACHE", t.TempDir())
	const crd = `
kind: CustomResourceDefinition
spec:
  versions:
  - schema:
      openAPIV3Schema: {PROSE properties: {description: {PROSE default: {description: data},
        items: {PROSE maxLength: 3}}}}
`
	want, err := parseManifests(strings.ReplaceAll(crd, "PROSE", ""))
	assert.Must(t, err)
	for _, source := range []string{"YAML", "the cache"} {
		got, err := parseVendorCRDs(strings.ReplaceAll(crd, "PROSE", "description: prose,"))
		assert.Must(t, err)
		assert.Equal(t, "the CRDs from "+source, got, want)
	}
}
