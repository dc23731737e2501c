package rollout

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// No canary covers for the primary in an undo, a promote-config or a rotation, or once it has lost its pods. So
// while status.surging is set, a primary that would stop all of its pods at once starts the new ones first. That
// asks nothing new of the app, since in every run two of its revisions have pods side by side.

// mustSurge reports whether the primary may be about to stop all of its pods. The target is asked too,
// since the primary may still have the strategy of the last surge.
func (d *decision) mustSurge() bool {
	return !d.canary.Status.Surging && (d.obs.Stable.Recreates || d.obs.Candidate.Recreates)
}

// goesBackUncovered is true when the primary has to leave a failed promotion, and only it has pods that serve.
func (d *decision) goesBackUncovered() bool {
	s, stable := &d.Status, d.obs.Stable
	return !Started(s.Run) && d.lastRun().Outcome == v1beta1.OutcomePromotionFailed &&
		stable.Revision != s.PromotedRevision && stable.serves() && !d.obs.Candidate.serves()
}

// surge holds the primary's revision until surging is stored, and ends that once the primary has rolled out.
// A run that has started may be past its cover, so it is not given a primary that recreates after all.
func (d *decision) surge() {
	s, stable := &d.Status, d.obs.Stable
	switch rotating := s.Rotation != nil && s.Rotation.Failure == ""; {
	case (direct(s.Run) || d.goesBackUncovered()) && d.mustSurge():
		s.Surging, d.Intent.Revision = true, cmp.Or(stable.Revision, s.PromotedRevision)
	case direct(s.Run) || rotating || Started(s.Run):
	case stable.Revision == s.PromotedRevision && (stable.RolledOut || stable.Podless):
		s.Surging = false
	}
}
