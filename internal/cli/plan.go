package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/plan"
)

func newPlan(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [CANARY...]",
		Short: "Show what Haldane would create or change",
		Long: `Show what Haldane would create or change, with each scaler query before and after. It only reads.
Where Flagger still runs, this is what a takeover would do. With no name, it plans the Canaries in
the files, or else those of the namespace. It exits with 1 if a problem would block releases.`,
		Example: `  kubectl haldane plan -A
  kubectl haldane plan web
  kubectl haldane plan -f canary.yaml --objects`,
		ValidArgsFunction: e.completeCanary,
	}
	output, flags := bindOutput(cmd), bindControllerArgs(cmd, liveUsage)
	files := bindFiles(cmd, "A `file`, a folder or - with manifests to take as applied. May be repeated")
	objects := cmd.Flags().Bool("objects", false, "Print each new object whole")
	e.bindAllNamespaces(cmd, "Plan the Canaries of all namespaces")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if e.allNamespaces && len(names)+len(*files) > 0 {
			return errors.New("-A plans every Canary in the cluster: give no name or file with it")
		}
		set, err := untilDone(cmd.Context(), func() (*manifest.Set, error) { return manifest.Read(*files, e.In) })
		if err != nil {
			return err
		}
		for _, passed := range set.PassedOver {
			e.notef("warning: %s\n", plain(passed.Error()))
		}
		c, controllers, err := e.connectTo(cmd.Context(), flags)
		if err != nil {
			return err
		}
		options := plan.Options{Cluster: c.dynamic, Controllers: controllers}
		if len(*files) > 0 {
			if options.Canaries, err = options.AddFiles(cmd.Context(), set, c.namespace); err != nil {
				return err
			}
		}
		if err := choosePlans(cmd.Context(), c, &options, names); err != nil {
			return err
		}
		report := plan.Make(cmd.Context(), options)
		if err := e.print(output, report, func() { e.printPlans(report, *objects) }); err != nil {
			return err
		}
		return outcomeOfPlans(report)
	}
	return cmd
}

func choosePlans(ctx context.Context, c *cluster, options *plan.Options, names []string) (err error) {
	if len(names) > 0 {
		options.Canaries = nil
	}
	for _, name := range names {
		options.Canaries = append(options.Canaries, types.NamespacedName{Namespace: c.namespace, Name: bareName(name)})
	}
	if len(options.Canaries) == 0 {
		options.Canaries, err = dryrun.Canaries(ctx, c.dynamic, c.namespace)
	}
	return err
}

func outcomeOfPlans(report plan.Report) error {
	has := func(action plan.Action) bool {
		return slices.ContainsFunc(report.Canaries, func(p plan.Plan) bool { return p.Action == action })
	}
	switch {
	case has(plan.Unknown):
		return exitf(ExitError, "")
	case has(plan.Blocked):
		return exitf(ExitFailed, "")
	default:
		return nil
	}
}
