package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 8 and 10: what the status claims is compared with what happened.

// delivery is a hook call or an alert that the controller has yet to make.
type delivery struct {
	hook v1beta1.HookType
	// about is the id of an event, or the revision of an outcome with its phase or, for an alert, its reason.
	about string
}

func decodeStatus(canary jsonObject) (status v1beta1.CanaryStatus) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(model.At[jsonObject](canary, "status"),
		&status); err != nil {
		panic(err)
	}
	return status
}

func (a *app) canaryChanged(c model.Change) {
	if c.New == nil { // its successor begins afresh
		a.abandoned = a.abandoned || a.spec.handBack && !c.Old.Deleting() // no controller had given it a finalizer
		if a.inherited = (model.Version{}); a.weight > 0 || a.mirrored || a.covering() {
			a.inherited = a.currentState().version
		}
		a.checkAfterDeletion(c)
		a.reapply()
		a.status, a.undelivered, a.lastRun = v1beta1.CanaryStatus{}, nil, 0
		// The push that it finds, and one to spare like the first Canary's, for a deploy seen in two parts.
		a.runsAllowed = 2
		a.commands, a.jobs, a.earlier, a.progress = commands{}, jobRecords{}, earlier{}, progress{}
		if a.handedOver = false; !a.abandoned {
			a.live, a.weight = model.Version{}, 0
		}
		return
	}
	if c.New.Deleting() && !c.Old.Deleting() && a.spec.handBack {
		a.abandoned = a.abandoned || !slices.Contains(model.At[[]any](c.New.Fields, "metadata", "finalizers"),
			any(snapshot.Finalizer))
	}
	old := a.status
	a.status = decodeStatus(c.New.Fields)
	a.checkPlan(old, c.New.Generation)
	a.checkComparisons(old)
	a.checkPromotedRounds(old)
	// Its Service may have led to the primary all along.
	if a.recreated && a.deletedAt == 0 && a.status.PromotedRevision != "" {
		a.handedOver = true
		if v := a.revisions[a.status.PromotedRevision]; old.PromotedRevision == "" && v == a.live {
			a.promoted = v // it has taken over a promotion that was under way
		}
	}
	if run := a.status.Run; run != nil && (old.Run == nil || old.Run.ID != run.ID) {
		a.checkRerun(*run, a.group.repeats(a, run))
		a.runSince = a.Now()
	}
	a.checkCommands(old)
	if a.spec.pooled() {
		a.checkPoolWeight()
	}
	a.checkJobsPassed(old)
	a.noteUnseenPushes(old)
	for _, p := range a.status.Problems {
		if p.Reason == "InternalError" {
			a.violate(10, "a pass over %s panics: %s", a.name, p.Message)
		}
	}
	for _, pending := range a.status.Outbox {
		isNew := !slices.ContainsFunc(old.Outbox, func(o v1beta1.Announcement) bool { return o.ID == pending.ID })
		if isNew && pending.Hook == string(v1beta1.EventHook) {
			a.undelivered = append(a.undelivered, delivery{v1beta1.EventHook, pending.ID})
		}
	}
	for _, run := range a.status.History {
		if run.ID > a.lastRun {
			a.checkOutcome(run, old)
		}
	}
	if a.checkWatch(old); a == a.web {
		a.triggerPhaseFaults()
	}
	if a.group != nil {
		a.group.memberChanged(a, old)
	}
}

// checkOutcome demands a cause for how a run ended. A crash, a failed write or a stale cache is none.
func (a *app) checkOutcome(run v1beta1.RunRecord, old v1beta1.CanaryStatus) {
	a.Logf("OUTCOME", "%s of %s: %s: %s", a.revisions[run.Revision], a.name, run.Outcome, run.Reason)
	a.Outcomes, a.lastRun, a.endedAt = append(a.Outcomes, run.Outcome), run.ID, a.Now()
	byGroup := a.group.explainsEnd(a, run)
	if a.runsAllowed--; a.runsAllowed < 0 {
		a.violate(8, "%s has had more runs than pushes and edits", a.name)
	}
	v, phase, caused := a.revisions[run.Revision], v1beta1.PhaseFailed, false
	switch run.Outcome {
	case v1beta1.OutcomePromoted, v1beta1.OutcomeSkippedAnalysis:
		// A deletion completes a promotion that has begun, even if the primary is yet to be written.
		t := a.recordOf(v)
		begun := a.deletedAt > 0 && old.Phase == v1beta1.PhasePromoting &&
			(run.Outcome == v1beta1.OutcomeSkippedAnalysis || a.passed(t, t.passed))
		a.notePromoted(run, a.promoted, v)
		a.promoted, phase, caused = v, v1beta1.PhaseSucceeded, a.live == v || begun
	case v1beta1.OutcomeRolledBack:
		caused = a.mayBeRejected(v)
	case v1beta1.OutcomePromotionFailed:
		caused = a.mayFailInPrimary(v)
	case v1beta1.OutcomeWithdrawn:
		acted := max(a.pushedAt, a.editedAt, a.deletedAt, a.secrets.rotatedAt+configSettling, a.displacedAt)
		phase, caused = "", acted >= min(a.runSince, a.downtime.from)-reactionTime
	}
	if phase == v1beta1.PhaseFailed {
		a.earlier.drop(v)
	}
	if !caused && !byGroup {
		a.violateForVersion(v, 8, "the run of %s in %s ends as %s with no cause: %s", v, a.name, run.Outcome,
			run.Reason)
	}
	if phase != "" && slices.Contains(a.required.hooks, v1beta1.PostRolloutHook) {
		a.undelivered = append(a.undelivered, delivery{v1beta1.PostRolloutHook, run.Revision + " " + string(phase)})
	}
	if phase != "" && a.spec.alerts && !a.group.alertsFor(a, run) {
		a.undelivered = append(a.undelivered, delivery{rollout.Alerts, run.Revision + " " + run.Reason})
	}
}

func (a *app) mayBeRejected(v model.Version) bool {
	t := a.recordOf(v)
	timedOut := !a.spec.outwaitsErrors && a.lasted(t.errors, errorTimeout) ||
		a.spec.timedGates && a.lasted(t.refusals, gateTimeout)
	manual := a.spec.manual != nil ||
		slices.ContainsFunc(a.applied().plan.steps, func(t step) bool { return t.approve })
	timedOut = timedOut || a.spec.timedGates && manual && a.Now()-a.runSince >= gateTimeout
	return t.abortedByCommand || t.jobFailed || t.failures >= a.required.threshold ||
		t.approvals[v1beta1.RollbackHook] > 0 || timedOut || a.podsFailed() || dead.is(v.Image) ||
		a.spec.compare && a.faulty(v) || a.sinceRunBegan(a.target.RefusedAt)
}

func (a *app) mayFailInPrimary(v model.Version) bool {
	return a.recordOf(v).abortedByCommand || a.podsFailed() || !a.starts(a.primary.Name, v)
}

// podsFailed reports whether a fault may have kept pods, or the way to them, from the latest run.
func (a *app) podsFailed() bool {
	return a.damaged || a.sinceRunBegan(a.podLossUntil) || a.sinceRunBegan(a.quotaBlockedAt)
}

// sinceRunBegan reports whether a time, if it is set, is no earlier than the latest run.
func (a *app) sinceRunBegan(t model.Instant) bool { return t > 0 && t >= a.runSince-reactionTime }

// lasted reports whether the first of some answers is at least a limit old.
func (a *app) lasted(answers []model.Instant, limit time.Duration) bool {
	return len(answers) > 0 && a.Now()-answers[0] >= limit
}

func (a *app) noteDelivery(c call) {
	a.undelivered = slices.DeleteFunc(a.undelivered, func(d delivery) bool {
		return d.hook == c.Hook && (d.about == c.Revision+" "+string(c.Phase) ||
			slices.ContainsFunc(c.Events, func(e v1beta1.Announcement) bool {
				return d.about == e.ID || len(e.Facts) > 0 && len(e.Images) > 0 &&
					d.about == e.Revision+" "+e.Facts[0].Value
			}))
	})
}

// checkBadCanary makes sure that a Canary which cannot be served says why.
func (s *sim) checkBadCanary(key model.Key) {
	reason := map[string]string{panicking: "InternalError", undecodable: "Unreadable"}[key.Name]
	if problems := decodeStatus(s.API.Fields(key)).Problems; !slices.ContainsFunc(problems,
		func(p v1beta1.Problem) bool { return p.Reason == reason }) {
		s.violate(10, "%s does not report %s, but %v", key, reason, problems)
	}
}
