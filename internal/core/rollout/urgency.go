package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// IsUrgent reports whether the answer to a task would take traffic back, and so should be read first.
// A provider's outage gives every run a bad answer, so one that only holds a step is not urgent.
func (t Task) IsUrgent(c *v1beta1.Canary, r Result) bool {
	_, refused := r.firstFailure()
	switch {
	case r.Look != nil:
		return slices.ContainsFunc(r.Look.Comparisons, suspected)
	case t.Hook == v1beta1.RollbackHook:
		return slices.ContainsFunc(r.Hooks, func(h HookResult) bool { return h.Failure == "" })
	case t.Job != nil:
		return r.Job.State == v1beta1.JobFailed
	case t.Measure || t.Hook == v1beta1.RolloutHook:
		return c.Status.FailedChecks+1 >= c.Threshold() && (refused || t.fails(c, r))
	default:
		return false
	}
}

// Overdue reports whether a time limit has run out on a run that has traffic, by the stored status alone.
// Its next pass may then be a rollback.
func Overdue(c *v1beta1.Canary, now time.Time) bool {
	run := c.Status.Run
	if run == nil || c.Status.Drain == nil {
		return false
	}
	c = AtRun(c.Planned(), run)
	past := func(since *metav1.MicroTime, limit time.Duration) bool {
		return since != nil && !now.Before(since.Add(limit))
	}
	errorTimeout := func(m v1beta1.CanaryMetric) bool {
		return c.Status.RoutedWeight > 0 && past(run.ErrorSince, min(c.ErrorTimeout(m), unmeasuredLimit(c)))
	}
	gateTimeout := func(h v1beta1.CanaryWebhook) bool {
		return c.GateTimeout(h) > 0 && past(run.GateSince, c.GateTimeout(h))
	}
	proofTimeout := func(t compare.Test) bool {
		return t.OnUnproven == v1beta1.UnprovenFail && past(run.StepSince, t.ProofTimeout)
	}
	manualTimeout := c.Spec.Analysis.GateTimeout.Or(0)
	return past(run.WaitingSince, c.ProgressDeadline()) ||
		slices.ContainsFunc(c.Spec.Analysis.Metrics, errorTimeout) ||
		slices.ContainsFunc(c.Spec.Analysis.Webhooks, gateTimeout) ||
		manualTimeout > 0 && isManualGate(run.Steering.Hold) && past(run.Steering.HeldSince, manualTimeout) ||
		run.Step.Name == v1beta1.StepProve && slices.ContainsFunc(compare.Binding(c), proofTimeout)
}

// TakesTrafficBack reports whether the decision takes traffic off a candidate that was not promoted.
func (d Decision) TakesTrafficBack() bool {
	s := d.Status
	if d.Intent.TakeBack {
		return true
	}
	leaving := s.Drain != nil && s.Drain.Since == nil && s.RoutedWeight == 0 && !s.Mirroring
	return leaving && s.PromotedRevision != "" && (s.Run == nil || before(s.Run.Step, v1beta1.StepStart))
}
