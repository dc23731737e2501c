package cli

import (
	"context"
	"slices"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// resultFailedWatch is of a revision that may still be in production, so that RolledBack would mislead.
const resultFailedWatch = "FailedWatch"

// hasFailedWatch reports whether the awaited revision has failed its watch, and is not being released again.
func (w *waiter) hasFailedWatch(s *v1beta1.CanaryStatus) bool {
	return s.Watch.Failed() && w.isAwaited(s.Watch.Revision) && w.isAwaited(s.TakenRevision) &&
		(s.Run == nil || s.Watch.Open())
}

func watchVerdict(code int, watch *v1beta1.Watch) *verdict {
	v := newVerdict(code, watch.Revision, "revision %s was promoted; %s", watch.Revision, view.DescribeWatch(watch))
	v.Watch = watch.State
	return v
}

func failedWatchVerdict(watch *v1beta1.Watch) *verdict {
	v := watchVerdict(ExitFailed, watch)
	v.Result = resultFailedWatch
	return v
}

// awaitWatch follows the watch of a revision that was promoted. The watch is stored with the promotion, so there is
// none to come if the status has none.
func (w *waiter) awaitWatch(ctx context.Context, promotion *verdict) (v *verdict, _ error) {
	watch := w.canary.Status.Watch
	if watch == nil || watch.Revision != promotion.Revision {
		return promotion, nil
	}
	transient := transientErrors{env: w.env}
	err := poll(ctx, pollInterval, func(ctx context.Context) (_ bool, err error) {
		if v, err = w.checkWatch(ctx, *watch); err != nil && ctx.Err() == nil && transient.tolerate(err) {
			return false, nil
		}
		return v != nil, err
	})
	return v, err
}

func (w *waiter) checkWatch(ctx context.Context, watch v1beta1.Watch) (*verdict, error) {
	c, err := w.cluster.canary(ctx, w.name)
	if err != nil {
		return nil, err
	}
	v, err := w.judgeWatch(ctx, c, watch)
	if v == nil && err == nil {
		w.printOnce(c.Status.Message)
	}
	return v, err
}

// judgeWatch is verdictOnWatch, and also tells a watch that a newer revision has ended.
func (w *waiter) judgeWatch(ctx context.Context, c *v1beta1.Canary, watch v1beta1.Watch) (*verdict, error) {
	v := verdictOnWatch(&c.Status, watch)
	if v != nil && v.code == ExitInconclusive && v.Watch == v1beta1.WatchEnded {
		// The status may not have the newer revision yet, so the target is asked.
		superseded, err := w.identify(ctx, c)
		if err != nil {
			return nil, err
		}
		if superseded {
			v.code, v.Result = ExitSuperseded, "Superseded"
		}
	}
	return v, nil
}

// verdictOnWatch is given the watch as it was first seen, and returns nil while that goes on.
func verdictOnWatch(s *v1beta1.CanaryStatus, watch v1beta1.Watch) *verdict {
	if s.Watch != nil && s.Watch.Run == watch.Run {
		watch = *s.Watch
	} else if watch.Open() { // a later run has ended between two looks
		watch.State, watch.Reason = v1beta1.WatchEnded, "another run has followed"
		for _, run := range s.History {
			if run.ID == watch.Run && run.Watch != "" {
				watch.State = run.Watch
			}
		}
	}
	// A promote at a step has that step, and the answer to one in a watch has the watched run.
	accepted := slices.ContainsFunc(s.Commands, func(c v1beta1.CommandRecord) bool {
		return c.Accepted && c.Verb == v1beta1.VerbPromote && c.ActedOn == watch.Run && c.Step.Name == ""
	})
	undone := slices.ContainsFunc(s.Commands, func(c v1beta1.CommandRecord) bool {
		return c.Accepted && c.Verb == v1beta1.VerbUndo && c.Run >= watch.Run
	})
	switch {
	case watch.State == v1beta1.WatchRunning:
		return nil
	case watch.Failed():
		return failedWatchVerdict(&watch)
	case watch.State == v1beta1.WatchPassed, accepted:
		return watchVerdict(ExitOK, &watch)
	case undone:
		return watchVerdict(ExitFailed, &watch)
	default:
		return watchVerdict(ExitInconclusive, &watch)
	}
}
