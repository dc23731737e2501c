package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// verdict is what `wait` prints.
type verdict struct {
	Result   string `json:"result"`
	Revision string `json:"revision,omitempty"`
	Message  string `json:"message"`
	// Release is the id of a group's. Member names the one that decided its verdict, whose revision Revision is.
	Release int64  `json:"release,omitempty"`
	Member  string `json:"member,omitempty"`
	// Watch is the state of the watch, if that has decided the verdict.
	Watch v1beta1.WatchState `json:"watch,omitempty"`

	code int
}

func newVerdict(code int, revision, format string, args ...any) *verdict {
	results := map[int]string{
		ExitOK: "Promoted", ExitFailed: "RolledBack", ExitSuperseded: "Superseded", ExitTimeout: "TimedOut",
		ExitInconclusive: "Inconclusive",
	}
	return &verdict{Result: results[code], Revision: revision, Message: fmt.Sprintf(format, args...), code: code}
}

func newWait(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait NAME|group/NAME", Short: "Wait for the verdict on what the target now holds",
		Long: `Wait for the verdict on the revision that the target and its config now amount to. It is safe
straight after kubectl apply, and returns at once if that revision already has a verdict.
It returns at the promotion. With --watch it waits out analysis.watch too.
For a group, it waits for the release of what all of its members now hold.

Exit codes: 0 promoted, 1 rolled back or failed its watch, 2 error, 3 timed out, 4 superseded by a newer
revision, 5 the watch had no result.`,
		Args: canaryOrGroup, ValidArgsFunction: e.completeCanaryOrGroup,
		Example: `  kubectl apply -f web.yaml && kubectl haldane wait web --timeout 30m
  kubectl haldane wait web --watch
  kubectl apply -f shop/ && kubectl haldane wait group/shop`,
	}
	timeout := cmd.Flags().Duration("timeout", 0, "How long to wait; 0 is for ever")
	watch := cmd.Flags().Bool("watch", false, "After the promotion, wait for the watch of the revision in production")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, args []string) error {
		ctx, cancel := withOptionalTimeout(ctx, *timeout)
		defer cancel()
		p := &progress{env: e}
		var w follower = &waiter{progress: p, cluster: c, name: args[0]}
		if name, isGroup := groupIn(args...); isGroup {
			w = &groupWaiter{progress: p, cluster: c, name: name}
		}
		v, err := w.await(ctx)
		if err == nil && *watch && v.code == ExitOK {
			v, err = w.awaitWatch(ctx, v)
		}
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			v = newVerdict(ExitTimeout, "", "no verdict within %s, and the release goes on: %s",
				*timeout, p.lastLine)
		} else if err != nil {
			return err
		}
		return e.printAndExit(v.code, v, func() { e.printf("%s\n", oneLine(strings.Join(args, "/")+": "+v.Message)) })
	})
	return cmd
}

// follower is the wait for a Canary or for a group.
type follower interface {
	await(context.Context) (*verdict, error)
	awaitWatch(ctx context.Context, promotion *verdict) (*verdict, error)
}

// waiter follows one revision.
type waiter struct {
	*progress
	cluster *cluster
	name    string

	// canary is as it was last read.
	canary *v1beta1.Canary
	// desired is the revision, as first read. ids holds the stored revisions that equal it.
	desired *desiredRevision
	ids     []string
	// lastEndedRun is the last run that had ended when the wait began.
	lastEndedRun int64
	// running is whether the revision had a run at the last look.
	running bool
	// run is the id of its latest. That may go on with newer Secret data, as another revision.
	run int64
}

func (w *waiter) await(ctx context.Context) (*verdict, error) {
	canary, err := w.cluster.canary(ctx, w.name)
	if err != nil {
		return nil, err
	}
	w.canary = canary
	if n := len(canary.Status.History); n > 0 {
		w.lastEndedRun = canary.Status.History[n-1].ID
	}
	return w.pollForVerdict(ctx, func(ctx context.Context) (*verdict, error) { return w.check(ctx, canary) })
}

// check returns the verdict, if there is one yet. The Canary is read last, so that it is no older than the target.
func (w *waiter) check(ctx context.Context, canary *v1beta1.Canary) (_ *verdict, err error) {
	superseded := false
	if !w.running {
		if superseded, err = w.identify(ctx, canary); err != nil {
			return nil, err
		}
	}
	latest, err := w.cluster.canary(ctx, w.name)
	if err != nil {
		return nil, err
	}
	if latest.Status.ConfigUntracked != canary.Status.ConfigUntracked { // a new Canary's first status has come
		w.desired, superseded = nil, false
	}
	*canary = *latest
	run := canary.Status.Run
	if w.running = run != nil && (w.isAwaited(run.Revision) || run.ID == w.run); w.running {
		w.run = run.ID
	}
	if v := w.findVerdict(canary); v != nil {
		return v, nil
	}
	if superseded && !w.running {
		return newVerdict(ExitSuperseded, "", "the target changed again before its revision had a verdict"), nil
	}
	w.printOnce(w.describeProgress(canary))
	return nil, nil
}

// identify finds the ids of the revision, and reports whether the target has become another.
func (w *waiter) identify(ctx context.Context, canary *v1beta1.Canary) (superseded bool, _ error) {
	now, err := w.cluster.desiredRevision(ctx, canary)
	if err != nil || now == nil {
		return false, err
	}
	if w.desired == nil {
		w.desired = now
		for _, config := range now.unreadable {
			w.warnf("you may not get %s %s, so a change to it is not waited for", config.Kind, config.Name)
		}
	}
	if w.desired.sameButForSecrets(now) {
		w.desired = now
	}
	if w.desired.name != "" {
		w.ids = []string{w.desired.name}
		return !w.desired.equal(now), nil
	}
	stored, err := w.cluster.revisions(ctx, canary)
	for _, r := range stored {
		if w.isAwaited(r.View.ID) {
			continue
		}
		same, unread, err := w.cluster.matches(ctx, canary, w.desired, r)
		if err != nil {
			return false, err
		}
		if !same {
			continue
		}
		w.ids = append(w.ids, r.View.ID)
		for _, name := range unread {
			w.warnf("you may not get the copies of Secret %s, so a change to it is not waited for", name)
		}
	}
	return !w.desired.equal(now), err
}

func (w *waiter) isAwaited(id string) bool { return slices.Contains(w.ids, id) }

// findVerdict returns a verdict that was reached during the wait, or else the last one of an idle Canary.
func (w *waiter) findVerdict(c *v1beta1.Canary) *verdict {
	s := &c.Status
	if w.hasFailedWatch(s) {
		return failedWatchVerdict(s.Watch)
	}
	for _, r := range s.History {
		if r.ID > w.lastEndedRun && (w.isAwaited(r.Revision) || r.ID == w.run) &&
			r.Outcome != v1beta1.OutcomeWithdrawn {
			return verdictOf(r)
		}
	}
	if s.Run != nil || s.ObservedGeneration < c.Generation || s.PromotedRevision == "" ||
		!w.isAwaited(s.TakenRevision) {
		return nil
	}
	switch last := lastVerdict(c, s.TakenRevision); {
	case s.TakenRevision == s.PromotedRevision:
		return newVerdict(ExitOK, s.PromotedRevision, "the primary runs revision %s", s.PromotedRevision)
	case last != nil && !promoted(*last):
		return verdictOf(*last)
	case s.Phase == v1beta1.PhaseFailed && last == nil: // it has other Secret data than when it failed
		return newVerdict(ExitFailed, s.TakenRevision, "%s", s.Message)
	default:
		return newVerdict(ExitFailed, s.TakenRevision, "revision %s was taken out of production, which runs %s: "+
			"retry releases it again", s.TakenRevision, s.PromotedRevision)
	}
}

func verdictOf(r v1beta1.RunRecord) *verdict {
	if promoted(r) {
		return newVerdict(ExitOK, r.Revision, "revision %s was promoted: %s", r.Revision, r.Reason)
	}
	return newVerdict(ExitFailed, r.Revision, "revision %s was rolled back: %s", r.Revision, r.Reason)
}

func blocks(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }

// describeProgress passes over the message of an idle Canary, which is about an earlier revision and would mislead.
func (w *waiter) describeProgress(c *v1beta1.Canary) string {
	text := c.Status.Message
	resting := slices.Contains([]v1beta1.CanaryPhase{
		"", v1beta1.PhaseInitialized, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed,
	}, c.Status.Phase)
	switch halted := slices.IndexFunc(c.Status.Problems, blocks); {
	case w.running || c.Spec.Suspend:
	case halted >= 0:
		text = c.Status.Problems[halted].Message
	case resting || c.Status.Run != nil:
		text = "waiting for the controller to take up the revision"
	}
	return text
}

// progress reports on a wait to the standard error.
type progress struct {
	*env
	lastLine string
}

func (p *progress) printOnce(text string) {
	if text != p.lastLine {
		p.lastLine = text
		p.errorf("%s\n", oneLine(text))
	}
}

// pollForVerdict calls check until it has one. Once a first call has worked, it outlasts errors that may pass.
func (p *progress) pollForVerdict(
	ctx context.Context, check func(context.Context) (*verdict, error),
) (v *verdict, _ error) {
	transient, attempts := transientErrors{env: p.env}, 0
	err := poll(ctx, pollInterval, func(ctx context.Context) (_ bool, err error) {
		attempts++
		if v, err = check(ctx); err != nil && attempts > 1 && ctx.Err() == nil && transient.tolerate(err) {
			return false, nil
		}
		return v != nil, err
	})
	return v, err
}
