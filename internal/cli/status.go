package cli

import (
	"context"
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
		Use: "status NAME", Short: "Show a release: its steps, traffic, pods and checks, and what it waits for",
		Args: oneCanary, ValidArgsFunction: e.completeCanary,
		Example: `  kubectl haldane status web
  kubectl haldane status web --watch
  kubectl haldane status web -o json | jq .weight`,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "Show each change, until interrupted")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, args []string) error {
		release, err := c.release(ctx, args[0])
		if err != nil {
			return err
		}
		if *watch {
			return e.watchStatus(ctx, c, release)
		}
		return e.printRelease(release)
	})
	return cmd
}

func (c *cluster) release(ctx context.Context, name string) (view.Release, error) {
	canary, err := c.canary(ctx, name)
	if err != nil {
		return view.Release{}, err
	}
	return view.Load(ctx, c.dynamic, canary, time.Now()), nil
}

// watchStatus prints a release until ctx ends. It redraws a terminal. Anything else gets one document for each change
// other than the countdown.
func (e *env) watchStatus(ctx context.Context, c *cluster, release view.Release) error {
	redraw, transient := e.output == "" && isTerminal(e.Out), transientErrors{env: e}
	for shown := (view.Release{}); ; {
		if !redraw {
			shown.SecondsLeft, shown.WatchSecondsLeft = release.SecondsLeft, release.WatchSecondsLeft
		}
		if !equality.Semantic.DeepEqual(shown, release) {
			if redraw {
				e.printf("\x1b[H\x1b[2J")
			} else if shown.Name != "" && e.output != formatJSON {
				e.printf("---\n")
			}
			if err := e.printRelease(release); err != nil {
				return err
			}
			shown = release
		}
		select {
		case <-ctx.Done():
			return nil // an interrupt is how a watch ends
		case <-time.After(2 * pollInterval):
		}
		switch next, err := c.release(ctx, release.Name); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // likewise
		case err == nil:
			release = next
		case !transient.tolerate(err):
			return err
		}
	}
}

func (e *env) printRelease(r view.Release) error {
	return e.print(r, func() { e.printf("%s", e.describeRelease(r)) })
}

// transientErrors lets a command that follows a release outlast a restart of the API server.
type transientErrors struct {
	*env
	last string
}

// tolerate prints a warning, once for each new error, and returns true, unless trying again cannot help.
func (t *transientErrors) tolerate(err error) bool {
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return false
	}
	if text := oneLine(err.Error()); text != t.last {
		t.last = text
		t.warnf("%s: trying again", text)
	}
	return true
}
