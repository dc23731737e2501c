package sim

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 2, 3 and 7, and rule 8's steps: how much traffic a version may have, and whether it may be promoted, by the
// answers that the hooks and the metric provider gave about it.

// halfSeen reports whether v is the last push as it looks while only one of its two watches has told of it.
func (a *app) halfSeen(v model.Version) bool {
	if len(a.pushed) < 2 || a.pushedAt < a.knownUntil() {
		return false
	}
	last, before := a.desired(), a.pushed[len(a.pushed)-2]
	return v == model.Version{Image: last.Image, Config: before.Config} ||
		v == model.Version{Image: before.Image, Config: last.Config}
}

// checkPrimary judges a write to the primary.
func (a *app) checkPrimary(c model.Change) {
	if c.By != kube.FieldManager {
		return
	}
	if c.New == nil {
		if !a.status.HandingBack { // checkSurvival judges that
			a.violate(4, "%s is deleted", c.Key)
		}
		return
	}
	a.checkOwnConfig()
	v := a.versionOf(a.primary.Template)
	t, changed := a.recordOf(v), v != a.live
	abortedInGroup := a.group != nil && a.abortedVersion == a.live
	if changed && v == a.promoted && a.handedOver && !a.mayFailInPrimary(a.live) && !abortedInGroup {
		a.violate(8, "%s goes back from %s to %s with no cause", a.primary.Name, a.live, v)
	}
	if changed && v != a.promoted && a.handedOver && a.status.PromotedRevision != "" {
		a.checkPromotionApproved(v)
	}
	a.live = v
	switch {
	case !a.handedOver && slices.Contains(a.pushed, v): // a first clone copies what is serving anyway
		a.promoted = v
	case !a.handedOver && a.halfSeen(v): // it must be replaced before it has traffic
		return
	case t.approved:
	case a.skipping() && t.readyAt > 0 && a.hooksApproved(t, v1beta1.ConfirmRolloutHook):
	case !a.passed(t, t.passed):
		a.violateForVersion(v, 2, "%s is set to run %s, which has passed %d rounds and the hooks %v",
			a.primary.Name, v, len(t.passed), t.approvals)
	case !a.passed(t, a.fullRounds(t)):
		a.violateForVersion(v, 8, "%s is promoted on %d rounds, of which only %d followed a whole interval",
			v, len(t.passed), len(a.fullRounds(t)))
	}
	t.approved = true
	spared := func(m appState) bool { return m.primaryReady == 0 || m.targetReady > 0 }
	if changed && a.handedOver && a.primary.Recreate && !a.recently(spared) {
		a.violate(4, "%s is recreated while its pods are the only ready ones", a.primary.Name)
	}
}

// hooksApproved reports whether each of the hooks that every spec has required has said yes.
func (a *app) hooksApproved(t *versionRecord, hooks ...v1beta1.HookType) bool {
	return !slices.ContainsFunc(hooks, func(hook v1beta1.HookType) bool {
		return t.approvals[hook] == 0 && slices.Contains(a.required.hooks, hook)
	})
}

// passed reports whether some rounds, with the hooks' answers, make a whole analysis.
func (a *app) passed(t *versionRecord, rounds []round) bool {
	if !a.hooksApproved(t, v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.RolloutHook,
		v1beta1.ConfirmPromotionHook) {
		return false
	}
	if a.spec.stepped() { // checkSteps has judged each
		return t.stepsDone && slices.ContainsFunc(rounds, func(r round) bool { return r.last || r.skipped })
	}
	if a.spec.provider == kubernetes {
		return len(rounds) >= a.required.iterations
	}
	if a.required.blueGreen && a.spec.match { // an A/B test
		exposed := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return r.weight < 100 })
		if len(exposed) >= a.required.iterations {
			return true
		}
	}
	verified := slices.ContainsFunc(rounds, func(r round) bool { return r.weight == 100 })
	return a.required.weighted && a.stepsPassed(rounds) >= a.required.steps || a.required.blueGreen && verified &&
		len(rounds) > a.required.iterations
}

// stepsPassed counts the weights of spec.ladder for which there is a round, in order.
func (a *app) stepsPassed(rounds []round) (steps int) {
	for _, r := range rounds {
		if steps < len(a.spec.ladder) && r.weight >= a.spec.ladder[steps] {
			steps++
		}
	}
	return steps
}

// fullRounds returns the passed rounds that came a whole interval after the one before, after
// the pods were ready, and after their weight was routed.
func (a *app) fullRounds(t *versionRecord) (full []round) {
	last := t.readyAt
	for _, r := range t.passed {
		if r.skipped || a.spec.stepped() { // a step has a duration of its own
			full = append(full, r)
		} else if r.began >= last+a.required.interval &&
			(r.weight == 0 || r.began >= r.weightSince+a.required.interval) {
			full, last = append(full, r), r.began
		}
	}
	return full
}

// passedGates reports whether a version has passed the gates that come before any request, or any copy of one.
func (a *app) passedGates(v model.Version) bool {
	t := a.recordOf(v)
	return t.approved || a.hooksApproved(t, v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook) &&
		(a.required.blueGreen || a.hooksApproved(t, v1beta1.ConfirmTrafficIncreaseHook))
}

// allowedWeight returns the greatest share of traffic that a version may have.
func (a *app) allowedWeight(v model.Version) (share int) {
	t := a.recordOf(v)
	if t.approved ||
		a.needsCover() && (a.passed(t, t.passed) || a.skipping() && a.hooksApproved(t, v1beta1.ConfirmRolloutHook)) {
		return 100
	}
	if !a.passedGates(v) {
		return 0
	}
	if a.required.blueGreen &&
		(a.spec.match || len(t.passed) >= a.required.iterations && a.hooksApproved(t, v1beta1.ConfirmPromotionHook)) {
		return 100
	}
	if a.spec.stepped() {
		if (t.stepWeight > 0 || a.passed(t, t.passed)) && a.recently(appState.primaryDown) {
			return 100
		}
		return t.stepWeight
	}
	steps := min(a.stepsPassed(t.passed)+1, a.required.maxSteps)
	if slices.Contains(a.required.hooks, v1beta1.ConfirmTrafficIncreaseHook) {
		steps = min(steps, t.approvals[v1beta1.ConfirmTrafficIncreaseHook])
	}
	switch {
	case !a.required.weighted || steps == 0:
		return 0
	case a.recently(appState.primaryDown): // any share left to the primary would be lost
		return 100
	default:
		return a.spec.ladder[steps-1]
	}
}

// checkExposure judges a pod that has more traffic than its version is allowed. A pushed image must get none at all.
// A pod that starts with edited config, or that a DaemonSet makes for one that is lost, must soon lose it.
func (a *app) checkExposure() {
	route, share := a.traffic.Written, a.traffic.Written.Weight
	if a.covering() {
		share = 100
	}
	excess := func(v model.Version) bool {
		return share > 0 && a.allowedWeight(v) < share || route.Mirrored && !a.passedGates(v)
	}
	i := slices.IndexFunc(a.target.Pods, func(p *model.Pod) bool { return p.Ready && excess(p.Version) })
	exposed := i >= 0 && a.handedOver && primaryCanTakeOver(a.history.last())
	overdue := a.overdue(&a.since.excess, exposed)
	if !exposed {
		return
	}
	p := a.target.Pods[i]
	pushed := !slices.ContainsFunc(a.pushed, func(v model.Version) bool {
		return v.Image == p.Version.Image && !excess(v)
	})
	if overdue || pushed && p.ReadyAt > a.splitAt && !a.podsFailed() && !a.recreated {
		a.violateForVersion(p.Version, 3, "pod %s has had %d%% of traffic since %.3f, and has earned %d%%",
			p, share, a.since.excess.Seconds(), a.allowedWeight(p.Version))
	}
}

// abortable reports whether the rollback hooks still have a say. Once the primary is being updated they have none.
func abortable(c *v1beta1.Canary) bool {
	promoting := c.Status.Phase == v1beta1.PhasePromoting || c.Status.Phase == v1beta1.PhaseFinalising
	return c.Status.Run != nil && !promoting && c.Status.Run.Steering.Override == "" && !c.Spec.Suspend &&
		!c.Spec.SkipAnalysis
}

// checkAborted follows a pass that was shown a rollback hook's yes, and met no fault.
func (a *app) checkAborted() {
	// An edit of the user's route is refused until that is cached.
	if wait := a.routeTouchedAt + reactionTime - a.Now(); wait > 0 {
		a.After(wait, a.checkAborted)
		return
	}
	if a.traffic.Written.Weight > 0 && a.knownUntil() == a.Now()-reactionTime &&
		!a.recently(func(m appState) bool { return !primaryCanTakeOver(m) }) {
		a.violate(7, "%s has %d%% of traffic after the pass that heard of its abort", a.name, a.traffic.Written.Weight)
	}
}

// checkRunStops makes sure that a run is ended by going back to the promoted version, and by a rollback hook.
func (a *app) checkRunStops() {
	reverted := a.handedOver && a.desired() == a.promoted && !a.rotating() && a.traffic.Written.Weight > 0
	// What admission did to the template may have gone with the last Canary, or tell a revision from the one before.
	unknown := a.stamped && (a.recreated || a.member.run.repeated)
	goingBack := a.covers() && a.status.Covering && a.status.Run == nil
	if a.overdue(&a.since.withdrawn, reverted && !unknown && !goingBack && primaryCanTakeOver(a.currentState())) {
		a.violate(7, "%s went back to %s at %.3f, and still has %d%% of traffic", a.name, a.promoted,
			a.pushedAt.Seconds(), a.weight)
	}
	t := a.recordOf(a.desired())
	heard := max(t.abortedAt, a.pushedAt, a.editedAt, a.downtime.until, a.hooksHangUntil+hookTimeout, a.runSince) +
		2*a.required.maxInterval
	if t.aborted && a.Now() > heard && a.applied().has(v1beta1.RollbackHook) && abortable(&v1beta1.Canary{
		Spec: v1beta1.CanarySpec{Suspend: a.spec.suspend, SkipAnalysis: a.spec.skip}, Status: a.status,
	}) {
		a.violate(7, "%s's rollback hook has said yes to %s since %.3f, and the run goes on", a.name, a.desired(),
			t.abortedAt.Seconds())
	}
}
