package rollout

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// awaitingProof begins the message of a run that is held at the Prove step.
const awaitingProof = "waiting for proof on metric "

// proving returns the step in which a run waits for proof, if any metric has compare.
func proving(c *v1beta1.Canary) []v1beta1.Step {
	if c.Spec.SkipAnalysis || len(compare.Binding(c)) == 0 {
		return nil
	}
	return []v1beta1.Step{{Name: v1beta1.StepProve}}
}

// prove reports whether the run may be promoted: every comparison has its proof, or may do without by now.
// Rounds go on while it waits, and the wait ends only on one that passed.
func (d *decision) prove() bool {
	run, stored := d.Status.Run, d.canary.Status.Run
	entered := stored == nil || stored.Step != run.Step
	awaited, excused := d.awaitProof()
	if d.Status.Run == nil {
		return false
	}
	if len(awaited) == 0 && run.DueAt != nil && !entered && d.justProven() {
		run.DueAt = d.after(0)
	}
	if passed := entered && len(awaited) == 0 && !d.evidenceOwed() || d.judge(); passed && len(awaited) == 0 {
		d.announceProof(excused)
		return true
	}
	if d.Status.Run != nil && len(awaited) > 0 && !d.awaited {
		d.Status.Message = awaitingProof + awaited[0].Name + ": " + standing(d.comparison(awaited[0]))
		if entered {
			d.event("Promotion of %s is %s", d.canaryName(), d.Status.Message)
		}
	}
	return false
}

// awaitProof applies onUnproven to the tests that have no proof, and returns those that still hold the run, and the rest.
func (d *decision) awaitProof() (awaited, excused []compare.Test) {
	run := d.Status.Run
	if run.StepSince == nil {
		run.StepSince = d.after(0)
	}
	for _, t := range d.unproven() {
		switch {
		case !d.proofOverdue(t), t.OnUnproven == v1beta1.UnprovenHold && !d.evidenceWaived():
			awaited = append(awaited, t)
		case t.OnUnproven != v1beta1.UnprovenFail:
			excused = append(excused, t)
		default:
			d.rollBack(fmt.Sprintf("metric %s had no proof within %s", t.Name, t.ProofTimeout), standing(d.comparison(t)))
			return nil, nil
		}
	}
	return awaited, excused
}

// proofOverdue counts time with no controller, since its requests count once the looks have caught up.
func (d *decision) proofOverdue(t compare.Test) bool {
	run := d.Status.Run
	held := run.Steering.Hold == v1beta1.HoldEvidence && !d.evidenceWaived() // which a restart must not announce again
	return run.StepSince != nil && d.reached(run.StepSince.Add(t.ProofTimeout)) && (held || !d.evidenceOwed())
}

func (d *decision) unproven() []compare.Test {
	return slices.DeleteFunc(compare.Binding(d.canary), func(t compare.Test) bool { return proven(d.comparison(t)) })
}

// proven is false while evidence cannot be gathered, since harm could then go unseen.
func proven(c *v1beta1.Comparison) bool {
	return c != nil && c.Verdict == v1beta1.VerdictWithinTolerance && c.Error == ""
}

// justProven reports whether this decision is the first to see some proof.
func (d *decision) justProven() bool {
	return slices.ContainsFunc(d.Status.Comparisons, func(c v1beta1.Comparison) bool {
		was := byKey(d.canary.Status.Comparisons, c.State.Key)
		return proven(&c) && was != nil && was.Verdict != c.Verdict
	})
}

func (d *decision) announceProof(excused []compare.Test) {
	for _, c := range d.Status.Comparisons {
		if proven(&c) {
			d.event("Metric %s of %s is within tolerance: %s", c.Name, d.canaryName(), c.Message)
		}
	}
	for _, t := range excused {
		why := standing(d.comparison(t))
		leave := "onUnproven"
		if t.OnUnproven == v1beta1.UnprovenHold {
			leave = "approval"
		}
		d.warn("Metric %s of %s had no proof within %s, and passes by %s: %s",
			t.Name, d.canaryName(), t.ProofTimeout, leave, why)
		d.alert(v1beta1.SeverityWarn, "Canary goes on to promotion without proof.", fact("Metric", t.Name), fact("Reason", why))
	}
}

// withoutProof is the end of the reason for a promotion.
func (d *decision) withoutProof() string {
	var names []string
	for _, t := range d.unproven() {
		names = append(names, t.Name)
	}
	switch {
	case len(names) > 0:
		return ", without proof on " + strings.Join(names, ", ")
	case d.evidenceWaived():
		return ", approved with too little evidence"
	default:
		return ""
	}
}

// shortcut returns the step to go on from, which under finishEarly and with every proof in is past the last round.
func (d *decision) shortcut(plan []v1beta1.Step) v1beta1.Step {
	run, past := d.Status.Run, v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: math.MaxInt32}
	mirrorRound := run.Strategy == v1beta1.StrategyWeighted && run.Weight == 0 // no user has had its replies yet
	if !d.canary.Spec.Analysis.FinishEarly || run.Step.Name != v1beta1.StepAnalyse || mirrorRound ||
		!d.comparing() || len(compare.Binding(d.canary)) == 0 || len(d.unproven()) > 0 {
		return run.Step
	}
	usual, _ := following(plan, run.Step)
	if early, _ := following(plan, past); early != usual {
		d.event("Skipping the remaining steps of %s, since every comparison has its proof", d.canaryName())
	}
	return past
}
