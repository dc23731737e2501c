package release

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/cli"
)

// pluginResult is how a run of `kubectl haldane` ended.
type pluginResult struct {
	code        int
	out, errOut string
}

// plugin runs `kubectl haldane` in this process, as an administrator, in the app's namespace.
// It may be called from any goroutine.
func (a *app) plugin(args ...string) pluginResult {
	ctx, cancel := context.WithTimeout(a.t.Context(), waitLimit)
	defer cancel()
	var out, errOut bytes.Buffer
	args = slices.Concat(args[:1], []string{"--kubeconfig", a.Kubeconfig, "-n", a.namespace}, args[1:])
	code := cli.Run(ctx, args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &errOut})
	return pluginResult{code, out.String(), errOut.String()}
}

// pluginExits fails the test unless the plugin exits with code. It returns both outputs.
func (a *app) pluginExits(code int, args ...string) string {
	a.t.Helper()
	result := a.plugin(args...)
	if result.code != code {
		a.t.Fatalf("kubectl haldane %s exited with %d, want %d:\n%s%s", strings.Join(args, " "), result.code, code,
			result.out, result.errOut)
	}
	return result.out + result.errOut
}

// pluginJSON decodes what a successful run prints under -o json.
func pluginJSON[T any](a *app, args ...string) (value T) {
	a.t.Helper()
	result := a.plugin(append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.out), &value); err != nil || result.code != cli.ExitOK {
		a.t.Fatalf("kubectl haldane %s exited with %d (%v):\n%s%s", strings.Join(args, " "), result.code, err,
			result.out, result.errOut)
	}
	return value
}
