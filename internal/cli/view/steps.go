package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// StepState is how far a run is with a step.
type StepState string

// The states of a step. At rest, every step is Pending.
const (
	Done    StepState = "Done"
	Current StepState = "Current"
	Pending StepState = "Pending"
)

// Step is a step that a person would count. The brief ones, such as a shift of traffic, are part of the next.
type Step struct {
	v1beta1.Step `json:",inline"`
	Title        string    `json:"title"`
	State        StepState `json:"state"`
	// Gate is true for a step that waits for a person or a webhook.
	Gate bool `json:"gate,omitempty"`
}

// stepsOf returns the steps of the run under way, or else of the next, and the sum of the timers that are left in them.
func stepsOf(c *v1beta1.Canary, now time.Time) (steps []Step, left time.Duration) {
	run, plan := c.Status.Run, rollout.PlanOf(c, features(c))
	var approved int32
	switched := false
	for _, planned := range plan {
		manual := rollout.ManualGate(c, planned.Step, approved) != "" && !switched
		if manual {
			approved, switched = max(approved, planned.Weight), planned.Name == v1beta1.StepConfirmSwitch
		}
		step := Step{Step: planned.Step, Title: planned.Title, State: Pending}
		held := run != nil && run.Step == step.Step && run.Steering.Hold != ""
		if step.Gate = manual || held || planned.Gate != "" && len(c.Hooks(planned.Gate)) > 0; step.Gate {
			step.Title = "Gate before " + gateSubject(step.Step)
		} else if step.Title == "" || step.Name == v1beta1.StepStart && startsWithFirstWeight(c) {
			continue
		}
		switch {
		case run != nil && rollout.Past(run, step.Step):
			step.State = Done
		case run != nil && run.Step == step.Step && run.DueAt != nil:
			left += min(planned.Duration, max(run.DueAt.Sub(now), 0))
		default:
			left += planned.Duration
		}
		steps = append(steps, step)
	}
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.State == Pending }); run != nil && i >= 0 {
		steps[i].State = Current
	}
	return steps, left
}

// startsWithFirstWeight is true of a worker, whose first pod would take work at once.
func startsWithFirstWeight(c *v1beta1.Canary) bool {
	return c.Spec.Service == nil && provider(c) == router.ReplicasProvider && !c.Spec.SkipAnalysis
}

// gateSubject names what a gate comes before.
func gateSubject(s v1beta1.Step) string {
	switch {
	case s.Name == v1beta1.StepConfirmRollout:
		return "the start"
	case s.Name == v1beta1.StepConfirmSwitch:
		return "the switch"
	case s.Name == v1beta1.StepConfirmTopWeight:
		return "the last weight ends"
	case s.Name == v1beta1.StepConfirmPromotion:
		return "promotion"
	case s.Weight > 0:
		return fmt.Sprintf("%d%%", s.Weight)
	default:
		return "mirroring"
	}
}
