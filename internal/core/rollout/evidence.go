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

// awaitingApproval begins the message of a run that is held for lack of evidence.
const awaitingApproval = "waiting for approval to go on, since "

// startJudging records when the time that rounds may cover begins.
func (r *runner) startJudging() {
	if r.run.JudgedSince == nil && r.underAnalysis() && r.receivesTraffic() {
		r.run.JudgedSince = r.after(r.canary.Spec.Analysis.Warmup.Or(0))
	}
}

// metricsTask returns the task of measuring the metrics now.
func (s state) metricsTask() Task {
	run, last := s.status.Run, s.lastRun()
	e := compare.Exposure{
		Since:         cmp.Or(run.JudgedSince, s.after(0)).Time,
		PrecededUntil: s.precededUntil(),
		AfterFailure:  last.Outcome == v1beta1.OutcomeRolledBack || last.Outcome == v1beta1.OutcomeWithdrawn,
		Waived:        s.evidenceWaived(),
	}
	if e.Weight, e.Random = s.status.RoutedWeight, s.splitsAtRandom(); s.status.Mirroring {
		e.Weight = s.mirrorWeight()
	}
	// A step's round needs requests of its own step. Those that follow it, as at a gate, only keep watch.
	if e.GatherSince = e.Since; kindOf(run.Step).analyses && run.StepSince != nil {
		e.GatherSince = latest(e.GatherSince, run.StepSince.Time)
	}
	if run.FailedAt != nil { // or the same bad request would fail every round
		e.GatherSince = latest(e.GatherSince, run.FailedAt.Time)
	}
	task := Task{Hook: Metrics, Measure: true, Exposure: e}
	task.MayLackData, task.MayLackEvidence = s.entryEvidence()
	return task
}

// splitsAtRandom reports whether each request has the same chance of reaching the candidate.
func (s state) splitsAtRandom() bool {
	analysis := s.canary.Spec.Analysis
	return s.traits.random && s.status.Run.Strategy == v1beta1.StrategyWeighted && len(analysis.Match) == 0 &&
		len(s.status.RoutedMatch) == 0 && analysis.SessionAffinity == nil
}

// precededUntil is when the target's pods last served another revision, at the latest.
func (s state) precededUntil() time.Time {
	if last := s.lastRun(); last.ID > 0 {
		return last.EndedAt.Add(max(s.canary.Drain(), proxyLag))
	}
	return s.canary.CreationTimestamp.Add(s.canary.ProgressDeadline()) // they served until the first handover
}

func (s state) evidenceWaived() bool {
	return slices.Contains(s.status.Run.Steering.Approved, v1beta1.HoldEvidence)
}

// checkEvidenceTimeout runs the current step's time limit, and returns what the step has waited for past it, or
// nothing.
func checkEvidenceTimeout(s state, out *effects) string {
	run, limit := s.status.Run, s.canary.EvidenceTimeout()
	switch {
	case unmeasured(run) || run.Steering.Skip || s.evidenceWaived() || !s.canStillFail():
	case run.Steering.Hold == v1beta1.HoldGroup: // its step has yet to count
	case run.Step.Name == v1beta1.StepProve:
		for _, t := range s.unproven() {
			if t.OnUnproven == v1beta1.UnprovenHold && waitForProofTimeout(s, out, t) {
				return noProof(t) + ": " + describeComparison(s.comparison(t))
			}
		}
	case kindOf(run.Step).analyses && run.PendingSince != nil && out.waitUntil(run.PendingSince.Add(limit)):
		return fmt.Sprintf("the step had no result within %s: %s", limit, s.firstUnpassedCheck())
	}
	return ""
}

// holdForEvidence asks a person whether to go on without the evidence. Meanwhile the step still waits for it.
func (r *runner) holdForEvidence() {
	steering, missing := &r.run.Steering, checkEvidenceTimeout(r.state, r.out)
	if missing == "" {
		if steering.Hold == v1beta1.HoldEvidence {
			steering.Hold, steering.HeldSince = "", nil
		}
		return
	}
	if r.run.StepBack == nil {
		r.explain(awaitingApproval + missing)
	}
	if steering.Hold != v1beta1.HoldEvidence {
		steering.Hold, steering.HeldSince, r.run.HoldAlerted = v1beta1.HoldEvidence, r.after(0), true
		r.out.warnHalt(awaitingApproval + missing)
		r.out.alert(v1beta1.SeverityWarn, "Canary has too little evidence, and is waiting for approval.",
			fact("Reason", missing))
	}
}
