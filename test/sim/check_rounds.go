package sim

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 12 and 13: which rounds may count. The controller may ask what it likes, so a round that is void
// breaks a rule only once a step, a promotion or a rollback has nothing else to rest on.

// noteRound records the result of a round for its version, unless the round is void.
func (a *app) noteRound(c call, result v1beta1.CheckResult) {
	t := a.trial(c.version)
	void := func(rule int, why string) {
		a.Logf("ORACLE", "that round is void: %s", why)
		t.void = &Violation{Rule: rule, At: a.Now(), Text: why}
	}
	switch {
	case result != v1beta1.CheckPass && (a.faulty(c.version) || result == v1beta1.CheckNoData):
		t.failures++
	case !a.lately(func(m moment) bool { return m.runs(c.version) }):
		void(13, "it measured the pods of another version")
	case result != v1beta1.CheckPass:
		t.failures++
	case c.Interim: // it can only fail a run
	case a.sharesWindow(c):
		void(13, "its interval holds the requests of another version")
	case c.round.weight > 0 && !a.spec.pooled() && !a.lately(moment.splits):
		void(12, "no route led to the canary")
	default:
		t.passed = append(t.passed, c.round)
	}
}

// splits reports whether the API's objects send requests to the target by a weight.
func (m moment) splits() bool { return m.route.Weight > 0 && m.route.Canary != "" }

// sharesWindow reports whether another version had the canary's traffic in the interval before a round, longer
// ago than the controller may fail to know.
func (a *app) sharesWindow(c call) bool {
	return a.history.between(c.round.began-a.terms.interval, a.horizon(), func(m moment) bool {
		return m.splits() && !m.runs(c.version)
	})
}

// violateOver is violate for an act that the answers about a version do not justify. If some were void, they are why.
func (a *app) violateOver(v model.Version, rule int, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if void := a.trial(v).void; void != nil && void.At >= a.runSince {
		rule, text = void.Rule, fmt.Sprintf("%s; the round at %.3f is void, as %s", text, void.At.Seconds(), void.Text)
	}
	a.violate(rule, "%s", text)
}
