package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1, 2, 3 and 8, for analysis.steps. The status claims which step a run is at. Each claim is compared with the
// routes, the answers and the commands, and each route with the claim.

// progress is what the latest run has done of its steps, which count from 1.
type progress struct {
	// at is the step whose traffic it has. It has ended the rounds of done steps, and left cleared ones.
	at, done, cleared int
	// routedAt is when the route came to carry that traffic, and passed is true once a round has passed on it.
	routedAt model.Instant
	passed   bool
	// agreed holds each yes of a hook, skipped each promote, and approved each approval.
	agreed   []stepHook
	skipped  []v1beta1.Step
	approved []int
	// waived is true once skipAnalysis or a command has let it past the rest.
	waived bool
}

// stepHook is a hook as it is called for a step. own tells the step's from the analysis's.
type stepHook struct {
	index int
	hook  v1beta1.HookType
	own   bool
}

// stepAt returns a step of the run's plan, or one with no traffic.
func (a *app) stepAt(index int) step {
	if steps := a.plans.inForce.plan.steps; index > 0 && index <= len(steps) {
		return steps[index-1]
	}
	return step{}
}

func (a *app) currentStep() step { return a.stepAt(a.progress.at) }

func (p progress) skips(name v1beta1.StepName, index int) bool {
	return slices.ContainsFunc(p.skipped, func(s v1beta1.Step) bool { return s.Name == name && int(s.Index) == index })
}

// checkSteps follows each write of the status, once its commands are known.
func (a *app) checkSteps() {
	run, p := a.status.Run, &a.progress
	if run == nil || !a.spec.stepped() {
		return
	}
	cleared := max(int(run.Step.Index)-1, 0)
	if run.Step.Index == 0 && rollout.Past(run, v1beta1.Step{Name: v1beta1.StepPreRollout}) {
		cleared = len(a.plans.inForce.plan.steps)
		p.waived = p.waived || p.cleared < cleared && (a.grant.all || a.skipping())
	}
	if p.waived && rollout.Promoting(run) && !run.Unjudged && (p.at < cleared || !p.passed) {
		a.violate(2, "%s is promoted as analysed, and has skipped its steps", a.grant.version)
	}
	done := cleared
	if run.Step.Name == v1beta1.StepConfirmStep {
		done++
	}
	for ; !p.waived && p.done < done; p.done++ {
		a.checkStepDone(p.done + 1)
	}
	for ; !p.waived && p.cleared < cleared; p.cleared++ {
		if a.stepAt(p.cleared+1).approve && !slices.Contains(p.approved, p.cleared+1) {
			a.violate(3, "%s leaves step %d with no approval", a.grant.version, p.cleared+1)
		}
	}
	if run.Step.Name == v1beta1.StepShift { // in a pool, its pods are its traffic
		a.checkStepGates(int(run.Step.Index))
	}
	if index := int(run.TrafficStep); index != p.at {
		a.checkStepBegun(index)
	}
	a.noteStepRouted()
}

// checkStepBegun judges the status that gives a run the traffic of a step.
func (a *app) checkStepBegun(index int) {
	p := &a.progress
	if index != p.at+1 || p.cleared != p.at {
		a.violate(3, "%s goes from step %d to step %d, and has passed %d", a.grant.version, p.at, index, p.cleared)
	}
	a.checkStepGates(index)
	p.at, p.routedAt, p.passed = index, 0, false
}

// checkStepGates demands what comes before a step's traffic, and then lets the version have that weight.
func (a *app) checkStepGates(index int) {
	p, t, last := a.progress, a.stepAt(index), a.stepAt(index-1)
	demand := func(needed bool, name v1beta1.StepName, hook stepHook) {
		if needed && !p.skips(name, index) && !slices.Contains(p.agreed, hook) {
			a.violate(3, "%s is given the traffic of step %d with no yes from %+v", a.grant.version, index, hook)
		}
	}
	gate, pre := v1beta1.ConfirmTrafficIncreaseHook, v1beta1.PreRolloutHook
	adds := t.weight > last.weight || t.unmatched() > last.unmatched() || t.mirror && !last.mirror
	demand(adds && a.applied().has(gate), v1beta1.StepConfirmIncrease, stepHook{index, gate, false})
	demand(slices.Contains(t.hooks, gate), v1beta1.StepConfirmIncrease, stepHook{index, gate, true})
	demand(slices.Contains(t.hooks, pre), v1beta1.StepPreStep, stepHook{index, pre, true})
	record := a.recordOf(a.grant.version)
	record.stepWeight = max(record.stepWeight, t.weight)
}

// checkStepDone judges the status that ends the rounds of a step.
func (a *app) checkStepDone(index int) {
	p, t, v := &a.progress, a.stepAt(index), a.grant.version
	duration := cmp.Or(t.duration, a.plans.inForce.interval)
	switch {
	case p.skips(v1beta1.StepAnalyse, index):
	case p.at != index || !p.passed:
		a.violateForVersion(v, 2, "%s leaves step %d with no round that passed on that step's traffic", v, index)
	case a.Now() < p.routedAt+duration:
		a.violate(8, "%s leaves step %d after %s of %s", v, index, a.Now()-p.routedAt, duration)
	case slices.Contains(t.hooks, v1beta1.RolloutHook) &&
		!slices.Contains(p.agreed, stepHook{index, v1beta1.RolloutHook, true}):
		a.violate(2, "%s leaves step %d with no yes from that step's rollout hook", v, index)
	}
	a.Steps = append(a.Steps, fmt.Sprintf("%s on %d", describeShare(a.traffic.Written), a.target.Replicas))
	if index == len(a.plans.inForce.plan.steps) {
		a.recordOf(v).stepsDone = true
	}
}

func describeShare(r model.Routing) string {
	switch {
	case r.Mirrored:
		return "copies"
	case r.Matched:
		return fmt.Sprintf("%d%% of matches", r.Weight)
	default:
		return fmt.Sprintf("%d%%", r.Weight)
	}
}

// carries reports whether a state has the traffic of the current step, or more for a primary that can have none.
func (a *app) carries(m appState) bool {
	t, r := a.currentStep(), m.route
	if a.spec.pooled() {
		r.Weight = a.weight
	}
	return r.Weight == t.weight && r.Matched == (t.match && t.weight > 0) && r.Mirrored == t.mirror ||
		r.Weight >= max(t.weight, 1) && m.primaryDown()
}

func (a *app) noteStepRouted() {
	if p := &a.progress; p.at > 0 && p.routedAt == 0 && a.recently(a.carries) {
		p.routedAt = a.Now()
	}
}

// noteStepRound is given a valid round that has passed. It counts only with the current step's own metric.
func (a *app) noteStepRound(c call) {
	p := &a.progress
	if p.routedAt > 0 && c.round.began >= p.routedAt && c.version == a.grant.version && a.recently(a.carries) &&
		slices.Contains(c.metrics, ownName(p.at)) == a.currentStep().metric {
		p.passed = true
	}
}

func unmatchedShare(r model.Routing) int { return step{weight: r.Weight, match: r.Matched}.unmatched() }

// checkStepRoute judges each write by what it adds to the canary's traffic, so one in the middle of a pass counts too.
func (a *app) checkStepRoute(c model.Change, before model.Routing) {
	r, t := a.traffic.Written, a.currentStep()
	if !a.spec.stepped() || c.By != kube.FieldManager || !a.handedOver || a.status.HandingBack || r == before {
		return
	}
	if r.Weight < before.Weight && r.Weight < t.weight { // it has stepped back or lost its pods, and starts over
		a.progress.routedAt, a.progress.passed = 0, false
	}
	covers := r.Weight == 100 && a.recently(a.mayCover) || a.recently(a.inheritsCover)
	restored := a.wiring.overwritten && r.Weight <= a.weight && r.Matched == a.matched
	switch share := unmatchedShare(r); {
	case share > unmatchedShare(before) && before.Matched && !a.recently(appState.primaryDown) &&
		!a.recently(func(m appState) bool { return m.targetReady >= a.needs(a.base, share) }):
		a.violate(1, "%s's match is lifted with %d ready pods, and all traffic needs %d", a.name, a.target.Ready(),
			a.base)
	case covers, restored:
	case share > max(unmatchedShare(before), t.unmatched()), r.Weight > max(before.Weight, t.weight),
		r.Mirrored && !before.Mirrored && !t.mirror:
		a.violate(3, "%s is routed as %q, which is more than step %d allows: %+v", a.name, r, a.progress.at, t)
	case r.Weight > 0 && before.Weight > 0 && r.Matched != before.Matched && unmatchedShare(before) < 100:
		a.violate(3, "the match of %s changes while it has %d%% of traffic", a.name, before.Weight)
	}
	if r.Weight > 0 {
		a.matched = r.Matched
	}
}

// stepLowers reports whether the current step is cause for a lower weight: its own, or none while its match changes.
func (a *app) stepLowers(weight int) bool {
	t := a.currentStep()
	return a.progress.at > 1 && (weight == t.weight || weight == 0 && t.match != a.stepAt(a.progress.at-1).match)
}

// canaryNeeds is needs for the target, whose size a step may set.
func (a *app) canaryNeeds(share int) int {
	t, r := a.currentStep(), a.traffic.Written
	if t.pods > 0 && (r.Matched || r.Mirrored) {
		return a.needs(t.pods, 100)
	}
	return a.needs(a.base, share)
}

// shrinksForStep reports whether the target has been given just the pods of a step whose route is in place.
func (a *app) shrinksForStep() bool {
	t := a.currentStep()
	return t.pods > 0 && a.spec.scaler == "" && a.status.Run != nil && a.target.Replicas >= t.pods &&
		a.recently(a.carries) && a.target.Replicas >= a.canaryNeeds(t.weight)
}

// skipsApproval reports whether skipAnalysis has let the run past a step that has approve.
func (a *app) skipsApproval() bool {
	steps := a.plans.inForce.plan.steps
	return slices.ContainsFunc(steps[min(a.progress.cleared, len(steps)):], func(t step) bool { return t.approve }) &&
		a.spec.skip && a.editedAt == 0
}
