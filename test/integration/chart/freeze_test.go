package chart

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli"
)

func assertPlugin(t *testing.T, code int, want string, args ...string) {
	t.Helper()
	var out strings.Builder
	if got := cli.Run(t.Context(), append(args, "--kubeconfig", cluster.Kubeconfig),
		cli.Streams{Out: &out, Err: &out}); got != code || !strings.Contains(out.String(), want) {
		t.Errorf("kubectl haldane %v exits with %d, want %d and %q:\n%s", args, got, code, want, &out)
	}
}

// freezesTheCluster relies on freeze succeeding only once every Canary shows it.
func freezesTheCluster(t *testing.T) {
	t.Helper()
	assertPlugin(t, cli.ExitOK, "the cluster is frozen", "freeze", "-A")
	assertPlugin(t, cli.ExitOK, "the cluster is frozen by", "status", "first", "-n", "shop")
	assertPlugin(t, cli.ExitOK, "the cluster is still frozen", "unfreeze", "-n", "shop")
	assertPlugin(t, cli.ExitOK, "the cluster is unfrozen", "unfreeze", "-A")
}

// freezesOnlyItsNamespace is for a controller that has no right outside the namespace shop.
func freezesOnlyItsNamespace(t *testing.T) {
	t.Helper()
	assertPlugin(t, cli.ExitTimeout, "Canaries in shop do not show it", "freeze", "-A", "--timeout=3s")
	assertPlugin(t, cli.ExitOK, "the cluster is unfrozen", "unfreeze", "-A")
	assertPlugin(t, cli.ExitOK, "namespace shop is frozen", "freeze", "-n", "shop")
	assertPlugin(t, cli.ExitOK, "namespace shop is unfrozen", "unfreeze", "-n", "shop")
}
