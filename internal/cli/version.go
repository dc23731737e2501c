package cli

import (
	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/version"
)

func newVersion(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs,
		Example: "  kubectl haldane version -o json",
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		var build struct {
			Version string `json:"version"`
			Commit  string `json:"commit"`
		}
		build.Version, build.Commit = version.Get()
		return e.print(build, func() { e.printf("kubectl-haldane %s (%s)\n", build.Version, build.Commit) })
	}
	return cmd
}
