package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// awaitingProof begins the message of a run that is held at the Prove step.
const awaitingProof = "waiting for proof on metric "

// proveStep waits until every comparison has its proof, or may do without by now.
// Rounds go on meanwhile, and the wait ends only on one that passed.
var proveStep = stepKind{
	name: v1beta1.StepProve, title: titled("Wait for proof against the primary"),
	plan: func(p *planner, name v1beta1.StepName) {
		p.addIf(p.strategy != "" && len(compare.Binding(p.canary)) > 0, name, 0)
	},
	enter: (*runner).scheduleRound,
	run:   (*runner).awaitProof,
}

func (r *runner) awaitProof() bool {
	run, stored := r.run, r.canary.Status.Run
	entered := stored == nil || stored.Step != run.Step
	run.StepSince = cmp.Or(run.StepSince, r.after(0))
	var awaited, excused []compare.Test
	for _, t := range r.unproven() {
		switch {
		case !waitForProofTimeout(r.state, r.out, t), t.OnUnproven == v1beta1.UnprovenHold && !r.evidenceWaived():
			awaited = append(awaited, t)
		case t.OnUnproven != v1beta1.UnprovenFail:
			excused = append(excused, t)
		default:
			return r.fail(noProof(t), describeComparison(r.comparison(t)))
		}
	}
	if len(awaited) == 0 && run.DueAt != nil && !entered && r.justProven() {
		run.DueAt = r.after(0)
	}
	if passed := entered && len(awaited) == 0 && !r.comparisonsLag() || r.analyse(); passed && len(awaited) == 0 {
		reportProof(r.state, r.out, excused)
		return true
	}
	if r.ending == nil && len(awaited) > 0 && !r.waiting {
		r.status.Message = awaitingProof + awaited[0].Name + ": " + describeComparison(r.comparison(awaited[0]))
		if entered {
			r.out.event("Promotion of %s is %s", r.canaryName(), r.status.Message)
		}
	}
	return false
}

func noProof(t compare.Test) string {
	return fmt.Sprintf("metric %s had no proof within %s", t.Name, t.ProofTimeout)
}

// waitForProofTimeout runs a test's proofTimeout, and reports whether it has run out. Time with no controller counts,
// since its requests do once the looks have caught up.
func waitForProofTimeout(s state, out *effects, t compare.Test) bool {
	run := s.status.Run
	held := run.Steering.Hold == v1beta1.HoldEvidence && !s.evidenceWaived() // which a restart must not announce again
	return run.StepSince != nil && out.waitUntil(run.StepSince.Add(t.ProofTimeout)) && (held || !s.comparisonsLag())
}

func (s state) unproven() []compare.Test {
	return slices.DeleteFunc(compare.Binding(s.canary), func(t compare.Test) bool { return proven(s.comparison(t)) })
}

// proven is false while evidence cannot be gathered, since harm could then go unseen.
func proven(c *v1beta1.Comparison) bool {
	return c != nil && c.Verdict == v1beta1.VerdictWithinTolerance && c.Error == ""
}

// justProven reports whether this decision is the first to see some proof.
func (s state) justProven() bool {
	return slices.ContainsFunc(s.status.Comparisons, func(c v1beta1.Comparison) bool {
		was := byKey(s.canary.Status.Comparisons, c.State.Key)
		return proven(&c) && was != nil && was.Verdict != c.Verdict
	})
}

func reportProof(s state, out *effects, excused []compare.Test) {
	for _, c := range s.status.Comparisons {
		if proven(&c) {
			out.event("Metric %s of %s is within tolerance: %s", c.Name, s.canaryName(), c.Message)
		}
	}
	for _, t := range excused {
		why, by := describeComparison(s.comparison(t)), "onUnproven"
		if t.OnUnproven == v1beta1.UnprovenHold {
			by = "approval"
		}
		out.warn("Metric %s of %s had no proof within %s, and passes by %s: %s",
			t.Name, s.canaryName(), t.ProofTimeout, by, why)
		out.alert(v1beta1.SeverityWarn, "Canary goes on to promotion without proof.",
			fact("Metric", t.Name), fact("Reason", why))
	}
}

// describeMissingProof is the end of the reason for a promotion.
func (s state) describeMissingProof() string {
	var names []string
	for _, t := range s.unproven() {
		names = append(names, t.Name)
	}
	switch {
	case len(names) > 0:
		return ", without proof on " + strings.Join(names, ", ")
	case s.evidenceWaived():
		return ", approved with too little evidence"
	default:
		return ""
	}
}

// finishEarly returns the step to go on from. Under finishEarly and with every proof in, that is past the last round.
func (r *runner) finishEarly(steps []v1beta1.Step) v1beta1.Step {
	run, past := r.run, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: math.MaxInt32}
	mirrorRound := run.Strategy == v1beta1.StrategyWeighted && run.Weight == 0 // no user has had its replies yet
	if !r.canary.Spec.Analysis.FinishEarly || run.Step.Name != v1beta1.StepAnalyse || mirrorRound ||
		run.Step.Index > 0 || !r.canStillFail() || len(compare.Binding(r.canary)) == 0 || len(r.unproven()) > 0 {
		return run.Step
	}
	usual, _ := following(steps, run.Step)
	if early, _ := following(steps, past); early != usual {
		r.out.event("Skipping the remaining steps of %s, since every comparison has its proof", r.canaryName())
	}
	return past
}
