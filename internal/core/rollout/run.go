package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// configSettleTime is how long a change to config alone waits for the rest of its deploy.
	configSettleTime = 2 * time.Second
	// absenceSettleTime is how long a source waits for optional config that may be yet to come.
	absenceSettleTime = 10 * time.Second
	historyLimit      = 10
)

// review withdraws the run under way if it no longer tries what the user asks for.
func (d *decision) review() {
	run := d.Status.Run
	var reason string
	switch p := d.problem(v1beta1.EffectNoRun); {
	case p != nil:
		reason = p.Message
	case d.obs.Source.Revision == d.Status.PromotedRevision:
		reason = "the target went back to the promoted revision"
	case d.obs.Source.Revision != run.Revision && !d.outlastsChange():
		reason = d.replacement()
	case StrategyOf(d.canary, d.obs.Route.Features) != run.Strategy, run.Weight > 0 && !d.obs.Route.Splits && before(run.Step, v1beta1.StepCover):
		reason = "the strategy was changed"
	default:
		return
	}
	d.withdraw(reason)
}

// withdraw ends the run with no verdict. A promotion that has begun is of a revision that passed,
// so it goes on without the candidate.
func (d *decision) withdraw(reason string) {
	run := d.Status.Run
	if !before(run.Step, v1beta1.StepPromote) && d.goesOnAlone() {
		run.Weight = 0
		return
	}
	d.event("Withdrawing revision %s of %s: %s", run.Revision, d.targetName(), reason)
	d.end(v1beta1.OutcomeWithdrawn, reason)
	d.Status.Message = fmt.Sprintf("revision %s was withdrawn: %s", run.Revision, reason)
	d.Status.FailedChecks, d.Status.Checks, d.Status.Comparisons = 0, nil, nil
	d.Status.TakenRevision = d.Status.PromotedRevision // so that the same revision can be tried again
}

// takeUp starts a run if the source is new and nothing stands in its way.
func (d *decision) takeUp() {
	s, source := &d.Status, d.obs.Source
	if source.Revision != "" && (source.Revision == s.TakenRevision || source.Revision == s.PromotedRevision) {
		d.noteSource()
		d.rest()
		return
	}
	if d.rotatesAtRest() {
		return
	}
	if source.Incomplete && !d.reached(source.ChangedAt.Add(absenceSettleTime)) {
		return
	}
	if p := d.problem(v1beta1.EffectNoNewRun); p != nil {
		if s.Phase != v1beta1.PhaseWaiting {
			d.alert(v1beta1.SeverityWarn, "Canary cannot be released.", fact("Reason", p.Message))
		}
		s.Phase, s.Message, d.blocker = v1beta1.PhaseWaiting, p.Message, p.Message
		return
	}
	if source.NewConfig && !source.NewTemplate && !d.reached(source.ChangedAt.Add(configSettleTime)) {
		return
	}
	if source.Revision == "" {
		d.Intent.Admit = true
		return
	}
	d.begin()
}

func (d *decision) begin() {
	s, source := &d.Status, d.obs.Source
	last := d.lastRun()
	if s.Phase == v1beta1.PhaseProgressing || s.Phase == v1beta1.PhaseWaitingPromotion {
		d.event("New revision detected! Restarting analysis for %s", d.targetName())
	}
	s.Run = &v1beta1.Run{
		ID:        last.ID + 1,
		Revision:  source.Revision,
		Images:    source.Images,
		Strategy:  StrategyOf(d.canary, d.obs.Route.Features),
		StartedAt: *d.after(0),
		Step:      v1beta1.Step{Name: v1beta1.StepClear},
		FreshPods: source.NewConfig || last.Outcome == v1beta1.OutcomeWithdrawn || s.Drain != nil,
	}
	if d.obs.Config.Change.ofSecrets() && d.obs.Config.SecretsOnly { // a credential expires whatever the calendar says
		s.Run.Steering.Approved = []v1beta1.Hold{v1beta1.HoldFreeze, v1beta1.HoldWindow}
	}
	s.FailedChecks, s.Iterations, s.Checks, s.Comparisons = 0, 0, nil, nil
	d.noteSource()
	d.warnOfIgnoredSize()
}

func (d *decision) noteSource() {
	d.Status.TakenRevision, d.Status.TrackedConfigs = d.obs.Source.Revision, d.obs.Source.Configs
}

func (d *decision) succeed() {
	unjudged := d.Status.Run.Unjudged
	if d.recordPromotion(); unjudged {
		d.event("Promotion completed! Canary analysis was skipped for %s", d.targetName())
	} else {
		d.event("Promotion completed! %s %s", d.ifInPlace("Updated every pod of", "Scaling down"), d.targetName())
	}
}

func (d *decision) recordPromotion() {
	s, run := &d.Status, d.Status.Run
	if !d.obs.Config.SecretsOnly { // an undo takes back the last change to the template or ConfigMaps
		s.PreviousRevision = s.PromotedRevision
	}
	s.PromotedRevision, s.Rotation = run.Revision, nil
	if s.Capacity != nil && s.RequestedReplicas > 0 { // a primary that was asked to shrink is not broken
		s.Capacity.Primary = s.RequestedReplicas
	}
	s.RequestedReplicas = 0
	if d.concludeSteered() {
		return
	}
	if run.Unjudged {
		d.conclude(v1beta1.OutcomeSkippedAnalysis, "spec.skipAnalysis is set", "Canary analysis was skipped, promotion finished.")
		return
	}
	d.conclude(v1beta1.OutcomePromoted, "it passed its analysis"+d.withoutProof(), "Canary analysis completed successfully, promotion finished.")
}

// rollBack fails the run. Traffic leaves in this same decision, and the pods once it has drained.
func (d *decision) rollBack(cause, detail string) {
	d.warn("Rolling back %s %s", d.canaryName(), cause)
	headline := strings.ToUpper(cause[:1]) + cause[1:]
	if cause == byHook {
		headline = "Rolling back " + cause
	}
	if detail != "" {
		cause += ": " + detail
	}
	d.Status.FailedChecks = 0
	d.conclude(v1beta1.OutcomeRolledBack, cause, headline)
	d.warn("Canary failed! %s %s", d.ifInPlace("Returning the updated pods of", "Scaling down"), d.canaryName())
}

// failPromotion fails the run, which returns the stable side to the promoted revision.
func (d *decision) failPromotion(detail string) {
	d.Status.FailedChecks = 0
	d.conclude(v1beta1.OutcomePromotionFailed, "primary not ready: "+detail, "Promotion failed, primary not ready: "+detail)
	d.warn("Promotion of %s failed, primary not ready: %s", d.targetName(), detail)
}

// conclude ends the run with a verdict, which is owed one alert and the post-rollout hooks.
func (d *decision) conclude(outcome v1beta1.Outcome, reason, headline string) {
	d.end(outcome, reason)
	d.restOn(*d.Ended)
	severity := v1beta1.SeverityInfo
	if d.Status.Phase == v1beta1.PhaseFailed {
		severity = v1beta1.SeverityError
	}
	d.alert(severity, headline, slices.Concat([]v1beta1.Fact{fact("Reason", reason)}, comparisonFacts(d.Status.Comparisons), checkFacts(d.Status.Checks))...)
	if len(d.canary.Hooks(v1beta1.PostRolloutHook)) > 0 {
		d.owe(v1beta1.PostRolloutHook, v1beta1.Announcement{})
	}
	d.requestOutcomeJobs()
}

func (d *decision) end(outcome v1beta1.Outcome, reason string) {
	s, run := &d.Status, d.Status.Run
	d.Ended = &v1beta1.RunRecord{
		ID: run.ID, Revision: run.Revision, Images: run.Images, Strategy: run.Strategy,
		Outcome: outcome, Reason: reason,
		StartedAt: metav1.NewTime(run.StartedAt.Truncate(time.Second)),
		EndedAt:   metav1.NewTime(d.now.Truncate(time.Second)),
	}
	s.History = append(s.History[max(0, len(s.History)+1-historyLimit):], *d.Ended)
	s.Run, s.Iterations = nil, 0
}

// lastRun returns the newest entry of the history, or a zero record.
func (d *decision) lastRun() v1beta1.RunRecord {
	if n := len(d.Status.History); n > 0 {
		return d.Status.History[n-1]
	}
	return v1beta1.RunRecord{}
}
