package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// RunPlanned is Run with some of steps, a watch, a rollback window, a pre-start Job and a policy. One story in eight is
// of a pool, and one in five has the guard on.
func RunPlanned(seed uint64, trace io.Writer) Report {
	return play(seed, trace, func(s *scenario) {
		r := rand.New(rand.NewPCG(seed, 8))
		if r.IntN(8) == 0 {
			s.spec.usePool(r)
		}
		if r.IntN(5) == 0 {
			s.guard = newGuard(seed)
			s.guard.flaky = s.guard.flaky && !s.stamped // the two together can withdraw a run, whatever its plan
		}
		s.drawPlan(r)
	})
}

// plan is the part of a spec that only the stories of RunPlanned have.
type plan struct {
	// steps stand in place of the spec's ladder and iterations.
	steps []step
	watch time.Duration
	// window is how many revisions the rollback window has.
	window int
	// policy puts the whole analysis in a CanaryPolicy.
	policy bool
}

// step is one of analysis.steps.
type step struct {
	weight        int
	match, mirror bool
	// keeps leaves those three out of the manifest, since the step before has the same.
	keeps           bool
	duration        time.Duration
	pods            int
	approve, metric bool
	hooks           []v1beta1.HookType
}

// unmatched is the canary's share of the requests that have no header.
func (t step) unmatched() int {
	if t.match {
		return 0
	}
	return t.weight
}

var (
	standard = model.Key{Resource: "canarypolicies", Name: "standard"}
	insiders = []v1beta1.AnalysisMatch{{Headers: map[string]v1beta1.HeaderMatch{"x-insider": {Exact: "yes"}}}}

	stepHookTypes = []v1beta1.HookType{v1beta1.ConfirmTrafficIncreaseHook, v1beta1.PreRolloutHook, v1beta1.RolloutHook}
	// planFaults need a policy.
	planFaults = []Fault{DeletePolicy}
)

func (s *scenario) drawPlan(r *rand.Rand) {
	oneIn, p := func(n int) bool { return r.IntN(n) == 0 }, &s.spec.plan
	add := func(fault Fault, phase v1beta1.CanaryPhase) {
		if len(s.phaseFaults) > 0 {
			delay := time.Duration(r.Int64N(int64(6 * time.Second)))
			s.phaseFaults = append(s.phaseFaults, phaseFault{fault: fault, phase: phase, delay: delay})
		}
	}
	if !oneIn(3) {
		s.spec.useSteps(s.spec.drawSteps(r))
	}
	if oneIn(2) {
		p.watch = pick(r, 3*time.Second, 7*time.Second)
		if last := &s.releases[len(s.releases)-1]; last.image == good && oneIn(2) {
			last.image = latent
		}
		add(pick(r, Faults...), v1beta1.PhaseSucceeded)
	}
	if oneIn(3) {
		p.window = pick(r, 1, 2)
		if last := &s.releases[len(s.releases)-1]; last.image != latent && !oneIn(4) {
			*last = release{image: good} // or there would seldom be a version to go back from
		}
		s.releases = append(s.releases, release{back: pick(r, 1, 1, len(s.releases)), frozen: oneIn(2)})
		if oneIn(2) {
			s.releases = append(s.releases, release{back: 1})
		}
	}
	if oneIn(3) {
		s.spec.jobs.types = append(s.spec.jobs.types, v1beta1.PreStartHook)
		add(pick(r, Push, Revert, Command), v1beta1.PhaseProgressing)
	}
	if p.policy = oneIn(3); p.policy {
		add(pick(r, EditSpec, DeletePolicy), pick(r, v1beta1.PhaseProgressing, pick(r, Phases...)))
	}
}

// useSteps takes away what does not go with them.
func (s *spec) useSteps(steps []step) {
	s.plan.steps, s.weighted, s.match, s.mirror = steps, true, false, false
	if s.manual != nil {
		s.manual.AtWeights = nil
	}
}

func (s spec) stepped() bool { return len(s.plan.steps) > 0 }

// drawSteps draws only what the app's router and workload can carry.
func (s spec) drawSteps(r *rand.Rand) (steps []step) {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	for i := range pick(r, 1, 2, 3, 3, 4) {
		t := step{weight: pick(r, 0, 10, 25, 25, 60, 100)}
		switch {
		case s.provider == kubernetes:
			t.weight = 0
		case i > 0 && oneIn(6):
			t = step{weight: steps[i-1].weight, match: steps[i-1].match, mirror: steps[i-1].mirror, keeps: true}
		case s.pooled():
			t.weight = max(t.weight, 10)
		case s.provider == gatewayAPI && oneIn(3):
			t.match, t.weight = true, pick(r, 100, 100, 50)
		case s.provider == gatewayAPI && oneIn(4):
			t.mirror, t.weight, t.match = true, 0, oneIn(4)
		}
		if !s.pooled() && !s.daemonSet && oneIn(3) {
			t.pods = pick(r, 1, 1, 3)
		}
		t.duration, t.approve, t.metric = pick(r, 0, 0, time.Second, 5*time.Second), oneIn(5), oneIn(5)
		t.hooks = slices.DeleteFunc(slices.Clone(stepHookTypes), func(v1beta1.HookType) bool { return !oneIn(6) })
		steps = append(steps, t)
	}
	return steps
}

// ownName is that of a step's own hooks and metric.
func ownName(index int) string { return fmt.Sprint("step-", index) }

func (p plan) addTo(a *v1beta1.CanaryAnalysis) {
	for i, t := range p.steps {
		a.Steps = append(a.Steps, t.manifest(ownName(i+1)))
	}
	if p.watch > 0 {
		a.Watch = v1beta1.Duration(p.watch.String())
	}
	if p.window > 0 {
		a.RollbackWindow = &v1beta1.RollbackWindow{Revisions: int32(p.window)}
	}
}

func (t step) manifest(name string) v1beta1.CanaryStep {
	m := v1beta1.CanaryStep{Pods: int32(t.pods), Approve: t.approve, Mirror: t.mirror && !t.keeps}
	if t.match && !t.keeps {
		m.Match = insiders
	}
	if implied := t.keeps || t.mirror || t.match && t.weight == 100; !implied {
		m.Weight = new(int32(t.weight))
	}
	if t.duration > 0 {
		m.Duration = v1beta1.Duration(t.duration.String())
	}
	if t.metric {
		m.Metrics = []v1beta1.CanaryMetric{
			{Name: name, Query: "vector(100)", ThresholdRange: &v1beta1.ThresholdRange{Min: new(99.0)}},
		}
	}
	for _, hook := range t.hooks {
		m.Webhooks = append(m.Webhooks, v1beta1.CanaryWebhook{Name: name, Type: hook, URL: "http://hooks.invalid/"})
	}
	return m
}

// writePolicy gives the policy the app's analysis, unless it has been deleted for now.
func (a *app) writePolicy() {
	if !a.spec.plan.policy || a.plans.policyGone() {
		return
	}
	analysis := a.spec.canarySpec(a.name).Analysis
	a.write(standard, model.Replacement(a.wrote[standard], jsonObject{
		"metadata": jsonObject{"name": standard.Name}, "spec": jsonObject{"analysis": fields.Encode(&analysis)},
	}))
}

// deletePolicy takes the policy away, for a moment or for longer than a run.
func (a *app) deletePolicy() bool {
	if a.API.Get(standard) == nil {
		return false
	}
	a.deletePolicyFor(pick(a.Rand, 2*time.Second, time.Minute))
	return true
}

func (a *app) deletePolicyFor(lasting time.Duration) {
	a.plans.policyDeletedAt = a.Now()
	a.remove(standard)
	a.After(lasting, func() {
		a.plans.policyBackAt = a.Now()
		a.writePolicy()
	})
}

// goBack asks for an earlier version again, in a freeze if the release says so.
func (a *app) goBack(r release) {
	if r.frozen {
		a.freeze()
	}
	a.After(2*reactionTime, func() { a.setVersion(a.pushed[max(len(a.pushed)-1-r.back, 0)]) })
}
