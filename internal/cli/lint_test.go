package cli

import (
	"bytes"
	"strings"
	"testing"
)

func TestLintExitCodesAndFormats(t *testing.T) {
	const blind = `# Source: web/templates/canary.yaml
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, spec: {provider: traefik, service: {port: 80},
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, ` +
		`analysis: {interval: 1m, threshold: 1, stepWeight: 10}}}`
	for _, c := range []struct {
		args, in string
		code     int
		want     string
	}{
		{"-f -", blind, ExitOK, "<stdin>:3: warning: Canary/web: no metric or webhook judges"},
		{"-f - --strict", blind, ExitFailed, "from: web/templates/canary.yaml\n    fix: add a metric"},
		{"-f - --strict --ignore NoChecks -n shop", blind, ExitOK, "Deployment shop/web is not in these files"},
		{"-f - -o json", strings.Replace(blind, "80", "eighty", 1), ExitFailed, `"line": 2`},
		{"-f - -o yaml", "a: [", ExitFailed, "rule: Syntax"},
		{"-f - --controller-args=-mesh-provider=envoy", strings.Replace(blind, "provider: traefik,", "", 1), ExitFailed,
			`provider "envoy" is unknown`},
		{"-f - --controller-args=-no-such-flag", blind, ExitError, "--controller-args: flag provided but not defined"},
		{"-f absent.yaml", "", ExitError, "cannot read absent.yaml"},
		{"", "", ExitError, "name what to check"},
	} {
		var out bytes.Buffer
		code := Run(t.Context(), strings.Fields("lint "+c.args),
			Streams{In: strings.NewReader(c.in), Out: &out, Err: &out})
		if code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("lint %s exited with %d, want %d and %q:\n%s", c.args, code, c.code, c.want, &out)
		}
	}
}
