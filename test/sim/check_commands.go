package sim

import (
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2, 3, 7 and 8, for commands. What a command grants goes to the version that its sender saw.

// commands is what the oracle knows of an app's commands.
type commands struct {
	sent   []v1beta1.Command
	sentAt model.Instant
	// answered is the id of the last that was acknowledged.
	answered int64
	// grant is what has been granted to the latest run.
	grant grant
	slot  slot
	// abortedVersion is a version that was aborted and has had no run since.
	abortedVersion model.Version
	// overruled is the version that was asked for when a command last gave the primary another, and the one
	// that the controller then took for it.
	overruled []model.Version
	// displacedAt is when such a command last ended a run.
	displacedAt model.Instant
	approval    *model.Timer
	// abortedWithTrafficSince is when an aborted version began to keep traffic that it should not.
	abortedWithTrafficSince model.Instant
}

// grant is what a person has allowed one run of one version.
type grant struct {
	run     int64
	version model.Version
	// all is for no checks and no gates, and unproven for no proof.
	all, unproven  bool
	lifted         []v1beta1.Hold
	weight         int
	paused         bool
	pausedAtWeight int
}

// checkCommands follows each write of the status. It comes before the outcomes in that write are judged.
func (a *app) checkCommands(old v1beta1.CanaryStatus) {
	if run := a.status.Run; begins(run, old.Run) {
		a.progress = progress{}
		a.grant, a.abortedVersion = grant{run: run.ID, version: a.revisions[run.Revision]}, model.Version{}
	}
	for _, answer := range a.status.Commands {
		if slices.Contains(old.Commands, answer) {
			continue
		}
		a.Logf("ANSWER", "to %s: %s", answer.Verb, answer.Message)
		if answer.ID <= a.answered || !slices.Contains(a.sent, answer.Command) {
			a.violate(8, "command %d, %s, is answered twice, or was never sent", answer.ID, answer.Verb)
		}
		a.answered = answer.ID
		if aimed := old.Run != nil && old.Run.ID == answer.Run; answer.Verb == v1beta1.VerbAbort && aimed &&
			!answer.Accepted && a.deletedAt == 0 {
			a.violate(7, "the abort of run %d is refused: %s", answer.Run, answer.Message)
		}
		if answer.Accepted {
			a.Accepted = append(a.Accepted, answer.Verb)
			a.noteAccepted(answer, old)
		}
	}
	if begins(a.status.Run, old.Run) {
		a.noteOverride(old)
	}
	a.checkSteps()
	a.checkStart(old)
	a.checkPlatform(old)
	a.approveLater()
}

func (a *app) noteAccepted(answer v1beta1.CommandRecord, old v1beta1.CanaryStatus) {
	v := a.revisions[answer.Revision]
	if answer.Verb == v1beta1.VerbPromote && old.Run == nil { // it ends a watch
		return
	}
	if answer.ActedOn != answer.Run {
		a.runsAllowed++
	}
	switch answer.Verb {
	case v1beta1.VerbUndo:
		v = a.revisions[answer.To]
		a.noteUndone(a.revisions[answer.Revision], v)
	case v1beta1.VerbPromoteConfig:
		v.Config = a.grant.version.Config
		if !slices.ContainsFunc(a.pushed, func(p model.Version) bool { return p.Config == v.Config }) {
			a.violate(2, "promote-config gives %s config that was never written", v)
		}
	case v1beta1.VerbAbort:
		a.recordOf(v).abortedByCommand = true
		a.noteAborted(v, answer.Run)
		return
	default:
	}
	direct := answer.Verb == v1beta1.VerbUndo || answer.Verb == v1beta1.VerbPromoteConfig
	if direct && old.Run != nil { // the run that is held gives way, and starts again
		a.runsAllowed, a.displacedAt = a.runsAllowed+1, a.Now()
	}
	switch run := a.status.Run; {
	case answer.ActedOn != answer.Run && (old.Run != nil && !direct || answer.ActedOn != answer.Run+1):
		a.violate(2, "%s was meant for run %d, and acts on run %d", answer.Verb, answer.Run, answer.ActedOn)
	case run != nil && run.ID == answer.ActedOn && a.revisions[run.Revision] != v:
		a.violate(2, "%s was meant for %s, and acts on %s", answer.Verb, v, a.revisions[run.Revision])
	}
	a.noteGrant(answer.Command, v, old)
}

func (a *app) noteGrant(command v1beta1.Command, v model.Version, old v1beta1.CanaryStatus) {
	g := &a.grant
	switch command.Verb {
	case v1beta1.VerbUndo, v1beta1.VerbPromoteConfig:
		a.noteInterference(0)
		g.all, a.recordOf(v).approved = true, true
		a.overruled = []model.Version{a.desired(), a.revisions[old.TakenRevision]}
	case v1beta1.VerbPromoteFull:
		g.all, g.paused, a.recordOf(v).approved = true, false, true
	case v1beta1.VerbPause:
		g.paused, g.pausedAtWeight = true, int(old.Run.Weight)
	case v1beta1.VerbResume:
		g.paused = false
	case v1beta1.VerbPromote:
		a.skipStep(a.recordOf(v), command.Step)
		a.progress.skipped = append(a.progress.skipped, command.Step)
		g.unproven = g.unproven || command.Step.Name == v1beta1.StepProve
		fallthrough
	case v1beta1.VerbApprove:
		if g.lifted = append(g.lifted, command.Hold); command.Hold == v1beta1.HoldWeight {
			g.weight = int(command.Step.Weight)
		} else if command.Hold == v1beta1.HoldStep {
			a.progress.approved = append(a.progress.approved, int(command.Step.Index))
		}
	default:
	}
}

// skipStep counts one skipped step as passed.
func (a *app) skipStep(t *versionRecord, step v1beta1.Step) {
	if step.Name == v1beta1.StepAnalyse || step.Name == v1beta1.StepVerify {
		t.passed = append(t.passed, round{weight: int(step.Weight), skipped: true})
	}
	t.approvals[map[v1beta1.StepName]v1beta1.HookType{
		v1beta1.StepConfirmRollout: v1beta1.ConfirmRolloutHook, v1beta1.StepPreRollout: v1beta1.PreRolloutHook,
		v1beta1.StepAnalyse: v1beta1.RolloutHook, v1beta1.StepVerify: v1beta1.RolloutHook,
		v1beta1.StepConfirmIncrease:  v1beta1.ConfirmTrafficIncreaseHook,
		v1beta1.StepConfirmTopWeight: v1beta1.ConfirmTrafficIncreaseHook,
		v1beta1.StepConfirmSwitch:    v1beta1.ConfirmPromotionHook,
		v1beta1.StepConfirmPromotion: v1beta1.ConfirmPromotionHook,
	}[step.Name]]++
}

func (a *app) noteAborted(v model.Version, id int64) {
	a.noteInterference(0)
	if a.status.Run == nil {
		a.abortedVersion = v
	} else if a.status.Run.ID == id {
		a.violate(7, "run %d goes on after its abort", id)
	}
	if !a.covers() && !a.process.dead {
		a.process.afterPass = append(a.process.afterPass, a.checkAborted)
	}
}

// covers reports whether the canary has to keep its traffic while the primary is recreated with the version before.
func (a *app) covers() bool {
	n := len(a.status.History)
	return n > 0 && a.needsCover() && a.status.History[n-1].Outcome == v1beta1.OutcomePromotionFailed
}

// abortWaits reports whether the last command is an abort that has no answer.
func (a *app) abortWaits() bool {
	n := len(a.sent)
	return n > 0 && a.sent[n-1].Verb == v1beta1.VerbAbort && a.sent[n-1].ID > a.answered
}

// checkAbortApplied makes sure that an abort is neither left unanswered nor leaves traffic behind.
func (a *app) checkAbortApplied() {
	if a.abortWaits() && a.deletedAt == 0 && a.sentAt < a.knownUntil() {
		a.violate(7, "the abort sent at %.3f has no answer", a.sentAt.Seconds())
	}
	keeps := a.abortedVersion != (model.Version{}) && a.handedOver && a.traffic.Written.Weight > 0 && !a.covers() &&
		primaryCanTakeOver(a.currentState())
	if a.overdue(&a.abortedWithTrafficSince, keeps) {
		a.violate(7, "%s was aborted, and still has %d%% of traffic", a.abortedVersion, a.traffic.Written.Weight)
	}
}

// checkStart judges a run that leaves the gate before its start.
func (a *app) checkStart(old v1beta1.CanaryStatus) {
	waits := func(r *v1beta1.Run) bool {
		return r.Step.Name == v1beta1.StepClear || r.Step.Name == v1beta1.StepConfirmRollout
	}
	run, g := a.status.Run, a.grant
	if run == nil || waits(run) || old.Run != nil && old.Run.ID == run.ID && !waits(old.Run) || g.all {
		return
	}
	switch gates := a.spec.manual; {
	case g.paused:
		a.violate(3, "%s is started while it is paused", g.version)
	case a.frozenAt > 0 && a.frozenAt < a.knownUntil() && !a.secrets.alone &&
		!slices.Contains(g.lifted, v1beta1.HoldFreeze) && !a.group.admits(a, v1beta1.HoldFreeze):
		a.violate(3, "%s is started during a freeze", g.version)
	case gates != nil && gates.BeforeStart && len(g.lifted) == 0:
		a.violate(3, "%s is started with no approval", g.version)
	}
}

// checkRiseApproved judges a rise in weight by what people have allowed, unless the primary cannot serve.
func (a *app) checkRiseApproved(weight int) {
	g, gates := a.grant, a.spec.manual
	approved := slices.Contains(g.lifted, v1beta1.HoldPromotion) && !g.paused
	if a.status.Run == nil || g.all || approved || a.recently(appState.primaryDown) {
		return
	}
	closed := func(at int32) bool { return int(at) < weight && int(at) >= g.weight }
	switch {
	case g.paused && weight > g.pausedAtWeight:
		a.violate(3, "%s rises to %d%% while it is paused at %d%%", g.version, weight, g.pausedAtWeight)
	case gates != nil && a.status.Run.Strategy == v1beta1.StrategyWeighted &&
		slices.ContainsFunc(gates.AtWeights, closed):
		a.violate(3, "%s rises to %d%% with no approval at %v", g.version, weight, gates.AtWeights)
	}
}

// checkPromotionApproved judges a write that gives the primary a version other than the promoted one.
func (a *app) checkPromotionApproved(v model.Version) {
	switch g, gates := a.grant, a.spec.manual; {
	case g.version != v || a.abortedVersion == v:
		a.violate(2, "%s is set to run %s, which no run under way is of", a.primary.Name, v)
	case g.all:
	case g.paused:
		a.violate(2, "%s is promoted while it is paused", v)
	case (gates != nil && gates.BeforePromotion || a.skipsApproval()) &&
		!slices.Contains(g.lifted, v1beta1.HoldPromotion):
		a.violate(2, "%s is promoted with no approval", v)
	}
}
