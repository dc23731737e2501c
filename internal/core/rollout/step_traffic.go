package rollout

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var confirmIncreaseStep = stepKind{
	name: v1beta1.StepConfirmIncrease, gate: &trafficGate, entryHook: trafficGate.hook, run: (*runner).awaitGate,
}

var confirmTopWeightStep = stepKind{
	name: v1beta1.StepConfirmTopWeight, gate: &trafficGate, run: (*runner).awaitGate,
	plan: func(p *planner, name v1beta1.StepName) { p.addIf(p.strategy == v1beta1.StrategyWeighted, name, 0) },
}

var confirmSwitchStep = stepKind{
	name: v1beta1.StepConfirmSwitch, gate: &promotionGate, run: (*runner).awaitGate,
	plan: func(p *planner, name v1beta1.StepName) { p.addIf(p.switches(), name, 0) },
}

// mirrorStep scales the candidate for a copy of the requests, routes it, and waits for the gateway.
var mirrorStep = stepKind{
	name: v1beta1.StepMirror, routes: true, required: true,
	addsTraffic: func(run *v1beta1.Run) bool { return !run.Mirror },
	run: func(r *runner) bool {
		if !mirrors(r.canary, r.obs.Route.Features) {
			return true
		}
		r.reserveShare(r.mirrorWeight())
		if !r.awaitCandidate() || !r.placement.awaitRoutable(r) {
			return false
		}
		r.run.Mirror = true
		r.placement.syncTraffic(r.draft)
		return r.placement.awaitRoute(r)
	},
}

func (s state) mirrorWeight() int32 { return cmp.Or(s.canary.Spec.Analysis.MirrorWeight, 100) }

var shiftStep = stepKind{
	name: v1beta1.StepShift, routes: true, required: true, addsTraffic: lacksStepTraffic,
	run: func(r *runner) bool {
		if r.run.Step.Index > 0 {
			return r.shiftToEntry()
		}
		var event string
		if r.run.Strategy == v1beta1.StrategyWeighted {
			event = fmt.Sprintf("Advance %s canary weight %d", r.canaryName(), r.run.Step.Weight)
		}
		return r.shift(r.run.Step.Weight, event)
	},
}

// switchStep gives the candidate of a blue/green run all of the traffic.
var switchStep = stepKind{
	name: v1beta1.StepSwitch, routes: true, required: true, addsTraffic: lacksStepTraffic,
	plan:  planAfterSwitch,
	enter: func(r *runner, _ v1beta1.Step) { r.status.Iterations++ },
	run: func(r *runner) bool {
		if r.run.Mirror {
			return r.shift(r.run.Step.Weight, "Stop traffic mirroring and route all traffic to canary")
		}
		return r.shift(r.run.Step.Weight, routingAll)
	},
}

const routingAll = "Routing all traffic to canary"

func planAfterSwitch(p *planner, name v1beta1.StepName) { p.addIf(p.switches(), name, 100) }

// lacksStepTraffic is true until the run has been given the traffic of its step.
func lacksStepTraffic(run *v1beta1.Run) bool {
	return run.Weight < run.Step.Weight || run.TrafficStep < run.Step.Index
}

// shift scales the candidate for a weight, routes it with an Event if one is given, and waits for the gateway.
func (r *runner) shift(weight int32, event string) bool {
	run, p := r.run, r.placement
	if run.Weight != weight {
		r.reserveShare(weight)
		if !r.awaitCandidate() || !p.awaitPassingRound(r) || !p.awaitRoutable(r) {
			return false
		}
		if event != "" {
			r.out.event("%s", event)
		}
		run.Weight, run.Mirror, run.WaitingSince = weight, false, nil
	}
	p.syncTraffic(r.draft)
	if r.status.RoutedWeight < weight {
		return r.awaitCandidate() && p.awaitRoutable(r)
	}
	return p.awaitRoute(r)
}
