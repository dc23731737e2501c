package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-cd/haldane/internal/cli/view"
)

// pollInterval is how often a command that follows a release looks again.
const pollInterval = 500 * time.Millisecond

func newStatus(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status NAME|group/NAME",
		Short: "Show a release: its steps, traffic, pods and checks, and what it waits for",
		Args:  canaryOrGroup, ValidArgsFunction: e.completeCanaryOrGroup,
		Example: `  kubectl haldane status web
  kubectl haldane status web --watch
  kubectl haldane status web -o json | jq .weight
  kubectl haldane status group/shop`,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "Show each change, until interrupted")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, args []string) error {
		read := func() (status, error) { return e.canaryStatus(ctx, c, args[0]) }
		if name, isGroup := groupIn(args...); isGroup {
			read = func() (status, error) { return e.groupStatus(ctx, c, name) }
		}
		first, err := read()
		if err != nil {
			return err
		}
		if *watch {
			return e.watchStatus(ctx, first, read)
		}
		return e.printStatus(first)
	})
	return cmd
}

// status is one look at a Canary or a group.
type status struct {
	// value is what -o prints, and steady is the same without its countdowns.
	value, steady any
	text          string
}

func (e *env) canaryStatus(ctx context.Context, c *cluster, name string) (status, error) {
	canary, err := c.canary(ctx, name)
	if err != nil {
		return status{}, err
	}
	release := view.Load(ctx, c.dynamic, canary, time.Now())
	steady := release
	steady.SecondsLeft, steady.WatchSecondsLeft = 0, 0
	return status{value: release, steady: steady, text: e.describeRelease(release)}, nil
}

// watchStatus prints a status until ctx ends. It redraws a terminal. Anything else gets one document for each change
// other than the countdown.
func (e *env) watchStatus(ctx context.Context, latest status, read func() (status, error)) error {
	redraw, transient := e.output == "" && isTerminal(e.Out), transientErrors{env: e}
	for shown := (status{}); ; {
		if redraw && shown.text != latest.text || !equality.Semantic.DeepEqual(shown.steady, latest.steady) {
			if redraw {
				e.printf("\x1b[H\x1b[2J")
			} else if shown.value != nil && e.output != formatJSON {
				e.printf("---\n")
			}
			if err := e.printStatus(latest); err != nil {
				return err
			}
			shown = latest
		}
		select {
		case <-ctx.Done():
			return nil // an interrupt is how a watch ends
		case <-time.After(2 * pollInterval):
		}
		switch next, err := read(); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // likewise
		case err == nil:
			latest = next
		case !transient.tolerate(err):
			return err
		}
	}
}

func (e *env) printStatus(s status) error { return e.print(s.value, func() { e.printf("%s", s.text) }) }

// transientErrors lets a command that follows a release outlast a restart of the API server.
type transientErrors struct {
	*env
	last string
}

// tolerate prints a warning, once for each new error, and returns true, unless trying again cannot help.
func (t *transientErrors) tolerate(err error) bool {
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) ||
		errors.As(err, new(exitError)) {
		return false
	}
	if text := oneLine(err.Error()); text != t.last {
		t.last = text
		t.warnf("%s: trying again", text)
	}
	return true
}
