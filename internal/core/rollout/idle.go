package rollout

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// reportLastRun makes the status describe the last verdict, unless that is a failure which the user has reverted.
func (d *decision) reportLastRun() {
	status := d.status
	for _, r := range slices.Backward(status.History) {
		switch {
		case r.Outcome == v1beta1.OutcomeWithdrawn:
			continue
		case !WasPromoted(r) && d.reverted() && !d.failedInWatch():
			d.reportRevert(r)
		default:
			status.Phase, status.Revision, status.Message = describeRun(r)
		}
		d.reportWatch()
		return
	}
	status.Phase, status.Revision = v1beta1.PhaseInitialized, status.PromotedRevision
	status.Message = "the primary runs revision " + status.PromotedRevision
}

func describeRun(r v1beta1.RunRecord) (phase v1beta1.CanaryPhase, revision, message string) {
	if WasPromoted(r) {
		return v1beta1.PhaseSucceeded, r.Revision, fmt.Sprintf("revision %s was promoted: %s", r.Revision, r.Reason)
	}
	return v1beta1.PhaseFailed, r.Revision, fmt.Sprintf("revision %s was rolled back: %s", r.Revision, r.Reason)
}

// reverted reports whether the target is the promoted revision. A Failed Canary stays so until the
// primary has that revision and all of the traffic again.
func (s state) reverted() bool {
	back := s.status.RoutedWeight == 0 && s.stableRunsPromoted()
	return s.obs.Source.Revision == s.status.PromotedRevision && (back || s.status.Phase != v1beta1.PhaseFailed)
}

func (s state) stableRunsPromoted() bool {
	stable := s.obs.Stable
	return stable.Revision == s.status.PromotedRevision && (stable.RolledOut || stable.Podless)
}

func (d *decision) reportRevert(failure v1beta1.RunRecord) {
	status := d.status
	wasFailed := status.Phase == v1beta1.PhaseFailed
	status.Phase, status.Revision = v1beta1.PhaseInitialized, status.PromotedRevision
	if status.PreviousRevision != "" || slices.ContainsFunc(status.History, WasPromoted) {
		status.Phase = v1beta1.PhaseSucceeded
	}
	status.Message = fmt.Sprintf("the primary runs revision %s, which the target asks for; "+
		"revision %s was rolled back before", status.PromotedRevision, failure.Revision)
	if wasFailed {
		status.Checks, status.Comparisons = nil, nil // they were of the revision that failed
		d.out.event("%s is back on promoted revision %s", d.targetName(), status.PromotedRevision)
	}
}

// Aborted reports whether a run was ended from outside, by a person or by its group.
func Aborted(r v1beta1.RunRecord) bool {
	return r.Command == v1beta1.VerbAbort || r.Command == v1beta1.ByGroup
}

// WasPromoted reports whether a run ended with its revision in production.
func WasPromoted(r v1beta1.RunRecord) bool {
	return r.Outcome == v1beta1.OutcomePromoted || r.Outcome == v1beta1.OutcomeSkippedAnalysis
}
