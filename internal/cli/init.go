package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/cli/scaffold"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
)

func newInit(e *env) *cobra.Command {
	var options scaffold.Options
	cmd := &cobra.Command{
		Use:   "init DEPLOYMENT",
		Short: "Print a Canary for a live app",
		Long: `Print a Canary for a live app, with the port, scaler and router that it has now. Nothing is applied.
Comments say where each value came from, and what is left to do. With -o, the latter goes to the standard error.`,
		Example: `  kubectl haldane init web > canary.yaml
  kubectl haldane init web | kubectl haldane plan -f -
  kubectl haldane init web --policy standard
  kubectl haldane init web --steps 5:2m:approve,50:20m --watch 30m --rollback-window 2
  kubectl haldane init daemonset/agent --provider kubernetes --port 9100`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one workload, as web or daemonset/agent")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	e.bindControllerArgs(cmd, addToDeploymentUsage)
	cmd.Flags().StringVar(&options.Provider, "provider", "", "The router to use, in place of the one that is found")
	cmd.Flags().Int32Var(&options.Port, "port", 0,
		"The port on which clients call the app, in place of the one that is found")
	cmd.Flags().StringVar(&options.Policy, "policy", "", "The CanaryPolicy to take the analysis from")
	steps := cmd.Flags().StringSlice("steps", nil, "The steps of a release, each as `WEIGHT[:DURATION][:approve]`")
	cmd.Flags().StringVar(&options.Watch, "watch", "", "The `duration` for which to judge production after a promotion")
	cmd.Flags().Int32Var(&options.RollbackWindow, "rollback-window", 0,
		"How many earlier `revisions` a revert can go back to with no analysis")
	completeFlag(cmd, "provider", registry.Providers()...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Port < 0 || options.Port > 65535 {
			return errors.New("--port must be from 1 to 65535")
		}
		var err error
		if options.Steps, err = scaffold.ParseSteps(*steps); err != nil {
			return err
		}
		c, err := e.connectAndDiscover(cmd.Context())
		if err != nil {
			return err
		}
		options.Cluster, options.Namespace, options.Target = c.dynamic, c.namespace, args[0]
		options.Settings = c.controllers.For(c.namespace).Settings
		draft, err := scaffold.Generate(cmd.Context(), options)
		if err != nil {
			return err
		}
		if e.output != "" { // the text has them as comments
			for _, todo := range draft.Todo {
				e.errorf("To do: %s\n", oneLine(todo))
			}
		}
		return e.print(draft.Canary, func() { e.printf("%s", draft.YAML()) })
	}
	return cmd
}
