package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A round is about its own revision's requests, and needs enough of them. A step that lacks them waits, and if
// that takes too long it asks for a person, since too little evidence says nothing against a revision.

// noteExposure records when the time that rounds may cover begins.
func (d *decision) noteExposure() {
	if run := d.Status.Run; run != nil && run.JudgedSince == nil && d.underAnalysis() && d.exposed() {
		run.JudgedSince = d.after(d.canary.Spec.Analysis.Warmup.Or(0))
	}
}

// measurement returns the task of measuring the metrics now.
func (d *decision) measurement() Task {
	d.noteExposure()
	run, last := d.Status.Run, d.lastRun()
	e := compare.Exposure{
		Since:         cmp.Or(run.JudgedSince, d.after(0)).Time,
		PrecededUntil: d.precededUntil(),
		AfterFailure:  last.Outcome == v1beta1.OutcomeRolledBack || last.Outcome == v1beta1.OutcomeWithdrawn,
		Waived:        d.evidenceWaived(),
	}
	if e.Weight, e.Random = d.Status.RoutedWeight, d.sharedByWeight(); d.Status.Mirroring {
		e.Weight = d.mirrorShare()
	}
	// A step's round needs requests of its own step. Those that follow it, as at a gate, only keep watch.
	if e.GatherSince = e.Since; hasOwnRound(run.Step) && run.StepSince != nil {
		e.GatherSince = latest(e.GatherSince, run.StepSince.Time)
	}
	if run.FailedAt != nil { // or the same bad request would fail every round
		e.GatherSince = latest(e.GatherSince, run.FailedAt.Time)
	}
	return Task{Hook: Metrics, Measure: true, Exposure: e}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func hasOwnRound(step v1beta1.Step) bool {
	return step.Name == v1beta1.StepAnalyse || step.Name == v1beta1.StepVerify
}

// sharedByWeight reports whether each request has the same chance of reaching the candidate.
func (d *decision) sharedByWeight() bool {
	analysis := d.canary.Spec.Analysis
	return d.Status.Run.Strategy == v1beta1.StrategyWeighted && len(analysis.Match) == 0 &&
		analysis.SessionAffinity == nil && d.obs.InPlace == nil
}

// precededUntil is when the target's pods last served another revision, at the latest.
func (d *decision) precededUntil() time.Time {
	if last := d.lastRun(); last.ID > 0 {
		return last.EndedAt.Add(max(d.canary.Drain(), proxyLag))
	}
	return d.canary.CreationTimestamp.Add(d.canary.ProgressDeadline()) // they served until the first handover
}

func (d *decision) evidenceWaived() bool {
	return slices.Contains(d.Status.Run.Steering.Approved, v1beta1.HoldEvidence)
}

// notePending keeps the time since which rounds have had no result for want of requests or data.
func (d *decision) notePending(pending bool) {
	switch run := d.Status.Run; {
	case !pending:
		run.PendingSince = nil
	case run.PendingSince == nil:
		run.PendingSince = d.after(0)
	}
}

// missingEvidence says what the current step has waited for past its time limit, or nothing.
func (d *decision) missingEvidence() string {
	run := d.Status.Run
	switch {
	case unmeasured(run) || run.Steering.Skip || d.evidenceWaived() || !d.comparing():
	case run.Step.Name == v1beta1.StepProve:
		for _, t := range d.unproven() {
			if t.OnUnproven == v1beta1.UnprovenHold && d.proofOverdue(t) {
				return fmt.Sprintf("metric %s had no proof within %s: %s",
					t.Name, t.ProofTimeout, standing(d.comparison(t)))
			}
		}
	case hasOwnRound(run.Step) && run.PendingSince != nil && d.reached(run.PendingSince.Add(d.canary.EvidenceTimeout())):
		return fmt.Sprintf("the step had no result within %s: %s", d.canary.EvidenceTimeout(), d.firstObjection())
	}
	return ""
}

// holdForEvidence asks a person whether to go on without the evidence. Meanwhile the step still waits for it.
func (d *decision) holdForEvidence() {
	run := d.Status.Run
	if run == nil {
		return
	}
	steering, missing := &run.Steering, d.missingEvidence()
	if missing == "" {
		if steering.Hold == v1beta1.HoldEvidence {
			steering.Hold, steering.HeldSince = "", nil
		}
		return
	}
	if !d.awaited && run.StepBack == nil {
		d.Status.Message = awaitingApproval + missing
	}
	if steering.Hold != v1beta1.HoldEvidence {
		steering.Hold, steering.HeldSince = v1beta1.HoldEvidence, d.after(0)
		run.HoldAlerted = true
		d.warn("Halt %s advancement %s%s", d.canaryName(), awaitingApproval, missing)
		d.alert(v1beta1.SeverityWarn, "Canary has too little evidence, and is waiting for approval.",
			fact("Reason", missing))
	}
}

// awaitingApproval begins the message of a run that is held for want of evidence.
const awaitingApproval = "waiting for approval to go on, since "
