package cli

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestWrongUsageExitsWithTwoAndSaysWhy(t *testing.T) {
	for line, want := range map[string]string{
		"stauts web":                       "status",
		"status":                           "name one Canary",
		"status group/":                    "one CanaryGroup as group/NAME",
		"wait group/a group/b":             "one CanaryGroup as group/NAME",
		"pause group/shop":                 "pause takes a Canary, so name a member",
		"promote canarygroup shop --full":  "promote takes a Canary",
		"plan web canarygroup/shop":        "plan takes a Canary",
		"doctor group/shop":                "doctor takes a Canary",
		"backtest group/shop":              "backtest takes a Canary",
		"list -o wide":                     "use json or yaml",
		"promote web --full --config-only": "none of the others can be",
		"list --kubeconfig /no/such/file":  "reading the kubeconfig",
	} {
		var out, errOut strings.Builder
		if code := Run(t.Context(), strings.Fields(line), Streams{Out: &out, Err: &errOut}); code != ExitError ||
			out.Len() > 0 || !strings.Contains(errOut.String(), want) {
			t.Errorf("%s exits with %d and prints %q and %q, want only an error with %q", line, code, &out,
				&errOut, want)
		}
	}
}

func TestEverySubcommandHasAnExample(t *testing.T) {
	for _, cmd := range newRoot(newEnv(Streams{})).Commands() {
		if !strings.Contains(cmd.Example, "kubectl haldane "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}

func TestVersionNeedsNoCluster(t *testing.T) {
	var out strings.Builder
	if code := Run(t.Context(), []string{"version", "-o", "yaml", "--kubeconfig", "/no/such/file"},
		Streams{Out: &out, Err: &out}); code != ExitOK || !strings.Contains(out.String(), "version: ") {
		t.Errorf("it exits with %d and prints %q", code, &out)
	}
}

func TestAStatusShowsChecksAndScalersAndCannotControlTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\r\nb"
	text := newEnv(Streams{}).describeRelease(view.Release{
		Summary: view.Summary{Message: hostile, Problems: []v1beta1.Problem{{Reason: hostile, Message: hostile}}},
		Primary: view.Side{
			Images: []string{hostile}, Scaler: &view.Scaler{Kind: "ScaledObject", Min: 2, Max: 9, Paused: true},
		},
		Checks: []v1beta1.CheckStatus{
			{Name: "success", Result: v1beta1.CheckFail, Value: new(97.5), Min: new(99.0), Unit: "%", Message: hostile},
		},
	})
	if strings.ContainsAny(text, "\x1b\r") || strings.Contains(text, "\nb") {
		t.Errorf("control characters are in %q", text)
	}
	for _, want := range []string{"ScaledObject 2-9 paused", "success Fail 97.5% >= 99%"} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
