package cli

import (
	"bytes"
	"strings"
	"testing"
)

func TestConvertExitCodesAndStreams(t *testing.T) {
	const rollout = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {
  selector: {matchLabels: {app: web}}, strategy: {canary: {steps: [{setWeight: 10}]}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}}`
	misspelt := strings.Replace(rollout, "strategy", "\"replica\\e[2J\": 3, strategy", 1)
	for _, c := range []struct {
		args, in string
		code     int
		out, err string
	}{
		{"-f -", rollout, ExitOK, "kind: Canary\n", "1 Rollout converted: 0 differences, 1 note\n"},
		{"-f -", misspelt, ExitFailed, "kind: Canary\n", `differs: Rollout/web: spec["replica\x1b[2J"]: is left out`},
		{"-f - -o json", misspelt, ExitFailed, `"level": "differs"`, "1 difference,"},
		{"-f - --controller-args=-selector-labels=tier", rollout, ExitFailed, "kind: Canary\n", "lint refuses"},
		{"-f -", strings.Replace(rollout, "10", "ten", 1), ExitError, "", "setWeight must be a whole number"},
		{"-f absent.yaml", "", ExitError, "", "cannot read absent.yaml"},
		{"", "", ExitError, "", "name what to convert"},
	} {
		var out, errs bytes.Buffer
		code := Run(t.Context(), strings.Fields("convert "+c.args),
			Streams{In: strings.NewReader(c.in), Out: &out, Err: &errs})
		if code != c.code || !strings.Contains(out.String(), c.out) || !strings.Contains(errs.String(), c.err) ||
			code == ExitError && out.Len() > 0 {
			t.Errorf(
				"convert %s exited with %d, want %d, %q and %q:\n%s%s",
				c.args,
				code,
				c.code,
				c.out,
				c.err,
				&out,
				&errs,
			)
		}
	}
}
