package lint

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const (
	policy = `{apiVersion: haldane.dev/v1alpha1, kind: CanaryPolicy, metadata: {name: standard},
  spec: {analysis: {stepWeight: 10, metrics: [{name: request-success-rate, thresholdRange: {min: %s}}]}}}`
	canaryOfPolicy = `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, spec: {provider: traefik,
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, service: {port: 80},
  policyRef: {name: standard}}}`
)

func TestAPolicyIsTakenFromTheFilesAndThenFromTheCluster(t *testing.T) {
	controllers, err := discover.Assume(nil)
	assert.Must(t, err)
	live := &manifest.Set{}
	add(t, live, "live", fmt.Sprintf(policy, "0.5"))
	loose := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*live.Documents[0].Unstructured}}
	for name, test := range map[string]struct {
		file    string
		cluster *unstructured.UnstructuredList
		want    string
	}{
		"in the files":   {fmt.Sprintf(policy, "99"), nil, ""},
		"in both":        {fmt.Sprintf(policy, "99"), loose, ""},
		"in the cluster": {"", loose, "canary.yaml:3 warning LooseBound"},
		"in neither":     {"", &unstructured.UnstructuredList{}, "canary.yaml:3 warning NotInFiles"},
		"not looked for": {"", nil, "canary.yaml:3 note NotInFiles"},
	} {
		files := &manifest.Set{}
		add(t, files, "canary.yaml", canaryOfPolicy+"\n---\n"+fmt.Sprintf(deployment, "")+"\n---\n"+test.file)
		report, err := Run(t.Context(), files,
			Options{Settings: controllers.For("").Settings, ClusterPolicies: test.cluster})
		assert.Must(t, err)
		var got []string
		for _, f := range report.Findings {
			got = append(got, fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Severity, f.Rule))
		}
		assert.Equal(t, "the findings for a policy "+name, strings.Join(got, ", "), test.want)
	}
}

func TestAPolicyIsCheckedWithNoCanary(t *testing.T) {
	files := &manifest.Set{}
	add(t, files, "policy.yaml", fmt.Sprintf(policy, "0.99"))
	if got := findings(t, files); !strings.HasPrefix(got, "policy.yaml:2 warning LooseBound CanaryPolicy/standard") {
		t.Errorf("got:\n%s", got)
	}
}
