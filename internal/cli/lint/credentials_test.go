package lint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func withAnalysis(t *testing.T, fields string, more ...string) *manifest.Set {
	t.Helper()
	files := &manifest.Set{}
	documents := slices.Concat(more, []string{
		strings.Replace(canary, "threshold: 1", "threshold: 1, "+fields, 1), fmt.Sprintf(deployment, ""),
	})
	assert.Must(t, files.Parse("app.yaml", []byte(strings.Join(documents, "\n---\n"))))
	return files
}

func TestACredentialInAHooksURLIsFoundAndNotRepeated(t *testing.T) {
	for url, want := range map[string]bool{
		"http://tester.test/gate/check?app=web&monkey=1": false,
		"https://me:hush@ci.test/":                       true,
		"https://ci.test/build?job=a&private_token=hush": true,
		"https://hooks.slack.com/services/T/B/hush":      true,
	} {
		got := findings(t, withAnalysis(t, fmt.Sprintf("webhooks: [{name: a, url: %q}]", url)))
		if strings.Contains(got, "warning CredentialInCanary") != want || strings.Contains(got, "hush") {
			t.Errorf("%s gave:\n%s", url, got)
		}
	}
}

func TestAnotherNamespacesProviderIsAFaultOnlyIfTheControllerIsElsewhere(t *testing.T) {
	files := withAnalysis(t, "alerts: [{name: a, providerRef: {name: chat, namespace: ops}}]",
		`{apiVersion: flagger.app/v1beta1, kind: AlertProvider, metadata: {name: chat, namespace: ops}, spec: {type: `+
			`slack, address: "https://chat.test"}}`)
	for namespace, want := range map[string]Severity{"": Note, "haldane-system": Warning, "ops": ""} {
		controllers, err := discover.Assume([]string{"-controller-namespace=" + namespace})
		assert.Must(t, err)
		report, err := Run(t.Context(), files, Options{Settings: controllers.For("").Settings, Namespace: "shop"})
		assert.Must(t, err)
		var got Severity
		for _, f := range report.Findings {
			if f.Rule == "NotShared" &&
				strings.Contains(f.Fix, "kubectl -n ops label alertprovider chat haldane.dev/shared=true") {
				got = f.Severity
			}
		}
		if got != want {
			t.Errorf("with the controller in %q, got %q, want %q", namespace, got, want)
		}
	}
}
