package rollout

import (
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// minUnjudged is how long a candidate that has failed nothing keeps its traffic, at least, with no status stored.
const minUnjudged = 5 * time.Second

// Unstored is all that may be done for a decision whose status cannot be stored.
type Unstored struct {
	// TakeBack asks for the candidate's traffic to go to the stable side, and for nothing else.
	TakeBack bool
	// Expired is true when that is for want of rounds alone. The answers that the decision had are then stale.
	Expired bool
	// WakeAt is when TakeBack will hold, if it does not yet.
	WakeAt time.Time
}

// DecideUnstored takes a decision that Decide made of c and obs, and the time since which no status could be stored.
//
// Traffic leaves if that decision has it leave. It also leaves a candidate that nobody can judge any more, since
// no round can be counted: at the time when the run would have ended, had all of those rounds failed.
func DecideUnstored(c *v1beta1.Canary, obs Observation, made Decision, since, now time.Time) Unstored {
	stored, run := c.Status, made.Status.Run
	switch {
	case !Exposed(stored) && (stored.Drain == nil || obs.Route.Written): // there is none to take
		return Unstored{}
	case stored.HandingBack, made.Status.HandingBack, made.Intent.Frozen && !made.Intent.TakeBack:
		return Unstored{}
	case Promoting(stored.Run) && (made.Ended == nil || made.Ended.Outcome != v1beta1.OutcomePromotionFailed):
		return Unstored{} // the stored status knows no other revision than the old one to go back to
	case !Exposed(made.Status) && !Promoting(run):
		return Unstored{TakeBack: true}
	case stored.Run == nil || !before(stored.Run.Step, v1beta1.StepCover) || !Exposed(stored):
		return Unstored{}
	}
	s := newState(c, &obs, now)
	c = s.canary
	failed := made.Status.FailedChecks > stored.FailedChecks
	patience := time.Duration(c.Threshold()-made.Status.FailedChecks) * c.Interval()
	if s.pollsRollbackHooks() || len(stored.Comparisons) > 0 { // one answer of these ends a run
		patience = min(patience, c.Interval())
	}
	if !failed {
		patience = max(patience, minUnjudged)
	}
	if at := since.Add(patience); !s.passed(at) {
		return Unstored{WakeAt: at}
	}
	if at := s.stableRoutableAt(); !s.passed(at) {
		return Unstored{WakeAt: at}
	}
	if stored.RoutedWeight > 0 && !s.stableCanTakeTraffic() {
		return Unstored{}
	}
	return Unstored{TakeBack: true, Expired: !failed && made.Ended == nil}
}

// unstoredRollback repeats a rollback that was decided while its status could not be stored.
func (s state) unstoredRollback() *ending {
	reason := s.obs.UnstoredRollback
	if reason == "" || Promoting(s.status.Run) {
		return nil
	}
	if cause, detail, _ := strings.Cut(reason, ": "); cause != "" {
		return rolledBack(cause, detail)
	}
	return rolledBack(reason, "")
}
