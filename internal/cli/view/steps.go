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
	// Entry is set for the rounds of an entry of analysis.steps.
	Entry *Entry `json:"entry,omitempty"`
}

// stepsOf returns the steps of the run under way, or else of the next, and the sum of the timers that are left in them.
// The watch is no step of a run, so it is in neither.
func stepsOf(c *v1beta1.Canary, now time.Time) (steps []Step, left time.Duration) {
	if awaitsPolicy(c) {
		return nil, 0
	}
	run, plan := c.Status.Run, rollout.PlanOf(c, features(c))
	var approved int32
	switched := false
	for _, planned := range slices.DeleteFunc(plan, isWatch) {
		manual := rollout.ManualGate(c, planned.Step, approved) != "" && !switched
		if manual {
			approved, switched = max(approved, planned.Weight), planned.Name == v1beta1.StepConfirmSwitch
		}
		step := Step{Step: planned.Step, Title: planned.Title, State: Pending, Entry: entryOf(c, planned)}
		held := run != nil && run.Step == step.Step && run.Steering.Hold != "" && step.Entry == nil &&
			run.Steering.Hold != v1beta1.HoldGroup // which no person can end
		asks := planned.Gate != "" && len(rollout.AtStep(c, planned.Step).Hooks(planned.Gate)) > 0
		if step.Gate = manual || held || asks; step.Gate && step.Name != v1beta1.StepConfirmStep {
			step.Title = "Gate before " + gateSubject(step.Step)
		} else if step.Title == "" || step.Name == v1beta1.StepStart && startsWithFirstWeight(c) {
			continue
		}
		if run != nil && rollout.Past(run, step.Step) {
			step.State = Done
		} else {
			left += timeLeft(run, planned, now)
		}
		steps = append(steps, step)
	}
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.State == Pending }); run != nil && i >= 0 {
		steps[i].State = Current
	}
	return steps, left
}

func isWatch(s rollout.Step) bool { return s.Name == v1beta1.StepWatch }

// timeLeft is what remains of a step that is not done. An entry of analysis.steps ends with the first round after its
// duration, which starts over while the run has no end for it.
func timeLeft(run *v1beta1.Run, step rollout.Step, now time.Time) time.Duration {
	switch {
	case run == nil || run.Step != step.Step || run.DueAt == nil:
		return step.Duration
	case step.Index == 0 || !step.Analyses:
		return min(step.Duration, max(run.DueAt.Sub(now), 0))
	case run.StepEndsAt == nil:
		return step.Duration
	default:
		return max(run.StepEndsAt.Sub(now), run.DueAt.Sub(now), 0)
	}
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
	case s.Index > 0:
		return fmt.Sprintf("step %d", s.Index)
	case s.Weight > 0:
		return fmt.Sprintf("%d%%", s.Weight)
	default:
		return "mirroring"
	}
}
