package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// confirmPromotionStep waits for the candidate to be both ready and approved, and then for the live read.
var confirmPromotionStep = stepKind{
	name: v1beta1.StepConfirmPromotion, plan: always, gate: &promotionGate,
	enter: func(r *runner, _ v1beta1.Step) { r.run.Unjudged = r.canary.Spec.SkipAnalysis && hasSteps(r.canary) },
	run: func(r *runner) bool {
		if r.run.LiveRead != nil { // the gate has approved, and is not asked again
			return r.awaitCandidate() && r.placement.awaitPassingRound(r)
		}
		// Once the gate has answered, the rounds go on, ready or not. An approval may have waited through a restart.
		answered := r.run.Gate == v1beta1.GateOpen || r.run.Gate == v1beta1.GateClosed
		return (answered || !r.comparisonsLag() && r.awaitCandidate()) && r.awaitGate() && r.awaitCandidate()
	},
	leave: (*runner).awaitConfirmation,
}

// coverStep moves all traffic to the candidate, and lets it drain from a stable side that is about to
// stop all of its pods at once. The revision has passed by now, so maxWeight no longer binds it.
var coverStep = stepKind{
	name: v1beta1.StepCover, plan: always, routes: true,
	enter: func(r *runner, _ v1beta1.Step) { r.run.Unjudged, r.run.Mirror = r.canary.Spec.SkipAnalysis, false },
	run: func(r *runner) bool {
		if !r.obs.Stable.Recreates || !r.canCover() {
			return true
		}
		r.reserveShare(100) // a step's match may have that weight already, on few pods
		matching := len(r.status.RoutedMatch) > 0 && !r.status.Covering
		if matching && !r.awaitCandidate() || !r.shift(100, routingAll) {
			r.run.DueAt = nil
			return false
		}
		r.run.DueAt = cmp.Or(r.run.DueAt, r.after(r.canary.Drain()))
		r.status.Message = drainingFrom(r.obs.Stable) + ", which is about to be recreated"
		return r.out.waitUntil(r.run.DueAt.Time)
	},
}

var promoteStep = stepKind{
	name: v1beta1.StepPromote, plan: always, title: titled("Update the primary"),
	enter: func(r *runner, _ v1beta1.Step) {
		r.setPhase(v1beta1.PhasePromoting)
		r.out.event("%s", r.traits.words.promoting(r.state))
	},
	run: func(r *runner) bool { return r.placement.awaitStable(r) },
}

// returnStep gives traffic back to the promoted primary, down to the step's weight.
var returnStep = stepKind{
	name: v1beta1.StepReturn,
	plan: func(p *planner, name v1beta1.StepName) {
		if by := p.canary.Spec.Analysis.StepWeightPromotion; by > 0 {
			top := slices.MaxFunc(p.steps, func(a, b v1beta1.Step) int { return cmp.Compare(a.Weight, b.Weight) })
			if hasSteps(p.canary) && p.strategy != "" { // its weights may have fallen
				top.Weight = entryAt(p.canary, int32(len(p.canary.Spec.Analysis.Steps))).weight //nolint:gosec // 50
			}
			for weight := top.Weight - by; weight > 0; weight -= by {
				p.add(name, weight)
			}
		}
		p.add(name, 0)
	},
	duration: func(c *v1beta1.Canary, step v1beta1.Step) time.Duration {
		if step.Weight == 0 {
			return 0
		}
		return c.Interval()
	},
	title: func(_ *v1beta1.Canary, step v1beta1.Step) string {
		if step.Weight == 0 {
			return ""
		}
		return fmt.Sprintf("Give the primary %d%%", 100-step.Weight)
	},
	enter: func(r *runner, previous v1beta1.Step) {
		if previous.Name == v1beta1.StepReturn {
			r.run.DueAt = r.after(r.canary.Interval())
		}
	},
	run: (*runner).returnTraffic,
}

func (r *runner) returnTraffic() bool {
	status, p, weight := r.status, r.placement, r.run.Step.Weight
	p.syncTraffic(r.draft)
	if weight > 0 && status.RoutedWeight <= weight || p.irreversible(r.state) {
		return true
	}
	if !p.awaitStable(r) {
		return false
	}
	status.Message = fmt.Sprintf("returning traffic to the primary, which has %d%%", 100-status.RoutedWeight)
	if status.RoutedWeight > 0 && !r.awaitTimer() {
		return false
	}
	r.run.Weight = min(r.run.Weight, weight)
	p.syncTraffic(r.draft)
	if r.canary.Spec.Analysis.StepWeightPromotion > 0 {
		r.out.event("Advance %s primary weight %d", r.canaryName(), 100-weight)
	} else {
		r.out.event("Routing all traffic to primary")
	}
	return true
}

// drainStep waits for the last requests. The revision is in production by now, so the route fails no run.
var drainStep = stepKind{
	name: v1beta1.StepDrain, plan: always, title: titled("Drain the canary"),
	duration: func(c *v1beta1.Canary, _ v1beta1.Step) time.Duration { return c.Drain() },
	enter: func(r *runner, _ v1beta1.Step) {
		r.status.Iterations = 0
		r.setPhase(v1beta1.PhaseFinalising)
	},
	run: func(r *runner) bool {
		r.placement.syncTraffic(r.draft)
		if r.status.RoutedWeight > 0 {
			return r.waitForPods(r.obs.Stable, r.stableFloor()) // it has broken, and nothing drains until it recovers
		}
		if r.syncDrain() {
			return true
		}
		r.status.Message = r.placement.describeDrain(r.state)
		return false
	},
}
