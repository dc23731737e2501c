package scaffold

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/lint"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/golden"
)

const neighbours = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop},
  spec: {selector: {matchLabels: {app: web}}, template: {}}}
---
{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: standard},
  spec: {analysis: {stepWeight: 10, metrics: [{name: request-success-rate, thresholdRange: {min: 99}}]}}}`

func draft(t *testing.T, provider, steps string, asked Analysis) (_ Draft, err error) {
	t.Helper()
	if asked.Steps, err = ParseSteps(strings.Fields(steps)); err != nil {
		return Draft{}, err
	}
	c := &v1beta1.Canary{Spec: v1beta1.CanarySpec{
		Provider: provider, Service: &v1beta1.CanaryService{Port: 80},
		TargetRef: v1beta1.LocalObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"},
	}}
	c.Namespace, c.Name = "shop", "web"
	c.SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind("Canary"))
	d := &drafter{
		Options: Options{Analysis: asked},
		Draft:   Draft{Canary: c, Reasons: map[string]string{}},
		spec:    &c.Spec,
	}
	err = d.chooseAnalysis(t.Context())
	return d.Draft, err
}

func TestDraftsWithAPolicyOrStepsPassLint(t *testing.T) {
	controllers, err := discover.Assume(nil)
	assert.Must(t, err)
	var all []string
	for _, test := range []struct {
		steps string
		asked Analysis
	}{
		{"", Analysis{Policy: "standard"}},
		{"", Analysis{Policy: "standard", Watch: "1h"}},
		{"5:2m:approve 50%:20m 25", Analysis{Watch: "30m", RollbackWindow: 2}},
	} {
		d, err := draft(t, "traefik", test.steps, test.asked)
		assert.Must(t, err)
		files := &manifest.Set{}
		assert.Must(t, files.Parse("app.yaml", []byte(d.YAML()+"---\n"+neighbours)))
		report, err := lint.Run(t.Context(), files, lint.Options{Settings: controllers.For("").Settings})
		assert.Must(t, err)
		assert.Equal(t, "the findings", report.Findings, []lint.Finding{})
		all = append(all, d.YAML())
	}
	golden.Assert(t, "testdata/drafts.golden", strings.Join(all, "---\n"))
}

func TestAWrongFlagIsNamed(t *testing.T) {
	for _, test := range []struct {
		provider, steps string
		asked           Analysis
		want            string
	}{
		{"traefik", "101", Analysis{}, "is no step"},
		{"traefik", "5:soon", Analysis{}, "is no step"},
		{"traefik", "5:-1m", Analysis{}, "--steps"},
		{"kubernetes", "5", Analysis{}, "moves no traffic"},
		{"traefik", "", Analysis{Watch: "long"}, "--watch"},
		{"traefik", "", Analysis{RollbackWindow: 99}, "--rollback-window"},
	} {
		if _, err := draft(t, test.provider, test.steps, test.asked); err == nil ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gave %v", test, err)
		}
	}
}
