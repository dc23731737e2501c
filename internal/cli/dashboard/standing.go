package dashboard

import (
	"cmp"
	"slices"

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

// standing is the state of a Canary in a word or two. The phase alone would not tell a run that is stuck from one that moves.
type standing struct {
	Group group  `json:"group"`
	Label string `json:"label"`
}

func standingOf(c *v1beta1.Canary) standing {
	s := &c.Status
	switch {
	case c.DeletionTimestamp != nil:
		return standing{groupRunning, "Deleting"}
	case slices.ContainsFunc(s.Problems, func(p v1beta1.Problem) bool { return p.Effect != v1beta1.EffectNone }):
		return standing{groupAttention, "Blocked"}
	case c.Spec.Suspend && s.Run != nil:
		return standing{groupAttention, "Suspended"}
	case c.Spec.Suspend:
		return standing{groupSettled, "Suspended"}
	case s.ObservedGeneration == 0:
		return standing{groupAttention, "No controller"}
	case s.Run != nil:
		return standingInRun(s)
	default:
		return standingAtRest(s)
	}
}

func standingInRun(s *v1beta1.CanaryStatus) standing {
	has := func(result v1beta1.CheckResult) bool {
		return slices.ContainsFunc(s.Checks, func(c v1beta1.CheckStatus) bool { return c.Result == result && !c.DryRun })
	}
	switch run := s.Run; {
	case s.Phase == v1beta1.PhasePromoting || s.Phase == v1beta1.PhaseFinalising:
		return standing{groupRunning, "Promoting"}
	case run.Steering.PausedBy != "":
		return standing{groupAttention, "Paused"}
	case run.Steering.Hold == v1beta1.HoldFreeze:
		return standing{groupAttention, "Frozen"}
	case run.Steering.Hold == v1beta1.HoldWindow:
		return standing{groupRunning, "Outside window"}
	case run.Steering.Hold == v1beta1.HoldQueue:
		return standing{groupRunning, "Queued"}
	case has(v1beta1.CheckFail):
		return standing{groupAttention, "Failing checks"}
	case run.Steering.Hold != "":
		return standing{groupAttention, "Needs approval"}
	case run.ErrorSince != nil:
		return standing{groupAttention, "Cannot measure"}
	case run.StepBack != nil:
		return standing{groupAttention, "Stepped back"}
	case run.Gate != "":
		return standing{groupAttention, "Gate closed"}
	case run.HoldAlerted:
		return standing{groupAttention, "Held up"}
	case run.PendingSince != nil:
		return standing{groupRunning, "Awaiting data"}
	default:
		return standing{groupRunning, "Progressing"}
	}
}

func standingAtRest(s *v1beta1.CanaryStatus) standing {
	switch {
	case s.Phase == v1beta1.PhaseFailed && len(s.History) > 0 && s.History[len(s.History)-1].Command == v1beta1.VerbAbort:
		return standing{groupFailed, "Aborted"}
	case s.Phase == v1beta1.PhaseFailed:
		return standing{groupFailed, "Rolled back"}
	case s.Phase != v1beta1.PhaseSucceeded && s.Phase != v1beta1.PhaseInitialized:
		return standing{groupRunning, cmp.Or(string(s.Phase), "Unknown")}
	case len(s.Problems) > 0:
		return standing{groupAttention, "Has a problem"}
	case s.Phase == v1beta1.PhaseSucceeded:
		return standing{groupSettled, "Promoted"}
	default:
		return standing{groupSettled, "Ready"}
	}
}
