package dashboard

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// category is a filter of the list, and a colour.
type category string

const (
	categoryAttention category = "attention"
	categoryRunning   category = "running"
	categoryFailed    category = "failed"
	categorySettled   category = "settled"
)

// badge is the state of a Canary in a word or two. The phase alone would not tell a run that is stuck from one that
// moves.
type badge struct {
	Category category `json:"category"`
	Label    string   `json:"label"`
}

func badgeOf(c *v1beta1.Canary) badge {
	s := &c.Status
	switch {
	case c.DeletionTimestamp != nil:
		return badge{categoryRunning, "Deleting"}
	case slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }):
		return badge{categoryAttention, "Blocked"}
	case c.Spec.Suspend && s.Run != nil:
		return badge{categoryAttention, "Suspended"}
	case c.Spec.Suspend:
		return badge{categorySettled, "Suspended"}
	case s.ObservedGeneration == 0:
		return badge{categoryAttention, "No controller"}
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
		return badge{categoryAttention, "Undoing"}
	case hasFailingCheck(s):
		return badge{categoryAttention, "Failing checks"}
	default:
		return badge{categoryRunning, "Watching"}
	}
}

func runningBadge(s *v1beta1.CanaryStatus) badge {
	switch run := s.Run; {
	case s.Phase == v1beta1.PhasePromoting || s.Phase == v1beta1.PhaseFinalising:
		return badge{categoryRunning, "Promoting"}
	case run.Steering.PausedBy != "":
		return badge{categoryAttention, "Paused"}
	case run.Steering.Hold == v1beta1.HoldFreeze:
		return badge{categoryAttention, "Frozen"}
	case run.Steering.Hold == v1beta1.HoldWindow:
		return badge{categoryRunning, "Outside window"}
	case run.Steering.Hold == v1beta1.HoldQueue:
		return badge{categoryRunning, "Queued"}
	case hasFailingCheck(s):
		return badge{categoryAttention, "Failing checks"}
	case run.Steering.Hold == v1beta1.HoldGroup:
		return badge{categoryRunning, "Held by group"}
	case run.Steering.Hold != "":
		return badge{categoryAttention, "Needs approval"}
	case run.ErrorSince != nil:
		return badge{categoryAttention, "Cannot measure"}
	case run.StepBack != nil:
		return badge{categoryAttention, "Stepped back"}
	case run.Gate != "":
		return badge{categoryAttention, "Gate closed"}
	case run.HoldAlerted:
		return badge{categoryAttention, "Held up"}
	case run.PendingSince != nil:
		return badge{categoryRunning, "Awaiting data"}
	default:
		return badge{categoryRunning, "Progressing"}
	}
}

func idleBadge(s *v1beta1.CanaryStatus) badge {
	switch watch := ptr.Deref(s.Watch, v1beta1.Watch{}).State; {
	case s.Phase == v1beta1.PhaseFailed && watch == v1beta1.WatchFailed: // it is still in production
		return badge{categoryAttention, "Failed watch"}
	case s.Phase == v1beta1.PhaseFailed && watch == v1beta1.WatchUndone:
		return badge{categoryFailed, "Undone"}
	case s.Phase == v1beta1.PhaseFailed && len(s.History) > 0 &&
		s.History[len(s.History)-1].Command == v1beta1.VerbAbort:
		return badge{categoryFailed, "Aborted"}
	case s.Phase == v1beta1.PhaseFailed && len(s.History) > 0 &&
		s.History[len(s.History)-1].Command == v1beta1.ByGroup:
		return badge{categoryFailed, "Back with group"}
	case s.Phase == v1beta1.PhaseFailed:
		return badge{categoryFailed, "Rolled back"}
	case s.Phase != v1beta1.PhaseSucceeded && s.Phase != v1beta1.PhaseInitialized:
		return badge{categoryRunning, cmp.Or(string(s.Phase), "Unknown")}
	case len(s.Problems) > 0:
		return badge{categoryAttention, "Has a problem"}
	case s.Phase == v1beta1.PhaseSucceeded:
		return badge{categorySettled, "Promoted"}
	default:
		return badge{categorySettled, "Ready"}
	}
}
