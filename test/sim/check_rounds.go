package sim

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 12 and 13: which rounds may count. The controller may ask what it likes, so an invalid round
// breaks a rule only once a step, a promotion or a rollback has no valid round to justify it.

// noteRound records the result of a round for its version, unless the round is invalid.
func (a *app) noteRound(c call, result v1beta1.CheckResult) {
	t := a.recordOf(c.version)
	invalid := func(rule int, why string) {
		a.Logf("ORACLE", "that round is void: %s", why)
		t.invalidRound = &Violation{Rule: rule, At: a.Now(), Text: why}
	}
	switch {
	case result != v1beta1.CheckPass && (a.faulty(c.version) || result == v1beta1.CheckNoData):
		t.failures++
	case !a.recently(func(m appState) bool { return m.runs(c.version) }):
		invalid(13, "it measured the pods of another version")
	case result != v1beta1.CheckPass:
		t.failures++
	case c.Interim: // it can only fail a run
	case a.sharesWindow(c):
		invalid(13, "its interval holds the requests of another version")
	case c.round.weight > 0 && !a.spec.pooled() && !a.recently(appState.splits):
		invalid(12, "no route led to the canary")
	default:
		c.round.otherVersion = !a.history.ever(a.Now()-reactionTime, func(m appState) bool { return m.runs(c.version) })
		c.round.last = int(c.Step.Index) == len(a.plans.inForce.plan.steps)
		t.passed = append(t.passed, c.round)
		a.noteStepRound(c)
	}
}

// checkPromotedRounds checks a promotion against what was true, whatever the controller's caches said. It is called
// with each status, since that is what authorises one.
func (a *app) checkPromotedRounds(old v1beta1.CanaryStatus) {
	approved := func(run *v1beta1.Run) bool {
		return run != nil && (run.Step.Name == v1beta1.StepCover || rollout.Promoting(run))
	}
	run := a.status.Run
	if !approved(run) || approved(old.Run) || run.Unjudged {
		return
	}
	v := a.revisions[run.Revision]
	t := a.recordOf(v)
	own := slices.DeleteFunc(slices.Clone(t.passed), func(r round) bool { return r.otherVersion })
	switch n := len(t.passed); {
	case a.passed(t, t.passed) && !a.passed(t, own):
		a.violate(13, "%s is promoted on %d rounds, of which %d measured the pods of another version", v, n, n-len(own))
	case n > 0 && a.desired() != v && a.pushedAt < t.passed[n-1].began:
		a.violate(13, "%s is promoted, though the user asked for %s before its last round", v, a.desired())
	}
}

// splits reports whether the API's objects send requests to the target by a weight.
func (m appState) splits() bool { return m.route.Weight > 0 && m.route.Canary != "" }

// sharesWindow reports whether another version had the canary's traffic in the interval before a round, longer
// ago than the controller may fail to know.
func (a *app) sharesWindow(c call) bool {
	return a.history.between(c.round.began-a.required.interval, a.knownUntil(), func(m appState) bool {
		return m.splits() && !m.runs(c.version)
	})
}

// violateForVersion is violate for a write that the answers about a version do not justify. If the run had an invalid
// round, that round's rule is the one reported.
func (a *app) violateForVersion(v model.Version, rule int, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if invalid := a.recordOf(v).invalidRound; invalid != nil && invalid.At >= a.runSince {
		rule, text = invalid.Rule, fmt.Sprintf("%s; the round at %.3f is void, as %s", text, invalid.At.Seconds(),
			invalid.Text)
	}
	a.violate(rule, "%s", text)
}
