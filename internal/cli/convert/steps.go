package convert

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// plan turns Argo's steps into Haldane's. Each of Argo's either sets something or waits, and what it sets stays until
// it is set again. Each of Haldane's says both.
type plan struct {
	*app
	steps []v1beta1.CanaryStep

	// weight is a percentage, and total is Argo's weight for all of the traffic.
	weight, total int32
	pods, minPods int32
	// routes are the header and mirror routes that are in force.
	routes []managedRoute
	// unheld is true while no step has the last weight that was set.
	unheld bool
	// background is the analysis that goes into each step from now on.
	background checks
}

// briefly is the duration of a step at which Argo would not wait. With none, it would last an interval.
const briefly = time.Second

func (a *app) convertSteps(canary field) {
	p := &plan{app: a, total: max(canary.get("trafficRouting", "maxTrafficWeight").number(100), 1)}
	if minimum := canary.get("minPodsPerReplicaSet"); p.routed() {
		p.minPods = minimum.number(0)
	} else {
		minimum.drop(Note, "with no router, the weight sets the pods", "")
	}
	analysis, steps := canary.get("analysis"), canary.get("steps").items()
	start := int(analysis.get("startingStep").number(0))
	background := a.convertBackground(analysis, start > 0)
	if start == 0 {
		a.canary.Analysis.Metrics, a.canary.Analysis.Webhooks = background.metrics(), background.hooks(a)
	} else if start >= len(steps) {
		analysis.get("startingStep").differs("lower it", "is past the last step, so nothing is measured")
	}
	for i, step := range steps {
		if step.get("setWeight").exists() {
			p.flush()
		}
		if i == start && start > 0 {
			p.background = background
		}
		p.convertStep(step)
	}
	if len(p.steps) == 0 && !p.unheld && p.weight == 0 { // Argo's last step is always all of the traffic
		p.weight, p.unheld = 100, true
	}
	p.flush()
	if background.incomplete {
		p.steps[len(p.steps)-1].Approve = true
	}
	a.canary.Analysis.Steps = p.steps
}

func (p *plan) routed() bool { return p.canary.Provider != router.ReplicasProvider }

func (p *plan) convertStep(step field) {
	if !slices.ContainsFunc(step.keys(), func(key string) bool { return step.get(key).exists() }) {
		step.invalid("is empty: write a pause with no end as `pause: {}`")
	}
	if weight := step.get("setWeight"); weight.exists() {
		p.setWeight(weight)
	}
	if scale := step.get("setCanaryScale"); scale.exists() {
		p.setScale(scale)
	}
	if route := step.get("setHeaderRoute"); route.exists() {
		p.setHeaderRoute(route)
	}
	if route := step.get("setMirrorRoute"); route.exists() {
		p.setMirrorRoute(route)
	}
	if analysis := step.get("analysis"); analysis.exists() {
		p.judge(analysis)
	}
	if experiment := step.get("experiment"); experiment.exists() {
		p.askInstead(experiment, "Haldane starts no pods beside the two sides",
			"to judge the canary against production, give a metric `compare`")
	}
	if plugin := step.get("plugin"); plugin.exists() {
		p.askInstead(plugin, "Haldane runs no plugins", "give the step a webhook or a Job")
	}
	if pause := step.get("pause"); pause.exists() {
		p.pause(pause.get("duration"))
	}
}

// askInstead keeps a release from passing, unjudged, a step that cannot be carried over.
func (p *plan) askInstead(step field, why, fix string) {
	step.drop(Differs, why+", so a person approves in its place", fix)
	p.pause(field{})
}

func (p *plan) pause(duration field) {
	noPodYet := len(p.steps) == 0 && p.weight == 0 && p.pods == 0 && len(p.routes) == 0
	switch {
	case duration.exists():
		p.hold(v1beta1.CanaryStep{Duration: durationOf(duration.duration())})
	case noPodYet && p.canary.Analysis.ManualGates == nil:
		p.canary.Analysis.ManualGates = &v1beta1.ManualGates{BeforeStart: true}
		p.unheld = false
	default:
		p.hold(v1beta1.CanaryStep{Approve: true})
	}
}

func (p *plan) setWeight(f field) {
	weight, total := int64(f.number(0)), int64(p.total)
	if weight > total {
		f.invalid("must be at most %d", total)
		return
	}
	p.weight = int32(weight * 100 / total)
	if weight*100%total != 0 {
		p.weight = max(p.weight, 1)
		f.differs("", "becomes %d%%, since Haldane's weights are whole percentages", p.weight)
	}
	p.unheld = p.weight > 0 || len(p.steps) > 0
}

func (p *plan) setScale(scale field) {
	if !p.routed() {
		scale.drop(Differs, "with no router, the weight sets the pods", "")
		return
	}
	p.pods = scale.get("replicas").number(0)
	if weight := scale.get("weight"); weight.exists() && p.pods == 0 {
		p.pods = int32(math.Ceil(float64(min(weight.number(0), p.total)) * float64(p.replicas()) / float64(p.total)))
		if p.canary.AutoscalerRef != nil {
			weight.drop(Differs, "a step's pods are a number, and a scaler sizes this app", "set pods on the step")
		}
	} else {
		weight.take()
	}
	if scale.get("matchTrafficWeight").flag() {
		p.pods = 0
	}
}

// flush gives a step of its own to a weight at which Argo only waits for the pods.
func (p *plan) flush() {
	if p.unheld {
		p.hold(v1beta1.CanaryStep{})
	}
}

// hold adds a step that waits as given, with the traffic and the pods that have been set.
func (p *plan) hold(step v1beta1.CanaryStep) {
	step.Duration = cmp.Or(step.Duration, durationOf(briefly))
	step.Pods = cmp.Or(p.pods, p.minPods)
	step.Metrics = uniqueMetrics(slices.Concat(p.background.metrics(), step.Metrics), p.canary.Analysis.Metrics)
	step.Webhooks = slices.Concat(p.background.hooks(p.app), step.Webhooks)
	p.setTraffic(&step)
	p.steps, p.unheld = append(p.steps, step), false
}

// judge adds the steps for an analysis that the release waits for.
func (p *plan) judge(analysis field) {
	found := p.readAnalysis(analysis, "a person approves in its place")
	delay, length := found.timing()
	if delay > 0 {
		p.hold(v1beta1.CanaryStep{Duration: durationOf(delay)})
	}
	for _, c := range found.list {
		if c.job != "" && (c.count != 1 || c.failureLimit != 0) {
			c.at.differs("have the Job repeat its test, or raise its backoffLimit",
				"Haldane runs the Job once, and one failure rolls back, whatever count and failureLimit say")
		}
	}
	p.hold(v1beta1.CanaryStep{
		Duration: durationOf(length), Metrics: found.metrics(), Webhooks: found.hooks(p.app), Approve: found.incomplete,
	})
}
