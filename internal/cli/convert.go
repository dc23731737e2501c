package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/cli/convert"
	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
)

func newConvert(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert -f FILE|FOLDER|-",
		Short: "Turn Argo Rollouts into Deployments and Canaries",
		Long: `Turn Argo Rollouts into Deployments, Canaries and MetricTemplates, with no cluster. Give it their
AnalysisTemplates, Services, routes and scalers too. It prints the manifests that take the place of all of them.
What cannot be carried over is named on the standard error, and it then exits with 1.`,
		Example: `  kubectl haldane convert -f deploy/ > haldane.yaml
  helm template web ./chart | kubectl haldane convert -f -`,
	}
	e.bindControllerArgs(cmd, "where they are not the defaults")
	files := bindFiles(cmd, "A `file`, a folder to search, or - for the standard input. May be repeated")
	noCanaries := cmd.Flags().Bool("no-canaries", false, "Leave out the Canaries, to move a live app in two applies")
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		paths := slices.Concat(*files, more)
		if len(paths) == 0 {
			return errors.New("name what to convert: -f FILE, -f FOLDER, or -f - for the standard input")
		}
		controllers, err := discover.Assume(e.controllerFlags())
		if err != nil {
			return err
		}
		result, err := untilDone(cmd.Context(), func() (convert.Result, error) {
			set, err := manifest.Read(paths, e.In)
			if err != nil {
				return convert.Result{}, err
			}
			return convert.Run(cmd.Context(), set, convert.Options{
				Settings: controllers.For(
					"",
				).Settings,
				Namespace:  e.overrides.Context.Namespace,
				NoCanaries: *noCanaries,
			})
		})
		if err != nil {
			return err
		}
		e.printDifferences(result)
		return e.printAndExit(codeFor(result.Differences() > 0), result, func() { e.printf("%s", result.YAML()) })
	}
	return cmd
}

func (e *env) printDifferences(result convert.Result) {
	for _, f := range result.Findings {
		for line := range strings.Lines(f.String()) {
			e.errorf("%s\n", oneLine(strings.TrimSuffix(line, "\n")))
		}
	}
	e.errorf("%s converted: %s, %s\n", plural(result.Rollouts, "Rollout", "Rollouts"),
		plural(result.Differences(), "difference", "differences"),
		plural(len(result.Findings)-result.Differences(), "note", "notes"))
}
