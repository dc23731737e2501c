package rollout

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// status.earlierRevisions is what the rollback window goes by. It is kept for every Canary, so that a window which is
// set later knows what was undone.

// earlierLimit is the widest window.
const earlierLimit = 10

// returnsTo reports whether the source is a return to an earlier revision.
func (s state) returnsTo(revision string) bool {
	return revision == s.obs.Source.Revision || slices.Contains(s.obs.Source.ReturnsTo, revision)
}

// resembles also allows for new Secret data.
func (s state) resembles(revision string) bool {
	return s.returnsTo(revision) || slices.Contains(s.obs.Source.Resembles, revision)
}

// RollbackWindow returns the revisions that a return skips its analysis for, oldest first.
func RollbackWindow(c *v1beta1.Canary, status *v1beta1.CanaryStatus) (revisions []string) {
	window := c.Spec.Analysis.RollbackWindow
	if window == nil {
		return nil
	}
	for _, e := range status.EarlierRevisions {
		if e.Rejection == "" {
			revisions = append(revisions, e.Revision)
		}
	}
	return revisions[max(0, len(revisions)-int(max(window.Revisions, 0))):]
}

// inRollbackWindow reports whether the source may go straight to production.
func (s state) inRollbackWindow() bool {
	rejected := func(e v1beta1.EarlierRevision) bool { return e.Rejection != "" && s.resembles(e.Revision) }
	undone := func(image string) bool { return slices.Contains(s.status.UndoneImages, image) }
	return slices.ContainsFunc(RollbackWindow(s.canary, s.status), s.returnsTo) &&
		!slices.ContainsFunc(s.status.EarlierRevisions, rejected) && !slices.ContainsFunc(s.obs.Source.Images, undone)
}

// bringsBackUndoneRevision is for a Canary that has a watch, since a run would pass what only that can fail.
func (s state) bringsBackUndoneRevision() bool {
	undone := func(e v1beta1.EarlierRevision) bool {
		return e.Rejection == v1beta1.RejectionUndone && s.resembles(e.Revision)
	}
	return s.canary.Watch() > 0 && !s.resembles(s.status.PromotedRevision) &&
		slices.ContainsFunc(s.status.EarlierRevisions, undone)
}

// newRunProblem returns what keeps the source from being released. A return in the rollback window makes no check
// and waits for no window, so a fault in those does not hold it.
func (s state) newRunProblem() *v1beta1.Problem {
	p := s.problem(v1beta1.EffectNoNewRun)
	holdsReturn := func(p v1beta1.Problem) bool {
		return p.Effect != v1beta1.EffectNone && p.Reason != "InvalidCheck" && p.Reason != "InvalidWindow"
	}
	if p != nil && s.inRollbackWindow() && !slices.ContainsFunc(s.obs.Problems, holdsReturn) {
		return nil
	}
	return p
}

// withPromoted returns the list with the promoted revision as its last. A mark of having been undone stays.
func (s state) withPromoted(list []v1beta1.EarlierRevision, rejection v1beta1.Rejection) []v1beta1.EarlierRevision {
	last := v1beta1.EarlierRevision{Revision: s.status.PromotedRevision, Rejection: rejection}
	list = slices.DeleteFunc(slices.Clone(list), func(e v1beta1.EarlierRevision) bool {
		if e.Revision == last.Revision && e.Rejection == v1beta1.RejectionUndone {
			last.Rejection = e.Rejection
		}
		return e.Revision == last.Revision
	})
	return appendLimited(list, last, earlierLimit)
}

// revertedTo marks the revisions that came after the last one that production goes back to.
func revertedTo(list []v1beta1.EarlierRevision, returns func(string) bool) []v1beta1.EarlierRevision {
	list = slices.Clone(list)
	for i := len(list) - 1; i >= 0 && !returns(list[i].Revision); i-- {
		list[i].Rejection = cmp.Or(list[i].Rejection, v1beta1.RejectionReverted)
	}
	return list
}

// earlierAtUndo returns the list as an undo to a revision starts.
func (s state) earlierAtUndo(to string) []v1beta1.EarlierRevision {
	list := s.status.EarlierRevisions
	if slices.ContainsFunc(list, func(e v1beta1.EarlierRevision) bool { return e.Revision == to }) {
		list = revertedTo(list, func(revision string) bool { return revision == to })
	}
	return s.withPromoted(list, v1beta1.RejectionUndone)
}

// earlierAtPromotion returns the list as the run's revision takes the promoted one's place.
func (s state) earlierAtPromotion() []v1beta1.EarlierRevision {
	list, run := s.status.EarlierRevisions, s.status.Run
	isRun := func(revision string) bool {
		return revision == run.Revision || run.Revision == s.obs.Source.Revision && s.resembles(revision)
	}
	switch {
	case run.Steering.Override == v1beta1.ByRollbackWindow:
		list = s.withPromoted(revertedTo(list, isRun), v1beta1.RejectionReverted)
	case !s.obs.Config.SecretsOnly: // rotations would crowd the others out
		list = s.withPromoted(list, "")
	}
	return slices.DeleteFunc(slices.Clone(list), func(e v1beta1.EarlierRevision) bool {
		return isRun(e.Revision) && e.Rejection != v1beta1.RejectionUndone
	})
}

// earlierAtFailure returns the list as the run fails.
func (s state) earlierAtFailure() []v1beta1.EarlierRevision {
	list, run := slices.Clone(s.status.EarlierRevisions), s.status.Run
	for i, e := range list {
		if e.Revision == run.Revision || run.Revision == s.obs.Source.Revision && s.returnsTo(e.Revision) {
			list[i].Rejection = cmp.Or(e.Rejection, v1beta1.RejectionFailed)
		}
	}
	return list
}
