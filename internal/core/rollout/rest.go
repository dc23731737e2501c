package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// rest makes the status describe the last verdict, unless that is a failure which the user has reverted.
func (d *decision) rest() {
	s := &d.Status
	for _, r := range slices.Backward(s.History) {
		switch {
		case r.Outcome == v1beta1.OutcomeWithdrawn:
			continue
		case !wasPromoted(r) && d.reverted():
			d.restOnRevert(r)
		default:
			d.restOn(r)
		}
		return
	}
	s.Phase, s.Revision = v1beta1.PhaseInitialized, s.PromotedRevision
	s.Message = fmt.Sprintf("the primary runs revision %s", s.PromotedRevision)
}

func (d *decision) restOn(r v1beta1.RunRecord) {
	s := &d.Status
	s.Revision = r.Revision
	if wasPromoted(r) {
		s.Phase, s.Message = v1beta1.PhaseSucceeded, fmt.Sprintf("revision %s was promoted: %s", r.Revision, r.Reason)
	} else {
		s.Phase, s.Message = v1beta1.PhaseFailed, fmt.Sprintf("revision %s was rolled back: %s", r.Revision, r.Reason)
	}
}

// reverted reports whether the target is the promoted revision. A Failed Canary stays so until the
// primary has that revision and all of the traffic again.
func (d *decision) reverted() bool {
	s, stable := &d.Status, d.obs.Stable
	back := s.RoutedWeight == 0 && stable.Revision == s.PromotedRevision && (stable.RolledOut || stable.Podless)
	return d.obs.Source.Revision == s.PromotedRevision && (back || s.Phase != v1beta1.PhaseFailed)
}

func (d *decision) restOnRevert(failure v1beta1.RunRecord) {
	s := &d.Status
	wasFailed := s.Phase == v1beta1.PhaseFailed
	s.Phase, s.Revision = v1beta1.PhaseInitialized, s.PromotedRevision
	if s.PreviousRevision != "" || slices.ContainsFunc(s.History, wasPromoted) {
		s.Phase = v1beta1.PhaseSucceeded
	}
	s.Message = fmt.Sprintf("the primary runs revision %s, which the target asks for; "+
		"revision %s was rolled back before", s.PromotedRevision, failure.Revision)
	if wasFailed {
		s.Checks, s.Comparisons = nil, nil // they were of the revision that failed
		d.event("%s is back on promoted revision %s", d.targetName(), s.PromotedRevision)
	}
}

func wasPromoted(r v1beta1.RunRecord) bool {
	return r.Outcome == v1beta1.OutcomePromoted || r.Outcome == v1beta1.OutcomeSkippedAnalysis
}
