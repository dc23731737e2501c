package dashboard

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// group is a filter of the list, and a colour.
type group string

const (
	groupAttention group = "attention"
	groupRunning   group = "running"
	groupFailed    group = "failed"
	groupSettled   group = "settled"
)

// badge is the state of a Canary in a word or two. The phase alone would not tell a run that is stuck from one that
// moves.
type badge struct {
	Group group  `json:"group"`
	Label string `json:"label"`
}

func badgeOf(c *v1beta1.Canary) badge {
	s := &c.Status
	switch {
	case c.DeletionTimestamp != nil:
		return badge{groupRunning, "Deleting"}
	case slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }):
		return badge{groupAttention, "Blocked"}
	case c.Spec.Suspend && s.Run != nil:
		return badge{groupAttention, "Suspended"}
	case c.Spec.Suspend:
		return badge{groupSettled, "Suspended"}
	case s.ObservedGeneration == 0:
		return badge{groupAttention, "No controller"}
	case s.Watch.Open() && (s.Run == nil || s.Watch.Failed()): // any other run is a rotated Secret's
		return watchBadge(s)
	case s.Run != nil:
		return runningBadge(s)
	default:
		return idleBadge(s)
	}
}

func hasFailingCheck(s *v1beta1.CanaryStatus) bool {
	return slices.ContainsFunc(s.Checks,
		func(c v1beta1.CheckStatus) bool { return c.Result == v1beta1.CheckFail && !c.DryRun })
}

func watchBadge(s *v1beta1.CanaryStatus) badge {
	switch {
	case s.Watch.Failed():
		return badge{groupAttention, "Undoing"}
	case hasFailingCheck(s):
		return badge{groupAttention, "Failing checks"}
	default:
		return badge{groupRunning, "Watching"}
	}
}

func runningBadge(s *v1beta1.CanaryStatus) badge {
	switch run := s.Run; {
	case s.Phase == v1beta1.PhasePromoting || s.Phase == v1beta1.PhaseFinalising:
		return badge{groupRunning, "Promoting"}
	case run.Steering.PausedBy != "":
		return badge{groupAttention, "Paused"}
	case run.Steering.Hold == v1beta1.HoldFreeze:
		return badge{groupAttention, "Frozen"}
	case run.Steering.Hold == v1beta1.HoldWindow:
		return badge{groupRunning, "Outside window"}
	case run.Steering.Hold == v1beta1.HoldQueue:
		return badge{groupRunning, "Queued"}
	case hasFailingCheck(s):
		return badge{groupAttention, "Failing checks"}
	case run.Steering.Hold != "":
		return badge{groupAttention, "Needs approval"}
	case run.ErrorSince != nil:
		return badge{groupAttention, "Cannot measure"}
	case run.StepBack != nil:
		return badge{groupAttention, "Stepped back"}
	case run.Gate != "":
		return badge{groupAttention, "Gate closed"}
	case run.HoldAlerted:
		return badge{groupAttention, "Held up"}
	case run.PendingSince != nil:
		return badge{groupRunning, "Awaiting data"}
	default:
		return badge{groupRunning, "Progressing"}
	}
}

func idleBadge(s *v1beta1.CanaryStatus) badge {
	switch watch := ptr.Deref(s.Watch, v1beta1.Watch{}).State; {
	case s.Phase == v1beta1.PhaseFailed && watch == v1beta1.WatchFailed: // it is still in production
		return badge{groupAttention, "Failed watch"}
	case s.Phase == v1beta1.PhaseFailed && watch == v1beta1.WatchUndone:
		return badge{groupFailed, "Undone"}
	case s.Phase == v1beta1.PhaseFailed && len(s.History) > 0 &&
		s.History[len(s.History)-1].Command == v1beta1.VerbAbort:
		return badge{groupFailed, "Aborted"}
	case s.Phase == v1beta1.PhaseFailed:
		return badge{groupFailed, "Rolled back"}
	case s.Phase != v1beta1.PhaseSucceeded && s.Phase != v1beta1.PhaseInitialized:
		return badge{groupRunning, cmp.Or(string(s.Phase), "Unknown")}
	case len(s.Problems) > 0:
		return badge{groupAttention, "Has a problem"}
	case s.Phase == v1beta1.PhaseSucceeded:
		return badge{groupSettled, "Promoted"}
	default:
		return badge{groupSettled, "Ready"}
	}
}
