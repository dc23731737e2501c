package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/cli/discover"
)

// controllerArgs is the value of --controller-args.
type controllerArgs []string

func bindControllerArgs(cmd *cobra.Command, usage string) *controllerArgs {
	args := new(controllerArgs)
	cmd.Flags().StringArrayVar((*[]string)(args), "controller-args", nil, "The controller's `flags`, separated by spaces, "+usage)
	return args
}

// liveUsage ends the usage of --controller-args for a subcommand that can read the Deployment.
const liveUsage = "to add to those of its Deployment"

func (a *controllerArgs) split() []string { return strings.Fields(strings.Join(*a, " ")) }

// connectTo also finds the controllers.
func (e *env) connectTo(ctx context.Context, args *controllerArgs) (*cluster, discover.Set, error) {
	c, err := e.connect()
	if err != nil {
		return nil, discover.Set{}, err
	}
	controllers, err := discover.Find(ctx, c.kube, args.split())
	return c, controllers, err
}

// bindFiles gives a subcommand -f.
func bindFiles(cmd *cobra.Command, usage string) *[]string {
	files := cmd.Flags().StringArrayP("filename", "f", nil, usage)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // the flag exists
	return files
}

// untilDone gives up on work when ctx ends. Otherwise a read from a silent pipe would outlast Ctrl-C.
func untilDone[T any](ctx context.Context, work func() (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := work()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// bareName takes a Canary's name as kubectl prints it, such as canary/web.
func bareName(name string) string {
	if kind, bare, ok := strings.Cut(name, "/"); ok && strings.HasPrefix(strings.ToLower(kind), "canar") {
		return bare
	}
	return name
}

// counted writes a number with its noun.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
