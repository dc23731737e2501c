package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

func kustomize(t *testing.T, overlay string) string {
	t.Helper()
	program, err := toolchain.Path(t.Context(), toolchain.Kustomize, os.Stderr)
	assert.Must(t, err)
	source(t, "artifacts")
	if !filepath.IsAbs(overlay) {
		overlay = filepath.Join(source(t, "kustomize"), overlay)
	}
	out, err := exec.CommandContext(t.Context(), program, "build", overlay).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestEachOverlayNamesItsProvider(t *testing.T) {
	t.Parallel()
	overlays, err := os.ReadDir(source(t, "kustomize"))
	assert.Must(t, err)
	for _, overlay := range overlays {
		if overlay.Name() == "base" || overlay.Name() == "components" {
			continue
		}
		args := parse(t, kustomize(t, overlay.Name())).deployment(t, "haldane").Spec.Template.Spec.Containers[0].Args
		provider := strings.TrimPrefix(args[len(args)-1], "-mesh-provider=")
		if _, err := registry.Lookup(provider); err != nil || !strings.HasPrefix(provider, overlay.Name()) {
			t.Errorf("overlay %s has the provider %s: %v", overlay.Name(), provider, err)
		}
	}
}

func TestKustomizeLogsAtLevelInfo(t *testing.T) {
	t.Parallel()
	args := parse(t, kustomize(t, "base")).deployment(t, "haldane").Spec.Template.Spec.Containers[0].Args
	levels := slices.DeleteFunc(args, func(arg string) bool { return !strings.Contains(arg, "log-level") })
	assert.Equal(t, "the level", levels, []string{"-log-level=info"})
}

func TestKustomizeInstalls(t *testing.T) {
	// A client-side apply copies each object into an annotation, which may hold 256 KiB.
	built := kustomize(t, "gatewayapi")
	crds, err := os.ReadDir(source(t, "artifacts/crds"))
	assert.Must(t, err)
	assert.Equal(t, "the number of CRDs", strings.Count(built, "\nkind: CustomResourceDefinition\n"), len(crds))
	kubectl(t, built, "apply", "--filename=-")
	kubectl(t, built, "apply", "--server-side", "--filename=-")
	if log := assertWorks(t, "kustomized", guardsWithoutDrift(built)); strings.Contains(log, "may not") {
		t.Errorf("the role lacks a right:\n%s", log)
	}
	assertTenantsAreConfined(t, "kustomize")
	assertGroupsTakeOnlyTrueSenders(t, "kustomize")
	assertOnlyTheBundleIsTheControllers(t)
	guardAlone := startGuardAlone(t)
	assertReached(t, guardAlone)
	assert.Must(t, guardAlone.Stop())
	assertTheComponentTurnsTheGuardOff(t)
	kubectl(t, "", "delete", "--filename", source(t, "artifacts/policies"))
	// Nothing here would finish the deletion of a namespace, and other tests need the CRDs.
	kubectl(t, "", "delete", "--namespace", namespace, "deployment/haldane", "serviceaccount/haldane",
		"clusterrolebinding/haldane", "clusterrole/haldane", "clusterrole/haldane-view", "clusterrole/haldane-edit",
		"rolebinding/haldane-election", "role/haldane-election",
		"deployment/haldane-guard", "serviceaccount/haldane-guard",
		"service/haldane-guard", "clusterrolebinding/haldane-guard", "clusterrole/haldane-guard", registration)
}

func TestKustomizeAndHelmGiveTheSameContainer(t *testing.T) {
	t.Parallel()
	base, release := parse(t, kustomize(t, "base")), render(t)
	for _, name := range []string{"haldane", guardName} {
		container := func(m manifests) corev1.Container {
			c := m.deployment(t, name).Spec.Template.Spec.Containers[0]
			c.Args, c.Env = nil, nil
			return c
		}
		assert.Equal(t, "the container of "+name, container(base), container(release))
	}
}
