package lint

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

// FuzzRun also has the controller observe the annotations that it stores on a user's objects.
func FuzzRun(f *testing.F) {
	defaults, err := discover.Assume(nil)
	assert.Must(f, err)
	seeds := []string{
		canary + "\n---\n" + fmt.Sprintf(deployment, "replicas: 1,"),
		canary + `
---
{apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {app: web}}, template: {}}, metadata: {name: web,
  annotations: {haldane.dev/record: '{"promoted":"a","replicas":2,"uid":"u"}', haldane.dev/wrote: a/b}}}
---
{apiVersion: v1, kind: Service, spec: {selector: {app: web}, ports: [{port: 80}]}, metadata: {name: web,
  annotations: {haldane.dev/original: '{"canary":"web","values":{"selector":{"app":"web"}}}'}}}`,
	}
	fuzz.Text(f, 30, seeds, func(t *testing.T, text string) {
		files, untouched := &manifest.Set{}, &manifest.Set{}
		if files.Parse("in.yaml", []byte(text)) != nil {
			return
		}
		report, err := Run(t.Context(), files, Options{Settings: defaults.For("").Settings})
		if err != nil && len(text) < 1024 {
			t.Errorf("a short file is refused: %v", err)
		}
		for _, finding := range report.Findings {
			if finding.Message == "" || finding.Rule == "" || finding.File != "" && finding.Line < 1 {
				t.Errorf("a finding is incomplete: %+v", finding)
			}
		}
		add(t, untouched, "in.yaml", text)
		for i, d := range files.Documents {
			if fmt.Sprint(d.Object) != fmt.Sprint(untouched.Documents[i].Object) {
				t.Errorf("a document became %v", d.Object)
			}
		}
	})
}
