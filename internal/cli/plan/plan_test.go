package plan

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// The examples cover the routers, so this shows that a dry run can make each of their writes.
func TestEveryExampleIsPlannedToTheEndOfInitialization(t *testing.T) {
	folders, _ := filepath.Glob(checkout.Path(t, "artifacts/examples/*"))
	controllers, err := discover.Assume([]string{"-job-hooks=all"})
	if err != nil || len(folders) == 0 {
		t.Fatal(folders, err)
	}
	for _, folder := range folders {
		files, err := manifest.Read([]string{folder}, nil)
		assert.Must(t, err)
		options := Options{Controllers: controllers}
		if options.Canaries, err = options.AddFiles(t.Context(), files, "default"); err != nil {
			t.Fatal(err)
		}
		for _, p := range Make(t.Context(), options).Canaries {
			needsALiveService := p.Action == Blocked && strings.Contains(p.Message, "Knative")
			if !needsALiveService && (p.Action != Initialize || p.Phase != v1beta1.PhaseInitialized || p.RestartsPods) {
				t.Errorf("%s: %s, and left %s: %s%s", folder, p.Action, p.Phase, p.Message, p.Error)
			}
		}
	}
}
