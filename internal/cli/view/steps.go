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

// The states of a step. With no run, every step is Pending.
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

func stepsOf(c *v1beta1.Canary) (steps []Step) {
	run, plan := c.Status.Run, rollout.PlanOf(c, features(c))
	var approved int32
	switched := false
	for _, planned := range plan {
		manual := rollout.ManualGate(c, planned, approved) != "" && !switched
		if manual {
			approved, switched = max(approved, planned.Weight), planned.Name == v1beta1.StepConfirmSwitch
		}
		held := run != nil && run.Step == planned && run.Steering.Hold != ""
		step := Step{Step: planned, State: Pending, Gate: manual || held || len(c.Hooks(gateHooks[planned.Name])) > 0 && gateHooks[planned.Name] != ""}
		if step.Title = title(c, step); step.Title == "" {
			continue
		}
		if run != nil && rollout.Past(run, planned) {
			step.State = Done
		}
		steps = append(steps, step)
	}
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.State == Pending }); run != nil && i >= 0 {
		steps[i].State = Current
	}
	return steps
}

var gateHooks = map[v1beta1.StepName]v1beta1.HookType{
	v1beta1.StepConfirmRollout:   v1beta1.ConfirmRolloutHook,
	v1beta1.StepConfirmIncrease:  v1beta1.ConfirmTrafficIncreaseHook,
	v1beta1.StepConfirmTopWeight: v1beta1.ConfirmTrafficIncreaseHook,
	v1beta1.StepConfirmSwitch:    v1beta1.ConfirmPromotionHook,
	v1beta1.StepConfirmPromotion: v1beta1.ConfirmPromotionHook,
}

// title is empty for a step that is not shown.
func title(c *v1beta1.Canary, s Step) string {
	switch name := s.Name; {
	case s.Gate:
		return "Gate before " + gateSubject(s.Step)
	case name == v1beta1.StepStart && c.Spec.Service == nil && provider(c) == router.ReplicasProvider && !c.Spec.SkipAnalysis:
		return "" // a worker's first pod comes with its first weight
	case name == v1beta1.StepStart:
		return "Start the canary"
	case name == v1beta1.StepPreRollout && len(c.Hooks(v1beta1.PreRolloutHook))+len(c.JobHooks(v1beta1.PreRolloutHook)) > 0:
		return "Run the pre-rollout hooks"
	case name == v1beta1.StepAnalyse && s.Iteration > 0:
		return fmt.Sprintf("Analyse, round %d", s.Iteration)
	case name == v1beta1.StepAnalyse && s.Weight == 0:
		return "Analyse mirrored traffic"
	case name == v1beta1.StepAnalyse, name == v1beta1.StepVerify:
		return fmt.Sprintf("Analyse at %d%%", s.Weight)
	case name == v1beta1.StepProve:
		return "Wait for proof against the primary"
	case name == v1beta1.StepPromote:
		return "Update the primary"
	case name == v1beta1.StepReturn && s.Weight > 0:
		return fmt.Sprintf("Give the primary %d%%", 100-s.Weight)
	case name == v1beta1.StepDrain:
		return "Drain the canary"
	default:
		return ""
	}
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

// timeLeft adds up the timers that a run has yet to wait for.
func timeLeft(c *v1beta1.Canary, steps []Step, now time.Time) (left time.Duration) {
	run, warmup := c.Status.Run, c.Spec.Analysis.Warmup.Or(0)
	for _, step := range steps {
		var length time.Duration
		switch step.Name { //nolint:exhaustive // the others have no timer
		case v1beta1.StepAnalyse, v1beta1.StepVerify:
			length, warmup = c.Interval()+warmup, 0
		case v1beta1.StepReturn:
			length = c.Interval()
		case v1beta1.StepDrain:
			length = c.Drain()
		}
		switch {
		case step.State == Done:
		case step.Step == run.Step && run.DueAt != nil:
			left += min(length, max(run.DueAt.Sub(now), 0))
		default:
			left += length
		}
	}
	return left
}
