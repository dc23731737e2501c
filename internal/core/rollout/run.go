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

// startRunIfChanged starts a run if the source is new and nothing stands in its way.
func (d *decision) startRunIfChanged() {
	status, source := d.status, d.obs.Source
	switch p := d.newRunProblem(); {
	case d.sourceUnchanged():
		d.recordSource()
		d.reportLastRun()
	case d.onlySecretsRotated():
		if d.awaitSettledConfig() && d.awaitStoredSource() {
			status.Rotation = d.newRotation()
			d.recordSource()
		}
		d.reportLastRun()
	case source.Incomplete && !d.out.waitUntil(source.ChangedAt.Add(absenceSettleTime)):
	case p != nil:
		if status.Phase != v1beta1.PhaseWaiting {
			d.out.alert(v1beta1.SeverityWarn, "Canary cannot be released.", fact("Reason", p.Message))
		}
		status.Phase, status.Message, d.blocker = v1beta1.PhaseWaiting, p.Message, p.Message
	case source.NewConfig && !source.NewTemplate && !d.awaitSettledConfig():
	case d.awaitStoredSource() && !d.obs.Group.Unknown:
		d.startRun()
	}
}

// sourceUnchanged is true if the source is the promoted revision, or the last one that was tried.
func (s state) sourceUnchanged() bool {
	source := s.obs.Source.Revision
	return source != "" && (source == s.status.TakenRevision || source == s.status.PromotedRevision)
}

func (d *decision) awaitSettledConfig() bool {
	return d.out.waitUntil(d.obs.Source.ChangedAt.Add(configSettleTime))
}

// awaitStoredSource waits for the source to be stored as a revision, and asks for that.
func (d *decision) awaitStoredSource() bool {
	d.out.storeRevision = d.out.storeRevision || d.obs.Source.Revision == ""
	return d.obs.Source.Revision != ""
}

func (d *decision) recordSource() {
	d.status.TakenRevision, d.status.TrackedConfigs = d.obs.Source.Revision, d.obs.Source.Configs
}

func (d *decision) startRun() {
	status, source := d.status, d.obs.Source
	if status.Phase == v1beta1.PhaseProgressing || status.Phase == v1beta1.PhaseWaitingPromotion {
		d.out.event("New revision detected! Restarting analysis for %s", d.targetName())
	}
	run := d.newRun(source.Revision, source.Images, v1beta1.StepClear)
	run.FreshPods = source.NewConfig || d.lastRun().Outcome == v1beta1.OutcomeWithdrawn || status.Drain != nil
	// A credential expires whatever the calendar says.
	secretsOnly := d.obs.Config.Change.ofSecrets() && d.obs.Config.SecretsOnly
	if secretsOnly {
		run.Steering.Approved = []v1beta1.Hold{v1beta1.HoldFreeze, v1beta1.HoldWindow}
	}
	if d.inRollbackWindow() {
		run.Steering = v1beta1.Steering{Override: v1beta1.ByRollbackWindow}
		d.out.event("Revision %s of %s is in the rollback window, and goes to production with no analysis",
			run.Revision, d.targetName())
	}
	run.Group = d.groupOfRun(secretsOnly)
	d.recordSource()
	warnOfIgnoredReplicas(d.state, d.out)
}

// newRun is the only way in which a run begins, so that none has the results of another.
func (d *decision) newRun(revision string, images []string, step v1beta1.StepName) *v1beta1.Run {
	d.clearResults()
	d.status.Run = &v1beta1.Run{
		ID: d.lastRun().ID + 1, Revision: revision, Images: images, Strategy: d.strategy(),
		StartedAt: *d.after(0), Step: v1beta1.Step{Name: step},
	}
	return d.status.Run
}

func (d *decision) clearResults() {
	d.status.FailedChecks, d.status.Iterations, d.status.Checks, d.status.Comparisons = 0, 0, nil, nil
}

// reviewSource withdraws the run under way if it no longer tries what the user asks for.
func (d *decision) reviewSource() *ending {
	run := d.status.Run
	switch p := d.problem(v1beta1.EffectNoRun); {
	case p != nil:
		return withdrawn(p.Message)
	case d.obs.Source.Revision == d.status.PromotedRevision:
		return withdrawn("the target went back to the promoted revision")
	case d.obs.Source.Revision != run.Revision:
		if end := d.followSecretChange(); end != nil {
			return end
		}
		// The target's pods are still the run's, so the rest of the decision takes the two revisions as one.
		d.obs.Source.Revision = run.Revision
	}
	if run.Unjudged && before(run.Step, v1beta1.StepCover) && !d.skipsAnalysis() { // its steps' approvals would be lost
		return withdrawn("skipAnalysis was removed, and the run had skipped its steps")
	}
	if d.strategy() != run.Strategy || run.Weight > 0 && !d.obs.Route.Splits && before(run.Step, v1beta1.StepCover) {
		return withdrawn("the strategy was changed")
	}
	if d.missedPreStart() {
		return withdrawn("a pre-start hook was added")
	}
	return nil
}

// ending is how a part has decided that the run ends. Nil means that it goes on.
type ending struct {
	outcome       v1beta1.Outcome
	cause, detail string
}

func withdrawn(cause string) *ending { return &ending{v1beta1.OutcomeWithdrawn, cause, ""} }

func rolledBack(cause, detail string) *ending {
	return &ending{v1beta1.OutcomeRolledBack, cause, detail}
}

// endRun carries out an ending. The traffic leaves in this same decision, and the pods once it has drained.
func (d *decision) endRun(e *ending) {
	switch {
	case e == nil:
	case e.outcome == v1beta1.OutcomeWithdrawn:
		d.withdraw(e.cause)
	case e.outcome == v1beta1.OutcomeRolledBack:
		d.rollBack(e.cause, e.detail)
	case e.outcome == v1beta1.OutcomePromotionFailed: // which returns the stable side to the promoted revision
		reason := "primary not ready: " + e.detail
		d.status.FailedChecks = 0
		d.finishRun(e.outcome, reason, "Promotion failed, "+reason)
		d.out.warn("Promotion of %s failed, %s", d.targetName(), reason)
	case d.status.Run.Unjudged:
		d.recordPromotion()
		d.out.event("Promotion completed! Canary analysis was skipped for %s", d.targetName())
	default:
		watch := d.watchAfterPromotion()
		d.recordPromotion()
		d.out.event("Promotion completed! %s %s", d.traits.words.promoted, d.targetName())
		if watch != nil {
			d.startWatch(watch)
		}
	}
}

// withdraw ends the run with no verdict. A promotion that has begun is of a revision that passed,
// so it goes on without the candidate.
func (d *decision) withdraw(reason string) {
	status, run := d.status, d.status.Run
	if Promoting(run) && d.placement.promotesWithoutTarget(d.state) {
		run.Weight = 0
		return
	}
	d.out.event("Withdrawing revision %s of %s: %s", run.Revision, d.targetName(), reason)
	d.recordRun(v1beta1.OutcomeWithdrawn, reason)
	d.clearResults()
	status.Message = fmt.Sprintf("revision %s was withdrawn: %s", run.Revision, reason)
	status.TakenRevision = status.PromotedRevision // so that the same revision can be tried again
}

func (d *decision) rollBack(cause, detail string) {
	d.out.warn("Rolling back %s %s", d.canaryName(), cause)
	headline := capitalize(cause)
	if cause == byHook {
		headline = "Rolling back " + cause
	}
	d.status.FailedChecks = 0
	d.finishRun(v1beta1.OutcomeRolledBack, because(cause, detail), headline)
	d.out.warn("Canary failed! %s %s", d.traits.words.rollingBack, d.canaryName())
}

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

var overrideReasons = map[v1beta1.CommandVerb]string{
	v1beta1.VerbPromoteFull:   "promoted in full by ",
	v1beta1.VerbPromoteConfig: "given the current config by ",
	v1beta1.VerbUndo:          "brought back by an undo from ",
	v1beta1.ByRollbackWindow:  "brought back within the rollback window",
}

func (d *decision) recordPromotion() {
	status, run := d.status, d.status.Run
	status.EarlierRevisions = d.earlierAtPromotion()
	if !d.obs.Config.SecretsOnly { // an undo takes back the last change to the template or ConfigMaps
		status.PreviousRevision = status.PromotedRevision
	}
	status.PromotedRevision, status.Rotation, status.UndoneImages = run.Revision, nil, d.undoneImages()
	if status.Capacity != nil && status.RequestedReplicas > 0 { // a primary that was asked to shrink is not broken
		status.Capacity.Primary = status.RequestedReplicas
	}
	status.RequestedReplicas = 0
	switch steering, reason := run.Steering, "it passed its analysis"; {
	case steering.Override != "":
		reason = overrideReasons[steering.Override] + steering.OverriddenBy
		d.finishRun(v1beta1.OutcomeSkippedAnalysis, reason, fmt.Sprintf("Revision %s was %s.", run.Revision, reason))
		d.recordCommand(steering.Override)
	case run.Unjudged:
		d.finishRun(v1beta1.OutcomeSkippedAnalysis, "spec.skipAnalysis is set",
			"Canary analysis was skipped, promotion finished.")
	default:
		if steering.SkippedBy != "" {
			reason += ", but for steps that " + steering.SkippedBy + " skipped"
		}
		d.finishRun(v1beta1.OutcomePromoted, reason+d.describeMissingProof(),
			"Canary analysis completed successfully, promotion finished.")
	}
	d.reportWatch()
}

// finishRun ends the run with a verdict, which gets one alert and the post-rollout hooks.
func (d *decision) finishRun(outcome v1beta1.Outcome, reason, headline string) {
	status, severity := d.status, v1beta1.SeverityInfo
	if !WasPromoted(v1beta1.RunRecord{Outcome: outcome}) {
		status.EarlierRevisions = d.earlierAtFailure()
	}
	d.recordRun(outcome, reason)
	ended := *d.out.ended
	d.concludeWatch(ended)
	if status.Phase, status.Revision, status.Message = describeRun(ended); status.Phase == v1beta1.PhaseFailed {
		severity = v1beta1.SeverityError
	}
	d.out.alert(severity, headline, slices.Concat(
		[]v1beta1.Fact{fact("Reason", reason)}, comparisonFacts(status.Comparisons), checkFacts(status.Checks))...)
	if len(d.canary.Hooks(v1beta1.PostRolloutHook)) > 0 {
		d.out.announce(v1beta1.PostRolloutHook, v1beta1.Announcement{})
	}
	for _, hook := range d.canary.JobHooks(v1beta1.PostRolloutHook) { // nothing waits for these
		job := d.newJob(hook, v1beta1.JobRecord{Run: ended.ID, Revision: ended.Revision, Phase: status.Phase})
		status.Jobs = append(status.Jobs, job)
	}
}

// recordRun moves the run to the history.
func (d *decision) recordRun(outcome v1beta1.Outcome, reason string) {
	status, run := d.status, d.status.Run
	d.out.ended = &v1beta1.RunRecord{
		ID: run.ID, Revision: run.Revision, Images: run.Images, Strategy: run.Strategy,
		Outcome: outcome, Reason: reason,
		StartedAt: metav1.NewTime(run.StartedAt.Truncate(time.Second)), EndedAt: d.second(),
	}
	if d.out.endedRun = run; run.Group != nil {
		d.out.ended.Group = status.Group.Name
	}
	status.History = appendLimited(status.History, *d.out.ended, historyLimit)
	status.Run, status.Iterations = nil, 0
}

// recordCommand names the command that decided the run which has just ended.
func (d *decision) recordCommand(verb v1beta1.CommandVerb) {
	d.out.ended.Command, d.status.History[len(d.status.History)-1].Command = verb, verb
}
