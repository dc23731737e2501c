package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/internal/cli/dashboard"
)

func newDashboard(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Serve a live page of the Canaries, on this machine only", Args: cobra.NoArgs,
		Long: `Serve a live page of the Canaries, with buttons for the commands, until interrupted.

It listens on 127.0.0.1, and acts with your kubeconfig. The address that it prints holds a key:
whoever has that, and can reach the port, can do what the page can.

It shows every namespace, unless -n names one or you may list only that of your context.`,
		Example: `  kubectl haldane dashboard
  kubectl haldane dashboard -n shop -l team=checkout --read-only
  kubectl haldane dashboard --port 3100`,
	}
	var options dashboard.Options
	e.bindAllNamespaces(cmd, "Show every namespace, or fail")
	cmd.Flags().StringVarP(&options.Selector, "selector", "l", "", "Show only the Canaries with these labels")
	cmd.Flags().Uint16Var(&options.Port, "port", 0, "The port to listen on; 0 is any that is free")
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "Refuse to send commands")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, _ []string) error {
		options.Config, options.Context = c.config, cmp.Or(e.contextName(), c.config.Host)
		if e.overrides.Context.Namespace != "" {
			options.Namespace = c.namespace
		}
		server, err := dashboard.Listen(ctx, options)
		if apierrors.IsForbidden(err) && options.Namespace != c.namespace {
			e.errorf("You may not list the Canaries of every namespace: trying %s. Name another with -n.\n",
				oneLine(c.namespace))
			options.Namespace = c.namespace
			server, err = dashboard.Listen(ctx, options)
		}
		if err != nil {
			return err
		}
		e.errorf("Open this address, and keep it to yourself. Ctrl-C stops the dashboard.\n")
		e.printf("%s\n", server.URL())
		return server.Serve(ctx)
	})
	return cmd
}

// contextName returns the name of the kubeconfig's context, or "" if flags lead to another cluster.
func (e *env) contextName() string {
	config, err := e.rules.Load()
	if err != nil || e.overrides.ClusterInfo.Server != "" || e.overrides.Context.Cluster != "" {
		return ""
	}
	return cmp.Or(e.overrides.CurrentContext, config.CurrentContext)
}
