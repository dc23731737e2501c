// Package cli is the kubectl plugin, `kubectl haldane`. This package parses arguments and prints, and the packages
// below it do the work. To add a subcommand, write one file and name it in newRoot.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/resource/command"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs the plugin as a process, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running a program of this name, which can be a link to this one.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return Run(ctx, args, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

// Run runs one command line, and returns its exit code. Any number may run at once.
func Run(ctx context.Context, args []string, streams Streams) int {
	e := newEnv(streams)
	root := newRoot(e)
	root.SetArgs(append([]string{}, args...)) // nil would mean the process's own
	return e.exit(root.ExecuteContext(ctx))
}

func newRoot(e *env) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-haldane",
		Short: "See and steer Haldane's releases",
		Example: `  kubectl haldane list -A
  kubectl haldane status web --watch
  kubectl apply -f web.yaml && kubectl haldane wait web`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl haldane"},
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetIn(e.In)
	root.SetOut(e.Out)
	root.SetErr(e.Err)
	e.bindFlags(root)
	addGroup := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
		}
		root.AddCommand(commands...)
	}
	addGroup("see", "See releases:", newList(e), newStatus(e), newHistory(e), newWait(e), newDashboard(e))
	addGroup("control", "Steer releases:",
		append(newPlainCommands(e), newPromote(e), newUndo(e), newFreeze(e), newUnfreeze(e))...)
	addGroup("set-up", "Set up and check:",
		newInit(e), newConvert(e), newLint(e), newPlan(e), newDoctor(e), newBacktest(e))
	root.AddCommand(newVersion(e))
	for _, cmd := range root.Commands() {
		if cmd.Name() != "dashboard" { // which has no result to print
			e.bindOutput(cmd)
		}
	}
	return root
}

// The exit codes.
const (
	ExitOK = 0
	// ExitFailed is for a negative result: a rollback, a refused command, or a finding of lint or doctor.
	ExitFailed = 1
	// ExitError is for getting no result: wrong usage, no connection, a missing object or right.
	ExitError = 2
	// ExitTimeout is for running out of time.
	ExitTimeout = 3
	// ExitSuperseded is for a revision that another replaced before it had a verdict.
	ExitSuperseded = 4
	// ExitInconclusive is for a watch that is over with no result.
	ExitInconclusive = 5
)

func codeFor(failed bool) int {
	if failed {
		return ExitFailed
	}
	return ExitOK
}

// exitError gives an error an exit code other than ExitError. One with no text prints nothing.
type exitError struct {
	code int
	text string
}

func (e exitError) Error() string { return e.text }

// exitf returns an error that ends the program with a code.
func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Sprintf(format, args...)}
}

// exit prints an error, and returns its code.
func (e *env) exit(err error) int {
	if err == nil {
		return ExitOK
	}
	if err.Error() != "" {
		e.errorf("error: %s\n", stripControl(err.Error()))
	}
	switch coded, hasCode := errors.AsType[exitError](err); {
	case hasCode:
		return coded.code
	case errors.As(err, new(*command.RefusedError)):
		return ExitFailed
	case errors.Is(err, context.DeadlineExceeded):
		return ExitTimeout
	default:
		return ExitError
	}
}
