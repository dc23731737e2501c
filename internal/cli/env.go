package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
)

// env is what every subcommand is given: its streams, and kubectl's flags.
type env struct {
	Streams
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// allNamespaces is set by the -A of the subcommands that have it.
	allNamespaces bool
	// output is the value of -o, and controllerArgs that of --controller-args, likewise.
	output         format
	controllerArgs []string
}

func newEnv(streams Streams) *env {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // a plugin has no business moving the user's files
	return &env{Streams: streams, rules: rules}
}

// bindFlags takes kubectl's flags from client-go. cli-runtime has the same, and would link Kustomize too.
func (e *env) bindFlags(root *cobra.Command) {
	flags, names := root.PersistentFlags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags.StringVar(&e.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "",
		"Path to the kubeconfig file to use")
	clientcmd.BindOverrideFlags(&e.overrides, flags, names)
}

// bindAllNamespaces gives a subcommand -A, under which the namespace of its cluster is empty.
func (e *env) bindAllNamespaces(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVarP(&e.allNamespaces, "all-namespaces", "A", false, usage)
}

// oneCanary is the Args of a subcommand that takes the name of a Canary.
func oneCanary(cmd *cobra.Command, args []string) error {
	if _, isGroup := groupIn(args...); isGroup {
		return notForGroups(cmd)
	}
	if len(args) != 1 {
		return fmt.Errorf("name one Canary: %s", cmd.UseLine())
	}
	return nil
}

func (e *env) bindControllerArgs(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&e.controllerArgs, "controller-args", nil,
		"The controller's `flags`, separated by spaces, "+usage)
}

// addToDeploymentUsage ends the usage of --controller-args for a subcommand that can read the Deployment.
const addToDeploymentUsage = "to add to those of its Deployment"

func (e *env) controllerFlags() []string { return strings.Fields(strings.Join(e.controllerArgs, " ")) }

// bindFiles gives a subcommand -f.
func bindFiles(cmd *cobra.Command, usage string) *[]string {
	files := cmd.Flags().StringArrayP("filename", "f", nil, usage)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // the flag exists
	return files
}

// untilDone gives up on work when ctx ends. Otherwise a read from a silent pipe would outlast Ctrl-C.
func untilDone[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// poll calls done at once, and then after each pause, until it returns true or an error, or ctx ends.
func poll(ctx context.Context, pause time.Duration, done wait.ConditionWithContextFunc) error {
	return wait.Backoff{Duration: pause}.DelayFunc().Until(ctx, true, true, done)
}

// withOptionalTimeout limits a context, unless the limit is 0.
func withOptionalTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
