package view

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// watchOf leaves out the watch of an earlier promotion, which the status keeps until the next run has a verdict.
func watchOf(s *v1beta1.CanaryStatus) *v1beta1.Watch {
	if s.Run != nil && !s.Watch.Open() {
		return nil
	}
	return s.Watch
}

// watchLeft is the length of the watch that is to follow the run, or what is left of the one under way.
func watchLeft(c *v1beta1.Canary, now time.Time) time.Duration {
	switch w := c.Status.Watch; {
	case c.Status.Run != nil && c.Watch() > 0 && !w.Open():
		if slices.ContainsFunc(rollout.PlanOf(c, features(c)), isWatch) { // a command may have waived it
			return c.Watch()
		}
		return 0
	case w == nil || w.State != v1beta1.WatchRunning:
		return 0
	case w.DueAt != nil: // rounds go on beyond its end while they fail
		return max(w.Until.Sub(now), w.DueAt.Sub(now), 0)
	default:
		return max(w.Until.Sub(now), 0)
	}
}

// DescribeWatch words the state of a watch as a clause about its revision.
func DescribeWatch(w *v1beta1.Watch) string {
	switch w.State {
	case v1beta1.WatchRunning:
		return "it is being watched in production"
	case v1beta1.WatchPassed:
		return "it passed its watch"
	case v1beta1.WatchInconclusive:
		return "its watch had no result, since " + w.Reason
	case v1beta1.WatchUndoing:
		return "it failed its watch, and is being undone: " + w.Reason
	case v1beta1.WatchUndone:
		return "it failed its watch, and production went back to " + w.Fallback + ": " + w.Reason
	case v1beta1.WatchFailed:
		return "it failed its watch: " + w.Reason
	default:
		return "its watch ended early, since " + w.Reason
	}
}

// RollbackWindow is that of analysis.rollbackWindow.
type RollbackWindow struct {
	// Size is how many revisions it can hold.
	Size int32 `json:"size"`
	// Revisions are those to which a return goes straight to production, newest first.
	Revisions []Revision `json:"revisions"`
}

// Revision is one that has been in production. Its images are known while the history has its run.
type Revision struct {
	ID     string   `json:"id"`
	Images []string `json:"images,omitempty"`
}

func rollbackWindowOf(c *v1beta1.Canary) *RollbackWindow {
	spec := c.Spec.Analysis.RollbackWindow
	if spec == nil || spec.Revisions == 0 {
		return nil
	}
	window := &RollbackWindow{Size: spec.Revisions, Revisions: []Revision{}}
	for _, id := range slices.Backward(rollout.RollbackWindow(c, &c.Status)) {
		window.Revisions = append(window.Revisions, Revision{ID: id, Images: imagesOf(&c.Status, id)})
	}
	return window
}
