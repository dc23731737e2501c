package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// advance takes the run through as many steps as are done.
func (d *decision) advance() {
	run, plan := d.Status.Run, Plan(d.canary, d.obs.Route.Features)
	d.followWeights(plan)
	run.Mirror = run.Mirror && mirrors(d.canary, d.obs.Route.Features)
	d.hearUnstoredRollback()
	if d.hearRollbackHooks(); d.Status.Run != nil {
		d.hearEvidence()
	}
	d.hearInterimRound()
	for d.Status.Run != nil {
		d.awaited = false
		done := d.step() && d.mayStart() && d.mayPromote()
		if !d.awaited {
			run.WaitingSince = nil
		}
		if !done || d.Status.Run == nil {
			break
		}
		if next, ok := following(plan, d.shortcut(plan)); ok {
			d.enter(next)
		} else {
			d.succeed()
		}
	}
	d.noteExposure()
	d.describeStepBack()
	d.holdForEvidence()
	d.askRollbackHooks()
	d.askForEvidence()
	d.askInterimRound()
	d.reportReplies()
	d.warnOfLongHold()
	if d.Status.Run != nil && run.DueAt != nil {
		d.reached(run.DueAt.Time)
	}
}

// followWeights applies an edit of the weights to a run under way. A weight that is not routed
// yet is replaced by the one that now comes next, and one above the maximum is lowered.
func (d *decision) followWeights(plan []v1beta1.Step) {
	run := d.Status.Run
	if run.Strategy != v1beta1.StrategyWeighted || d.canary.Spec.SkipAnalysis || !before(run.Step, v1beta1.StepCover) {
		return
	}
	if run.Step.Weight > run.Weight {
		if next, _ := following(plan, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: run.Weight}); next.Weight != run.Step.Weight {
			d.enter(next)
		}
	}
	run.Weight, run.Step.Weight = min(run.Weight, d.canary.MaxWeight()), min(run.Step.Weight, d.canary.MaxWeight())
}

// step works on the current step, and reports whether it is done. It may end the run instead.
func (d *decision) step() bool {
	if d.steppedBack() || d.held() {
		return false
	}
	if d.Status.Run.Steering.Skip {
		return d.skipped()
	}
	// The run keeps its place until it can be promoted, in case skipAnalysis is taken back.
	if step := d.Status.Run.Step; d.canary.Spec.SkipAnalysis && !before(step, v1beta1.StepPreRollout) && before(step, v1beta1.StepCover) {
		return d.awaitCandidate(d.candidateFloor())
	}
	switch step := d.Status.Run.Step; step.Name {
	case v1beta1.StepClear:
		return d.clear()
	case v1beta1.StepConfirmRollout:
		return d.queued() || d.pass(rolloutGate)
	case v1beta1.StepStart:
		return d.start()
	case v1beta1.StepPreRollout:
		return d.jobsBeforeTraffic() && d.preRollout()
	case v1beta1.StepConfirmIncrease, v1beta1.StepConfirmTopWeight:
		return d.pass(trafficGate)
	case v1beta1.StepMirror:
		return !mirrors(d.canary, d.obs.Route.Features) || d.mirror()
	case v1beta1.StepShift, v1beta1.StepSwitch:
		return d.shift(step.Weight)
	case v1beta1.StepAnalyse, v1beta1.StepVerify:
		return d.judgeWithJobs()
	case v1beta1.StepProve:
		return d.prove()
	case v1beta1.StepConfirmSwitch:
		return d.pass(promotionGate)
	case v1beta1.StepConfirmPromotion:
		return d.approvePromotion()
	case v1beta1.StepCover:
		return d.cover()
	case v1beta1.StepPromote:
		return d.awaitStable()
	case v1beta1.StepReturn:
		return d.giveBack(step.Weight)
	case v1beta1.StepDrain:
		return d.finalDrain()
	default:
		d.rollBack(fmt.Sprintf("step %s is unknown to this version of Haldane", step.Name), "")
		return false
	}
}

// enter begins a step.
func (d *decision) enter(step v1beta1.Step) {
	s, run := &d.Status, d.Status.Run
	previous := run.Step
	run.Step, run.StepSince, run.HoldAlerted, run.PendingSince = step, d.after(0), false, nil
	run.DueAt, run.Gate, run.GateHook, run.GateSince = nil, "", 0, nil
	run.Steering.Skip, run.Steering.Recheck = false, false
	run.Replies = slices.DeleteFunc(run.Replies, endsWithStep)
	run.Attempt++
	if !before(step, v1beta1.StepStart) && before(step, v1beta1.StepPromote) {
		d.setPhase(v1beta1.PhaseProgressing)
	}
	switch step.Name { //nolint:exhaustive // the other steps need no preparation
	case v1beta1.StepStart:
		d.reserveCapacity()
		d.event("New revision detected! %s %s", d.ifInPlace("Releasing", "Scaling up"), d.targetName())
		d.alert(v1beta1.SeverityInfo, "New revision detected, progressing canary analysis.", d.describe()...)
	case v1beta1.StepPreRollout:
		d.event("Starting canary analysis for %s", d.targetName())
	case v1beta1.StepAnalyse, v1beta1.StepVerify, v1beta1.StepProve:
		run.DueAt = d.after(d.canary.Interval() + d.warmup(previous))
		if d.obs.InPlace != nil && previous.Name == v1beta1.StepShift {
			// Its new pods have the old ones' names, and so their series.
			run.JudgedSince = d.after(d.warmup(previous))
		}
		if step.Iteration > 0 {
			d.event("Advance %s canary iteration %d/%d", d.canaryName(), step.Iteration, iterations(d.canary))
			s.Iterations = step.Iteration
		}
	case v1beta1.StepSwitch:
		s.Iterations++
	case v1beta1.StepCover:
		run.Unjudged, run.Mirror = d.canary.Spec.SkipAnalysis, false
	case v1beta1.StepPromote:
		d.setPhase(v1beta1.PhasePromoting)
		d.event("%s", d.ifInPlace("Updating every pod of "+d.targetName(),
			fmt.Sprintf("Copying %s template spec to %s-primary.%s", d.targetName(), d.canary.Spec.TargetRef.Name, d.canary.Namespace)))
	case v1beta1.StepReturn:
		if previous.Name == v1beta1.StepReturn {
			run.DueAt = d.after(d.canary.Interval())
		}
	case v1beta1.StepDrain:
		s.Iterations = 0
		d.setPhase(v1beta1.PhaseFinalising)
	}
}

// warmup is the extra wait of the step that follows previous. Only a run's first round has one.
func (d *decision) warmup(previous v1beta1.Step) time.Duration {
	first := previous.Name == v1beta1.StepPreRollout || previous.Name == v1beta1.StepMirror
	if previous.Name == v1beta1.StepShift {
		first = d.Status.Run.Strategy == v1beta1.StrategyAB || previous.Weight <= weights(d.canary)[0] && !mirrors(d.canary, d.obs.Route.Features)
	}
	if first {
		return d.canary.Spec.Analysis.Warmup.Or(0)
	}
	return 0
}

func (d *decision) setPhase(phase v1beta1.CanaryPhase) {
	d.Status.Phase, d.Status.Revision = phase, d.Status.Run.Revision
}

// clear removes what an earlier run left: its traffic, and pods that may have other config.
func (d *decision) clear() bool {
	if d.obs.InPlace != nil {
		return d.clearInPlace()
	}
	run := d.Status.Run
	d.steer()
	switch {
	case d.awaitsUncover():
		return false
	case d.Status.RoutedWeight > 0:
		// The stable side cannot serve. These are the last healthy pods, and this run may be the repair.
		return true // start replaces them, once the gate has opened
	case !d.drained():
		d.setPhase(v1beta1.PhaseProgressing)
		d.awaitDrain()
		return false
	case run.FreshPods && !d.obs.Candidate.Podless && d.obs.Candidate.Pods+d.obs.Candidate.Desired > 0:
		d.setPhase(v1beta1.PhaseProgressing)
		d.await("waiting for the pods of "+d.obs.Candidate.Name+" to stop, so that new ones start with this revision's config", time.Time{})
		return false
	}
	run.FreshPods = false
	return true
}

// start waits for the candidate's first pods, all of which must have started with this revision's config.
func (d *decision) start() bool {
	run := d.Status.Run
	if run.FreshPods && !d.restarted(run.StartedAt.Time) {
		d.await("replacing the pods of "+d.obs.Candidate.Name+", so that new ones start with this revision's config", time.Time{})
		return false
	}
	run.FreshPods, d.Intent.Restart = false, ""
	return d.awaitCandidate(max(d.candidateFloor(), d.obs.Candidate.Desired)) && d.awaitOldPods()
}

// restarted asks the candidate to replace pods that may have started with other config and that
// cannot all be stopped, and reports whether it has been told to. It is not rolled out until it has.
func (d *decision) restarted(cause time.Time) bool {
	if len(d.obs.Source.Configs) == 0 {
		return true
	}
	d.Intent.Restart = cause.UTC().Format(time.RFC3339Nano)
	return d.obs.Candidate.RestartedFor == d.Intent.Restart
}

// shift sizes the candidate for a weight, routes it, and waits for the gateway.
func (d *decision) shift(weight int32) bool {
	run := d.Status.Run
	if run.Weight != weight {
		d.reserveShare(weight)
		if !d.awaitCandidate(d.candidateFloor()) || d.awaitPassingRound() || !d.podsWithheld() && !d.awaitRoutable() {
			return false
		}
		switch {
		case run.Step.Name == v1beta1.StepSwitch && run.Mirror:
			d.event("Stop traffic mirroring and route all traffic to canary")
		case run.Step.Name != v1beta1.StepShift:
			d.event("Routing all traffic to canary")
		case run.Strategy == v1beta1.StrategyWeighted:
			d.event("Advance %s canary weight %d", d.canaryName(), weight)
		}
		run.Weight, run.Mirror, run.WaitingSince = weight, false, nil
	}
	d.steer()
	if d.Status.RoutedWeight < weight {
		return d.awaitCandidate(d.candidateFloor()) && d.awaitRoutable()
	}
	return d.awaitRoute()
}

// mirror sizes the candidate for a copy of the requests, routes it, and waits for the gateway.
func (d *decision) mirror() bool {
	d.reserveShare(d.mirrorShare())
	if !d.awaitCandidate(d.candidateFloor()) || !d.awaitRoutable() {
		return false
	}
	d.Status.Run.Mirror = true
	d.steer()
	return d.awaitRoute()
}

// confirmPromotion reports whether the candidate is both ready and approved.
func (d *decision) confirmPromotion() bool {
	if d.Status.Run.Gate == v1beta1.GateOpen { // its rounds go on, ready or not
		return d.pass(promotionGate) && d.awaitCandidate(d.candidateFloor())
	}
	if d.Status.Run.Gate != v1beta1.GateClosed && d.evidenceOwed() { // an approval may have waited through a restart
		return false
	}
	// Behind a closed gate the analysis goes on, ready or not.
	if d.Status.Run.Gate != v1beta1.GateClosed && !d.awaitCandidate(d.candidateFloor()) {
		return false
	}
	return d.pass(promotionGate) && d.awaitCandidate(d.candidateFloor())
}

// cover moves all traffic to the candidate, and lets it drain from a stable side that is about to
// stop all of its pods at once. The revision has passed by now, so maxWeight no longer binds it.
func (d *decision) cover() bool {
	run := d.Status.Run
	if !d.obs.Stable.Recreates || !d.canCover() {
		return true
	}
	if !d.shift(100) {
		run.DueAt = nil
		return false
	}
	if run.DueAt == nil {
		run.DueAt = d.after(d.canary.Drain())
	}
	d.Status.Message = "draining requests from " + d.obs.Stable.Name + ", which is about to be recreated"
	return d.reached(run.DueAt.Time)
}

// giveBack returns traffic to the promoted primary, down to the given weight.
func (d *decision) giveBack(weight int32) bool {
	run := d.Status.Run
	d.steer()
	if weight > 0 && d.Status.RoutedWeight <= weight || d.pastReturn() {
		return true
	}
	if !d.awaitStable() {
		return false
	}
	d.Status.Message = fmt.Sprintf("returning traffic to the primary, which has %d%%", 100-d.Status.RoutedWeight)
	if d.Status.RoutedWeight > 0 && !d.due() {
		return false
	}
	run.Weight = min(run.Weight, weight)
	d.steer()
	if d.canary.Spec.Analysis.StepWeightPromotion > 0 {
		d.event("Advance %s primary weight %d", d.canaryName(), 100-weight)
	} else {
		d.event("Routing all traffic to primary")
	}
	return true
}

// finalDrain waits for the last requests. The revision is in production by now, so the route fails no run.
func (d *decision) finalDrain() bool {
	s := &d.Status
	if d.steer(); s.RoutedWeight > 0 { // the stable side has broken, and there is nothing to drain until it recovers
		d.awaitPods(d.obs.Stable, d.stableFloor())
		return false
	}
	if d.drained() {
		return true
	}
	s.Message = d.draining()
	return false
}
