package sim

import (
	"cmp"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Rule 14: neither a hook that hangs nor a status that cannot be stored holds up a rollback.

// minUnstored is the least time for which a canary keeps its traffic while no status can be stored.
const minUnstored = 5 * time.Second

// checkRollback makes sure that a version which fails every measurement soon loses its traffic.
func (a *app) checkRollback() {
	m := a.history.last()
	if !m.splits() || m.versionReady == 0 || !a.faulty(m.version) || !a.underAnalysis(m) {
		a.since.failing = 0
		return
	}
	a.since.failing = cmp.Or(a.since.failing, a.Now())
	// One round may have just begun, and one more may pass before the controller finds that the next is late.
	allowed := time.Duration(a.required.maxThreshold+2)*(a.required.maxInterval+maxLatency) + reactionTime
	if a.statusRefusedUntil > a.since.failing { // no round is made until a status is stored
		allowed = max(allowed, a.required.maxInterval+minUnstored+time.Second)
	}
	since := max(a.since.failing, a.cannotRollBackUntil, a.editedAt, a.providerDownUntil, a.interferenceUntil, a.sentAt)
	if a.Now() > since+allowed {
		a.violate(14, "%s has failed since %.3f, and still has %d%% of traffic", m.version, since.Seconds(),
			m.route.Weight)
	}
}

// checkAbortUnstored makes sure that an abort takes the traffic back while it cannot even be answered.
func (a *app) checkAbortUnstored() {
	n, run, m := len(a.sent), a.status.Run, a.history.last()
	pending := n > 0 && a.sent[n-1].Verb == v1beta1.VerbAbort && a.sent[n-1].ID > a.answered
	if !pending || run == nil || run.ID != a.sent[n-1].Run || !m.splits() || !a.underAnalysis(m) {
		a.since.aborted = 0
		return
	}
	if a.since.aborted = cmp.Or(a.since.aborted, a.Now()); a.Now() > max(a.since.aborted, a.cannotRollBackUntil)+
		reactionTime {
		a.violate(14, "the abort sent at %.3f leaves %s with %d%% of traffic", a.sentAt.Seconds(), a.name,
			m.route.Weight)
	}
}

// underAnalysis reports whether the canary is still being analysed, and the primary could take its traffic.
func (a *app) underAnalysis(m appState) bool {
	t := a.recordOf(m.version)
	return a.handedOver && a.deletedAt == 0 && primaryCanTakeOver(m) && !t.approved && !a.skipping() &&
		!a.passed(t, t.passed)
}
